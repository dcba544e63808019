// Draws each chart in the page's colours, and gives it tools that work by mouse, keyboard and touch.
const figures = new Map([...document.querySelectorAll(".chart")].map(div => [div, stored(div.nextElementSibling)]));
const asText = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const PALETTE = ["#2f7fd1", "#e08a1e", "#2aa876", "#b565c9", "#d8434a", "#22a7bd", "#a08a2c", "#808b97"];
const LIGHT = {text: "#1d2733", grid: "#e9ecef", page: "#fff"}, DARK = {text: "#e3e8ee", grid: "#2b333d", page: "#14181d"};
const PRINT_WIDTH = 680;
const [dark, narrow, touch] = ["(prefers-color-scheme: dark)", "(max-width: 700px)", "(pointer: coarse)"].map(query => matchMedia(query));
const drawn = new Map();  // what each chart was last given
let dragging = "zoom", printing = false;
const isNarrow = () => narrow.matches && !printing;

// Dates are text that sorts as they do.
function hasPoints({x, y, z}, {type, range}) {
  const isInView = place => type !== "date" || !range || (x[place + 1] ?? x[place]) >= range[0] && (x[place - 1] ?? x[place]) <= range[1];
  return z ? z.some(row => row.some((value, place) => value !== null && isInView(place))) : y.some((value, place) => value !== null && isInView(place));
}

function layoutOf(div, colours) {
  const {data, changes, revision} = drawn.get(div), {layout: own, empty} = figures.get(div);
  const layout = {
    height: 300, margin: {l: isNarrow() ? 40 : 64, r: 12, t: 8, b: 36}, hoverlabel: {namelength: -1},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"}, uirevision: revision,
    ...structuredClone(own), ...structuredClone(changes),
    font: {family: "system-ui, sans-serif", size: 12, color: colours.text}, paper_bgcolor: colours.page, plot_bgcolor: colours.page,
    // A finger scrolls the page, and the buttons zoom.
    dragmode: touch.matches ? false : dragging, ...(printing ? {width: PRINT_WIDTH} : {}),
  };
  for (const [name, value] of Object.entries(isNarrow() ? layout.narrow ?? {} : {})) layout[name] = value.constructor === Object ? {...layout[name], ...value} : value;
  delete layout.narrow;
  for (const axis of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter(name => /^[xy]axis/.test(name))])) {
    layout[axis] = {automargin: true, zeroline: false, gridcolor: colours.grid, ...layout[axis]};
  }
  if (!data.some(trace => hasPoints(trace, layout.xaxis))) {
    layout.annotations = [...layout.annotations ?? [], {text: empty, xref: "paper", yref: "paper", x: 0.5, y: 0.5, showarrow: false}];
    // A stretch of time with nothing in it keeps its axis and its tools, so that the reader can move on.
    if (layout.xaxis.type !== "date") layout.xaxis.visible = layout.yaxis.visible = layout.showlegend = false, layout.height = 90;
  }
  return layout;
}

// The page's own, since Plotly's takes its room from the chart and cannot be reached by keyboard.
function legendEntry(div, trace) {
  const {data} = drawn.get(div), hasLine = trace.mode?.includes("lines");
  const sample = make("span", {className: hasLine ? "stroke" : "swatch"});
  sample.style.color = hasLine ? trace.line?.color : trace.marker?.color;
  sample.classList.toggle("broken", hasLine ? ["dot", "dash"].includes(trace.line?.dash) : trace.marker?.symbol === "circle-open");
  const name = trace.name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"), isHidden = trace.visible === false;
  return make("button", {className: isHidden ? "off" : "", title: isHidden ? "Show" : "Hide", onclick() {
    const place = [...this.parentNode.children].indexOf(this), legend = this.parentNode;
    for (const other of data) if (other === trace || (trace.legendgroup && other.legendgroup === trace.legendgroup)) other.visible = isHidden;
    redraw(div);
    legend.children[place].focus();
  }}, sample, name);
}

