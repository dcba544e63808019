// Draws some tags over time, at the detail that the zoom calls for: above one another, or on axes that they share.
const MOST_POINTS = 3000, MOST_MARKED = 300, MOST_NAMED = 10, MARKS = 200, [BLUE, ORANGE, GREEN, , RED, , , GREY] = PALETTE;
const PANEL = 124, LINE = 16;  // pixels of each tag, and of a line of its name
const AXES = [["each", "an axis for each tag"], ["unit", "an axis for each unit"], ["one", "one axis for all"]];
const percent = share => share > 0 && share < 0.0005 ? "under 0.1%" : share < 1 && share >= 0.9995 ? "over 99.9%" : `${+(100 * share).toFixed(1)}%`;

function outline(points) {
  const width = Math.ceil(2 * points.length / MOST_POINTS), kept = [];
  if (points.length <= MOST_POINTS) return points;
  for (let first = 0; first < points.length; first += width) {
    const run = points.slice(first, first + width), known = run.filter(point => point.value !== null);
    const ranked = known.length ? known.sort((a, b) => a.value - b.value) : run;
    kept.push(...run.filter(point => point === ranked[0] || point === ranked.at(-1)));
  }
  return kept;
}

// With the nearest point on each side, so that a line which goes on reaches the edges.
function within(points, [start, end]) {
  const first = points.findIndex(point => point.time >= start), last = points.findLastIndex(point => point.time <= end);
  if (first < 0 || last < 0) return [];
  const joins = place => points[place]?.part === points[place + 1]?.part && place >= 0;
  return points.slice(joins(first - 1) ? first - 1 : first, joins(last) ? last + 2 : last + 1);
}

const xy = points => ({x: points.map(point => toText(point.time)), y: points.map(point => point.value)});
const broken = points => points.flatMap((point, place) => place && point.part !== points[place - 1].part ? [{...point, value: null}, point] : [point]);

// One mark for each part of the width that has filled cells, as strong as their share of it.
function fillMarks(runs, points, [start, end]) {
  const parts = new Map();
  for (const run of runs) {
    const place = Math.floor(MARKS * (utcOf(run.first) - start) / (end - start));
    if (!parts.has(place)) parts.set(place, []);
    parts.get(place).push(run);
  }
  const marks = [...parts.values()].flatMap(own => {
    const run = own.find(({filled}) => filled), share = sum(own.map(({filled}) => filled)) / sum(own.map(({known}) => known));
    const cell = run && between(points, [run.first, run.stop]).find(point => point.filled);
    return run ? {...cell ?? pointAt(run.first + run.stop >> 1, run.mean, 0), share} : [];
  });
  const trace = (own, name, symbol) => ({...xy(own), name, mode: "markers", hoverinfo: "skip", marker: {color: RED, symbol, size: 6, opacity: own.map(({share}) => 0.45 + 0.55 * share)}});
  // A thinned line may keep none of them, and a ring must not stand on a real reading.
  return [trace(marks.filter(mark => mark.filled), "filled in", "circle-open"), trace(marks.filter(mark => !mark.filled), "some filled in near here", "line-ns-open")];
}

// `colour` is a tag's own, on an axis that it shares.
function tracesOf(tag, range, runs, colour) {
  const points = outline(within(tag.points, range)), known = points.filter(point => point.value !== null), line = broken(points);
  const isAlone = (point, place) => ![place - 1, place + 1].some(other => line[other]?.value != null);
  const readings = (tag.is_slow ? within(tag.points, range) : known).filter(point => point.value !== null && !point.filled);
  const dots = tag.kind === "angle" ? known : readings.length < MOST_MARKED ? readings : line.filter(isAlone);
  const expected = broken(within(tag.expected.map(([utc, value]) => ({time: wall(utc), value, part: ahead(utc)})), range));
  const color = colour ?? BLUE, meta = {label: asText(tag.label), unit: asText(tag.unit)}, own = colour ? {legendgroup: tag.name, showlegend: false} : {};
  const text = line.map(({value, filled}) => value === null ? "" : asText(isDiscrete(tag) ? wordFor(tag, value) : withUnit(value, tag.unit, 15)) + (filled ? " (filled in)" : ""));
  return [
    {
      ...xy(line), name: colour ? asText(nameWithUnit(tag)) : "value", ...colour && {legendgroup: tag.name}, mode: "lines", text, meta,
      hovertemplate: `%{text}<extra>${colour ? "%{meta.label}" : ""}</extra>`, line: {color, width: tag.kind === "angle" ? 0 : 1.3, shape: tag.is_held ? "hv" : "linear"},
    },
    {...xy(dots), name: "a reading", mode: "markers", hoverinfo: "skip", marker: {color, size: 4}, ...own},
    // A slow tag is filled between any two readings, so only those are marked.
    ...tag.is_slow ? [] : fillMarks(runs, tag.points, range),
    {...xy(expected), name: "expected", mode: "lines", meta: {...meta, label: "expected"}, line: {color: colour ?? GREEN, width: 2, dash: "dash"}},
    ...tag.limits.filter(limit => limit !== null && known.length).map(limit =>
      ({x: range.map(toText), y: [limit, limit], name: "limit", mode: "lines", hoverinfo: "skip", line: {color: colour ?? RED, width: 1, dash: "dot"}})),
  ].filter((trace, place) => !place || trace.y.some(value => value !== null));
}

