"""How long a sensor is usually silent, and how long it usually keeps one value, learnt as its readings come."""

import heapq
from collections.abc import Callable

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.units import DAY, SECOND

MEMORY_US = 28 * DAY
HABIT = 3  # what has happened so often is one
STEPS = 200  # the latest, which give the pace
LEAST_STEPS, LEAST_IRREGULAR_STEPS, REGULAR = 8, 30, 0.8
# A silence is too long from all of these: a time, so many usual steps, and so many times the longest that is a habit.
LEAST_SILENCE_US, SILENT_STEPS, OVER_HABIT, OVER_IRREGULAR_HABIT = 15 * SECOND, 3.5, 2, 4
LONG_STEP = 10  # usual ones
LEAST_RUNS, LEAST_STUCK_READINGS, STUCK_OVER_HABIT = 20, 20, 10


class Longest:
    """Each day's longest few, for as long as they are remembered."""

    def __init__(self) -> None:
        self._by_day: dict[int, list[int]] = {}

    def add(self, lengths: Ints, time_us: int) -> None:
        today = time_us // DAY
        self._by_day[today] = heapq.nlargest(HABIT, [*self._by_day.get(today, []), *np.sort(lengths)[-HABIT:].tolist()])
        self._by_day = {day: own for day, own in self._by_day.items() if day >= today - MEMORY_US // DAY}

    @property
    def habitual(self) -> int:
        return min(heapq.nlargest(HABIT, (each for own in self._by_day.values() for each in own)), default=0)


class Pace:
    """Of its arrivals, in whole seconds, so that a gateway's batch counts once."""

    def __init__(self) -> None:
        self.last_us: int | None = None
        self._steps, self._longest = np.zeros(0, np.int64), Longest()

    def add(self, arrival_us: Ints, nobody_listened: Callable[[Ints, Ints], Mask]) -> None:
        times = np.unique(np.r_[self.last_us or arrival_us[0], arrival_us] // SECOND) * SECOND
        steps, self.last_us = np.diff(times), int(arrival_us[-1])
        if len(steps):
            is_long = steps > LONG_STEP * np.median(np.r_[self._steps, steps][-STEPS:])
            steps = steps[~(is_long & nobody_listened(times[:-1], times[1:]))]
            self._steps = np.r_[self._steps, steps][-STEPS:]
            self._longest.add(steps, self.last_us)

    @property
    def step_us(self) -> int:
        return int(np.median(self._steps)) if len(self._steps) else 0

    def patience_us(self, may_report_changes: bool) -> int | None:
        """None while it has shown no pace. One that reports only its changes never does."""
        step, count = self.step_us, len(self._steps)
        if count >= LEAST_STEPS and np.mean(abs(self._steps - step) <= max(step / 4, SECOND)) >= REGULAR:
            return max(LEAST_SILENCE_US, round(SILENT_STEPS * step), OVER_HABIT * self._longest.habitual)
        if count >= LEAST_IRREGULAR_STEPS and not may_report_changes:
            return max(LEAST_SILENCE_US, OVER_IRREGULAR_HABIT * self._longest.habitual)
        return None


class Runs:
    """Of one value. The fields are those of the run that is under way."""

    def __init__(self) -> None:
        self.value, self.since_us, self.readings = np.nan, 0, 0
        self._ended, self._longest = 0, Longest()

    def add(self, time_us: Ints, values: Floats) -> None:
        firsts = np.flatnonzero(np.diff(values, prepend=self.value) != 0)
        if not len(firsts):
            self.readings += len(values)
            return
        ended = np.diff(firsts, prepend=-self.readings)
        self._ended += len(ended)
        self._longest.add(ended, int(time_us[-1]))
        self.value, self.since_us = float(values[firsts[-1]]), int(time_us[firsts[-1]])
        self.readings = len(values) - int(firsts[-1])

    @property
    def habitual(self) -> int:
        return max(self._longest.habitual, 1)

    @property
    def is_stuck(self) -> bool:
        return self._ended >= LEAST_RUNS and self.readings >= max(
            LEAST_STUCK_READINGS, STUCK_OVER_HABIT * self.habitual
        )
