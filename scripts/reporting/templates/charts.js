// Draws each chart in the page's colours, as the URL has it zoomed, and without what the reader has hidden.
// A trace's `meta` may give its `label` and `unit`. Otherwise they are its name and the title of the y axis.
const figures = new Map(), charts = [...document.querySelectorAll(".chart")];
const asText = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%{", "&#37;{");
const unescaped = text => String(text).replaceAll("&#37;", "%").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
const PALETTE = ["#2f7fd1", "#e08a1e", "#2aa876", "#b565c9", "#d8434a", "#22a7bd", "#a08a2c", "#808b97"];
const LIGHT = {text: "#1d2733", grid: "#e9ecef", page: "#fff"}, DARK = {text: "#e3e8ee", grid: "#2b333d", page: "#14181d"};
const STROKES = {dot: "dotted", dash: "dashed", dashdot: "double"};  // Plotly's dashes, in CSS
const PRINT_WIDTH = 680, PAUSE_MS = 200;
const [dark, narrow, touch] = ["(prefers-color-scheme: dark)", "(max-width: 700px)", "(pointer: coarse)"].map(query => matchMedia(query));
const drawn = new Map();  // what each chart was last given
const waiting = new Map();  // the traces and the layout of each that is off the screen, and is yet to be painted
let dragging = "zoom", printing = false, revision = 0;
const isNarrow = () => narrow.matches && !printing;

async function loadCharts() {
  const [library, ...own] = await Promise.all([inflated(byId("plotly")), ...charts.map(div => stored(div.nextElementSibling))]);
  document.head.append(make("script", {text: library}));
  charts.forEach((div, place) => figures.set(div, own[place]));
  charts.forEach(addTools);
}

// Dates are text that sorts as they do.
function hasPoints({x, y, z}, {type, range}) {
  const isInView = place => type !== "date" || !range || (x[place + 1] ?? x[place]) >= range[0] && (x[place - 1] ?? x[place]) <= range[1];
  return z ? z.some(row => row.some((value, place) => value !== null && isInView(place))) : y.some((value, place) => value !== null && isInView(place));
}

function layoutOf(div, colours) {
  const {data, changes} = drawn.get(div), {layout: own, empty} = figures.get(div);
  const layout = {
    height: 300, margin: {l: isNarrow() ? 40 : 64, r: 12, t: 8, b: 36}, hoverlabel: {namelength: -1},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"}, uirevision: ++revision,
    ...structuredClone(own), ...structuredClone(changes),
    font: {family: "system-ui, sans-serif", size: 12, color: colours.text}, paper_bgcolor: colours.page, plot_bgcolor: colours.page,
    // A finger scrolls the page, and the buttons zoom.
    dragmode: touch.matches ? false : dragging === "pan" ? "pan" : "zoom", ...(printing ? {width: PRINT_WIDTH} : {}),
  };
  for (const [name, value] of Object.entries(isNarrow() ? layout.narrow ?? {} : {})) layout[name] = value.constructor === Object ? {...layout[name], ...value} : value;
  delete layout.narrow;
  for (const axis of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter(name => /^[xy]axis/.test(name))])) {
    layout[axis] = {automargin: true, zeroline: false, gridcolor: colours.grid, ...layout[axis]};
  }
  applyZoom(div, layout, data.filter(trace => !isHidden(div, trace)));
  if (!data.some(trace => hasPoints(trace, layout.xaxis))) {
    layout.annotations = [...layout.annotations ?? [], {text: layout.empty ?? empty, xref: "paper", yref: "paper", x: 0.5, y: 0.5, showarrow: false}];
    // A stretch of time with nothing in it keeps its axis and its tools, so that the reader can move on.
    if (layout.xaxis.type !== "date") layout.xaxis.visible = layout.yaxis.visible = layout.showlegend = false, layout.height = 90;
  }
  return layout;
}

const legendKey = (div, trace) => `${charts.indexOf(div)} ${trace.legendgroup ?? trace.name}`;
const isHidden = (div, trace) => view.all("hide").includes(legendKey(div, trace));

