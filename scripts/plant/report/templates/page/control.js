// The control chart of individuals for one of the trends' tags.
const RESTLESS = 0.1;  // with more of its readings outside, a tag wanders, and the chart's limits don't suit it
let controlled;

function drawControl(names) {
  const menu = byId("control-tag"), able = names.map(tagOf).filter(tag => tag.control), name = offer(menu, "control", able.map(asOption));
  menu.hidden = able.length < 2;
  if (drawn.has(byId("control")) && controlled === name) return;
  controlled = name;
  byId("control-note").textContent = "Choose a measurement for the trends, and it is charted here.";
  if (name === undefined) return draw(byId("control"), []);

  const tag = tagOf(name), own = tag.control, {centre, lower, upper} = own.limits;
  const x = addedUp(own.steps).map(time => toText(wall(time))), y = own.values;
  const outside = [...y.keys()].filter(place => y[place] < lower || y[place] > upper), ends = [x[0], x.at(-1)];
  const level = (value, name, color, dash, showlegend) => ({x: ends, y: [value, value], name, legendgroup: name, showlegend, mode: "lines", hoverinfo: "skip", line: {color, dash, width: 1.3}});
  const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(centre) / (upper - centre) || 1)) + 3, 4), 12);
  byId("control-note").textContent = [
    `${tag.label}: ${figure(outside.length, 9)} of ${y.length < own.readings ? "its newest" : "its"} ${figure(y.length, 9)} readings ${outside.length === 1 ? "is" : "are"} outside the control limits,`,
    `${figure(lower, digits)} and ${figure(upper, digits)}, around a mean of ${[figure(centre, digits), tag.unit].filter(Boolean).join(" ")}.`,
    outside.length > RESTLESS * y.length ? "So many show that it drifts, or that each reading follows the last, as a quickly sampled signal's do." : "",
  ].join(" ").trim();
  return draw(byId("control"), [
    {x, y, name: "reading", mode: y.length > MOST_MARKED ? "markers" : "lines+markers", line: {color: BLUE, width: 1}, marker: {color: BLUE, size: y.length > MOST_MARKED ? 2.5 : 5}},
    ...outside.length ? [{x: outside.map(place => x[place]), y: outside.map(place => y[place]), name: "out of control", mode: "markers", hoverinfo: "skip", marker: {color: ORANGE, size: y.length > MOST_MARKED ? 3.5 : 8}}] : [],
    level(centre, "mean", GREEN, "solid", true),
    ...[lower, upper].map((limit, place) => level(limit, "control limit", ORANGE, "dash", !place)),
    ...tag.limits.filter(limit => limit !== null).map((limit, place) => level(limit, "your limit", RED, "dot", !place)),
  ], {xaxis: {type: "date"}, yaxis: {title: {text: asText(tag.unit)}}}, tag.label);
}
