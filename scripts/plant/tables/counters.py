"""Follow a counter through its falls and jumps, and find the corrections with which it would only ever count on.

    readings     9,980  9,995     10     25      0     40      0     15     30
    what it is                  wrap        dropout        reset
    corrected    9,980  9,995 10,010 10,025 10,025 10,040 10,040 10,055 10,070

A change is judged by how much the counter could have counted in the time, at the rate of its own quicker rises.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scripts.plant.model.arrays import Floats
from scripts.plant.model.by_tag import Series
from scripts.plant.model.timeline import FOREVER

SAMPLE_RISES, QUICK, MARGIN = 1000, 0.95, 3
WILD = 1000  # times its small rises
JITTER = 0.1  # a fall of under this share of its value may be a step back, and no reset
LONGEST_GLITCH = 6  # odd changes
# A rise of so many times what it could have counted is a jump, unless there are more than a few such.
JUMP, FEW_JUMPS = 10, 5
ROUND_ROLLOVERS = [*(10.0**power for power in range(3, 13)), 2.0**15, 2.0**16, 2.0**31, 2.0**32]
CHANGES = np.dtype(
    [("time_us", np.int64), ("since_us", np.int64), ("still_us", np.int64), ("old", np.float64), ("new", np.float64)]
)


class CounterChange(NamedTuple):
    time_us: int
    since_us: int  # the reading before
    still_us: int  # since the change before. A meter that was frozen catches up on that time.
    old: float
    new: float

    @property
    def size(self) -> float:
        return self.new - self.old


@dataclass(frozen=True)
class CountingRate:
    """Of a counter's first rises. Rates are per microsecond."""

    quick_rise: float
    quick_rate: float
    usual_rate: float

    @classmethod
    def of(cls, rises: np.ndarray) -> "CountingRate":
        if not len(rises):
            return cls(0, 0, 0)
        sizes = rises["new"] - rises["old"]
        rates = sizes / (rises["time_us"] - rises["since_us"])
        is_sane = sizes <= WILD * np.quantile(sizes, 0.25, method="lower")  # and no return from a dropout
        quick_rise, quick_rate = np.quantile([sizes[is_sane], rates[is_sane]], QUICK, axis=1, method="lower").tolist()
        return cls(quick_rise, quick_rate, float(np.median(rates)))

    def could_count(self, length_us: Floats | int) -> Floats:
        return np.asarray(MARGIN * np.maximum(self.quick_rise, self.quick_rate * length_us))


@dataclass(frozen=True)
class Mended:
    corrections: tuple[tuple[int, float], ...]
    jumps: tuple[int, ...]  # the times of changes over which the count is lost