// With a hover that has units, unless it has one of its own.
function tracesFor(div, layout) {
  const across = layout.xaxis.title?.text ?? "", x = layout.xaxis.type === "date" ? "%{x|%Y-%m-%d %H:%M:%S}" : `${across && "%{meta.across}: "}%{x:,.7~r}`;
  return drawn.get(div).data.map(trace => ({
    hovertemplate: trace.hoverinfo ? undefined : `${layout.hovermode === "x" ? "" : x + "<br>"}%{y:,.7~r} %{meta.unit}<extra>%{meta.label}</extra>`,
    ...trace, visible: !isHidden(div, trace), meta: {label: trace.name ?? "", unit: layout.yaxis.title?.text ?? "", across, ...trace.meta},
  }));
}

// The page's own, since Plotly's takes its room from the chart and cannot be reached by keyboard.
function legendEntry(div, trace, place) {
  const hasLine = trace.mode?.includes("lines"), key = legendKey(div, trace);
  const sample = make("span", {className: hasLine ? "stroke" : "swatch"});
  sample.style.color = hasLine ? trace.line?.color : trace.marker?.color;
  sample.style.borderTopStyle = STROKES[hasLine && trace.line?.dash] ?? "";
  sample.classList.toggle("broken", !hasLine && trace.marker?.symbol === "circle-open");
  return make("button", {className: trace.visible ? "" : "off", ariaPressed: !trace.visible, title: trace.visible ? "Hide" : "Show", async onclick() {
    const legend = this.parentNode, others = view.all("hide").filter(each => each !== key);
    await view.set({hide: trace.visible ? [...others, key] : others});
    legend.children[place].focus();
  }}, sample, unescaped(trace.name));
}

const stateOf = div => JSON.stringify([zoomOf(div), view.all("hide").filter(key => parseInt(key) === charts.indexOf(div))]);

function redraw(div) {
  const layout = layoutOf(div, dark.matches && !printing ? DARK : LIGHT), data = tracesFor(div, layout);
  const [legend, tools] = div.previousElementSibling.children;
  const named = layout.showlegend ? data.filter(trace => trace.name && trace.showlegend !== false) : [];
  legend.replaceChildren(...named.map((trace, place) => legendEntry(div, trace, place)));
  tools.hidden = layout.xaxis.visible === false;
  readoutOf(div).textContent = "";
  div.style.height = `${layout.height}px`;
  drawn.get(div).state = stateOf(div);
  waiting.set(div, [data, {...layout, showlegend: false}]);
  return printing || distanceOf(div) < innerHeight / 2 ? paint(div) : undefined;
}

function distanceOf(div) {
  const {top, bottom} = div.getBoundingClientRect();
  return Math.max(top - innerHeight, -bottom, 0);
}

async function paint(div) {
  if (!waiting.has(div)) return;
  const [data, layout] = waiting.get(div), isNew = !div.on;
  waiting.delete(div);
  await Plotly.react(div, data, layout, {responsive: !printing, displayModeBar: false, showTips: false, doubleClick: false});
  if (isNew) followDragging(div);
}

// The nearest first, and only once the reader has paused, so that none holds up the next zoom.
async function drawTheWaiting() {
  const rendered = view.rendered;
  for (let pause = PAUSE_MS; waiting.size; pause = 0) {
    await new Promise(done => setTimeout(done, pause));
    if (view.rendered !== rendered) return view.shown;
    await paint([...waiting.keys()].sort((a, b) => distanceOf(a) - distanceOf(b))[0]);
  }
}

// `subject` says what the chart is of, for a saved picture.
function draw(div, data = figures.get(div).data, changes = {}, subject = "") {
  drawn.set(div, {data, changes, subject});
  return redraw(div);
}

// Those that the page's own script leaves alone.
const drawTheRest = () => Promise.all(charts.map(div => !drawn.has(div) ? draw(div) : drawn.get(div).state !== stateOf(div) && redraw(div)));
const redrawAll = () => ([...drawn.keys()].forEach(redraw), view.render && view.show());

for (const query of [dark, narrow]) query.onchange = () => printing || redrawAll();
for (const name of ["beforeprint", "afterprint"]) addEventListener(name, () => (printing = name === "beforeprint", redrawAll()));
