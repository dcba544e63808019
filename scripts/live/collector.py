"""Land a live MQTT stream in raw/, acknowledging only what is on disk."""

import hashlib
import time
from concurrent import futures
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.formats.captures import SESSION_LOST
from scripts.live.clock import Clock
from scripts.live.connection import IN_FLIGHT, Broker, Connection, Link, Unreachable, exchange
from scripts.live.landing import Landing, Unwritable
from scripts.live.progress import CollectorStatus
from scripts.live.rebirths import RebirthTracker
from scripts.live.threads import in_a_thread
from scripts.units import SECONDS_PER_MINUTE
from scripts.workflow.folders import STATE, SUBSCRIPTION, has_had_a_session
from scripts.workflow.identity import identity
from scripts.workflow.inventory import captures_in
from scripts.workflow.locks import hold
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

BATCH_BYTES = 8 * 2**20
# The wait before another try doubles from the first. A broker that takes the connection and drops it gets longer ones.
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS, LONGEST_AFTER_DROPS_SECONDS = 0.2, 5.0, 30.0
STEADY_SECONDS = 30  # a connection that lasts so long starts the waits afresh
DROPS = 3
LAST_ANSWER_SECONDS = 3  # for which a stop waits for a connection that is being made
ROOM_SECONDS = 2  # between tries to write


@dataclass(frozen=True, kw_only=True)
class Collecting(Connection):
    mqtt_url: str
    mqtt_topic: str
    mqtt_client_id: str | None
    sparkplug_rebirth: bool
    collect_minutes: float = 0


class Listener:
    """It is told of the connection, and of what is on disk."""

    def away(self, since: datetime, cause: str) -> None:
        """Called again and again, for as long as there is no connection."""

    def back(self, session_was_lost: bool) -> None:
        """Called at each connection, the first too."""

    def landed(self, lines: list[bytes]) -> None:
        """Called in the collector's thread, so it must be quick."""

    def cannot_write(self, cause: str) -> None:
        """Called again and again, for as long as nothing can be landed."""


def client_id(session: str) -> str:
    """MQTT obliges a broker to accept 23 letters and digits, and no more."""
    return "tagmill" + hashlib.sha256(session.encode(errors="surrogateescape")).hexdigest()[:16]


