"""The whole live path, offline: a broker, a pump station, `watch` and its alerts, in a folder of their own."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from paho.mqtt.client import Client

from scripts.errors import Refusal
from scripts.live.alerts.destinations import URLS_VARIABLE
from scripts.live.alerts.heartbeat import HEARTBEAT_VARIABLE
from scripts.live.connection import Broker, Connection
from scripts.live.embedded import embedded_broker
from scripts.live.landing import Landing
from scripts.live.receiver import receiving
from scripts.reporting.prose import count
from scripts.simulator import station
from scripts.workflow.job import Job, run
from scripts.workflow.nested import environment_with, snakemake_in
from scripts.workflow.terminal import say

PAST_SECONDS, WATCH_SECONDS, TIMEOUT_SECONDS = 1800, 20, 150


def with_a_past(folder: Path) -> None:
    """So that the sensors' habits are known."""
    (raw := folder / "raw").mkdir(parents=True)
    (raw / "tags.csv").write_text(station.TAG_TABLE, encoding="utf-8")
    landing, now, rng = Landing(raw), datetime.now(UTC), np.random.default_rng(0)
    for moment in (now - timedelta(seconds=ago) for ago in range(PAST_SECONDS, 0, -1)):
        for topic, payload in station.messages(moment, rng):
            landing.add(topic, payload, moment)
    landing.commit()


@contextmanager
def watching(folder: Path, url: str, alert_url: str, cores: int) -> Iterator[subprocess.Popen[bytes]]:
    settings = [f"mqtt_url={url}", f"mqtt_topic={station.TOPICS}", f"watch_seconds={WATCH_SECONDS}"]
    command = [*snakemake_in(folder, cores), "watch", "--config", *settings]
    with subprocess.Popen(command, env=environment_with({URLS_VARIABLE: alert_url, HEARTBEAT_VARIABLE: ""})) as watch:
        try:
            yield watch
        finally:
            # On Windows this ends Snakemake at once. Its job then sees that it is gone, and stops too.
            watch.terminate()


def publish(client: Client, watch: subprocess.Popen[bytes], is_troubled: bool, until: Callable[[], bool]) -> None:
    rng, deadline = np.random.default_rng(), time.monotonic() + TIMEOUT_SECONDS
    while watch.poll() is None and time.monotonic() < deadline:
        if until():
            return
        time.sleep(1 - time.time() % 1)
        for topic, payload in station.messages(datetime.now(UTC), rng, is_troubled):
            client.publish(topic, payload, qos=1)
    raise Refusal("the demo's watch did not answer. Its own lines above may say why.")


def main(job: Job) -> None:
    folder = Path("results", f"demo-{datetime.now(UTC):%Y%m%d-%H%M%S}").absolute()
    with_a_past(folder)
    with embedded_broker() as url, receiving() as receiver, watching(folder, url, receiver.url, job.threads) as watch:
        say(f"a simulated pump station publishes to {url}. This takes about a minute.")
        client = Broker(url, Connection()).connect().client
        client.loop_start()
        publish(client, watch, False, until=(folder / "results/report.html").exists)
        say(f"open {folder / 'results/report.html'}")
        say("now a valve shuts, and the level sensor fails.")
        publish(client, watch, True, until=lambda: receiver.has("Silent", "Limit", "Disturbance"))
        say("now both are mended.")
        publish(client, watch, False, until=lambda: receiver.has("Recovered, reporting", "Recovered, within"))
        client.disconnect()
    say(f"{count(len(receiver.alerts), 'alert')} reached the demo's receiver: {folder / 'results/alerts.csv'}")
    say(f"read {folder / 'REPORT.md'}")


if __name__ == "__main__":
    run(main)
