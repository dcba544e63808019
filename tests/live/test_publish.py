import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.live.connection import Connection
from scripts.live.landing import Landing
from scripts.live.playback import Playback
from scripts.live.publish import destination
from scripts.workflow.settings import load
from tests.folder import ROOT
from tests.live.brokers import wait_for
from tests.live.live import Collecting, landed
from tests.plant.made import birth, process, steady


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


def test_the_demo_reaches_the_examples_findings(folder):
    folder.build("demo")
    [report] = folder.path.glob("results/demo-*/REPORT.md")
    collected = (ROOT / "REPORT.md").read_text().split("## What was collected")[1].split("## Event time")[0]
    assert collected in report.read_text()
    assert not list((folder / "raw").iterdir())
