"""`snakemake watch` against a real broker and an HTTP receiver."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import numpy as np
import psutil
import pytest

from scripts.errors import Refusal
from scripts.live.alerts.destinations import URLS_VARIABLE
from scripts.live.alerts.heartbeat import HEARTBEAT_VARIABLE
from scripts.live.builds import Schedule
from scripts.live.connection import Broker, Connection
from scripts.live.landing import Landing
from scripts.live.receiver import receiving
from scripts.live.steps.watch import Watching
from scripts.workflow.job import typed
from scripts.workflow.settings import load
from tests.live.live import Collecting, landed, put
from tests.live.services import serving
from tests.waiting import wait_for

SECRET = "s3cr3t-t0ken"


class Publisher(Thread):
    """Twice a second. Its client keeps what it cannot send, until the broker is back."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.client, self.stopping = Broker(url, Connection()).connect().client, Event()
        self.sent, self.has_level, self.last = 0, True, None
        self.client.reconnect_delay_set(1, 1)
        self.client.loop_start()
        self.start()

    def run(self):
        while not self.stopping.wait(0.5):
            self.last = self.client.publish("plant/pump", payload(datetime.now(UTC), self.has_level), qos=1)
            self.sent += 1


def payload(time, has_level=True):
    rng = np.random.default_rng(round(time.timestamp() * 1000))
    fields = {"ts": time.isoformat(), "flow": rng.normal(50), "level": rng.normal(3)}
    return json.dumps(fields if has_level else {key: fields[key] for key in ("ts", "flow")}).encode()


def is_building(watch):
    children = psutil.Process(watch.process.pid).children(recursive=True)
    return any("--configfile" in child.cmdline() for child in children if child.is_running())


def test_nothing_is_lost_or_sent_twice_through_a_kill_mid_build_and_a_broker_restart(folder, mosquitto):
    landing, now = Landing(folder / "raw"), datetime.now(UTC)
    for ago in range(20, 0, -1):
        landing.add("plant/pump", payload(then := now - timedelta(seconds=ago)), then)
    landing.commit()
    with receiving() as receiver:
        environment = os.environ | {URLS_VARIABLE: f"{receiver.url}/{SECRET}"}
        receiver.is_down = True
        with Collecting(folder, mosquitto.url, "watch_seconds=15", target="watch", env=environment) as first:
            publisher = Publisher(mosquitto.url)
            wait_for(lambda: publisher.sent > 1)
            publisher.has_level = False
            wait_for(lambda: "did not take alert 1" in first.said, 120)
            wait_for(lambda: is_building(first))
            time.sleep(2)
            first.kill()
        with Collecting(folder, mosquitto.url, "watch_seconds=1", target="watch", env=environment) as second:
            publisher.has_level = True
            mosquitto.stop()
            wait_for(lambda: "Broker lost" in second.said)
            mosquitto.start()
            receiver.is_down = False
            wait_for(lambda: receiver.has("Recovered, reporting", "Recovered, broker"), 120)
            publisher.stopping.set()
            publisher.join()
            wait_for(lambda: not publisher.client._out_messages)
            publisher.client.disconnect()
            time.sleep(0.5)
        assert second.process.returncode == 0, second.said

    assert sorted(alert["title"] for alert in receiver.alerts) == [
        "Broker lost",
        "Recovered, broker back",
        "Recovered, reporting again: plant/pump/level",
        "Silent: plant/pump/level",
    ]
    assert folder.read("results/alerts.csv")["delivery"].to_list() == ["sent"] * 4
    assert len(folder.read("processed/tidy.parquet").filter(tag="plant/pump/flow")) == 20 + publisher.sent
    written = [path.read_bytes() for path in folder.path.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in content for content in [*written, first.said.encode(), second.said.encode()])


def test_a_failed_build_is_reported_and_collection_goes_on(folder, embedded):
    folder.write("raw/historian/notes.csv", "no table here")
    with Collecting(folder, embedded, "watch_seconds=1", target="watch") as watch:
        wait_for(lambda: "Build failing" in watch.said)
        publisher = Publisher(embedded)
        wait_for(lambda: any(folder.path.glob("raw/stream-*")))
        publisher.stopping.set()
        publisher.client.disconnect()
    (said,) = [line for line in watch.said.splitlines() if "the build failed, and collection goes on" in line]
    assert "No sensor is watched until a build succeeds. raw/historian/notes.csv" in said


def test_a_url_that_apprise_cannot_use_is_refused_without_being_shown(folder, monkeypatch):
    monkeypatch.setenv(URLS_VARIABLE, f"json://127.0.0.1:1/a nosuch://{SECRET}")
    result = folder.run("watch", "--config", "mqtt_url=mqtt://127.0.0.1:1")
    assert f"URL 2 in {URLS_VARIABLE}" in result.stdout and SECRET not in result.stdout


def test_it_waits_out_a_capture_that_cannot_be_written_and_tells_of_it(folder, mosquitto):
    with serving() as monitor, receiving() as receiver:
        urls = {URLS_VARIABLE: receiver.url, HEARTBEAT_VARIABLE: f"http://{monitor.address}/{SECRET}"}
        with Collecting(folder, mosquitto.url, "watch_seconds=2", target="watch", env=os.environ | urls) as watch:
            (folder / "raw").rename(folder / "elsewhere")
            put(mosquitto.url, ("plant/a", b"1"))
            wait_for(lambda: receiver.has("Cannot write") and monitor.heard)
            (folder / "elsewhere").rename(folder / "raw")
            wait_for(lambda: landed(folder) == [("plant/a", b"1")])
        assert watch.process.returncode == 0, watch.said
    written = [path.read_bytes() for path in folder.path.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in content for content in [*written, watch.said.encode()])


@pytest.mark.parametrize(("whole_seconds", "least", "most"), [(9, 999, 1000), (208, 29, 33)])
def test_the_single_files_take_a_tenth_of_the_time_at_most(whole_seconds, least, most):
    schedule, now, targets = Schedule(), 0, []
    for _ in range(1000):
        targets.append(schedule.target(now))
        schedule.note(targets[-1], now, now + (seconds := whole_seconds if targets[-1] == "all" else 8))
        now += max(seconds, 60)
    assert least <= targets.count("all") <= most and (targets.count("all") - 1) * (whole_seconds - 8) <= now / 10


def test_a_watch_whose_captures_no_build_would_read_is_refused(tmp_path):
    settings = load({"storage_url": "s3://plants/works", "mqtt_url": "mqtt://127.0.0.1:1"}, tmp_path)
    with pytest.raises(Refusal, match="with `storage_url` the builds read the object store"):
        typed(Watching, dict(settings))