function redraw(div) {
  const layout = layoutOf(div, dark.matches && !printing ? DARK : LIGHT), {data} = drawn.get(div);
  const [legend, tools] = div.previousElementSibling.children;
  const named = layout.showlegend ? data.filter(trace => trace.name && trace.showlegend !== false) : [];
  legend.replaceChildren(...named.map(trace => legendEntry(div, trace)));
  tools.hidden = layout.xaxis.visible === false;
  div.style.height = `${layout.height}px`;
  return Plotly.react(div, data, {...layout, showlegend: false}, {responsive: !printing, displayModeBar: false, showTips: false});
}

// `subject` says what the chart is of, for a saved picture.
function draw(div, data = figures.get(div).data, changes = {}, subject = "") {
  drawn.set(div, {data, changes, subject, revision: (drawn.get(div)?.revision ?? 0) + 1});
  return redraw(div);
}

const redrawAll = () => Promise.all([...drawn.keys()].map(redraw));
const refresh = () => (view.render?.(), redrawAll());

// By shares of the width in view, for each end.
function move(div, start, end) {
  const axis = div._fullLayout.xaxis, [low, high] = axis.range.map(axis.r2l);
  const range = [low + start * (high - low), high + end * (high - low)].map(value => axis.l2r(value));
  return Plotly.relayout(div, {"xaxis.range[0]": range[0], "xaxis.range[1]": range[1]});
}

function picture(div) {
  const layout = layoutOf(div, LIGHT), heading = div.closest("section").querySelector("h2, h3").textContent;
  const name = [heading, drawn.get(div).subject].filter(Boolean).join(": ");
  const title = {text: asText(name.length > 130 ? name.slice(0, 129) + "…" : name), x: 0.01, y: 1, yanchor: "top", pad: {t: 14}, font: {size: 15}};
  for (const axis of Object.keys(layout).filter(name => /^[xy]axis/.test(name))) layout[axis].range = div.layout[axis]?.range;
  return {name, data: drawn.get(div).data, layout: {...layout, title, height: layout.height + 70, margin: {...layout.margin, t: 78}}};
}

function save(div) {
  const {name, data, layout} = picture(div), filename = name.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 100);
  return Plotly.downloadImage({data, layout}, {format: "png", width: 1100, height: layout.height, scale: 2, filename});
}

function switchDragging() {
  dragging = dragging === "pan" ? "zoom" : "pan";
  for (const button of document.querySelectorAll(".pan")) button.ariaPressed = dragging === "pan";
  return redrawAll();
}

const TOOLS = [
  {sign: "←", words: "Move left", keys: ["ArrowLeft"], act: div => move(div, -0.25, -0.25)},
  {sign: "→", words: "Move right", keys: ["ArrowRight"], act: div => move(div, 0.25, 0.25)},
  {sign: "+", words: "Zoom in", keys: ["+", "="], act: div => move(div, 0.25, -0.25)},
  {sign: "−", words: "Zoom out", keys: ["-"], act: div => move(div, -0.5, 0.5)},
  {sign: "All", words: "Show all", keys: ["0", "Home"], act: div => Plotly.relayout(div, {"xaxis.autorange": true})},
];
for (const div of figures.keys()) {
  const zooms = figures.get(div).layout.xaxis?.fixedrange ? [] : TOOLS;
  const buttons = zooms.map(({sign, words, keys, act}) => make("button", {title: `${words} (key ${keys[0]})`, ariaLabel: words, onclick: () => act(div)}, sign));
  if (zooms.length && !touch.matches) buttons.push(make("button", {className: "pan", ariaPressed: false, title: "Dragging moves the chart, and does not zoom", onclick: switchDragging}, "Pan"));
  const tools = make("div", {className: "tools"}, ...buttons, make("button", {onclick: () => save(div)}, "Save PNG"));
  div.before(make("div", {className: "bar"}, make("div", {className: "legend"}), tools));
  div.onkeydown = event => {
    const tool = zooms.find(({keys}) => keys.includes(event.key));
    if (!tool || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    tool.act(div);
  };
}
for (const query of [dark, narrow]) query.onchange = () => printing || refresh();
for (const name of ["beforeprint", "afterprint"]) addEventListener(name, () => (printing = name === "beforeprint", refresh()));
