"""Every alert, who has had it, and which problems are open. It is on disk before anything is sent."""

import io
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import TypedDict, Unpack

import msgspec
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import UTC_TIME, write_csv
from scripts.formats.records import replace_bytes
from scripts.live.alerts import troubles
from scripts.live.alerts.changes import Change, Problem, tags_of, text_of, title_of
from scripts.live.alerts.disturbances import Sightings
from scripts.live.alerts.troubles import Trouble
from scripts.reporting.prose import listed
from scripts.units import DAY
from scripts.workflow.terminal import say

LOG, SAVED = Path("results/alerts.csv"), Path("results/.alerts.json")
LONGEST_BREAK_US = DAY  # what happened in a longer one is old history
COLUMNS = pl.Schema(
    {"alert": pl.Int64(), "raised_at": UTC_TIME, "kind": pl.String(), "state": pl.String(), "time": UTC_TIME}
    | dict.fromkeys(["tags", "message"], pl.String())
    | {"recovers": pl.Int64(), "delivery": pl.String()}
)


def now_us() -> int:
    return time.time_ns() // 1000


@dataclass
class Alert:
    number: int
    raised_us: int
    problem: Problem
    time_us: int
    tags: list[str]
    title: str
    text: str
    recovers: int | None  # the number of the alert that it ends
    owed_to: list[str]  # destinations
    is_delivered: bool = False  # to any

    @property
    def delivery(self) -> str:
        return "waiting" if self.owed_to else "sent" if self.is_delivered else "no destination"


@dataclass
class State:
    watching_since_us: int = 0
    judged_until_us: int = 0  # the readings that arrived up to then have been judged
    ordinary_until_us: int = 0  # the same for ordinary MQTT, which does not wait for a build
    saved_us: int = 0
    salt: str = field(default_factory=lambda: os.urandom(16).hex())  # of the destinations' names
    destinations: list[str] = field(default_factory=list)
    sightings: Sightings = field(default_factory=Sightings)
    troubles: list[Trouble] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)


class Progress(TypedDict, total=False):
    """Fields of the State."""

    judged_until_us: int
    ordinary_until_us: int
    sightings: Sightings


class Ledger:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock, self._is_saved, self._logged = RLock(), True, b""
        try:
            self.state = msgspec.json.decode(SAVED.read_bytes(), type=State) if SAVED.exists() else State()
        except msgspec.DecodeError:
            raise Refusal(f"{SAVED} is damaged. Keep a copy of {LOG}, and delete both.") from None
        self.is_resumed = now_us() - self.state.saved_us <= LONGEST_BREAK_US

    def begin(self, destinations: Sequence[str]) -> None:
        """What was owed to a URL that is gone goes to the new ones, since it may have been mended."""
        with self._lock:
            state, new = self.state, [each for each in destinations if each not in self.state.destinations]
            if not self.is_resumed:
                state.watching_since_us = state.judged_until_us = state.ordinary_until_us = now_us()
            for alert in state.alerts:
                kept = [each for each in alert.owed_to if each in destinations]
                alert.owed_to = kept if kept == alert.owed_to else kept + new
            state.destinations = list(destinations)
            self._save()

    def open_subjects(self, problem: Problem) -> set[str]:
        with self._lock:
            return {subject for each in self.state.troubles if each.problem is problem for subject in each.reach_us}

    def enter(self, changes: Sequence[Change], **progress: Unpack[Progress]) -> None:
        """Saved together, so that a kill cannot part the alerts from the readings that they came from."""
        with self._lock:
            vars(self.state).update(progress)
            troubles.enter(changes, self.state.troubles, self, now_us())
            self._save()

    def owed_to(self, destination: str) -> list[Alert]:
        """None while they cannot be saved, or a restart would send them again."""
        with self._lock:
            if not self._is_saved:
                self._save()
            return [alert for alert in self.state.alerts if destination in alert.owed_to and self._is_saved]

    def delivered(self, alert: Alert, destination: str) -> None:
        with self._lock:
            alert.owed_to.remove(destination)
            alert.is_delivered = True
            self._save()

    def tell(self, changes: Sequence[Change], ending: Trouble | None = None) -> int:
        rest = f"\nNot yet: {listed(list(ending.reach_us), 3)}." if ending and ending.reach_us else ""
        alert = Alert(
            number=len(self.state.alerts) + 1,
            raised_us=now_us(),
            problem=changes[0].problem,
            time_us=min(change.time_us for change in changes),
            tags=tags_of(changes),
            title=title_of(changes),
            text=text_of(changes) + rest,
            recovers=ending.alert if ending else None,
            owed_to=list(self.state.destinations),
        )
        self.state.alerts.append(alert)
        say(f"alert {alert.number}. {alert.title}. {alert.text.splitlines()[0]}")
        return alert.number

    def add_tags(self, alert: int, tags: Sequence[str]) -> None:
        own = self.state.alerts[alert - 1]
        own.tags = list(dict.fromkeys([*own.tags, *tags]))

    def _save(self) -> None:
        self.state.saved_us = now_us()
        try:
            SAVED.parent.mkdir(exist_ok=True)
            replace_bytes(msgspec.json.encode(self.state), SAVED)
        except OSError as error:
            if self._is_saved:
                say(f"{SAVED} cannot be written: {error.strerror}. No alert is sent until it can.")
            self._is_saved = False
            return
        self._is_saved = True
        if (log := self._log()) != self._logged or not LOG.exists():
            with suppress(OSError):  # as while a spreadsheet has it open, on Windows
                replace_bytes(log, LOG)
                self._logged = log

    def _log(self) -> bytes:
        rows = [
            (
                *(alert.number, alert.raised_us, alert.problem.value, "recovered" if alert.recovers else "raised"),
                *(alert.time_us, "; ".join(alert.tags) or None, alert.text.replace("\n", " ")),
                *(alert.recovers, alert.delivery),
            )
            for alert in self.state.alerts
        ]
        write_csv(pl.DataFrame(rows, COLUMNS, orient="row"), file := io.BytesIO())
        return file.getvalue()
