// Shows the page's age, and loads it again at the same place, with the same text in its search box.
// The older it is, the more seldom.
const opened = Date.now(), ageLine = document.getElementById("age");
const IDLE_MS = 5000, LONGEST_WAIT_MS = 3600_000, STALE_MS = 3 * (1000 * live.seconds + segments.at(-1).interval) + 30_000;
let touched = 0;

function ago(ms) {
  const seconds = Math.max((Date.now() - ms) / 1000, 0);
  const [unit, length] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.floor(seconds / length)} ${unit} ago`;
}

async function tick() {
  const now = Date.now(), isStale = now - live.newest > STALE_MS;
  ageLine.textContent = `${isStale ? "Not current. " : ""}This page's newest reading came ${ago(live.newest)}.`;
  ageLine.classList.toggle("bad", isStale);
  const wait = Math.max(1000 * live.seconds, Math.min((opened - live.newest) / 10, LONGEST_WAIT_MS));
  if (now - opened < wait || now - touched < IDLE_MS) return setTimeout(tick, 1000);
  if (await window.isServerAway?.()) return setTimeout(tick, IDLE_MS);  // the browser would show an error instead
  history.replaceState({top: scrollY, sought: search.value, isSeeking: document.activeElement === search}, "");
  location.reload();
}

if (history.state) {
  search.value = history.state.sought;
  if (history.state.isSeeking) search.focus({preventScroll: true});
  scrollTo(0, history.state.top);
  history.replaceState(null, "");
}
for (const name of ["pointerdown", "keydown", "wheel"]) addEventListener(name, () => touched = Date.now(), true);
tick();
