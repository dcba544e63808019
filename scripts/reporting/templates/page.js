// What every page has: its view in the URL, tables that fold, and small helpers.
const byId = id => document.getElementById(id);
// The page keeps its data and its chart library compressed, in elements that the browser does not run.
function inflated(element) {
  const text = atob(element.textContent), bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}
const stored = async element => JSON.parse(await inflated(element));
const formats = [];  // by their digits, since making one is slow
const figure = (value, digits = 4) => value == null ? ""
  : (formats[digits] ??= new Intl.NumberFormat("en", {maximumSignificantDigits: digits})).format(value).replace("-", "−");
const plural = (number, one, many = one + "s") => `${figure(number, 12)} ${number === 1 ? one : many}`;
const withUnit = (value, unit, digits) => value == null ? "" : `${figure(value, digits)} ${unit ?? ""}`.trim();
const sum = values => values.reduce((total, value) => total + value, 0);
const extent = values => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
const toText = ms => new Date(ms).toISOString().slice(0, -1).replace("T", " ");
const toMs = text => Date.parse(text.replace(" ", "T") + (text.length === 13 ? ":00Z" : text.length > 10 ? "Z" : ""));
const shortText = ms => toText(ms).replace(/(:00)?\.000$/, "");

// The children may be users' text, which stays text.
function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

// What the reader chose lives in the URL alone, so Back, a reload and a link that is sent all show the same.
const view = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  get: name => view.read().get(name),
  all: name => view.read().getAll(name),
  rendered: Promise.resolve(),  // the controls, and the charts on the screen
  shown: Promise.resolve(),  // every chart
  // A value of null takes a name out, and a list gives it several times. Each change is a step that Back undoes.
  set(changes) {
    const state = view.read(), isOfCharts = name => /^(zoom\d+|hide)$/.test(name);
    // A chart's zoom does not suit what it is given next.
    if (!Object.keys(changes).every(isOfCharts)) for (const name of [...state.keys()]) if (/^zoom\d+$/.test(name)) state.delete(name);
    for (const [name, value] of Object.entries(changes)) {
      state.delete(name);
      for (const each of [value ?? []].flat()) state.append(name, each);
    }
    state.sort();
    if (String(state) !== String(view.read())) history.pushState(null, "", "#" + state);
    return view.show();
  },
  // One showing waits for the last, since it may have data to unpack first.
  show() {
    view.rendered = view.rendered.then(view.render).then(drawTheRest).catch(reportError);
    view.shown = view.rendered.then(drawTheWaiting);
    return view.rendered;
  },
  // `render` sets every control and chart from the URL. A control needs autocomplete="off", or Back would set it too.
  follow(render) {
    view.render = render;
    addEventListener("hashchange", view.show);
    return view.show();
  },
};

// Fills a menu with [value, words], and returns the value that the URL has for it, or else `usual` or the first.
function offer(menu, name, options, usual = options[0]?.[0]) {
  const chosen = options.some(([value]) => value === view.get(name)) ? view.get(name) : usual;
  if (menu.dataset.offered !== (menu.dataset.offered = JSON.stringify(options))) menu.replaceChildren(...options.map(([value, words]) => make("option", {value}, words)));
  menu.value = chosen;
  menu.onchange = () => view.set({[name]: menu.value});
  return chosen;
}

function goTo(element) {
  element.tabIndex = -1;
  element.focus({preventScroll: true});
  element.scrollIntoView();
}

// A link within the page must not replace the view.
addEventListener("click", event => {
  const link = event.target.closest?.("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  goTo(byId(link.hash.slice(1)));
});

// Names each cell for a narrow screen, and folds the rows past `data-rows` behind a button that says how many there are.
function arrange(table) {
  const heads = [...table.tHead.rows[0].cells].map(cell => cell.textContent), most = Number(table.dataset.rows ?? 15);
  const rows = [...table.tBodies[0].rows].filter(row => !row.hidden);
  for (const row of rows) for (const cell of row.cells) cell.dataset.label = cell.textContent.trim() && heads[cell.cellIndex];
  if (table.nextElementSibling?.matches(".more")) table.nextElementSibling.remove();
  const folds = rows.length > most + 3, isOpen = table.dataset.open === "true";
  // Rows that have a rank keep their order, and the least of them fold.
  rows.sort((a, b) => (a.dataset.rank ?? 0) - (b.dataset.rank ?? 0));
  rows.forEach((row, place) => row.classList.toggle("folded", folds && !isOpen && place >= most));
  if (!folds) return;
  const words = isOpen ? `Show only ${most}` : `Show the other ${figure(rows.length - most, 9)} of ${figure(rows.length, 9)}`;
  table.after(make("button", {className: "more", onclick() {
    table.dataset.open = !isOpen;
    arrange(table);
    table.nextElementSibling.focus();
  }}, words));
}

function fill(table, rows) {
  const cell = (content, place) => make("td", {className: table.tHead.rows[0].cells[place].dataset.cells ?? ""}, ...[content].flat().filter(Boolean));
  table.tBodies[0].replaceChildren(...rows.map(row => make("tr", {}, ...row.map(cell))));
  arrange(table);
}
