"""Play lines of a capture to a broker, each at its time."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Condition

from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.formats.captures import Recorded
from scripts.formats.lines import blocks
from scripts.live.connection import Broker
from scripts.live.playback import Playback
from scripts.plant.ingest.envelope import plant_born_in
from scripts.reporting.prose import count
from scripts.workflow.folders import EXAMPLES
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

EXAMPLE = EXAMPLES / "stream-example.ndjson.gz"
BLOCK_BYTES = 2**20
MAX_UNCONFIRMED = 500
PATIENCE_SECONDS = 60
PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Source:
    lines: Callable[[], Iterable[str]]  # from the start, each time that it is called
    folder: Path = Path()  # where payloads that have files of their own lie
    has_births: bool = True


def capture_at(path: Path) -> Source:
    return Source(lambda: (line for block in blocks(path, BLOCK_BYTES) for line in block), path.parent)


def send(broker: Broker, messages: Iterable[tuple[datetime, Recorded]], stop: Stop) -> int:
    """Publish each message when it is due, with QoS 1, and return how many the broker confirmed."""
    sent = confirmed = 0
    refusals: list[ReasonCode] = []
    changed, shown = Condition(), time.monotonic()

    def confirm(_client: object, _data: object, _mid: int, reason: ReasonCode, _properties: object) -> None:
        nonlocal confirmed
        with changed:
            confirmed += 1
            if reason.is_failure:
                refusals.append(reason)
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

    client = broker.connect().client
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


def play(source: Source, broker: Broker, speed: float) -> int:
    """Returns how many messages the broker confirmed."""
    searched = source.lines() if source.has_births else ()
    first_birth = next((line for line in searched if "/birth" in line and plant_born_in(line) is not None), None)
    playback = Playback(speed, datetime.now(UTC), source.folder)
    sent = send(broker, playback.play(source.lines(), first_birth), Stop())
    skipped = f", and skipped {count(playback.skipped, 'damaged line')}" if playback.skipped else ""
    say(f"published {count(sent, 'message')} to {broker.address}{skipped}.")
    return sent
