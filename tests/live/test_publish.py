import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.live.connection import Connection
from scripts.live.landing import Landing
from scripts.live.playback import Playback
from scripts.live.steps.publish import destination
from scripts.workflow.settings import load
from tests.live.live import Collecting, landed
from tests.plant.made import birth, process, steady
from tests.waiting import wait_for


@pytest.mark.parametrize("speed", [0, 0.5, 1, 600])
def test_a_capture_played_years_later_builds_to_the_same_grid(tmp_path, speed):
    lines = [*steady(0, 5), birth(5), *steady(5, 60), "torn\n"]
    playback, landing = Playback(speed, datetime(2031, 1, 1, tzinfo=UTC), Path()), Landing(tmp_path)
    played = list(playback.play([line.rstrip() for line in lines], birth(5).rstrip()))
    for due, message in played:
        landing.add(message.topic, message.payload, due)
    landing.commit()
    assert [message.retain for _, message in played[:2]] == [True, False]
    assert playback.skipped == 1
    assert (played[-1][0] - played[0][0]) / timedelta(minutes=59) == pytest.approx(1 / (speed or 1e6), rel=0.011)
    assert process([landing.files[0].read_text()]).grid.equals(process(lines).grid)


def test_it_needs_a_broker_of_the_users_own():
    with pytest.raises(Refusal, match="name a broker"):
        destination(None, Connection())
    with pytest.raises(Refusal, match="the live plant's host"):
        destination(load({}).mqtt_url.upper(), Connection())


def test_the_birth_is_retained(folder, amqtt):
    url = amqtt().url
    folder.write("played.ndjson", [birth(), *steady(0, 5)])
    said = folder.build("publish", "--config", f"publish_url={url}", "publish_from=played.ndjson", "publish_speed=0")
    assert "published 6 messages" in said
    with Collecting(folder, url):
        wait_for(lambda: landed(folder))
    [(topic, payload)] = landed(folder)
    assert (topic, len(json.loads(payload)["tags"])) == ("plant/tank/birth", 3)


def test_the_demo_shows_alerts_and_their_recoveries_and_a_page_that_keeps_itself_current(folder, open_page):
    assert "reached the demo's receiver" in folder.build("demo")
    [demo] = folder.path.glob("results/demo-*")
    alerts = folder.read(demo / "results/alerts.csv").filter(delivery="sent")
    for kind, tag in [("silent", "station/well/level"), ("limit", "station/pump/pressure")]:
        assert alerts.filter(kind=kind).select("state", "tags").rows() == [("raised", tag), ("recovered", tag)]
    assert "The arrival is taken as the time on 1 topic" in (demo / "REPORT.md").read_text()
    assert not list((folder / "raw").iterdir())

    page = open_page(path := demo / "results/report.html")
    assert re.fullmatch(r"(Not current. )?This page's newest reading came \d+ (s|min) ago.", page.inner_text("#age"))
    page.click("#overall >> text=Well level")
    path.write_text(path.read_text().replace("<body>", '<body><p id="next">next</p>'))
    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(minutes=5))
    page.wait_for_selector("body[data-ready] #next")
    assert page.inner_text("#chips") == "Well level ×" and page.inner_text("#age").startswith("Not current.")
