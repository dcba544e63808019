import os
import shutil
from contextlib import ExitStack
from functools import cache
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
OF_THE_SYSTEM = {"browser_of", "embedded", "amqtt", "mosquitto", "whole"}  # fixtures


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if OF_THE_SYSTEM.intersection(item.fixturenames):
            item.add_marker("system")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "work folder")


@pytest.fixture
def whole(folder):
    """The same folder, whose builds start a process for each job, as a user's do."""
    return Folder(folder.path, whole=True)


@pytest.fixture(scope="session")
def browser_of():
    """Starts the system's Chromium or Firefox when it is first asked for, and skips without it."""
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    afresh = {"browser.sessionhistory.max_total_viewers": 0}  # Back loads a page again, as it does in Chromium
    options = {"chromium": {"args": quiet}, "firefox": {"channel": "moz-firefox", "firefox_user_prefs": afresh}}
    with ExitStack() as started:
        playwright = cache(lambda: started.enter_context(sync_playwright()))

        @cache
        def browser(engine):
            if not (program := shutil.which(engine) or shutil.which(f"{engine}-esr")):
                pytest.skip(f"{engine} is not installed")
            return getattr(playwright(), engine).launch(executable_path=program, **options[engine])

        yield browser


@pytest.fixture
def open_page(browser_of):
    """Opens a file, far from UTC. The test fails if the page errs or asks for anything else.

    Without the browser the call skips. Make it in a subtest, so that the rest of the test still runs.
    """
    contexts, trouble = [], []

    def open_file(path, engine="chromium", **device):
        device = {"viewport": {"width": 1280, "height": 800}, "offline": engine == "chromium"} | device
        contexts.append(browser_of(engine).new_context(timezone_id="Asia/Tokyo", **device))
        page, own = (
            contexts[-1].new_page(),
            (path.as_uri(), path.with_name("alerts.js").as_uri(), "blob:", "data:", "about:"),
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_file
    for context in contexts:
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
