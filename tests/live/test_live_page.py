"""The page of a folder that is watched."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.ledger import Ledger
from scripts.live.clock import Clock
from scripts.live.embedded import free_port
from scripts.live.landing import Landing
from scripts.live.server import serving
from scripts.workflow.listen_address import ListenAddress
from tests.folder import Folder
from tests.live.test_watch import payload

LEVEL = "plant/pump/level"


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("watched") / "pumps")
    landing, now = Landing(folder / "raw"), datetime.now(UTC)
    for ago in range(600, 0, -1):
        landing.add("plant/pump", payload(then := now - timedelta(seconds=ago)), then)
    landing.commit()
    folder.write("results/.alerts.json", "{}")
    folder.build("results/report.html", "--config", "watch_seconds=20")
    return folder


@pytest.fixture
def ledger(watched, monkeypatch):
    monkeypatch.chdir(watched.path)
    (watched / "results/.alerts.json").unlink()
    (ledger := Ledger(Clock(), "UTC")).begin([])
    return ledger


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
def test_open_alerts_come_first_with_no_build_and_overrule_its_all_clear(watched, ledger, open_page, engine):
    page = open_page(watched / "results/report.html", engine)
    assert page.inner_text("h1") == "No alert is open" and page.is_visible("p#attention")
    seen = "<img src=x> has sent nothing."
    ledger.enter([Change.beginning(Problem.BROKER, 0, "lost"), Change.ending(Problem.BROKER, 0, "back")])
    ledger.enter([Change.beginning(Problem.SILENT, 0, seen, LEVEL, (LEVEL,))])
    expect(page.locator("h1")).to_have_text("1 alert is open")
    assert seen in page.inner_text("#open-alerts") and "Broker lost" in page.inner_text("#past-alerts")
    assert "No sensor needs attention" not in page.inner_text("body") and "None" not in page.inner_text("#technician")
    assert f"Silent: {LEVEL}" in page.inner_text("#technician")

    ledger.enter([Change.ending(Problem.SILENT, 0, "back", LEVEL, (LEVEL,))])
    ledger.end()
    expect(page.locator("h1")).to_have_text("The watch has stopped")
    assert page.is_hidden("#open-alerts") and page.inner_text("#past-alerts td").startswith("3. Silent")


def test_it_loads_itself_again_with_its_search_text_and_notices_a_dead_watch(watched, ledger, open_page):
    page = open_page(watched / "results/report.html")
    page.clock.install()
    page.reload()
    page.wait_for_selector("body[data-ready]")
    page.fill("#search", "lev")
    with page.expect_navigation():
        page.clock.fast_forward(3_600_000)
    page.wait_for_selector("body[data-ready]")
    assert page.input_value("#search") == "lev" and page.inner_text("h1") == "The watch does not answer"


def test_a_served_page_outlasts_its_server_and_says_so(watched, ledger, browser_of):
    address = ListenAddress("127.0.0.1", free_port())
    with browser_of("chromium").new_page() as page:
        page.clock.install()
        with serving(address, watched / "results", lambda: None):
            page.goto(f"http://{address}/")
            page.wait_for_selector("body[data-ready]")
            assert page.inner_text("h1") == "No alert is open"
        page.clock.fast_forward(3_600_000)
        page.wait_for_timeout(1000)  # in which it would have loaded itself again
        expect(page.locator("h1")).to_have_text("The watch does not answer")
        with serving(address, watched / "results", lambda: None), page.expect_navigation():
            page.clock.fast_forward(10_000)
