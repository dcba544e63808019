"""What a reader does on a page, and what it then shows."""

import re

RANGE = "trend.layout.xaxis.range"


def settled(page, expression):
    page.wait_for_timeout(100)
    return page.evaluate(f"view.shown.then(() => {expression})")


def drag(page, start, end, chart="#trend", down=0, read=RANGE):
    page.locator(chart).scroll_into_view_if_needed()
    box = page.locator(f"{chart} .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + start, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + end, box["y"] + 40 + down, steps=3)
    page.mouse.up()
    return settled(page, read)


def cells_of(page, table):
    rows = f"[...document.querySelectorAll('{table} tbody tr')]"
    return settled(page, f"{rows}.map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def sheets(page):
    """The most that it takes, on either usual paper."""
    return max(len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter"))