class Collector:
    """With a `listener` it waits for room on the disk, and at the start for a broker that it has reached before."""

    def __init__(
        self, settings: Collecting, stop: Stop, listener: Listener | None = None, clock: Clock | None = None
    ) -> None:
        Path("raw").mkdir(exist_ok=True)
        hold("collect", "another collector")
        self.broker, self.topic = Broker(settings.mqtt_url, settings), settings.mqtt_topic
        self.identity = identity()
        self.session = settings.mqtt_client_id or client_id(self.identity.session)
        self.landing, self.clock = Landing(Path("raw")), clock or Clock()
        self.clock.go_on_from(self.landing.last_stamp or self.clock.now())
        self.active_us = self.clock.now_us()  # when it was last seen to run
        self.progress = CollectorStatus(
            self.topic, settings.collect_minutes * SECONDS_PER_MINUTE, is_brief=not listener
        )
        self.nodes = RebirthTracker(settings.sparkplug_rebirth)
        self.stop, self.listener, self.waits_out_failures = stop, listener or Listener(), listener is not None
        self.batch: list[MQTTMessage] = []
        self.batch_bytes = 0
        self.granted: list[ReasonCode] = []
        # It holds the session's subscription, from the first connection on.
        name = hashlib.sha256(f"{self.broker.address}{self.session}".encode()).hexdigest()[:16]
        self.subscription = STATE / f"{SUBSCRIPTION}{name}"

    @property
    def running(self) -> bool:
        """Each of its loops asks this at each turn."""
        self.active_us = self.clock.now_us()
        return not self.stop and time.monotonic() < self.progress.deadline

    @property
    def has_connected_before(self) -> bool:
        return self.subscription.exists()

    def run(self) -> None:
        with closing(self.progress):
            link, drops = self.first_link(), 0
            while link:
                began = time.monotonic()
                if (cause := self.serve(link)) is None:
                    break
                drops = drops + 1 if time.monotonic() - began < STEADY_SECONDS else 1
                say(f"the connection was lost: {cause}. Reconnecting.")
                if drops == DROPS:
                    say("it keeps dropping. If another collector has this `mqtt_client_id`, give each its own.")
                link = self.reconnect(
                    cause, min(FIRST_WAIT_SECONDS * 2 ** min(drops - 1, 10), LONGEST_AFTER_DROPS_SECONDS)
                )
        self.progress.summary([str(path) for path in self.landing.files])

    def first_link(self) -> Link | None:
        try:
            return self.connect(f"connected to {self.broker.address}, collecting {self.topic}")
        except Unreachable as failure:
            if not (self.waits_out_failures and self.has_connected_before):
                raise
            return self.reconnect(failure.cause, FIRST_WAIT_SECONDS)

    def new_link(self) -> Link | None:
        """None if it is time to stop first, since DNS, TCP and TLS may each take longer than a stop is given."""
        if not self.running:
            return None
        attempt = in_a_thread(lambda: self.broker.connect(self.session, self.receive))
        while self.running:
            if futures.wait([attempt], timeout=0.05).done:
                return attempt.result()
        # An answer that is on its way is the only one that will say whether the session was lost.
        with suppress(TimeoutError, Unreachable):
            return attempt.result(LAST_ANSWER_SECONDS)
        return None

    def connect(self, greeting: str) -> Link | None:
        """Each connection has a new client, so that no acknowledgement can outlive the connection of its message."""
        if not (link := self.new_link()):
            return None
        client, old = link.client, self.subscription.read_text(encoding="utf-8") if self.subscription.exists() else ""
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: self.granted.extend(reasons)
        client.subscribe(self.topic, qos=1)
        say(greeting)
        if loss := None if link.has_session else self.why_session_is_new():
            self.landing.add(SESSION_LOST, b"{}", self.clock.now())
            self.commit()
            say(loss)
        if old != self.topic:
            if old:  # a resumed session keeps the subscription of an earlier run
                client.unsubscribe(old)
            self.subscription.write_text(self.topic, encoding="utf-8")
        self.nodes.connected()
        self.progress.state = "connected"
        self.listener.back(session_was_lost=bool(loss))
        return link

    def why_session_is_new(self) -> str | None:
        """None if the folder never had one, and so can have missed nothing."""
        if self.has_connected_before:
            return "the broker had lost this collector's session, so messages may be missing. Check its `persistence`."
        if (original := self.identity.copied_from) and captures_in(self.landing.folder):
            return (
                "this folder is a copy, so it has a new session and lacks what the broker kept for the original. "
                f"If it takes the original's place, set `mqtt_client_id` to {client_id(original)} and start it again."
            )
        if has_had_a_session():
            return (
                "this folder last collected in another session, so messages may be missing. If that was at this "
                "broker, set `mqtt_client_id` to its name, which the broker's log has, and start it again."
            )
        return None

    def reconnect(self, cause: str, wait: float) -> Link | None:
        since, retry_at, self.progress.state = self.clock.now(), time.monotonic() + wait, "reconnecting"
        while self.running:
            time.sleep(0.05)
            self.progress.tick()
            self.listener.away(since, cause)
            if time.monotonic() >= retry_at:
                try:
                    link = self.connect("reconnected.")
                except Unreachable as failure:
                    self.progress.say_once(str(failure), f"{failure} Still trying.")
                    wait = min(2 * wait, LONGEST_WAIT_SECONDS)
                    retry_at = time.monotonic() + wait
                else:
                    self.progress.reconnections += bool(link)
                    return link
        return None

    def receive(self, message: MQTTMessage) -> None:
        self.landing.add(message.topic, bytes(message.payload), self.clock.now(), bool(message.retain))
        self.batch.append(message)
        self.batch_bytes += len(message.payload)

    def serve(self, link: Link) -> str | None:
        """Land messages until it is time to stop, or else until the connection is lost, and then say why."""
        client = link.client
        try:
            while self.running:
                lost = exchange(client, 0.2)
                # Take what has already come, and never wait for more: the broker may be waiting for these acks.
                seen = 0
                while not lost and seen < len(self.batch) < IN_FLIGHT and self.batch_bytes < BATCH_BYTES:
                    seen = len(self.batch)
                    lost = client.loop_read()
                self.land(client)
                for command in self.nodes.requests():  # the only thing that the collector ever publishes
                    client.publish(*command)
                self.check_subscription()
                self.progress.tick()
                if lost:
                    return link.why_lost(lost)
            return None
        finally:
            client.disconnect()

    def land(self, client: Client) -> None:
        if not self.batch:
            return
        self.commit()
        for message in self.batch:
            client.ack(message.mid, message.qos)
            if message.topic.startswith("spBv1.0/"):
                self.nodes.hear(message.topic, bytes(message.payload))
        self.progress.landed(self.batch)
        self.batch, self.batch_bytes = [], 0

    def commit(self) -> None:
        """While it waits for room, the broker keeps what comes, and may end the connection."""
        while True:
            try:
                return self.listener.landed(self.landing.commit())
            except Unwritable as failure:
                if not (self.waits_out_failures and self.running):
                    raise
                self.listener.cannot_write(failure.cause)
                time.sleep(ROOM_SECONDS)

    def check_subscription(self) -> None:
        if self.granted and (answer := self.granted.pop()).is_failure:
            raise Refusal(
                f"{self.broker.address} refused the subscription to {self.topic} ({answer}). "
                "Check `mqtt_topic`, and this login's right to read it."
            )
