"""The example site's page, used as its reader would."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
import yaml

from scripts.workflow.settings import load
from tests.folder import ROOT
from tests.pages import RANGE, cells_of, drag, settled, sheets

NAMES = "trend.layout.annotations.map(each => each.text)"


@pytest.fixture
def report(site):
    return site / "results/report.html"


def test_it_answers_its_readers_questions(report, open_page):
    page = open_page(report)
    answers = page.inner_text(".answers")
    assert all(
        words in answers for words in ("Disturbed at the end", "2 not yet explained", "Tank level: stuck", "99.5%")
    )
    assert page.locator("#attention tbody td").all_inner_texts()[:2] == ["1. Tank level", "stuck"]
    assert "An outage, with no data, lasted 210 min, from 2026-03-15 02:30" in answers
    assert "and stood for 4.83, in one stop" in page.inner_text(
        "#account"
    ) and "For 3.5 hours there are no data" in page.inner_text("#account")
    assert "21 cells (0.1%) had no reading" in page.inner_text("#account") and "baseline" in page.inner_text("#meaning")
    assert "12 h over 70" in page.inner_text("#overall")
    assert page.locator("#by-period tbody tr:visible").count() == 7
    page.click("text=Show the other 24 of 31")
    assert page.locator("#by-period tbody tr:visible").count() == 31


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
def test_choosing_zooming_and_coming_back(report, open_page, engine):
    page = open_page(report, engine)
    page.locator("#episodes button").nth(1).click()
    # In the site's time, with what was expected and the limit, and on the screen.
    assert settled(page, RANGE) == ["2026-03-18 21:40:00.000", "2026-03-20 09:40:00.000"]
    lines = page.evaluate(
        "Object.fromEntries(trend.data.filter(each => each.yaxis === 'y').map(each => [each.name, each.y]))"
    )
    assert lines["limit"] == [70, 70] and max(filter(None, lines["expected"])) < 60 < 75 < max(lines["value"])
    box = page.locator("#trend").bounding_box()
    assert box["y"] > 0 and box["y"] + box["height"] < 800

    page.fill("#search", "TANK m")
    page.keyboard.press("Enter")
    assert settled(page, NAMES) == ["Bearing temperature, °C", "Pump power, kW", "Tank level, m"]
    page.focus("#trend")
    page.keyboard.press("+")
    assert settled(page, RANGE) == ["2026-03-19 06:40:00.000", "2026-03-20 00:40:00.000"]
    page.locator("#trends .pan").click()
    start, moved, again = settled(page, RANGE), drag(page, 400, 300), drag(page, 400, 300)
    assert start < moved < again and start[1] < moved[1] < again[1]

    chosen = settled(page, f"[{NAMES}, {RANGE}]")
    page.goto("about:blank")
    page.evaluate("history.back()")
    page.wait_for_selector("body[data-ready]")
    assert settled(page, f"[{NAMES}, {RANGE}]") == chosen
    assert page.locator(".chip").all_inner_texts() == ["Bearing temperature ×", "Pump power ×", "Tank level ×"]
    page.evaluate("location.hash = 'tag=flow&tag=gone&from=2027-01-01&to=2027-01-02'")
    page.wait_for_selector("#trend >> text=Nothing to show")


def test_the_usual_morning_rise_is_no_part_of_the_burst_that_follows_it(report):
    movers = pl.read_csv(report.with_name("disturbance_tags.csv")).filter(episode="E20260311-050000")
    assert movers["onset"].to_list() == ["2026-03-11T05:00:00.000Z"] * 4


def test_a_saved_picture_names_its_tags(report, open_page):
    page = open_page(report)
    with page.expect_download() as saving:
        page.locator("#trends >> text=Save PNG").click()
    assert "Main pressure" in saving.value.suggested_filename
    assert saving.value.path().read_bytes().startswith(b"\x89PNG")
    drawn = page.evaluate("Plotly.toImage(picture(trend), {format: 'svg', imageDataOnly: true})")
    assert "Trends: Bearing temperature" in drawn and "Tank level, m" in drawn


def test_on_a_phone_in_the_dark(report, open_page):
    page = open_page(
        report, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True, color_scheme="dark"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert min(area.bounding_box()["width"] for area in page.locator(".nsewdrag").all()) > 280
    assert page.locator("#episodes tbody td").last.bounding_box()["width"] > 300
    assert page.evaluate("trend.layout.paper_bgcolor") == "#14181d"

    page.locator("#trend").scroll_into_view_if_needed()
    top, shown, touches = page.evaluate("scrollY"), settled(page, RANGE), page.context.new_cdp_session(page)
    middle = page.locator("#trend").bounding_box()["y"] + 250
    for kind, up in [("Start", 0), *(("Move", step) for step in range(20, 200, 20)), ("End", None)]:
        points = [] if up is None else [{"x": 200 + up / 10, "y": middle - up}]
        touches.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert settled(page, RANGE) == shown and page.evaluate("scrollY") > top + 100


def test_it_prints_as_the_report_and_is_small_enough_to_mail(report, open_page):
    page = open_page(report, color_scheme="dark")
    assert report.stat().st_size < 2_500_000 and page.locator("#report").is_hidden()
    page.emulate_media(media="print")
    printed, written = page.inner_text("body"), (report.parents[1] / "REPORT.md").read_text()
    assert printed.startswith("Plant report: March 2026") and "Trends" not in printed
    assert all(figure in printed and figure in written for figure in ("88,643", "−4.4%", "Tank level is stuck"))
    assert page.locator("#report rect").count() == 62 and sheets(page) <= 2


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
def test_back_undoes_a_zoom_a_tag_and_a_hidden_line(report, open_page, engine):
    page = open_page(report, engine)
    state = f"[{NAMES}, {RANGE}, trend.data.filter(each => !each.visible).map(each => each.name)]"
    steps = [settled(page, state)]
    for act in (
        lambda: page.click("#trends .legend >> text=limit"),
        lambda: drag(page, 300, 500),
        lambda: page.locator(".chip").last.click(),
    ):
        act()
        steps.append(settled(page, state))
    assert steps[-1][2] == ["limit", "limit"] and all(one != other for one, other in pairwise(steps))
    for step in reversed(steps[:-1]):
        page.evaluate("history.back()")
        assert settled(page, state) == step


def test_a_zoom_stays_within_the_data_and_the_y_axis_follows_it(report, open_page):
    page = open_page(report)
    whole = settled(page, RANGE)
    page.focus("#trend")
    for key in "+-----":
        page.keyboard.press(key)
    page.keyboard.press("ArrowLeft")
    assert settled(page, RANGE) == whole

    axes = "[xy._fullLayout.xaxis.range, xy._fullLayout.yaxis.range]"
    at_first = settled(page, axes)
    page.focus("#xy")
    page.keyboard.press("+")
    assert np.ptp(settled(page, axes)[1]) < np.ptp(at_first[1]) / 1.5
    boxed = drag(page, 100, 200, chart="#xy", down=60, read=axes)
    assert np.ptp(boxed[1]) < np.ptp(at_first[1]) / 4
    page.locator("#xy").locator("..").locator("text=All").click()
    assert settled(page, axes) == at_first
    page.evaluate("history.back()")
    assert settled(page, axes) == boxed


def test_every_chart_can_be_read_by_keyboard_with_units(report, open_page):
    page = open_page(report)
    said = {}
    for chart in page.locator(".chart").all():
        chart.focus()
        for key in "..":
            page.keyboard.press(key)
        said[chart.get_attribute("id")] = chart.locator("xpath=following-sibling::p[1]").inner_text()
    grid = pl.read_parquet(report.parents[1] / "processed/grid.parquet").row(1, named=True)
    assert said["trend"].startswith(
        f"2026-03-01 00:10 · Bearing temperature {grid['bearing_temp']:g} °C · Main pressure"
    )
    assert said["control"].endswith("°C") and said["two"].endswith("°C") and "% measured" in said["coverage"]
    assert all(" · " in each for each in said.values()) and len(said) == 7
    page.evaluate("Plotly.Fx.hover(control, [{curveNumber: 0, pointNumber: 5}])")
    assert "°C" in page.locator("#control .hoverlayer").text_content()


def test_the_table_by_shift(report, open_page):
    page = open_page(report)
    page.select_option("#period", "shift")
    rows = {row[0]: row[1:] for row in cells_of(page, "#by-period")}
    assert len(rows) == 94 and list(rows)[:2] == ["2026-03-31 night", "2026-03-31 late"]
    assert [rows[name][0] for name in ("2026-03-31 night", "2026-02-28 night", "2026-03-28 night")] == [
        "2 of its 8 h",
        "6 of its 8 h",
        "7 h",
    ]
    assert (rows["2026-03-23 early"][1], rows["2026-03-23 early"][-1]) == ("4.83 h", "STOP 4.83 h, RUN 3.17 h")

    page.select_option("#period", "shift, compared")
    early, late, night = cells_of(page, "#by-period")
    assert [early[:3], late[:3], night[:3]] == [
        ["early", "248 h", "4.83 h"],
        ["late", "248 h", ""],
        ["night", "247 h", ""],
    ]
    summary = pl.read_csv(report.with_name("summary.csv")).filter(tag="bearing_temp", shift="late")
    assert float(late[3].split()[0]) == pytest.approx(summary["mean"].mean(), abs=1e-3)
    assert settled(page, "trend.layout.shapes.filter(each => each.name === 'stop').map(each => each.x0)") == [
        "2026-03-23 08:30:00.000"
    ]


def test_a_selected_stretch_has_its_figures_its_plots_and_its_note(report, open_page):
    page = open_page(report)
    whole = settled(page, RANGE)
    page.click("#trends .select")
    assert drag(page, 300, 500) == whole and "2026-03-09" < page.input_value("#stretch-from") < "2026-03-10"
    page.fill("#stretch-from", "2026-03-19T00:00")
    page.fill("#stretch-to", "2026-03-21T00:00")
    page.fill("#search", "energy")
    page.keyboard.press("Enter")
    grid = pl.read_parquet(report.parents[1] / "processed/grid.parquet")
    day = pl.col("event_time").dt.convert_time_zone("Europe/Oslo").dt.day()
    own, before = (grid.filter(day.is_between(first, first + 1))["bearing_temp"] for first in (19, 17))
    figures = cells_of(page, "#stretch-figures")
    assert figures[0][1:5] == [f"{own.mean():.5g} °C", f"{own.min():g}", f"{own.max():g}", f"{own.std():.3g}"]
    days = pl.read_csv(report.with_name("summary.csv")).filter(tag="energy", period="day")["total"]
    assert figures[-1][5] == f"{days[18:20].sum():,.5g} kWh"
    assert cells_of(page, "#two-figures")[0][1:] == [
        f"{own.mean():.5g} °C",
        f"{before.mean():.5g} °C",
        f"+{own.mean() - before.mean():.3g} °C",
    ]
    assert settled(page, "two.data.map(each => each.y)") == [own.to_list(), before.to_list()]
    assert sum(settled(page, "histogram.data[0].y")) == pytest.approx(100) and "288 measured cells" in page.inner_text(
        "#histogram-note"
    )

    groups = "xy.data.map(each => [each.name, Math.min(...each.y) > 70])"
    page.select_option("#xy-colour", "disturbance")
    assert [name for name, _ in settled(page, groups)] == ["no disturbance", "disturbance"]
    page.select_option("#xy-colour", "tag pump")
    assert settled(page, groups) == [["RUN", False]]

    page.click("#noting summary")
    page.fill("#note-label", 'fan: "B" #2')
    [note] = load(yaml.safe_load(page.inner_text("#note-lines")) | {"timezone": "Europe/Oslo"}, ROOT).notes
    assert note == (datetime(2026, 3, 18, 23, tzinfo=UTC), datetime(2026, 3, 20, 23, tzinfo=UTC), 'fan: "B" #2')


def test_tags_share_an_axis(report, open_page):
    page = open_page(report)
    axes = "trend.data.filter(each => each.text).map(each => [each.name, each.yaxis])"
    page.select_option("#axes", "one")
    assert settled(page, axes) == [
        ["Bearing temperature, °C", "y"],
        ["Main pressure, bar", "y"],
        ["Tank level, m", "y"],
    ]
    page.select_option("#axes", "unit")
    assert [axis for _, axis in settled(page, axes)] == ["y", "y2", "y3"]
