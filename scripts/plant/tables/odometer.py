"""Follow a counter through its falls, and find the corrections with which it would only ever count on.

    readings     9,980  9,995     10     25      0     40      0     15     30
    what it is                  wrap        dropout        reset
    corrected    9,980  9,995 10,010 10,025 10,025 10,040 10,040 10,055 10,070

A fall is judged by how much the counter could have counted in the time, at the pace of its own quicker rises.
"""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.arrays import Floats
from scripts.plant.model.by_tag import Series

SAMPLE_RISES, QUICK, MARGIN = 1000, 0.95, 3
JITTER = 0.1  # a fall of under this share of its value may be a step back, and no reset


@dataclass(frozen=True)
class Change:
    time_us: int
    since_us: int  # the reading before
    old: float
    new: float


@dataclass(frozen=True)
class Fall:
    change: Change
    previous: Change | None
    following: Change | None


class Odometer:
    """Give it one stretch of a tag's readings after another."""

    def __init__(self) -> None:
        self.rises, self.falls = 0, list[Fall]()
        self._sizes, self._rates = np.zeros((2, 0))  # of its first rises
        self._last = Series(np.zeros(0, np.int64), np.zeros(0))
        self._last_change: Change | None = None

    @property
    def first_rises(self) -> Floats:
        return np.asarray(self._sizes)

    def add(self, series: Series) -> None:
        time, value = np.r_[self._last.time_us, series.time_us], np.r_[self._last.value, series.value]
        self._last = Series(time[-1:].copy(), value[-1:].copy())
        changed = np.flatnonzero(np.diff(value))
        sizes = value[changed + 1] - value[changed]
        rises = changed[sizes > 0][: SAMPLE_RISES - len(self._sizes)]
        self._sizes = np.r_[self._sizes, value[rises + 1] - value[rises]]
        self._rates = np.r_[self._rates, (value[rises + 1] - value[rises]) / (time[rises + 1] - time[rises])]
        self.rises += int((sizes > 0).sum())

        def change(number: int) -> Change:
            at = changed[number]
            return Change(int(time[at + 1]), int(time[at]), float(value[at]), float(value[at + 1]))

        if not len(changed):
            return
        if self.falls and (last := self.falls[-1]).following is None:
            self.falls[-1] = Fall(last.change, last.previous, change(0))
        for number in np.flatnonzero(sizes < 0).tolist():
            previous = change(number - 1) if number else self._last_change
            self.falls.append(Fall(change(number), previous, change(number + 1) if number + 1 < len(changed) else None))
        self._last_change = change(-1)

    def corrections(self, rollover: float | None) -> tuple[tuple[int, float], ...]:
        rise, rate = (
            float(np.quantile(each, QUICK, method="lower")) if len(each) else 0 for each in (self._sizes, self._rates)
        )

        def could_count(change: Change) -> float:
            return MARGIN * max(rise, rate * (change.time_us - change.since_us))

        found = []
        for fall in self.falls:
            change, previous, following = fall.change, fall.previous, fall.following
            drop, most = change.old - change.new, could_count(change)
            if drop <= min(most, JITTER * abs(change.old)):
                continue
            if following and following.new >= change.old and following.new - following.old > could_count(following):
                found += [(change.time_us, drop), (following.time_us, -drop)]  # a dropout
            elif previous and previous.old <= change.new and previous.new - previous.old > could_count(previous):
                excess = previous.new - previous.old  # a wild reading
                found += [(previous.time_us, -excess), (change.time_us, excess)]
            elif rollover and 0 <= rollover - drop <= most:
                found.append((change.time_us, rollover))
            elif 0 <= change.new <= most:
                found.append((change.time_us, change.old))  # a reset, since which it has counted from zero
            else:
                found.append((change.time_us, drop))  # another meter
        return tuple(sorted(found))
