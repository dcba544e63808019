"""Land a live MQTT stream in raw/, acknowledging only what is on disk."""

import hashlib
import socket
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.formats import sparkplug
from scripts.live.connection import IN_FLIGHT, Broker, Connection, Unreachable, exchange
from scripts.live.landing import Landing
from scripts.live.progress import Progress
from scripts.units import MILLISECONDS_PER_SECOND, SECONDS_PER_MINUTE
from scripts.workflow.folders import STATE
from scripts.workflow.job import Job, run, typed
from scripts.workflow.locks import hold
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

BATCH_BYTES = 8 * 2**20
RETRY_SECONDS = (0.2, 5.0)  # the first wait, which doubles up to the longest


@dataclass(frozen=True, kw_only=True)
class Collecting(Connection):
    mqtt_url: str
    mqtt_topic: str
    mqtt_client_id: str | None
    collect_minutes: float
    sparkplug_rebirth: bool


def client_id(folder: Path) -> str:
    """Stable for a folder on a machine. MQTT obliges a broker to accept 23 letters and digits, and no more."""
    place = f"{socket.gethostname()}:{folder.resolve()}"
    return "tagmill" + hashlib.sha256(place.encode(errors="surrogateescape")).hexdigest()[:16]


class Collector:
    def __init__(self, settings: Collecting, stop: Stop) -> None:
        self.broker, self.topic = Broker(settings.mqtt_url, settings), settings.mqtt_topic
        self.session = settings.mqtt_client_id or client_id(Path())
        self.landing = Landing(Path("raw"))
        self.progress = Progress(self.topic, settings.collect_minutes * SECONDS_PER_MINUTE)
        self.stop, self.ask_rebirth = stop, settings.sparkplug_rebirth
        self.greeted: set[tuple[str, str]] = set()  # the nodes that have sent, or been asked for, a birth
        self.batch: list[MQTTMessage] = []
        self.batch_bytes = 0
        self.granted: list[ReasonCode] = []

    @property
    def running(self) -> bool:
        return not self.stop and time.monotonic() < self.progress.deadline

    def run(self) -> None:
        client: Client | None = self.connect()
        say(f"connected to {self.broker.address}, collecting {self.topic}")
        while client and not self.serve(client):
            self.progress.state = "reconnecting"
            say("the connection was lost. Reconnecting.")
            client = self.reconnect()

    def connect(self) -> Client:
        """Each connection has a new client, so that no acknowledgement can outlive the connection of its message."""
        client = self.broker.connect(self.session, self.receive)
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: self.granted.extend(reasons)
        # A resumed session keeps the subscription of an earlier run.
        earlier = STATE / f"topic-{hashlib.sha256(f'{self.broker.address}{self.session}'.encode()).hexdigest()[:16]}"
        old = earlier.read_text(encoding="utf-8") if earlier.exists() else ""
        client.subscribe(self.topic, qos=1)
        if old != self.topic:
            if old:
                client.unsubscribe(old)
            earlier.write_text(self.topic, encoding="utf-8")
        self.greeted.clear()
        self.progress.state = "connected"
        return client

    def reconnect(self) -> Client | None:
        wait, longest = RETRY_SECONDS
        retry_at = time.monotonic() + wait
        while self.running:
            time.sleep(0.05)
            self.progress.tick()
            if time.monotonic() >= retry_at:
                try:
                    client = self.connect()
                except Unreachable as failure:
                    self.progress.say_once(str(failure), f"{failure} Still trying.")
                    wait = min(2 * wait, longest)
                    retry_at = time.monotonic() + wait
                else:
                    self.progress.reconnections += 1
                    say("reconnected.")
                    return client
        return None

    def receive(self, message: MQTTMessage) -> None:
        self.landing.add(message.topic, bytes(message.payload), datetime.now(UTC))
        self.batch.append(message)
        self.batch_bytes += len(message.payload)

    def serve(self, client: Client) -> bool:
        """Land messages until it is time to stop (true) or the connection is lost (false)."""
        try:
            while self.running:
                lost = exchange(client, 0.2)
                # Take what has already come, and never wait for more: the broker may be waiting for these acks.
                seen = 0
                while not lost and seen < len(self.batch) < IN_FLIGHT and self.batch_bytes < BATCH_BYTES:
                    seen = len(self.batch)
                    lost = client.loop_read()
                self.land(client)
                self.check_subscription()
                self.progress.tick()
                if lost:
                    return False
            return True
        finally:
            client.disconnect()

    def land(self, client: Client) -> None:
        if not self.batch:
            return
        self.landing.commit()
        for message in self.batch:
            client.ack(message.mid, message.qos)
        if self.ask_rebirth:
            self.request_births(client)
        births = sum(message.topic.endswith("/birth") or "/NBIRTH/" in message.topic for message in self.batch)
        self.progress.landed(len(self.batch), births, sum(message.qos == 0 for message in self.batch))
        self.batch, self.batch_bytes = [], 0

    def request_births(self, client: Client) -> None:
        """The only thing that the collector ever publishes: once for each node and connection."""
        for topic in filter(None, (sparkplug.TOPIC.fullmatch(message.topic) for message in self.batch)):
            if (node := (topic["group"], topic["node"])) not in self.greeted and topic["kind"] != "NDEATH":
                self.greeted.add(node)
                if topic["kind"] != "NBIRTH":
                    client.publish(*sparkplug.rebirth_request(topic, round(time.time() * MILLISECONDS_PER_SECOND)))

    def check_subscription(self) -> None:
        if self.granted and (answer := self.granted.pop()).is_failure:
            raise Refusal(
                f"{self.broker.address} refused the subscription to {self.topic} ({answer}). "
                "Check `mqtt_topic`, and this login's right to read it."
            )


def collect(settings: Collecting) -> None:
    stop = Stop()
    Path("raw").mkdir(exist_ok=True)
    hold("collect", "another collector")
    collector = Collector(settings, stop)
    with closing(collector.progress):
        collector.run()
    collector.progress.summary([str(path) for path in collector.landing.files])


def main(job: Job) -> None:
    collect(typed(Collecting, job.params.settings))


if __name__ == "__main__":
    run(main)
