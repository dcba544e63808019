"""Play lines of a capture to a broker, each at its time."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from paho.mqtt.properties import Properties, VariableByteIntegers
from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.formats.captures import Recorded
from scripts.formats.lines import blocks
from scripts.live.connection import Broker, Link, Reason, Unreachable, exchange
from scripts.live.playback import Playback
from scripts.plant.ingest.envelope import plant_born_in
from scripts.reporting.prose import count
from scripts.workflow.folders import EXAMPLES
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

EXAMPLE = EXAMPLES / "stream-example.ndjson.gz"
BLOCK_BYTES = 2**20
MAX_UNCONFIRMED = 500
TIMEOUT_SECONDS = 60
PARTING_SECONDS = 1  # the wait for the last confirmations, once told to stop
PROGRESS_SECONDS = 10
RETRY_SECONDS = 1
TURN_SECONDS = 0.2
MOST_DROPS = 3
REMEDIES = {
    "Not authorized": "Check this login's right to write",
    "Quota exceeded": "Lower `publish_speed`, or raise the broker's quota",
    "Message rate too high": "Lower `publish_speed`",
    "Packet too large": "Raise the broker's maximum packet size",
    "Use another server": "Check `publish_url`",
    "Server moved": "Check `publish_url`",
}


@dataclass(frozen=True)
class PlaybackSource:
    lines: Callable[[], Iterable[str]]  # from the start, each time that it is called
    folder: Path = Path()  # where payloads that have files of their own lie
    has_births: bool = True


def capture_at(path: Path) -> PlaybackSource:
    return PlaybackSource(lambda: (line for block in blocks(path, BLOCK_BYTES) for line in block), path.parent)


def packet_bytes(message: Recorded) -> int:
    """As an MQTT 5 PUBLISH with QoS 1: the topic's length, the packet's id and the empty properties take five."""
    remaining = len(message.topic.encode()) + len(message.payload) + 5
    return 1 + len(VariableByteIntegers.encode(remaining)) + remaining


class Publisher:
    """Holds each message until the broker confirms it, over as many connections as that takes.

    It does without paho's thread, which on reconnecting resends all that is unconfirmed, whatever the broker's limit.
    """

    def __init__(self, broker: Broker) -> None:
        self.confirmed = 0
        self._broker = broker
        self._waiting = deque[Recorded]()
        self._in_flight: dict[int, Recorded] = {}  # by packet id
        self._refused: Reason | None = None
        self._drops = 0  # of connections with messages in flight, since the last confirmation
        self._outage = ""  # why there is no connection
        self._retry_at = 0.0
        self._link: Link | None = None
        self._connect()
        if self._link and not self._link.limits.retain_available:
            say(f"{broker.address} retains nothing, so a collector that connects later will miss a birth.")

    @property
    def unconfirmed(self) -> int:
        return len(self._waiting) + len(self._in_flight)

    def add(self, message: Recorded) -> None:
        self._waiting.append(message)
        self.work(0)

    def work(self, seconds: float) -> None:
        """Send what the broker has room for, and wait at most that long for its answers."""
        if not (link := self._link):
            time.sleep(seconds)
            self._reconnect()
            return
        while self._waiting and len(self._in_flight) < link.limits.receive_maximum:
            self._publish(link, self._waiting.popleft())
        lost = exchange(link.client, seconds)
        if self._refused:
            raise self._refusal("refused a message", self._refused)
        if lost:
            self._lose(link, lost)

    def wait_until(self, unconfirmed: int, stop: Stop) -> None:
        began = time.monotonic()
        while self.unconfirmed > unconfirmed:
            waited = time.monotonic() - began
            if stop and waited > PARTING_SECONDS:
                return
            if waited > TIMEOUT_SECONDS:
                cause = "" if self._link else f" ({self._outage})"
                raise Refusal(
                    f"{self._broker.address} stopped confirming after {count(self.confirmed, 'message')}{cause}. "
                    "Check the broker."
                )
            self.work(TURN_SECONDS)

    def close(self) -> None:
        if self._link:
            self._link.client.disconnect()

    def _connect(self) -> None:
        link = self._broker.connect()
        if link.limits.maximum_qos == 0:
            link.client.disconnect()
            raise Refusal(
                f"{self._broker.address} takes only QoS 0, which confirms nothing. Allow QoS 1 in its settings."
            )
        link.client.on_publish, self._link = self._confirm, link

    def _reconnect(self) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            self._connect()
        except Unreachable as failure:
            if failure.reason and not failure.reason.is_passing:
                raise
            self._outage, self._retry_at = failure.cause, time.monotonic() + RETRY_SECONDS

    def _publish(self, link: Link, message: Recorded) -> None:
        if (most := link.limits.maximum_packet_bytes) and (size := packet_bytes(message)) > most:
            raise Refusal(
                f"{self._broker.address} takes packets of at most {most:,} bytes, and a message to {message.topic} "
                f"needs {size:,}. Raise the broker's maximum packet size."
            )
        retain = message.retain and link.limits.retain_available
        self._in_flight[link.client.publish(message.topic, message.payload, qos=1, retain=retain).mid] = message

    def _confirm(self, _client: object, _data: object, mid: int, code: ReasonCode, properties: Properties) -> None:
        del self._in_flight[mid]
        if code.is_failure:
            self._refused = self._refused or Reason.of(code, properties)
        else:
            self.confirmed, self._drops = self.confirmed + 1, 0

    def _lose(self, link: Link, code: int) -> None:
        if link.farewell and not link.farewell.is_passing:
            raise self._refusal("ended the connection", link.farewell)
        self._link, self._outage, self._retry_at = None, link.why_lost(code), time.monotonic() + RETRY_SECONDS
        self._drops += bool(self._in_flight)
        if self._drops == MOST_DROPS:
            raise Refusal(
                f"{self._broker.address} confirmed nothing on {MOST_DROPS} connections in a row: {self._outage}. "
                "Check its log and its limits. It can name the cause only with `mqtt_version=5`."
            )
        self._waiting.extendleft(reversed(self._in_flight.values()))
        self._in_flight.clear()
        say(f"the connection was lost: {self._outage}. Reconnecting.")

    def _refusal(self, deed: str, reason: Reason) -> Refusal:
        remedy = REMEDIES.get(reason.name, "Check the broker's log and its limits")
        return Refusal(f"{self._broker.address} {deed} ({reason}). {remedy}.")


def send(broker: Broker, messages: Iterable[tuple[datetime, Recorded]], stop: Stop) -> int:
    """Publish each message when it is due, with QoS 1, and return how many the broker confirmed."""
    shown = time.monotonic()
    with closing(Publisher(broker)) as outbox:
        for due, message in messages:
            while not stop and (early := (due - datetime.now(UTC)).total_seconds()) > 0:
                outbox.work(min(early, TURN_SECONDS))
            if stop:
                break
            outbox.add(message)
            outbox.wait_until(MAX_UNCONFIRMED, stop)
            if time.monotonic() - shown > PROGRESS_SECONDS:
                shown = time.monotonic()
                say(f"{count(outbox.confirmed, 'message')} sent")
        outbox.wait_until(0, stop)
    return outbox.confirmed


def play(source: PlaybackSource, broker: Broker, speed: float) -> int:
    """Returns how many messages the broker confirmed."""
    searched = source.lines() if source.has_births else ()
    first_birth = next((line for line in searched if "/birth" in line and plant_born_in(line) is not None), None)
    playback = Playback(speed, datetime.now(UTC), source.folder)
    sent = send(broker, playback.play(source.lines(), first_birth), Stop())
    skipped = f", and skipped {count(playback.skipped, 'damaged line')}" if playback.skipped else ""
    say(f"published {count(sent, 'message')} to {broker.address}{skipped}.")
    return sent
