"""One tag as its readings come: whether it is silent, stuck or past a limit."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.habits import LEAST_SILENCE_US, Pace, Runs
from scripts.live.alerts.limits import LONG_INSIDE, crossings
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column
from scripts.plant.review.verdicts import is_a_resting_value, may_stand_still
from scripts.reporting.prose import count, duration, number
from scripts.units import MINUTE, SECOND

KEPT = 2 * LONG_INSIDE  # values
SLOW_US = 50 * SECOND


@dataclass(frozen=True)
class Readings:
    """In the order of their arrival."""

    arrival_us: Ints
    time_us: Ints
    value: Floats

    def __getitem__(self, chosen: Mask) -> "Readings":
        return Readings(self.arrival_us[chosen], self.time_us[chosen], self.value[chosen])


@dataclass(frozen=True)
class Moment:
    """What holds for all sensors at one refresh."""

    zone: str
    until_us: int  # all that arrived before this has been read
    quiet_since_us: int | None  # a silence counts from here. None while it cannot be told from the collector's own.
    since_us: int  # what was last heard before this is old history
    plant_since_us: int  # the same for event times
    is_stopped: bool
    was_stopped: Callable[[Ints], Mask]  # at these event times
    deaths_us: dict[str, int]  # of the Sparkplug scopes that are dead


class Sensor:
    def __init__(self, tag: Column) -> None:
        self.tag, self._pace, self._runs = tag, Pace(), Runs()
        self._time_us, self._values = np.zeros(0, np.int64), np.zeros(0)
        self._unjudged = 0  # of those values
        self._first_news: Readings | None = None  # since the last refresh

    @property
    def last(self) -> tuple[int, float]:
        """Its newest reading's time and value."""
        return (int(self._time_us[-1]), float(self._values[-1])) if len(self._values) else (0, np.nan)

    @property
    def last_arrival_us(self) -> int:
        return self._pace.last_us or 0

    def is_overdue(self, now: Moment) -> bool:
        if now.quiet_since_us is None or self.last_arrival_us < now.since_us or self.tag.formula:
            return False
        silent_us = now.until_us - max(self.last_arrival_us, now.quiet_since_us)
        return silent_us > LEAST_SILENCE_US and silent_us > (self._pace.patience_us(self.tag.is_held) or np.inf)

    def at(self, time_us: Ints) -> Floats:
        """Its last value by each of these recent times."""
        return np.asarray(np.r_[np.nan, self._values][np.searchsorted(self._time_us, time_us, "right")])

    def add(self, readings: Readings, is_news: bool, nobody_listened: Callable[[Ints, Ints], Mask]) -> None:
        """A late reading shows that the sensor is alive, but not how it stands now. A repeat shows neither."""
        readings = readings[np.diff(readings.time_us, prepend=self.last[0]) != 0]
        if not len(readings.value):
            return
        self._pace.add(readings.arrival_us, nobody_listened)
        self._first_news = self._first_news or (readings if is_news else None)
        newest = np.maximum.accumulate(np.r_[self.last[0], readings.time_us])[:-1]
        if (is_newest := readings.time_us > newest).any():
            time_us, values = readings.time_us[is_newest], readings.value[is_newest]
            self._runs.add(time_us, values)
            self._unjudged += len(values) * is_news
            kept = slice(-KEPT - self._unjudged, None)
            self._time_us, self._values = np.r_[self._time_us, time_us][kept], np.r_[self._values, values][kept]

    def changes(self, now: Moment, known: Collection[Problem]) -> list[Change]:
        """`known` are its open problems."""
        found = [
            *self._silence(now, Problem.SILENT in known),
            *self._stillness(now, Problem.STUCK in known),
            *self._limits(now, Problem.LIMIT in known),
        ]
        self._unjudged, self._first_news = 0, None
        return found

    def _silence(self, now: Moment, is_known: bool) -> Iterator[Change]:
        last_us, step_us = self._pace.last_us, self._pace.step_us
        if last_us is None or last_us < now.since_us or self.tag.formula:
            return
        if is_known and (news := self._first_news):
            seen = f"reports again, and read {self._amount(news.value[0])} at {when(int(news.time_us[0]), now.zone)}"
            yield self._change(Problem.SILENT, False, int(news.arrival_us[0]), seen)
        elif is_known or now.quiet_since_us is None:
            return
        elif (death_us := now.deaths_us.get(self.tag.reported_by or "")) is not None:
            yield self._change(
                Problem.SILENT, True, death_us, f"went offline with its node at {when(death_us, now.zone)}"
            )
        elif self.is_overdue(now):
            seen = (
                f"has had no good reading since {when(last_us, now.zone)}, when it read {self._amount(self.last[1])}. "
            )
            seen += f"It usually has one every {duration(step_us / MINUTE)}"
            yield self._change(Problem.SILENT, True, last_us, seen)

    def _stillness(self, now: Moment, is_known: bool) -> Iterator[Change]:
        runs, (last_us, value) = self._runs, self.last
        if now.is_stopped:
            runs.readings = 1
        if not self._unjudged or last_us < now.plant_since_us:
            return
        recent = slice(-min(self._unjudged + 1, len(self._values)), None)
        if is_known and len(moves := np.flatnonzero(np.diff(self._values[recent])) + 1):
            time_us, moved_to = int(self._time_us[recent][moves[0]]), float(self._values[recent][moves[0]])
            seen = f"moves again, and read {self._amount(moved_to)} at {when(time_us, now.zone)}"
            yield self._change(Problem.STUCK, False, time_us, seen)
        elif not is_known and runs.is_stuck and not self._may_rest_at(value):
            seen = f"has been stuck at {self._amount(value)} since {when(runs.since_us, now.zone)}, for "
            seen += f"{count(runs.readings, 'reading')}. It usually keeps a value for at most {runs.habitual:,}"
            yield self._change(Problem.STUCK, True, runs.since_us, seen)

    def _may_rest_at(self, value: float) -> bool:
        return bool(self.tag.formula) or may_stand_still(self.tag) or is_a_resting_value(self.tag, value)

    def _limits(self, now: Moment, is_known: bool) -> Iterator[Change]:
        if not self._unjudged or ((tag := self.tag).low is None and tag.high is None):
            return
        counts = ~now.was_stopped(self._time_us)
        times, values = self._time_us[counts], self._values[counts]
        first_new = int(np.searchsorted(times, max(self._time_us[-self._unjudged], now.plant_since_us)))
        is_slow = len(times) > 1 and np.median(np.diff(times)) >= SLOW_US
        for crossing in crossings(tag, values, first_new, is_known, tag.is_held or bool(is_slow)):
            time_us, value = int(times[crossing.first]), float(values[crossing.sure])
            side, limit = (
                ("below its low", tag.low) if tag.low is not None and value < tag.low else ("above its high", tag.high)
            )
            where = f"{side} limit of {self._amount(limit or 0)}" if crossing.is_outward else "back within its limits"
            seen = f"went {where} at {when(time_us, now.zone)}, and read {self._amount(value)}"
            yield self._change(Problem.LIMIT, crossing.is_outward, time_us, seen)

    def _change(self, problem: Problem, begins: bool, time_us: int, seen: str) -> Change:
        tag, reach_us = self.tag, self._pace.step_us * 3 // 2 + 2 * SECOND
        name = tag.label if tag.name in tag.label else f"{tag.label} ({tag.name})"
        return Change(problem, tag.name, begins, time_us, f"{name} {seen}.", (tag.name,), reach_us)

    def _amount(self, value: float) -> str:
        if self.tag.words:
            return self.tag.words[min(int(value), len(self.tag.words) - 1)]
        return f"{number(value, 5)} {self.tag.unit}".strip()
