// Reads a chart's values by keyboard: each step goes to the next place on the x axis, and says what is drawn there.
const LONG_STEPS = 20;  // across the view
const cursors = new Map();
const readoutOf = div => div.nextElementSibling.nextElementSibling;

// Each has its `place` along the way, the `heading` of that place, and gives its `words` when asked.
function pointsOf(trace, {xaxis, yaxis}) {
  const {x, y, z, text, meta} = trace, rowName = row => y?.[row] ?? yaxis.ticktext[row];
  const across = value => xaxis.type === "date" ? shortText(along(value, xaxis)) : [meta.across, typeof value === "number" ? figure(value, 7) : value].filter(Boolean).join(": ");
  const said = (label, value) => [label, value].filter(Boolean).join(" ");
  if (z) return z.flatMap((values, row) => values.flatMap((value, column) => value === null ? [] : {
    place: xaxis.type === "category" ? column : along(x[column], xaxis), heading: () => across(x[column]), words: () => said(rowName(row), withUnit(text?.[row][column] ?? value, meta.unit)),
  }));
  if (yaxis.type === "category") return x.flatMap((value, point) => value === null ? [] : {
    place: yaxis.categoryarray.indexOf(y[point]), heading: () => y[point], words: () => text?.[point] ?? across(value), isAlwaysInView: true,
  });
  return y.flatMap((value, point) => value === null ? [] : {
    place: xaxis.type === "category" ? point : along(x[point], xaxis), heading: () => across(x[point]),
    words: () => said(meta.label, text?.[point] ?? withUnit(value, meta.unit, 10)),
  });
}

function readOn(div, direction, isLong) {
  paint(div);
  const [low, high] = inView(div), readable = div.data.filter(trace => trace.visible && trace.hoverinfo !== "skip");
  const points = readable.flatMap(trace => pointsOf(trace, div.layout)).filter(({place, isAlwaysInView}) => isAlwaysInView || low <= place && place <= high);
  const places = [...new Set(points.map(point => point.place))].sort((a, b) => a - b), last = places.indexOf(cursors.get(div));
  if (!places.length) return readoutOf(div).textContent = "There is no value here.";
  const step = direction * (isLong ? Math.ceil(places.length / LONG_STEPS) : 1), next = last < 0 ? (direction > 0 ? 0 : Infinity) : last + step;
  const place = places[Math.min(Math.max(next, 0), places.length - 1)], here = points.filter(point => point.place === place);
  cursors.set(div, place);
  readoutOf(div).textContent = unescaped(`${here[0].heading()} · ${here.map(point => point.words()).join(" · ")}`);
  if (!here[0].isAlwaysInView) Plotly.relayout(div, {shapes: [...(div.layout.shapes ?? []).filter(shape => shape.name !== "cursor"), cursorAt(div, place)]});
}

function cursorAt(div, place) {
  const x = div.layout.xaxis.type === "date" ? toText(place) : place;
  return {name: "cursor", type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: {color: PALETTE[7], width: 1}};
}