// Spans that lie closer than a pixel or two are drawn as one.
function shapesOf(utcSpans, [start, end], name, fillcolor, width) {
  const visible = utcSpans.filter(span => wall(span[1]) >= start && wall(span[0]) <= end).map(wallSpan), joined = [], near = (end - start) / 600;
  for (const span of visible.sort((a, b) => a[0] - b[0])) {
    if (span[0] - joined.at(-1)?.[1] < near) joined.at(-1)[1] = Math.max(joined.at(-1)[1], span[1]);
    else joined.push(span);
  }
  return joined.map(span => ({
    name, type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: toText(span[0]), x1: toText(span[1]), fillcolor, line: {width, color: fillcolor.slice(0, 7) + "66"},
  }));
}

const shading = range => [...shapesOf(stops, range, "stop", GREY + "40", 0.5), ...shapesOf(spans, range, "disturbance", ORANGE + "29", 1)];
const wrapped = (text, most) => text.match(new RegExp(`.{1,${most}}(?:\\s|$)|.{1,${most}}`, "gsu")) ?? [""];

// A state or a label has an axis of its own, whatever the choice.
function panelsOf(chosen, sharing) {
  const keyOf = tag => isDiscrete(tag) || sharing === "each" ? tag : sharing === "unit" ? tag.unit : sharing;
  return [...new Set(chosen.map(keyOf))].map(key => chosen.filter(tag => keyOf(tag) === key));
}

function headingOf(panel, runs, isEmpty) {
  const filled = panel.map(tag => sum(runs.get(tag).map(run => run.filled)) / sum(runs.get(tag).map(run => run.known)));
  const names = panel.map((tag, place) => nameWithUnit(tag) + (filled[place] >= 0.01 ? ` (${percent(filled[place])} filled in${tag.is_slow ? ", between its readings" : ""})` : ""));
  return wrapped(names.join(" · ") + (isEmpty ? ": no data in this time" : ""), isNarrow() ? 38 : Math.floor(byId("trend").clientWidth / 9));
}

function ticksOf(tag, values) {
  const codes = tag.words.length > MOST_NAMED ? [...new Set(values)].filter(code => code !== null).map(Math.round) : [...tag.words.keys()];
  const tickvals = tag.words.length > MOST_NAMED ? codes.filter((_, place) => !(place % Math.ceil(codes.length / 6))) : codes;
  return tag.words.length ? {tickvals, ticktext: tickvals.map(code => asText(tag.ticks[code] ?? tag.words[code].replace(/^.{2,}(.{13})$/su, "…$1")))} : {};
}

function drawTrends(names, range, selected) {
  const chosen = names.map(tagOf), rows = rowsOf(range.map(inUtc)), runs = new Map(chosen.map(tag => [tag, runsOf(tag, rows)]));
  const xaxis = {type: "date", range: range.map(toText), showspikes: true, spikemode: "across", spikethickness: 1};
  const panels = panelsOf(chosen, offer(byId("axes"), "axes", AXES)).map((own, _, all) => {
    const traces = own.flatMap(tag => tracesOf(tag, range, runs.get(tag), own.length > 1 ? PALETTE[chosen.indexOf(tag)] : undefined));
    const heading = headingOf(own, runs, !traces.some(trace => hasPoints(trace, xaxis))), room = LINE * heading.length + 10;
    return {own, traces, heading, room, height: room + PANEL * (all.length === 1 || own.length > 1 ? 2.2 : 1)};
  });
  const height = sum(panels.map(panel => panel.height)) || 2 * PANEL, named = new Set();
  const shapes = [...shading(range), ...selected ? shapesOf([selected], range, "selection", BLUE + "24", 2) : []];
  const layout = {height: height + 44, hovermode: "x", hoversubplots: "axis", shapes, annotations: [], xaxis: {...xaxis, anchor: panels.length > 1 ? `y${panels.length}` : "y"}};
  let above = 0;
  const data = panels.flatMap(({own, traces, heading, room, height: pixels}, place) => {
    const axis = place ? place + 1 : "", top = 1 - above / height, text = heading.map(line => asText(line.trim())).join("<br>");
    above += pixels;
    layout[`yaxis${axis}`] = {domain: [Math.max(1 - above / height, 0), top - room / height], fixedrange: true, nticks: 5, exponentformat: "none", ...ticksOf(own[0], traces[0].y)};
    layout.annotations.push({text, align: "left", font: {weight: 600}, xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left", yanchor: "top", yshift: -6, showarrow: false});
    return traces.map(trace => ({legendgroup: trace.name, showlegend: !named.has(trace.name) && Boolean(named.add(trace.name)), ...trace, yaxis: `y${axis}`}));
  });
  return draw(byId("trend"), data, layout, chosen.map(tag => tag.label).join(", "));
}
