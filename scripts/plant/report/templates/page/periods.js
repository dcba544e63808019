// The table of the chosen tags by day, shift or month, and the shifts against each other.
const PERIOD_ORDER = ["day", "shift", "shift, compared", "month"], WELL_COVERED = 95;
const hoursText = hours => `${figure(hours, hours < 100 ? 3 : 5)} h`;

function periodCell(tag, own, place) {
  const [mean, low, high, total, coverage] = ["mean", "min", "max", "total", "availability_pct"].map(name => own[name][place]);
  const states = own.states?.[place].map(([word, hours]) => `${word} ${hoursText(hours)}`) ?? [], hasMean = mean !== null && !own.states;
  return [
    states.slice(0, SHOWN_STATES).join(", ") + (states.length > SHOWN_STATES ? ` and ${states.length - SHOWN_STATES} more` : ""),
    hasMean && figure(mean, 5), hasMean && low !== null && make("span", {className: "note"}, ` (${figure(low)} to ${figure(high)})`),
    total !== null && make("div", {}, `total ${withUnit(total, tag.total_unit, 6)}`),
    coverage !== null && coverage < WELL_COVERED && make("div", {className: "warn"}, coverage ? `data for ${percent(coverage / 100)} of it` : "no data"),
  ];
}

// A state is shown unasked, unless one is among the tags.
const tagsByPeriod = names => [...names, ...state === null || names.some(name => tagOf(name).kind === "state") ? [] : [state]].map(tagOf);

function fillPeriods(names) {
  const period = offer(byId("period"), "by", PERIOD_ORDER.filter(name => name in periods).map(name => [name, name]));
  const table = byId("by-period"), rows = periods[period], chosen = tagsByPeriod(names).filter(tag => tag.kind !== "label");
  const heads = [period[0].toUpperCase() + period.slice(1).split(",")[0], "Hours", ...stops.length ? ["Stopped"] : []];
  table.tHead.rows[0].replaceChildren(...heads.map(head => make("th", {}, head)), ...chosen.map(tag => make("th", {className: "long"}, nameWithUnit(tag))));
  for (const cell of [...table.tHead.rows[0].cells].slice(0, heads.length)) cell.dataset.cells = "figure";
  fill(table, rows.name.map((name, place) => {
    const [hours, full, stopped] = [rows.hours[place], rows.full_hours[place], rows.stopped_hours[place]];
    return [
      name, hours < full ? make("span", {className: "warn"}, `${figure(hours, 4)} of its ${hoursText(full)}`) : hoursText(hours),
      ...stops.length ? [stopped ? hoursText(stopped) : ""] : [], ...chosen.map(tag => periodCell(tag, tag.periods[period], place)),
    ];
  }));
  byId("period-note").textContent = (period === "shift" ? "A shift has the date on which it begins. " : "") + (rows.left_out ? `review.xlsx has the ${figure(rows.left_out, 9)} earlier ones.` : "");
}
