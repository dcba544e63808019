"""What the collector tells the person watching it."""

import math
import sys
import time
from datetime import timedelta

from scripts.reporting.prose import count
from scripts.workflow.terminal import say

SILENCE_SECONDS = 15
LOG_SECONDS = 10


class Progress:
    def __init__(self, topic: str, seconds: float) -> None:
        self.topic, self.state = topic, "connecting"
        self.messages = self.births = self.unassured = self.reconnections = 0
        self.started = self._heard = self._shown = time.monotonic()
        self.deadline = self.started + (seconds or math.inf)
        self._live, self._said = sys.stderr.isatty(), set[str]()

    def landed(self, messages: int, births: int, unassured: int) -> None:
        self.messages += messages
        self.births += births
        self.unassured += unassured
        self._heard = time.monotonic()
        self._said.discard("silent")

    def note(self, message: str, once: str = "") -> None:
        if once not in self._said:
            if self._live:
                sys.stderr.write("\r\033[K")
            say(message)
            self._said |= {once} - {""}

    def tick(self) -> None:
        now = time.monotonic()
        if now - self._shown < (0.25 if self._live else LOG_SECONDS):
            return
        self._shown = now
        if self.state == "connected" and now - self._heard > SILENCE_SECONDS:
            self.note(f"the broker has been silent on {self.topic} for {now - self._heard:.0f} s.", once="silent")
        if self.messages and not self.births and now - self.started > SILENCE_SECONDS:
            self.note("the broker has sent no birth yet.", once="no birth")
        left = f"{timedelta(seconds=round(self.deadline - now))} left" if self.deadline < math.inf else "Ctrl-C stops"
        status = f"{count(self.messages, 'message')} | {left} | {self.state}"
        if self._live:
            sys.stderr.write(f"\r\033[K{status}\r")
            sys.stderr.flush()
        else:
            say(status)

    def summary(self, files: list[str]) -> None:
        took = timedelta(seconds=round(time.monotonic() - self.started))
        if not self.messages:
            self.note(
                f"the broker was silent on {self.topic} for all of {took}. Check `mqtt_topic` and its read rights."
            )
            return
        self.note(
            f"{count(self.messages, 'message')} in {took}, with {count(self.reconnections, 'reconnection')}, "
            f"are in {', '.join(files)}."
        )
        if self.unassured:
            self.note(f"{self.unassured:,} came with QoS 0, which a broker does not send again after a break.")
        if not self.births:
            self.note("the broker sent no birth. A plant's build needs one, in this capture or another.")
        self.note("next, build the report: snakemake -c4")
