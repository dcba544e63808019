"""Every alert, who has had it, and which problems are open. It is on disk before anything is sent."""

import io
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock

import msgspec
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import UTC_TIME, write_csv
from scripts.formats.records import replace_bytes
from scripts.live.alerts.changes import Change, Problem, tags_of, text_of, title_of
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
class Trouble:
    """What one alert told of, until it is over."""

    alert: int
    problem: Problem
    onsets_us: tuple[int, int]  # the earliest and the latest
    reach_us: dict[str, int]  # for each subject that still has it
    back: list[Change] = field(default_factory=list)  # of which nobody has been told yet
    first_back_us: int = 0

    def takes_in(self, change: Change) -> bool:
        earliest, latest = self.onsets_us
        return bool(change.reach_us) and earliest - change.reach_us <= change.time_us <= latest + change.reach_us


@dataclass
class State:
    watching_since_us: int = 0
    judged_until_us: int = 0  # the arrival up to which readings have been
    saved_us: int = 0
    salt: str = field(default_factory=lambda: os.urandom(16).hex())  # of the destinations' names
    episodes: dict[str, tuple[int, int]] = field(default_factory=dict)  # the spans of those that have been told of
    troubles: list[Trouble] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)


class Ledger:
    def __init__(self) -> None:
        self._lock, self._destinations, self._logged = RLock(), list[str](), b""
        try:
            self.state = msgspec.json.decode(SAVED.read_bytes(), type=State) if SAVED.exists() else State()
        except msgspec.DecodeError:
            raise Refusal(f"{SAVED} is damaged. Keep a copy of {LOG}, and delete both.") from None

    def begin(self, destinations: Sequence[str]) -> None:
        """An alert that reached nobody goes to those of now, since a URL may have been mended."""
        with self.changing() as state:
            self._destinations = list(destinations)
            if now_us() - state.saved_us > LONGEST_BREAK_US:
                state.watching_since_us = state.judged_until_us = now_us()
            for alert in state.alerts:
                is_unheard = alert.owed_to and not alert.is_delivered
                alert.owed_to = [each for each in destinations if is_unheard or each in alert.owed_to]

    @contextmanager
    def changing(self) -> Iterator[State]:
        """All that is changed inside is saved together."""
        with self._lock:
            yield self.state
            self.state.saved_us = now_us()
            SAVED.parent.mkdir(exist_ok=True)
            replace_bytes(msgspec.json.encode(self.state), SAVED)
            if (log := self._log()) != self._logged or not LOG.exists():
                with suppress(PermissionError):  # a spreadsheet has it open, on Windows
                    replace_bytes(log, LOG)
                    self._logged = log

    def open_subjects(self, problem: Problem) -> set[str]:
        with self._lock:
            return {subject for each in self.state.troubles if each.problem is problem for subject in each.reach_us}

    def enter(self, changes: Sequence[Change]) -> None:
        """Each subject's must be in their order. Those that begin together are one alert."""
        rounds, taken = defaultdict[int, list[Change]](list), Counter[tuple[Problem, str]]()
        for change in changes:
            rounds[taken[change.problem, change.subject]].append(change)
            taken[change.problem, change.subject] += 1
        with self.changing():
            for own in rounds.values() or [[]]:
                for problem in Problem:
                    self._enter([change for change in own if change.problem is problem], problem)

    def next_for(self, destination: str) -> Alert | None:
        with self._lock:
            return next((alert for alert in self.state.alerts if destination in alert.owed_to), None)

    def delivered(self, alert: Alert, destination: str) -> None:
        with self.changing():
            alert.owed_to.remove(destination)
            alert.is_delivered = True

    def _enter(self, changes: Sequence[Change], problem: Problem) -> None:
        troubles, new = [each for each in self.state.troubles if each.problem is problem], []
        for change in changes:
            own = next((each for each in troubles if change.subject in each.reach_us), None)
            if own and not change.begins:
                del own.reach_us[change.subject]
                own.back, own.first_back_us = [*own.back, change], own.first_back_us or now_us()
            elif change.begins and not own and not self._joins(change, troubles):
                new.append(change)
        for trouble in troubles:
            self._tell_of_recovery(trouble)
        if new:
            onsets, alert = [change.time_us for change in new], self._raise(new)
            reach_us = {change.subject: change.reach_us for change in new}
            self.state.troubles.append(Trouble(alert.number, problem, (min(onsets), max(onsets)), reach_us))

    def _joins(self, change: Change, troubles: Sequence[Trouble]) -> bool:
        """A slow tag is missed later than the quick ones that failed with it."""
        if trouble := next((each for each in troubles if each.takes_in(change)), None):
            trouble.reach_us[change.subject] = change.reach_us
            alert = self.state.alerts[trouble.alert - 1]
            alert.tags = list(dict.fromkeys([*alert.tags, *change.tags]))
        return trouble is not None

    def _tell_of_recovery(self, trouble: Trouble) -> None:
        """Once all are back, or the rest have had their time to follow."""
        if trouble.back and now_us() - trouble.first_back_us >= max(trouble.reach_us.values(), default=0):
            self._raise(trouble.back, trouble)
            trouble.back, trouble.first_back_us = [], 0
            if not trouble.reach_us:
                self.state.troubles.remove(trouble)

    def _raise(self, changes: Sequence[Change], ending: Trouble | None = None) -> Alert:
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
            owed_to=list(self._destinations),
        )
        self.state.alerts.append(alert)
        say(f"alert {alert.number}. {alert.title}. {alert.text.splitlines()[0]}")
        return alert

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
