"""report.html, in a real browser."""

import numpy as np

from scripts.reporting.thinning import extremes
from tests.plant.made import birth, sample

HOSTILE = "</script><img src=x onerror=alert(1)><b>hot</b> %{y}"


def test_the_page(folder, open_page):
    rng = np.random.default_rng(0)
    tags = [
        {"name": "calm", "analyserIntervalHours": 0.01},
        {"name": "^a.*$", "description": HOSTILE, "unit": "<i>u</i>"},
    ]
    lines = [
        sample(minute, **{"calm": rng.normal(), "^a.*$": 1e9 + rng.normal() + 40 * (300 <= minute < 360)})
        for minute in [*range(600), *range(50_000, 50_010)]
        if minute != 310
    ]
    folder.write("raw/stream-a.ndjson", [birth(tags=tags), *lines])
    folder.build()
    assert "(results/report.html)" in folder.read("REPORT.md")
    page = open_page(folder / "results/report.html")

    def trend(what):
        return page.evaluate(f"document.getElementById('trend').{what}")

    assert page.inner_text("h1") == "1 disturbance found"
    assert page.locator(".chart.js-plotly-plot").count() == 11
    assert page.locator(".chip").all_inner_texts() == [f"{HOSTILE} ×", "calm ×"]
    assert "It need not wait" in page.inner_text("#allowance") and "No sensor needs" in page.inner_text("#attention")
    assert page.locator("img, b, i, .chart a[href]").count() == 0
    assert f"{HOSTILE}, <i>u</i>" in page.locator("#trend .annotation").first.text_content()
    assert page.locator(".ytick", has_text="<b>hot</b>").count() == 1
    assert page.locator("#score .shapelayer path").count() == 1

    # It opens on the longest segment, in UTC, with the one filled cell marked. An analyser's line is level.
    assert trend("layout.xaxis.range") == ["2026-03-01 00:00:00.000", "2026-03-01 09:59:00.000"]
    assert trend("data[1].x") == ["2026-03-01 05:10:00.000"]
    cells = folder.read("processed/grid.parquet").get_column("^a.*$")[:600]
    np.testing.assert_allclose(trend("data[0].y")[:600], cells, rtol=0, atol=1e-4)
    assert trend("data.filter(each => each.name === 'value').map(each => each.line.shape)") == ["linear", "hv"]

    page.click("#overall >> text=calm")
    assert max(filter(None, trend("data[0].y"))) < 5
    page.click("#episodes button")
    assert trend("layout.xaxis.range")[0].startswith("2026-03-01 0") and min(trend("data[0].y")) > 1e8

    page.locator("#score").scroll_into_view_if_needed()
    before, box = trend("layout.xaxis.range"), page.locator("#score .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 40, steps=5)
    page.mouse.up()
    page.wait_for_timeout(500)
    assert before[0] < trend("layout.xaxis.range")[0] < trend("layout.xaxis.range")[1] < before[1]
    page.mouse.dblclick(box["x"] + 100, box["y"] + 40, delay=30)
    page.wait_for_timeout(800)
    assert trend("layout.xaxis.range") == ["2026-03-01 00:00:00.000", "2026-04-04 17:29:00.000"]

    # Back undoes both zooms, and the jump to a disturbance.
    page.evaluate("history.go(-2)")
    page.wait_for_selector("#chosen")
    assert trend("layout.xaxis.range") == before
    page.evaluate("history.back()")
    page.wait_for_selector("#chosen", state="hidden")


def test_a_thinned_curve_keeps_its_peaks():
    values = np.zeros(100_001)
    values[[777, 100_000]], values[5000:9000] = [9, -9], np.nan
    rows = extremes(values, 100)
    assert len(rows) <= 100 and {777, 100_000} <= set(rows) and np.isnan(values[rows]).any()
