"""What the collector tells the person watching it."""

import math
import time
from collections.abc import Sequence
from datetime import timedelta

from paho.mqtt.client import MQTTMessage
from rich.console import Console
from rich.live import Live
from rich.text import Text

from scripts.reporting.prose import count
from scripts.workflow.container import in_container
from scripts.workflow.terminal import say

SILENCE_SECONDS = 15
# How often the status is shown: in place on a terminal, and as a new line anywhere else.
REFRESH_SECONDS, LINE_SECONDS = 0.25, 10


class CollectorStatus:
    def __init__(self, topic: str, seconds: float, is_brief: bool) -> None:
        """Only a run that `is_brief` logs its status, and is followed by a build."""
        self.topic, self.state, self._is_brief = topic, "connecting", is_brief
        self.messages = self.unassured = self.reconnections = 0
        self._has_birth = self._needs_birth = False
        self.started = self._heard = self._shown = time.monotonic()
        self.deadline = self.started + (seconds or math.inf)
        self._said: set[str] = set()
        console = Console(stderr=True)
        self._status = Live(console=console, auto_refresh=False, transient=True) if console.is_interactive else None

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._heard

    def landed(self, batch: Sequence[MQTTMessage]) -> None:
        self.messages += len(batch)
        self.unassured += sum(message.qos == 0 for message in batch)
        if not self._has_birth:
            self._has_birth = any(message.topic.endswith("/birth") for message in batch)
            self._needs_birth |= any(
                message.topic.endswith("/telemetry") and b'"sourceTimestamp"' in message.payload for message in batch
            )
        self._heard = time.monotonic()
        self._said.discard("silent")

    def say_once(self, occasion: str, message: str) -> None:
        if occasion not in self._said:
            self._said.add(occasion)
            say(message)

    def tick(self) -> None:
        now = time.monotonic()
        if now - self._shown < (REFRESH_SECONDS if self._status else LINE_SECONDS):
            return
        self._shown = now
        if self.state == "connected" and self.quiet_seconds > SILENCE_SECONDS:
            self.say_once("silent", f"the broker has been silent on {self.topic} for {self.quiet_seconds:.0f} s.")
        if self._needs_birth and not self._has_birth and now - self.started > SILENCE_SECONDS:
            self.say_once("no birth", "the broker has sent no birth yet.")
        left = f"{timedelta(seconds=round(self.deadline - now))} left" if self.deadline < math.inf else "Ctrl-C stops"
        status = f"{count(self.messages, 'message')} | {left} | {self.state}"
        if self._status:
            self._status.start()
            self._status.update(Text(status), refresh=True)
        elif self._is_brief:
            say(status)

    def close(self) -> None:
        if self._status:
            self._status.stop()

    def summary(self, files: list[str]) -> None:
        took = timedelta(seconds=round(time.monotonic() - self.started))
        if not self.messages:
            say(self._why_none(took))
            return
        say(
            f"{count(self.messages, 'message')} in {took}, with {count(self.reconnections, 'reconnection')}, "
            f"are in {', '.join(files)}."
        )
        if self.unassured:
            say(f"{self.unassured:,} came with QoS 0, which a broker does not send again after a break.")
        if self._needs_birth and not self._has_birth:
            say("the broker sent no birth. A plant's build needs one, in this capture or another.")
        if self._is_brief:
            say(f"next, build the report: {'tagmill' if in_container() else 'snakemake'} -c4")

    def _why_none(self, took: timedelta) -> str:
        if self.state != "connected":
            return f"no message came in {took}, and there is no connection to the broker."
        if self._is_brief or took.total_seconds() > SILENCE_SECONDS:
            return f"the broker was silent on {self.topic} for all of {took}. Check `mqtt_topic` and its read rights."
        return f"no message came in {took}."
