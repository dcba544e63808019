// One tag against another in the stretch, coloured by time, by a state or by events.
const MOST_DOTS = 3000, TIME_STEPS = ["#5c6cdc", "#2f9ad0", "#22a884", "#9ab52f", "#e0a020"], CATEGORIES = PALETTE.slice(0, -1);
const numeric = tags.filter(tag => !isDiscrete(tag));
const colourings = new Map([
  ["time", {words: "by time"}],
  ...tags.filter(isDiscrete).map(tag => [`tag ${tag.name}`, {words: `by ${tag.label}`, tag}]),
  ...[{name: "disturbance", spans}, {name: "stop", spans: stops}].filter(own => own.spans.length).map(own => [own.name, {words: `by ${own.name}`, ...own}]),
  ...events.map(own => [`event ${own.name}`, {words: `by event: ${own.name}`, ...own}]),
]);

function chosenForXy(names) {
  const [up, across = up] = new Set([...names.map(tagOf).filter(tag => !isDiscrete(tag)), ...numeric]), options = numeric.map(asOption);
  const [y, x] = [["y", up], ["x", across]].map(([axis, usual]) => tagOf(offer(byId(`xy-${axis}`), axis, options, usual?.name)));
  return {x, y, colouring: colourings.get(offer(byId("xy-colour"), "colour", [...colourings].map(([key, {words}]) => [key, words])))};
}

// The commonest get the colours, and are drawn first so that a rare one is not buried.
function groupsOf(dots, {tag, name, spans: own, since}) {
  if (!tag && !own) {
    const size = Math.ceil(dots.length / TIME_STEPS.length), parts = TIME_STEPS.map((color, step) => ({color, dots: dots.slice(step * size, (step + 1) * size)}));
    return parts.filter(part => part.dots.length).map(part => ({...part, name: `from ${shortText(part.dots[0].time)}`}));
  }
  const reach = own?.toSorted((a, b) => a[0] - b[0]), rest = tag ? "unknown" : `no ${name}`, members = new Map();
  for (const dot of dots) {
    const span = reach?.[firstThat(reach, ([start]) => start > dot.utc) - 1];
    const key = tag ? (dot.state === null ? rest : wordFor(tag, dot.state)) : dot.utc < (since ?? -Infinity) ? "not listed" : dot.utc < span?.[1] ? span[2] ?? name : rest;
    if (!members.has(key)) members.set(key, []);
    members.get(key).push(dot);
  }
  const ranked = [...members].filter(([key]) => key !== rest).sort((a, b) => b[1].length - a[1].length), others = ranked.slice(CATEGORIES.length);
  return [
    {name: rest, color: GREY, dots: members.get(rest) ?? []},
    {name: `${others.length} others`, color: GREY, dots: others.flatMap(([, own]) => own), symbol: "x"},
    ...ranked.slice(0, CATEGORIES.length).map(([name, dots], place) => ({name, dots, color: CATEGORIES[(place + !tag) % CATEGORIES.length]})),
  ].filter(group => group.dots.length);
}

function correlation(dots) {
  const [x, y] = ["x", "y"].map(axis => sum(dots.map(dot => dot[axis])) / dots.length), moment = product => sum(dots.map(dot => product(dot.x - x, dot.y - y)));
  return moment((a, b) => a * b) / Math.sqrt(moment(a => a * a) * moment((_, b) => b * b));
}

const sampleNote = (count, isSample) => isSample ? `A random sample of ${plural(count, "measured cell")}` : plural(count, "measured cell");

function drawXy({x, y, colouring}, stretch) {
  if (!x) return draw(byId("xy"), []);
  const {isSample, cells: [xs, ys, states]} = cellsOf([x, y, colouring.tag].filter(Boolean), rowsOf(stretch));
  const all = xs.flatMap((cell, place) => isReal(x, cell) && isReal(y, ys[place]) ? {...cell, x: cell.value, y: ys[place].value, state: states?.[place].value} : []);
  // Steps of the golden ratio keep time with no cycle.
  const dots = all.filter((_, place) => place * 0.6180339887 % 1 < MOST_DOTS / all.length);
  const isVaried = axis => all.some(dot => dot[axis] !== all[0][axis]), hasLine = all.length > 2 && isVaried("x") && isVaried("y") && ![x, y].some(tag => tag.kind === "angle");
  byId("xy-note").textContent = `${sampleNote(all.length, isSample)} of the stretch${dots.length < all.length ? `, of which ${figure(dots.length, 9)} are drawn` : ""}.`
    + (hasLine ? ` The correlation is ${correlation(all).toFixed(2).replace("-", "−")}.` : "");
  const traces = groupsOf(dots, colouring).map(({name, color, dots, symbol}) => ({
    x: dots.map(dot => dot.x), y: dots.map(dot => dot.y), customdata: dots.map(dot => shortText(dot.time)), name: asText(name), mode: "markers",
    marker: {color, symbol, size: all.length > 500 ? 4 : 7, opacity: 0.7}, meta: {unit: asText(y.unit), acrossUnit: asText(x.unit)},
    hovertemplate: "%{customdata}<br>%{y:,.7~r} %{meta.unit} at %{x:,.7~r} %{meta.acrossUnit}<extra>%{meta.label}</extra>",
  }));
  return draw(byId("xy"), traces, {xaxis: {title: titleOf(x)}, yaxis: {title: titleOf(y)}}, `${y.label} against ${x.label}`);
}

const titleOf = tag => ({text: wrapped(nameWithUnit(tag), 44).map(line => asText(line.trim())).join("<br>")});
