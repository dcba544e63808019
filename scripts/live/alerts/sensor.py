"""One tag as its readings come: whether it is silent, stuck, bad or past a limit."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from scripts.live.alerts.arrivals import Arrivals, NobodyListened
from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.excursions import Course, Step, against_limit, by_validity, noise_of, steps
from scripts.live.alerts.readings import Readings
from scripts.plant.health.stuck import Runs
from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column
from scripts.plant.model.sampling import steps_between, usual_interval
from scripts.reporting.prose import count, number
from scripts.units import SECOND

KEPT, KEPT_WITH_LIMITS = 200, 5000  # readings, among which a late one finds its place
SLOW_US = 50 * SECOND  # on the plant's clock. With such an interval, one reading past a limit is believed.


@dataclass(frozen=True)
class Moment:
    """What holds for all sensors at one look. The times are the wall clock's."""

    until_us: int  # all that arrived before this has been read
    quiet_since_us: int | None  # a silence counts from here. None while it cannot be told from the collector's own.
    since_us: int  # what is from before this is old history
    acceleration: float  # of the plant's clock
    when: Callable[[int], str]  # in words, on the plant's clock
    was_stopped: Callable[[Ints], Mask]
    deaths_us: dict[str, int]  # of the Sparkplug scopes that are dead


