// Sets the report for paper, in the largest type that fits it on two sheets. The rest is for tables that must not break.
const TWO_SHEETS = 1.8 * 948, TYPE_SIZES = [12.5, 12, 11.5, 11, 10.5, 10, 9.5, 9, 8.5, 8];  // pixels, on Letter less its margins

addEventListener("beforeprint", () => {
  const report = byId("report");
  report.classList.add("paper");
  for (const size of TYPE_SIZES) {
    report.style.fontSize = `${size}px`;
    if (report.offsetHeight <= TWO_SHEETS) break;
  }
});
addEventListener("afterprint", () => (byId("report").classList.remove("paper"), byId("report").style.fontSize = ""));
