// A chart's zoom. It lives in the URL, stays within the data, and the y axis follows it.
const DEEPEST = 1e-7, HEADROOM = 0.06;  // shares of an axis
const along = (x, axis) => axis.type === "date" && typeof x === "string" ? toMs(x) : x;
// Charts that share their x axis have an entry here, in the place of `ownZoom`.
const sharedZooms = new Map();

// The ends of the x axis, and those of the y axis too if the reader drew a box.
function zoomOf(div) {
  const ends = view.get(`zoom${charts.indexOf(div)}`)?.split(",").map(Number);
  return ends?.every(Number.isFinite) && ends[0] < ends[1] ? ends : null;
}

function ownZoom(div) {
  const {data, changes} = drawn.get(div), axis = changes.xaxis ?? figures.get(div).layout.xaxis ?? {};
  const ends = axis.range ?? (axis.type === "category" ? [-0.5, data[0].x.length - 0.5] : data.flatMap(({x}) => x.filter(each => each !== null)));
  const [first, last] = extent(ends.map(x => along(x, axis)));
  return {
    bounds: [first, last], narrowest: DEEPEST * (last - first),
    set: (x, y = []) => view.set({[`zoom${charts.indexOf(div)}`]: x && (y.length || x[1] - x[0] < last - first) ? [...x, ...y].join() : null}),
  };
}

const zooming = div => sharedZooms.get(div) ?? ownZoom(div);
const showAll = div => zooming(div).set(null);
const inView = (div, axis = div._fullLayout.xaxis) => axis.range.map(end => axis.r2l(end));

function zoomTo(div, [low, high], y) {
  const {bounds: [first, last], narrowest, set} = zooming(div), width = Math.max(high - low, narrowest);
  const start = Math.min(Math.max((low + high - width) / 2, first), last - width);
  return set(width < last - first ? [start, start + width] : [first, last], y);
}

// By shares of the width in view, for each end.
async function move(div, start, end) {
  for (let waited; waited !== view.rendered;) await (waited = view.rendered);
  await paint(div);
  const [low, high] = inView(div);
  return zoomTo(div, [low + start * (high - low), high + end * (high - low)]);
}

function followDragging(div) {
  div.on("plotly_doubleclick", () => showAll(div));
  div.on("plotly_relayout", change => {
    const has = axis => [0, 1].some(end => `${axis}.range[${end}]` in change);
    if (dragging === "select" && sharedZooms.has(div) && has("xaxis")) sharedZooms.get(div).select(inView(div));
    else if (has("xaxis") || has("yaxis")) zoomTo(div, inView(div), has("yaxis") ? div.layout.yaxis.range : []);
  });
}

// A line that crosses the view without a point in it counts with its neighbours.
function valuesInView({x, y, type, mode}, [low, high], axis) {
  const places = x.map(each => each === null ? NaN : along(each, axis)), inside = y.filter((_, place) => low <= places[place] && places[place] <= high);
  const before = inside.length || !mode?.includes("lines") ? -1 : places.findIndex((each, place) => each < low && places[place + 1] > high);
  return [...inside, ...before < 0 ? [] : y.slice(before, before + 2), ...type === "bar" ? [0] : []].filter(Number.isFinite);
}

function applyZoom(div, layout, data) {
  const zoom = zoomOf(div), {xaxis} = layout;
  if (zoom) xaxis.range = zoom.slice(0, 2).map(xaxis.type === "date" ? toText : Number);
  if (zoom?.length === 4) layout.yaxis.range = zoom.slice(2);
  if (!xaxis.range || zoom?.length === 4 || data.some(trace => trace.z) || layout.yaxis.type === "category") return;
  const range = xaxis.range.map(end => along(end, xaxis));
  for (const name of Object.keys(layout).filter(name => /^yaxis/.test(name) && (zoom || !layout[name].range))) {
    const own = data.filter(trace => (trace.yaxis ?? "y") === name.replace("axis", "")).flatMap(trace => valuesInView(trace, range, xaxis));
    const [low, high] = extent(layout[name].type === "log" ? own.map(Math.log10) : own), room = HEADROOM * (high - low || Math.abs(high) || 1);
    if (own.length) layout[name].range = [low - room, high + room];
  }
}
