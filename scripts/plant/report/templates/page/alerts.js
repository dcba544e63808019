// The alerts of `watch`. They come from alerts.js beside this page, so they are current even while builds fail.
const ALERTS_MS = 3000, WATCH_STALE_MS = 60_000, SENSOR_FAULTS = {silent: "Silent", stuck: "Stuck", bad: "Bad readings"};
const some = (names, most) => names.slice(0, most).join(", ") + (names.length > most ? " and more" : "");
const pageTitle = document.title;
let shownAlerts = "", lastStatus = null;

function alertName(alert) {
  const [tag, ...others] = alert.tags, name = `${alert.number}. ${alert.title}`;
  const isDrawn = tag && !others.length && tags.some(each => each.name === tag);
  const link = () => make("button", {className: "link", onclick: () => (chooseTags([tag]), goTo(byId("trends")))}, name);
  return [isDrawn ? link() : name, alert.is_waiting && make("span", {className: "warn"}, " Some recipient still lacks it.")];
}

function stillOpen({tags, sensors, text}) {
  return sensors.length && sensors.length < tags.length ? `${text}\nStill so: ${some(sensors, 10)}.` : text;
}

// What a build said at its time gives way to what is open now.
function overrule(id, words) {
  const element = byId(id), now = element.querySelector(":scope > .now");
  now.replaceChildren(...(words ? [make("strong", {className: "bad"}, words[0]), " " + words[1]] : []));
  element.classList.toggle("overruled", Boolean(words));
}

function listAlerts(open, over, isCurrent) {
  const [has, is] = isCurrent ? [["sensor has", "sensors have"], ["alert is", "alerts are"]] : [["sensor had", "sensors had"], ["alert was", "alerts were"]];
  const faults = open.filter(alert => alert.kind in SENSOR_FAULTS), ofPlant = open.filter(alert => !faults.includes(alert));
  const faulty = new Set(faults.flatMap(alert => alert.sensors)), titles = alerts => alerts.slice(0, 3).map(alert => alert.title + ".").join(" ");
  const ofSensors = faulty.size && [`${plural(faulty.size, ...has)} an open alert.`, titles(faults.map(({kind, sensors}) => ({title: `${SENSOR_FAULTS[kind]}: ${some(sensors, 3)}`})))];
  overrule("standing", ofPlant.length && [`${plural(ofPlant.length, ...is)} open.`, titles(ofPlant)]);
  overrule("technician", ofSensors);
  overrule("sensors-now", ofSensors);
  fill(byId("open-alerts"), open.map(alert => [alertName(alert), alert.raised, stillOpen(alert)]));
  fill(byId("past-alerts"), over.map(alert => [alertName(alert), alert.raised, alert.over, alert.text]));
  byId("open-alerts").hidden = !open.length;
  byId("past-alerts").hidden = byId("past-heading").hidden = !over.length;
  document.title = (open.length ? `(${open.length}) ` : "") + pageTitle;
}

function showWatch(headline, shade, state) {
  Object.assign(byId("alerts-headline"), {className: shade}, byId("alerts-headline").textContent === headline ? {} : {textContent: headline});
  byId("watch-state").textContent = state;
}

window.showAlerts = status => {
  const {checked, is_watching, open, over} = lastStatus = status;
  const isCurrent = is_watching && Date.now() - checked < WATCH_STALE_MS, listed = JSON.stringify([open, over, isCurrent]);
  if (isCurrent) showWatch(open.length ? `${plural(open.length, "alert is", "alerts are")} open` : "No alert is open", open.length ? "bad" : "good", `Checked ${ago(checked)}.`);
  else showWatch(is_watching ? "The watch does not answer" : "The watch has stopped", "warn", `It was last heard ${ago(checked)}, with ${plural(open.length, "alert")} open. Nothing since then is shown.`);
  byId("open-alerts").tHead.rows[0].cells[0].textContent = isCurrent ? "Open now" : "Open then";
  if (listed !== shownAlerts) listAlerts(open, over, isCurrent);
  shownAlerts = listed;
};

// Gives whether they came.
function loadAlerts() {
  const script = make("script", {src: `alerts.js?${Date.now()}`});
  return new Promise(done => {
    script.onload = script.onerror = ({type}) => (script.remove(), done(type === "load"));
    document.head.append(script);
  });
}

async function followAlerts() {
  if (!await loadAlerts() && lastStatus) showAlerts(lastStatus);  // which grows old
  byId("alerts").hidden = !shownAlerts;  // as in a copy that was sent on
  setTimeout(followAlerts, ALERTS_MS);
}

window.isServerAway = async () => location.protocol !== "file:" && lastStatus && !await loadAlerts();
await followAlerts();
