"""The walk-through of events, and the page in which it ends."""

import pytest

from tests.manual.walking import walk
from tests.pages import settled

pytestmark = pytest.mark.system


def names(page, chart):
    return settled(page, f"document.querySelector('{chart}').data.map(trace => trace.name)")


def test_the_page_overlays_batches_and_leads_to_the_trends(tmp_path, open_page):
    page = open_page(walk("walk-events.md", tmp_path, "my-works") / "results/report.html")
    assert page.locator(".own-events > h3").first.inner_text() == "trip: 3 events, 10.5 h in all"
    assert page.input_value(".overlay select") == "temperature" and names(page, ".overlay .chart")[-1] == "B017"
    page.locator(".overlay input").nth(1).check()
    page.select_option(".overlay select", "level")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert len(names(page, ".overlay .chart")) == 5 and page.input_value(".overlay select") == "level"
    assert page.eval_on_selector(".fleet .chart", "div => [div.data[0].y[0], div.data[0].z[0].length]") == ["INV4", 10]

    page.locator(".occurrences button", has_text="2026-06-04 09:00").first.click()
    assert page.locator("#chips button").first.inner_text().startswith("INV5 power")
    page.locator("#overall button", has_text="Bought energy").click()
    assert {"control limit", "your limit"} <= set(names(page, "#control"))
    assert "of its 960 readings" in page.inner_text("#control-note")
