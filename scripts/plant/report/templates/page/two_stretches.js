// The stretch overlaid on another that is as long, and both in figures.
const ALIKE = 0.005;  // by so much the times that two totals rest on may differ
const DAY = 86400_000, LENGTHS = [["days", DAY], ["hours", 3600_000], ["minutes", 60_000], ["seconds", 1000]];

// Where the record has no room for another, the stretch's two halves are compared.
function chosenPair(stretch) {
  const length = stretch[1] - stretch[0], hasRows = start => rowsOf([start, start + length]).reduce((first, stop) => stop - first) * segments[0].interval > length / 2;
  const starts = {
    "the stretch before": stretch[0] - length, "the stretch after": stretch[1],
    ...length <= DAY && {"a day before": inUtc(wall(stretch[0]) - DAY)}, ...length <= 7 * DAY && {"a week before": inUtc(wall(stretch[0]) - 7 * DAY)},
  };
  const typed = inUtc(toMs(view.get("other") ?? "?")), names = Object.keys(starts).filter(name => hasRows(starts[name]));
  const options = [...names, "its own first half", "another start"].map(name => [name, `against ${name}`]);
  const chosen = offer(byId("two-with"), "with", options), half = Math.round(length / 2 / segments[0].interval) * segments[0].interval;
  if (chosen === "its own first half") return [[stretch[0] + half, stretch[1]], [stretch[0], stretch[0] + half]];
  const start = starts[chosen] ?? (isFinite(typed) ? typed : stretch[0] - length);
  return [stretch, [start, start + length]];
}

function comparedRows(tag, pair) {
  const [one, other] = pair.map(range => figuresOf(tag, range)), digits = Math.max(digitsOf(one), digitsOf(other));
  const signed = (change, unit) => (change > 0 ? "+" : "") + withUnit(change, unit, 3);
  // In a long record two short stretches may be rounded to the same cells, or to unlike lengths.
  const overlap = (one.isRounded || other.isRounded) && one.covered?.[0] < other.covered?.[1] && other.covered[0] < one.covered[1];
  const isComparable = name => !overlap && (name !== "total" || Math.abs(one.totalledMs / other.totalledMs - 1) <= ALIKE);
  const row = (words, name, unit) => one[name] == null && other[name] == null ? [] : [[
    `${tag.label}, ${words}`, ...[one, other].map(found => (found.isSample ? "about " : "") + withUnit(found[name], unit, name === "sd" ? 3 : digits)),
    one[name] == null || other[name] == null || tag.kind === "angle" ? "" : !isComparable(name) ? "not comparable" : signed(+(one[name] - other[name]).toPrecision(12), unit),
  ]];
  return [
    ...isDiscrete(tag) ? [[tag.label, meanText(tag, one), meanText(tag, other), ""]] : row("mean", "mean", tag.unit),
    ...row("lowest", "lowest", tag.unit), ...row("highest", "highest", tag.unit), ...row("SD", "sd", tag.unit), ...row("total", "total", tag.total_unit),
    [`${tag.label}, measured`, percent(one.measured), percent(other.measured), ""],
    ...one.isRounded || other.isRounded ? [["The time that these are of", ...[one, other].map(found => found.covered ? spanText(found.covered) : ""), ""]] : [],
  ];
}

function drawTwo(names, stretch) {
  const tag = tagOf(offer(byId("two-tag"), "overlaid", names.map(tagOf).map(asOption))), pair = chosenPair(stretch);
  const length = pair[0][1] - pair[0][0], [words, size] = LENGTHS.find(([, size]) => length >= 3 * size) ?? LENGTHS.at(-1);
  byId("two-from").value = asInput(wall(pair[1][0]));
  pair.forEach((range, place) => byId("two-figures").tHead.rows[0].cells[place + 1].textContent = spanText(range));
  fill(byId("two-figures"), [...new Set([tag, ...names.map(tagOf)])].filter(Boolean).flatMap(each => comparedRows(each, pair)));
  if (!tag) return draw(byId("two"), []);
  const traces = pair.map((range, place) => {
    const points = broken(outline(between(tag.points, rowsOf(range))));
    return {
      x: points.map(point => (point.utc - range[0]) / size), y: points.map(point => point.value), name: `from ${clockText(range[0])}`, mode: tag.kind === "angle" ? "markers" : "lines",
      text: points.map(({value}) => value === null ? "" : asText(isDiscrete(tag) ? wordFor(tag, value) : withUnit(value, tag.unit, 15))), hovertemplate: "%{text}<extra>%{meta.label}</extra>",
      line: {color: [BLUE, ORANGE][place], width: 1.3, shape: tag.is_held ? "hv" : "linear"}, marker: {color: [BLUE, ORANGE][place], size: 4},
    };
  });
  const yaxis = {title: {text: asText(tag.unit)}, fixedrange: true, ...ticksOf(tag, traces.flatMap(trace => trace.y))};
  return draw(byId("two"), traces, {hovermode: "x", xaxis: {title: {text: `${words} from the start`}, range: [0, length / size]}, yaxis}, tag.label);
}

byId("two-from").onchange = ({target}) => target.value >= "1000" && view.set({with: "another start", other: target.value});