class SensorMonitor:
    def __init__(self, tag: Column) -> None:
        self.tag, self._arrivals, self._runs = tag, Arrivals(), Runs(tag)
        self._readings, self._forgotten_us = Readings.none(), 0
        self._taken_us, self._is_current, self._is_fresh = np.zeros(0, np.int64), np.zeros(0, bool), np.zeros(0, bool)

    def describe(self, tag: Column) -> None:
        """As the last build does."""
        self.tag = tag
        self._runs.describe(tag)

    @property
    def last_arrival_us(self) -> int:
        return self._arrivals.last_us

    def lacks(self, arrival_us: Ints) -> Mask:
        """It has no value yet for a state's new word."""
        own = self._readings.arrival_us[self._readings.is_believed | self._readings.fault.astype(bool)]
        return np.asarray((arrival_us > self._forgotten_us) & ~np.isin(arrival_us, own))

    def add(self, fresh: Readings, nobody_listened: NobodyListened) -> None:
        """A late or a bad reading shows that the sensor is alive, but not how it stands now. A repeat shows neither."""
        judged = int(np.append(self._readings.is_new, True).argmax())
        if forgotten := max(judged - (KEPT_WITH_LIMITS if self._has_limits else KEPT), 0):
            self._forgotten_us = int(self._readings.arrival_us[forgotten - 1])
        both = self._readings[forgotten:] + fresh
        order = np.argsort(both.arrival_us, kind="stable")
        kept = order[~both[order].are_repeats()]
        self._readings, self._is_fresh = both[kept], kept >= len(both) - len(fresh)
        self._taken_us = self._readings.taken_us()
        self._is_current = (self._taken_us == np.maximum.accumulate(self._taken_us)) & self._readings.is_believed
        self._arrivals.add(self._readings.arrival_us[self._is_fresh], nobody_listened)

    def learn(self, was_stopped: Callable[[Ints], Mask]) -> None:
        """From what was last added, once it is known whether the plant ran."""
        counts = self._is_fresh & self._is_current & ~was_stopped(self._taken_us)
        self._runs.add(self._readings.value[counts], self._taken_us[counts], self._taken_us[counts])
        self._runs.forget(self.last_arrival_us - SILENT.habit_us)

    @property
    def current_us(self) -> Ints:
        """The times of its recent readings that told how it stood."""
        return self._taken_us[self._is_current]

    def at(self, time_us: Ints) -> Floats:
        """Its last value by each of these recent times."""
        values = np.append(np.nan, self._readings.value[self._is_current])
        return np.asarray(values[np.searchsorted(self.current_us, time_us, "right")])

    def is_overdue(self, now: Moment) -> bool:
        if now.quiet_since_us is None or self.last_arrival_us < now.since_us or self.tag.formula:
            return False
        return self._arrivals.is_silence(now.until_us - max(self.last_arrival_us, now.quiet_since_us), self.tag.is_held)

    def changes(self, now: Moment, known: Collection[Problem]) -> list[Change]:
        """`known` are its open problems."""
        found = list(self._silence(now, Problem.SILENT in known))
        if self._readings.is_new.any():
            found += self._stillness(now, Problem.STUCK in known)
            found += self._validity(now, Problem.BAD in known)
            found += self._limit(Problem.HIGH, now, Problem.HIGH in known)
            found += self._limit(Problem.LOW, now, Problem.LOW in known)
        return found

    def mark_judged(self) -> None:
        self._readings = replace(self._readings, is_new=np.zeros(len(self._readings), bool))

    def _silence(self, now: Moment, is_known: bool) -> Iterator[Change]:
        readings, last_us = self._readings, self.last_arrival_us
        if last_us < now.since_us or self.tag.formula:
            return
        if is_known and len(news := np.flatnonzero(readings.is_new)):
            back_us = int(readings.arrival_us[news[0]])
            seen = f"reports again, and read {self._reading(news[0])} at {now.when(back_us)}"
            yield self._change(Problem.SILENT, False, back_us, seen)
        elif is_known or now.quiet_since_us is None:
            return
        elif (death_us := now.deaths_us.get(self.tag.reported_by or "")) is not None:
            yield self._change(Problem.SILENT, True, death_us, f"went offline with its node at {now.when(death_us)}")
        elif self.is_overdue(now):
            seen = f"has sent no new reading since {now.when(last_us)}, when it read {self._reading(-1)}. "
            seen += f"It usually sends {self._arrivals.how_often}"
            yield self._change(Problem.SILENT, True, last_us, seen)

    def _stillness(self, now: Moment, is_known: bool) -> Iterator[Change]:
        current, run = np.flatnonzero(self._is_current), self._runs.current
        if is_known:
            moves = current[1:][np.diff(self._readings.value[current]) != 0]
            for place in moves[self._readings.is_new[moves]][:1]:
                seen = f"moves again, and read {self._reading(place)} at {now.when(int(self._taken_us[place]))}"
                yield self._change(Problem.STUCK, False, int(self._taken_us[place]), seen)
                is_known = False
        has_grown = (self._readings.is_new & (self._taken_us == run.last)).any()
        if not is_known and has_grown and run.last >= now.since_us and self._runs.is_stuck_now:
            seen = f"has been stuck at {self._amount(run.value)} since {now.when(run.first)}, for "
            seen += f"{count(run.readings, 'reading')}. It seldom keeps one for more than {self._runs.usual_readings:,}"
            yield self._change(Problem.STUCK, True, run.first, seen)

    def _validity(self, now: Moment, is_known: bool) -> Iterator[Change]:
        readings, is_bad = self._readings, self._readings.fault.astype(bool)
        if not (is_known or is_bad.any()):
            return
        counts = (readings.arrival_us >= now.since_us) & ~now.was_stopped(readings.arrival_us)

        def course_of(places: Ints) -> Course:
            places = places[counts[places]]
            return by_validity(places, readings.arrival_us[places], is_bad[places], at_once=self.tag.is_held)

        for step in steps(readings, course_of, is_known):
            what = "began to send bad readings" if step.is_beginning else "sends good readings again"
            yield self._step(Problem.BAD, step, what, now)

    def _limit(self, problem: Problem, now: Moment, is_known: bool) -> Iterator[Change]:
        """A bad reading may pass a limit, but only one that is believed can show that the tag is back."""
        tag, readings = self.tag, self._readings
        low, high = -np.inf if tag.low is None else tag.low, np.inf if tag.high is None else tag.high
        is_out = readings.value > high if problem is Problem.HIGH else readings.value < low
        if not (is_known or is_out.any()):
            return
        margin = np.minimum(readings.value - low, high - readings.value)
        noise = 0 if tag.is_held else noise_of(readings.value[self._is_current][-KEPT:])
        usual = usual_interval(steps_between(readings.stamp_us[-KEPT:]))
        at_once = tag.is_held or bool(usual and usual.us * now.acceleration >= SLOW_US)

        def course_of(places: Ints) -> Course:
            taken_us = readings[places].taken_us()
            counts = (taken_us >= now.since_us) & (readings.is_believed | (margin < 0))[places]
            chosen = np.flatnonzero(counts & ~now.was_stopped(taken_us))
            # A slow tag's newest readings may be late, or the first of a clock that was set back. They are not over.
            is_latest = at_once & np.logical_and.accumulate(is_out[places[chosen]][::-1])[::-1]
            chosen = chosen[np.lexsort((taken_us[chosen], is_latest))]
            own = places[chosen]
            return against_limit(own, taken_us[chosen], is_out[own], margin[own], noise, at_once)

        side, limit = ("above its high", high) if problem is Problem.HIGH else ("below its low", low)
        for step in steps(readings, course_of, is_known):
            what = f"went {side} limit of {self._amount(limit)}" if step.is_beginning else "went back within its limits"
            # Each passed limit is told, so none is taken into an earlier alert.
            yield replace(self._step(problem, step, what, now), reach_us=0)

    @property
    def _has_limits(self) -> bool:
        return self.tag.low is not None or self.tag.high is not None

    def _step(self, problem: Problem, step: Step, what: str, now: Moment) -> Change:
        seen = f"{what} at {now.when(step.point.time_us)}, and read {self._reading(step.point.place)}"
        change = self._change(problem, step.is_beginning, step.point.time_us, seen)
        # One that is over has a subject of its own, or its end would be taken for that of one that is open.
        return replace(change, subject=f"{change.subject} {step.over_since}") if step.over_since else change

    def _change(self, problem: Problem, begins: bool, time_us: int, seen: str) -> Change:
        tag, reach_us = self.tag, self._arrivals.interval_us * 3 // 2 + 2 * SECOND
        name = tag.label if tag.name in tag.label else f"{tag.label} ({tag.name})"
        return Change(problem, tag.name, begins, time_us, f"{name} {seen}.", (tag.name,), reach_us)

    def _reading(self, place: int) -> str:
        value, fault = self._readings.value[place], self._readings.fault[place]
        amount = self._amount(value) if np.isfinite(value) else "no number"
        return f"{amount} ({fault})" if fault else amount

    def _amount(self, value: float) -> str:
        if self.tag.words and 0 <= value < len(self.tag.words):
            return self.tag.words[int(value)]
        return f"{number(value, 5)} {self.tag.unit}".strip()
