"""A watch in one process: its clock, its readings and its receivers are in the test's hands."""

from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.live.alerts.broker import BrokerWatch
from scripts.live.alerts.destinations import Answer
from scripts.live.alerts.judge import BuildResults
from scripts.live.alerts.ledger import Ledger
from scripts.live.alerts.outbox import Outbox
from scripts.live.alerts.sensors import Site
from scripts.live.alerts.tail import Landed
from scripts.live.builds import BuildOutcome, BuildStatus
from scripts.live.clock import Clock
from scripts.live.refresh import Refresher
from scripts.plant.model.contract import Column, Contract, Regime, TableNotes
from scripts.plant.model.local_time import local
from scripts.plant.model.segments import SegmentRow
from scripts.units import SECOND
from scripts.workflow.auto import OF_BIRTH_FORMAT

NOON = 1_773_748_800  # 2026-03-17 12:00 UTC, when the watch first starts. Other times are seconds from then.
READINGS = pl.Schema(
    {"tag": pl.String(), "value": pl.Float64(), "event_time": UTC_TIME, "received_at": UTC_TIME}
    | dict.fromkeys(["reason", "status", "value_text"], pl.String())
)
ARRIVAL = pl.col("received_at").dt.epoch("us")


def us(seconds):
    return round((NOON + seconds) * SECOND)


def noise(times, level=50, seed=0):
    return np.random.default_rng(seed).normal(level, 1, len(times))


class SetClock(Clock):
    seconds = 0

    def now_us(self):
        return us(self.seconds)


@dataclass
class Phone:
    """A destination. It answers after `delay(message)` seconds, and takes what `takes` allows."""

    name: str = "phone"
    number: int = 1
    delay: object = lambda message: 0
    takes: object = lambda message: True
    heard: list = field(default_factory=list)
    tries: int = 0

    def send(self, message, reached):
        self.tries, self.last = self.tries + 1, message
        if is_taken := self.takes(message):
            self.heard.append(message)
        return Answer((), is_taken)

    @property
    def numbers(self):
        return [int(message.signature.split()[1]) for message in self.heard]


class Watched:
    def __init__(self, *phones):
        self.clock, self.phones, self.tags, self.readings = SetClock(), phones, [], READINGS.to_frame()
        self.sessions, self.running_when, self.checks_fail, self.outcome = (
            [],
            None,
            False,
            BuildOutcome(BuildStatus.BUILT),
        )
        self.last_build = None
        self.restart()

    @property
    def now(self):
        return self.clock.seconds

    def restart(self):
        self.ledger, self._answers = Ledger(self.clock, "UTC"), []
        self.ledger.begin([phone.name for phone in self.phones])
        self.broker = BrokerWatch(self.ledger, "the broker", Landed())
        self.broker.back(session_was_lost=False)
        self.refresher = Refresher(lambda: self.outcome, self, self.ledger, self.broker)
        self.outboxes = [Outbox(phone, self.ledger, "pumps", self._starter(phone)) for phone in self.phones]

    def tag(self, name, times, values=None, arrivals=None, reasons=None, **described):
        """`reasons` are those for quarantine."""
        self.tags.append(Column(name=name, column=name, label=name, **described))
        values, arrivals = noise(times) if values is None else values, times if arrivals is None else arrivals
        columns = {
            "tag": name,
            "value": np.array(values, float),
            "event_time": list(map(us, times)),
            "received_at": list(map(us, arrivals)),
            "reason": pl.Series([None] * len(times) if reasons is None else list(reasons), dtype=pl.String),
            "status": "BadSensorFailure",
            "value_text": None,
        }
        self.readings = self.readings.vstack(pl.DataFrame(columns).cast(READINGS))

    def watch(self, until, every=15, check_every=None):
        """Builds, and perhaps checks between them. Gives all the alerts so far."""
        while (now := self.now + (check_every or every)) <= until:
            self.clock.seconds = now
            if check_every:
                self.refresher.check()
            if not check_every or now % every < check_every:
                self.refresher.refresh(every)
        return [(alert.title, alert.raised_us // SECOND - NOON) for alert in self.ledger.state.alerts]

    def titles(self, until, **paces):
        return [title for title, _ in self.watch(until, **paces)]

    def deliver(self, seconds=0, step=0.5):
        until = self.now + seconds
        while True:
            for due, future, answer in self._answers:
                if due <= self.now and not future.done():
                    future.set_result(answer)
            started = len(self._answers)
            for outbox in self.outboxes:
                outbox.step()
            if len(self._answers) == started:
                if self.now >= until:
                    return
                self.clock.seconds += step

    def _starter(self, phone):
        def start(send):
            answer = send()
            self._answers.append((self.now + phone.delay(phone.last), future := Future(), answer))
            return future

        return start

    def _arrived(self, after_us, until_us):
        return [self.readings.filter(ARRIVAL.is_between(after_us, until_us, "right"))]

    def _landed(self, after_us):
        [fresh] = self._arrived(after_us, us(self.now))
        if self.checks_fail:
            raise ValueError("no such column")
        return fresh.filter(pl.col("tag").is_in([tag.name for tag in self.tags if tag.is_ordinary])), us(self.now)

    def earlier(self):
        return self.last_build

    def latest(self):
        plant = Contract(
            **{"plant": "", "simulated": False, "sources": ["mqtt"], "origins": [], "suited": OF_BIRTH_FORMAT},
            tags=self.tags,
            sessions=self.sessions,
            regimes=[Regime(epoch=None, acceleration=1, interval_seconds=1, units={}, births=[])],
            table_notes=TableNotes(unknown_columns=[], unknown_tags=[], relabelled=[]),
        )
        segment = SegmentRow(0, 0, local(us(0), "UTC"), local(us(1), "UTC"), SECOND, 2, 0)
        self.last_build = BuildResults(
            Site(plant, "UTC", self.running_when), self._arrived, self._landed, [], [segment]
        )
        return self.last_build
