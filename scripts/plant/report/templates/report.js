// Draws the chosen tag's trend at the detail that the zoom calls for, and keeps the charts over time in step.
const {segments, spans, live} = JSON.parse(document.getElementById("record").textContent);
const [trendDiv, tagMenu, viewMenu] = ["trend", "tag", "view"].map(id => document.getElementById(id));
const overTime = [...figures.keys()].filter(div => figures.get(div).layout.xaxis?.type === "date");
const MOST_POINTS = 3000, MOST_SHADED = 80;
const toText = ms => new Date(ms).toISOString().slice(0, -1).replace("T", " ");
const toMs = text => Date.parse(text.replace(" ", "T") + (text.length > 10 ? "Z" : ""));
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), letter => letter.charCodeAt(0)).buffer);

function load(index) {
  const tag = JSON.parse(document.querySelectorAll("script.trend")[index].textContent);
  const values = unpack(tag.values, Float32Array), filled = unpack(tag.filled, Uint8Array);
  let segment = 0;
  const points = Array.from(unpack(tag.rows, Uint32Array), (row, i) => {
    while (row >= segments[segment].offset + segments[segment].rows) segment++;
    const {start, interval, offset} = segments[segment];
    return {time: start + (row - offset) * interval, value: tag.centre + values[i], filled: filled[i], segment};
  });
  return {...tag, points};
}

function outline(points) {
  const width = Math.ceil(2 * points.length / MOST_POINTS), kept = [];
  if (points.length <= MOST_POINTS) return points;
  for (let first = 0; first < points.length; first += width) {
    const run = points.slice(first, first + width), known = run.filter(point => !isNaN(point.value));
    const ranked = known.length ? known.sort((a, b) => a.value - b.value) : run;
    kept.push(...run.filter(point => point === ranked[0] || point === ranked.at(-1)));
  }
  return kept;
}

function traces(points) {
  const [measured, filled] = structuredClone(figures.get(trendDiv).data);
  points.forEach((point, i) => {
    const broken = isNaN(point.value) || (i && point.segment !== points[i - 1].segment);
    if (broken) measured.x.push(toText(point.time)), measured.y.push(null);
    if (isNaN(point.value)) return;
    // A held value is the line itself, and would be hidden under its own marks.
    const trace = point.filled && !tag.is_held ? filled : measured;
    trace.x.push(toText(point.time)), trace.y.push(point.value);
  });
  if (points.length < 300) measured.mode = "lines+markers";
  if (tag.is_held) measured.line.shape = "hv", measured.mode = "lines", measured.name = "measured, and held";
  if (tag.is_angle) measured.mode = "markers", measured.marker.color = measured.line.color;
  return [measured, filled];
}

let tag = load(0), range;
const whole = () => viewMenu ? viewMenu.value.split(",").map(Date.parse) : [segments[0].start, segments[0].end];

function show(wanted) {
  range = wanted[1] > wanted[0] ? wanted : [wanted[0] - 1000, wanted[1] + 1000];
  const visible = spans.filter(([start, end]) => end >= range[0] && start <= range[1]);
  const shapes = visible.length > MOST_SHADED ? [] : visible.map(([start, end]) => ({
    type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: toText(start), x1: toText(end),
    fillcolor: "rgba(224, 138, 30, 0.16)", line: {width: 1, color: "rgba(224, 138, 30, 0.4)"},
  }));
  return Promise.all(overTime.map(div => {
    const xaxis = {type: "date", range: range.map(toText)};
    if (div !== trendDiv) return draw(div, undefined, div.id === "score" ? {xaxis, shapes} : {xaxis});
    const margin = (range[1] - range[0]) / 20;
    const points = tag.points.filter(point => point.time >= range[0] - margin && point.time <= range[1] + margin);
    const states = tag.words.length ? {tickvals: [...tag.words.keys()], ticktext: tag.words.map(asText)} : {};
    return draw(div, traces(outline(points)), {xaxis, shapes, yaxis: {title: {text: asText(tag.unit)}, fixedrange: true, ...states}});
  }));
}

await Promise.all([show(whole()), ...[...figures.keys()].filter(div => !overTime.includes(div)).map(div => draw(div))]);
for (const div of overTime) {
  div.on("plotly_relayout", change => "xaxis.range[0]" in change ? show(div.layout.xaxis.range.map(toMs))
    : ("xaxis.autorange" in change || "xaxis.range" in change) && show(whole()));
  div.on("plotly_doubleclick", () => show(whole()));
}
tagMenu.onchange = () => (tag = load(tagMenu.selectedIndex), show(range));
if (viewMenu) viewMenu.onchange = () => show(whole());
for (const button of document.querySelectorAll("#episodes button")) button.onclick = () => {
  const [start, end] = [button.dataset.start, button.dataset.end].map(Date.parse);
  tag = load(tagMenu.selectedIndex = button.dataset.tag);
  show([2 * start - end, 2 * end - start]);
};
