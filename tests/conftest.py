import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from scripts.live.embedded import embedded_broker
from tests.folder import Folder
from tests.live.brokers import Embedded, Mosquitto

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "work folder")


@pytest.fixture(scope="session")
def browser():
    """None without Chromium."""
    if not (chromium := shutil.which("chromium")):
        yield None
        return
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def open_page(browser):
    """Opens a file, offline and far from UTC. The test fails if the page errs or asks for anything else.

    Without Chromium the call skips. Make it in a subtest, so that the rest of the test still runs.
    """
    context, trouble = browser and browser.new_context(offline=True, timezone_id="Asia/Tokyo"), []

    def open_file(path):
        if not context:
            pytest.skip("chromium is not installed")
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_file
    if context:
        context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def reference():
    if not os.environ.get("TAGMILL_REFERENCE_DATA"):
        pytest.skip("TAGMILL_REFERENCE_DATA does not name the folder of reference data")
    return Path(os.environ["TAGMILL_REFERENCE_DATA"])


@pytest.fixture
def embedded():
    with embedded_broker() as url:
        yield url


@pytest.fixture
def amqtt():
    """Starts an embedded broker that keeps sessions, with the given settings."""
    started = []

    def start(**settings):
        started.append(Embedded(**settings))
        return started[-1]

    yield start
    for broker in started:
        broker.stop()


@pytest.fixture
def mosquitto(tmp_path):
    if not shutil.which("mosquitto"):
        pytest.skip("mosquitto is not installed")
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()