class CounterTracker:
    """Give it one stretch of a tag's readings after another. It keeps only the changes that may need mending."""

    def __init__(self) -> None:
        self.rises = self.falls = 0
        self._first_rises, self._kept = np.zeros(0, CHANGES), np.zeros(0, CHANGES)
        self._last = Series(np.zeros(0, np.int64), np.zeros(0))
        self._moved_us = FOREVER

    @property
    def first_sizes(self) -> Floats:
        return np.asarray(self._first_rises["new"] - self._first_rises["old"])

    def add(self, series: Series) -> None:
        time, value = np.r_[self._last.time_us, series.time_us], np.r_[self._last.value, series.value]
        self._last, before = Series(time[-1:].copy(), value[-1:].copy()), np.flatnonzero(np.diff(value))
        moved = np.r_[min(self._moved_us, time[0]), time[before + 1]]
        changes = np.rec.fromarrays(
            [moved[1:], time[before], np.diff(moved), value[before], value[before + 1]], CHANGES
        )
        self._moved_us = moved[-1]
        fell = changes["new"] < changes["old"]
        self.rises, self.falls = self.rises + int((~fell).sum()), self.falls + int(fell.sum())
        self._first_rises = np.r_[self._first_rises, changes[~fell][: SAMPLE_RISES - len(self._first_rises)]]
        self._kept = np.r_[self._kept, changes]
        if len(self._first_rises) == SAMPLE_RISES:
            self._kept = self._odd(self._kept)

    def mended(self, rollover: float | None) -> Mended:
        rate = CountingRate.of(self._first_rises)
        corrections, rest = _without_glitches(list(map(CounterChange._make, self._odd(self._kept).tolist())), rate)
        falls = [change for change in rest if change.size < 0 and not _is_a_step_back(change, rate)]
        jumps = [each for each in rest if _is_a_jump(each, rate)]
        lost = jumps if len(jumps) <= FEW_JUMPS else []
        rollover = rollover or _evident_rollover(falls, rate)
        for fall in falls:
            if rollover and _wraps_at(rollover, fall, rate):
                corrections.append((fall.time_us, rollover))
            elif 0 <= fall.new <= _most(fall, rate):
                corrections.append((fall.time_us, fall.old))  # a reset, since which it has counted from zero
            else:
                lost.append(fall)  # as with another meter
        corrections += [(change.time_us, -change.size) for change in lost]
        return Mended(tuple(sorted(corrections)), tuple(sorted(change.time_us for change in lost)))

    def _odd(self, changes: np.ndarray) -> np.ndarray:
        """The falls, the change after each, and the rises that are too large."""
        sizes = changes["new"] - changes["old"]
        is_too_large = sizes > CountingRate.of(self._first_rises).could_count(changes["time_us"] - changes["since_us"])
        return np.asarray(changes[(sizes < 0) | np.r_[False, sizes < 0][:-1] | is_too_large])


def _most(change: CounterChange, rate: CountingRate) -> float:
    return float(rate.could_count(change.time_us - change.since_us))


def _is_a_step_back(change: CounterChange, rate: CountingRate) -> bool:
    return -change.size <= min(_most(change, rate), JITTER * abs(change.old))


def _is_a_jump(change: CounterChange, rate: CountingRate) -> bool:
    return change.size > max(JUMP * _most(change, rate), float(rate.could_count(change.still_us)))


def _wraps_at(rollover: float, fall: CounterChange, rate: CountingRate) -> bool:
    return fall.old <= rollover and 0 <= rollover + fall.size <= _most(fall, rate)


def _evident_rollover(falls: Sequence[CounterChange], rate: CountingRate) -> float | None:
    """A round number just below which every one of several falls began."""
    fits = (number for number in ROUND_ROLLOVERS if all(_wraps_at(number, fall, rate) for fall in falls))
    return next(fits, None) if len(falls) > 1 and any(fall.new for fall in falls) else None


def _without_glitches(
    odd: Sequence[CounterChange], rate: CountingRate
) -> tuple[list[tuple[int, float]], list[CounterChange]]:
    """A glitch leaves the count and comes back to it. Gives the corrections that level them, and the rest."""
    corrections, rest, place = list[tuple[int, float]](), [], 0
    while place < len(odd):
        first, later = odd[place], odd[place + 1 : place + LONGEST_GLITCH]
        leaves = first.size > _most(first, rate) or (first.size < 0 and not _is_a_step_back(first, rate))
        back = next((number for number, last in enumerate(later, 1) if leaves and _comes_back(first, last, rate)), 0)
        away = odd[place : place + back]
        if back:
            corrections += [(change.time_us, -change.size) for change in away]
            corrections.append((odd[place + back].time_us, sum(change.size for change in away)))
        else:
            rest.append(first)
        place += back + 1
    return corrections, rest


def _comes_back(first: CounterChange, last: CounterChange, rate: CountingRate) -> bool:
    """And that tells the last change better than its own size does."""
    net, length_us = last.new - first.old, last.time_us - first.since_us
    usual = rate.usual_rate * (last.time_us - last.since_us)
    is_on_track = (
        -JITTER * abs(first.old) <= net
        and abs(net) <= rate.could_count(length_us)
        and abs(last.size) > max(net, MARGIN * rate.quick_rise)
    )
    is_a_reset = last.size < 0 and last.new <= _most(last, rate)
    return bool(is_on_track and not is_a_reset and abs(net - usual) < abs(last.size - usual))
