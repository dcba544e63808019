"""How large a page is, and how soon Chromium has drawn it: python -m benchmarks.page [REPORT.html ...]

Without a file it builds a year of 200 tags at 1 min.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks import export_data
from benchmarks.builds import PAGE, build
from benchmarks.measure import machine

YEAR = export_data.Site(tags=200, interval_seconds=60, days=365)
TIMES = 5


def show_opening(path: Path) -> None:
    """Each time in a new browser context, so that nothing is cached."""
    usable, opening, zooming = [], [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(TIMES):
            page, started = browser.new_page(), time.perf_counter()
            page.goto(path.resolve().as_uri())
            page.wait_for_selector("body[data-ready]")
            opening.append(time.perf_counter() - started)
            usable.append(page.evaluate("performance.getEntriesByName('usable')[0].startTime") / 1000)
            page.locator("#trend").scroll_into_view_if_needed()
            started = time.perf_counter()
            page.evaluate("move(trend, 0.25, -0.25)")
            zooming.append(time.perf_counter() - started)
            page.close()
    first, every, zoom = map(median, (usable, opening, zooming))
    times = f"usable after {first:.2f} s, every chart drawn after {every:.2f} s, a zoom in {zoom:.2f} s"
    print(f"{path.stat().st_size / 1e6:.2f} MB: {times}")


if __name__ == "__main__":
    print(machine())
    for name in sys.argv[1:]:
        show_opening(Path(name))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            (exports := Path(scratch, "raw/historian")).mkdir(parents=True)
            export_data.write_parquet(YEAR, exports)
            build(Path(scratch), "a year of 200 tags, to the page", PAGE)
            show_opening(Path(scratch, PAGE))
