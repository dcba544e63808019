// Each chart's tools, which work by mouse, keyboard and touch.
function picture(div) {
  const layout = layoutOf(div, LIGHT), heading = div.closest("section").querySelector("h2, h3").textContent;
  const name = [heading, drawn.get(div).subject].filter(Boolean).join(": ");
  const title = {text: asText(name.length > 130 ? name.slice(0, 129) + "…" : name), x: 0.01, y: 1, yanchor: "top", pad: {t: 14}, font: {size: 15}};
  return {name, data: tracesFor(div, layout), layout: {...layout, title, height: layout.height + 70, margin: {...layout.margin, t: 78}}};
}

function save(div) {
  const {name, data, layout} = picture(div), filename = name.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 100);
  return Plotly.downloadImage({data, layout}, {format: "png", width: 1100, height: layout.height, scale: 2, filename});
}

// A button that makes dragging do this in the place of zooming.
const dragSwitch = (className, words, title) => make("button", {className, title, ariaPressed: false, onclick() {
  dragging = dragging === className ? "zoom" : className;
  for (const button of document.querySelectorAll(".pan, .select")) button.ariaPressed = button.className === dragging;
  return redrawAll();
}}, words);

const ZOOMS = [
  {sign: "←", words: "Move left", keys: ["ArrowLeft"], act: div => move(div, -0.25, -0.25)},
  {sign: "→", words: "Move right", keys: ["ArrowRight"], act: div => move(div, 0.25, 0.25)},
  {sign: "+", words: "Zoom in", keys: ["+", "="], act: div => move(div, 0.25, -0.25)},
  {sign: "−", words: "Zoom out", keys: ["-"], act: div => move(div, -0.5, 0.5)},
  {sign: "All", words: "Show all", keys: ["0", "Home"], act: showAll},
];
const READING = [[",", -1, false], [".", 1, false], ["<", -1, true], [">", 1, true]]
  .map(([key, direction, isLong]) => ({keys: [key], act: div => readOn(div, direction, isLong)}));

function addTools(div) {
  const zooms = figures.get(div).layout.xaxis?.fixedrange ? [] : ZOOMS;
  const buttons = zooms.map(({sign, words, keys, act}) => make("button", {title: `${words} (key ${keys[0]})`, ariaLabel: words, onclick: () => act(div)}, sign));
  if (zooms.length && !touch.matches) buttons.push(dragSwitch("pan", "Pan", "Dragging moves the chart, and does not zoom"));
  const tools = make("div", {className: "tools"}, ...buttons, make("button", {onclick: () => save(div)}, "Save PNG"));
  div.before(make("div", {className: "bar"}, make("div", {className: "legend"}), tools));
  div.onkeydown = event => {
    const tool = [...zooms, ...READING].find(({keys}) => keys.includes(event.key));
    if (!tool || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    tool.act(div);
  };
}
