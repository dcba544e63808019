// Sets the report for paper, in the largest type that fits it on one sheet, or else on two. The rest is for tables that must not break.
const SHEET = 948;  // pixels of Letter paper, less its margins
const FITS = [...[12.5, 12, 11.5, 11].map(size => [size, 0.97 * SHEET]), ...[12.5, 12, 11.5, 11, 10.5, 10, 9.5, 9, 8.5, 8].map(size => [size, 1.8 * SHEET])];

addEventListener("beforeprint", () => {
  const report = byId("report");
  report.classList.add("paper");
  for (const [size, height] of FITS) {
    report.style.fontSize = `${size}px`;
    if (report.offsetHeight <= height) break;
  }
});
addEventListener("afterprint", () => (byId("report").classList.remove("paper"), byId("report").style.fontSize = ""));
