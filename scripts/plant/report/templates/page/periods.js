// The table of the chosen tags by day, shift or month.
let periods;

function periodCell(own, place) {
  if (!own) return "";
  const [mean, low, high, total, available] = ["mean", "min", "max", "total", "availability_pct"].map(name => own[name][place]);
  const small = text => make("span", {className: "note"}, ` ${text}`);
  return [
    mean !== null && figure(mean, 5), mean !== null && low !== null && small(`(${figure(low)} to ${figure(high)})`),
    total !== null && make("div", {}, `total ${figure(total, 6)} ${own.total_unit ?? ""}`),
    available !== null && available < 95 && make("div", {className: "warn"}, available ? `data for ${figure(available, 2)}% of it` : "no data"),
  ];
}

function fillPeriods(names) {
  periods ??= stored(byId("periods"));
  const menu = byId("period"), table = byId("by-period");
  menu.value = Object.hasOwn(periods, view.get("by")) ? view.get("by") : menu.options[0].value;
  const period = periods[menu.value], chosen = names.map(name => tags[places.get(name)]).filter(tag => !tag.words.length);
  const heads = [menu.value[0].toUpperCase() + menu.value.slice(1), ...chosen.map(tag => [tag.label, tag.unit].filter(Boolean).join(", "))];
  table.tHead.rows[0].replaceChildren(...heads.map(head => make("th", {className: "long"}, head)));
  fill(table, period.names.map((name, place) => [name, ...chosen.map(tag => periodCell(period.tags[tag.name], place))]));
}

if (byId("period")) byId("period").onchange = event => view.set({by: event.target.value});
