"""Play a capture, or the simulator, to a broker that the user names."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from threading import Condition
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.formats.lines import blocks
from scripts.live.connection import Broker
from scripts.live.playback import Playback, Recorded
from scripts.live.stopping import Stop
from scripts.plant.ingest.envelope import is_birth
from scripts.reporting.prose import count
from scripts.simulator import cycler
from scripts.simulator.simulate import simulate
from scripts.workflow.guards import ROOT
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import say

MAX_UNCONFIRMED = 500
PATIENCE_SECONDS = 60
PROGRESS_SECONDS = 10


def source(settings: dict[str, Any]) -> tuple[Callable[[], Iterable[str]], Path]:
    """A way to read the lines from the start, and the folder that they lie in."""
    name = settings["publish_from"]
    if name == "simulator":
        lines = [line.rstrip("\n") for line in simulate(settings)[0]]
        return lambda: lines, Path()
    if name == "cycler":
        start = datetime.now(UTC)
        return lambda: (line.rstrip("\n") for line in cycler.capture(settings, start)), Path()
    path = ROOT / "examples/stream-example.ndjson.gz" if name == "example" else Path(name)
    if not path.is_file():
        raise Refusal(
            f"`publish_from` names {path}, which is not a file. Give a capture, `example`, `simulator` or `cycler`."
        )
    return lambda: (line for block in blocks(path, 2**20) for line in block), path.parent


def send(broker: Broker, messages: Iterable[tuple[datetime, Recorded]], stop: Stop) -> int:
    """Publish each message when it is due, with QoS 1, and return how many the broker confirmed."""
    sent = confirmed = 0
    refusals: list[ReasonCode] = []
    changed, shown = Condition(), time.monotonic()

    def confirm(_client: object, _data: object, _mid: int, reason: ReasonCode, _properties: object) -> None:
        nonlocal confirmed
        with changed:
            confirmed += 1
            refusals.extend([reason] * reason.is_failure)
            changed.notify()

    def wait_until(unconfirmed: int) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        with changed:
            while not changed.wait_for(lambda: sent - confirmed <= unconfirmed, 1) and not stop:
                if time.monotonic() > deadline:
                    raise Refusal(
                        f"{broker.address} stopped confirming after {confirmed:,} messages. Check the broker."
                    )
        if refusals:
            raise Refusal(f"{broker.address} refused a message ({refusals[0]}). Check this login's right to write.")

    client = broker.connect()
    client.on_publish = confirm
    client.loop_start()
    try:
        for due, message in messages:
            while not stop and (early := (due - datetime.now(UTC)).total_seconds()) > 0:
                time.sleep(min(early, 0.2))
            if stop:
                break
            client.publish(message.topic, message.payload, qos=1, retain=message.retain)
            sent += 1
            wait_until(MAX_UNCONFIRMED)
            if time.monotonic() - shown > PROGRESS_SECONDS:
                shown = time.monotonic()
                say(f"{count(sent, 'message')} sent")
        wait_until(0)
    finally:
        client.disconnect()
        client.loop_stop()
    return confirmed


def destination(settings: dict[str, Any]) -> Broker:
    if settings["publish_url"] is None:
        raise Refusal("name a broker of your own: snakemake publish --config publish_url=mqtt://127.0.0.1:1883")
    broker = Broker(settings["publish_url"], settings)
    if broker.address.live_plant:
        raise Refusal("`publish_url` is the live plant's host, whose stream others rely on. Name a broker of your own.")
    return broker


def publish(settings: dict[str, Any]) -> int:
    broker = destination(settings)
    lines, folder = source(settings)
    searched = () if settings["publish_from"] == "cycler" else lines()
    first_birth = next((line for line in searched if "/birth" in line and is_birth(line)), None)
    playback = Playback(settings["publish_speed"], datetime.now(UTC), folder)
    sent = send(broker, playback.play(lines(), first_birth), Stop())
    skipped = f", and skipped {count(playback.skipped, 'damaged line')}" if playback.skipped else ""
    say(f"published {count(sent, 'message')} to {broker.address}{skipped}.")
    return sent


def main(job: Job) -> None:
    publish(job.params.settings)


if __name__ == "__main__":
    run(main)
