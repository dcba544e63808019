"""The example site's page, used as its reader would."""

import polars as pl
import pytest

RANGE = "trend.layout.xaxis.range"
NAMES = "trend.layout.annotations.map(each => each.text)"


@pytest.fixture
def report(site):
    return site / "results/report.html"


def settled(page, expression):
    page.wait_for_timeout(100)
    return page.evaluate(f"view.shown.then(() => {expression})")


def drag(page, start, end):
    page.locator("#trend").scroll_into_view_if_needed()
    box = page.locator("#trend .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + start, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + end, box["y"] + 40, steps=3)
    page.mouse.up()
    return settled(page, RANGE)


def test_it_answers_its_readers_questions(report, open_page):
    page = open_page(report)
    answers = page.inner_text(".answers")
    assert all(
        words in answers for words in ("Disturbed at the end", "2 not yet explained", "Tank level: stuck", "99.5%")
    )
    assert page.locator("#attention tbody td").all_inner_texts()[:2] == ["1. Tank level", "stuck"]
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


def test_in_print_every_row_shows_on_white(report, open_page):
    page = open_page(report, color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert settled(page, "[trend.layout.paper_bgcolor, trend.layout.width]") == ["#fff", 680]
    assert page.locator("#by-period tbody tr:visible").count() == 31 and page.locator(".tools:visible").count() == 0
