"""Which of a sensor's runs of one value are stuck."""

import re
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

import numpy as np

from scripts.plant.health.thresholds import MAY_NEVER_MOVE, PLATEAU, QUANTITIES, SET_POINT, STUCK, Quantity
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column, Kind


class Run(NamedTuple):
    """Consecutive readings with one value."""

    value: float
    first: int  # its first reading's place, which is a time or a row
    last: int
    length_us: int  # less any time in which the plant stood or sent nothing
    readings: int
    step_out: float = 0  # to the next, once it has ended


def can_be_stuck(tag: Column) -> bool:
    is_set_by_hand = tag.is_stepped or any(map(SET_POINT.search, (tag.name, tag.description)))
    return tag.kind in (Kind.MEASUREMENT, Kind.ANGLE) and not (tag.formula or is_set_by_hand)


def quantity_of(tag: Column) -> Quantity:
    texts = tag.name.rpartition("/")[2], tag.description, tag.unit

    def fits(quantity: Quantity) -> bool:
        is_named = any(re.search(quantity.name, text.lower()) for text in texts)
        return is_named and bool(re.fullmatch(quantity.unit, tag.unit))

    return next(filter(fits, QUANTITIES))


class Movement:
    """How far a tag's values range, and by what steps."""

    def __init__(self) -> None:
        self.gentle_step, self._origin, self._least_step = 0.0, np.nan, np.inf
        self._sums = np.zeros(4)  # of 1, the steps, the values from the origin, and their squares

    def add(self, values: Floats, steps: Floats) -> None:
        if len(values):
            self._origin = values[0] if np.isnan(self._origin) else self._origin
            offsets, self._least_step = values - self._origin, min(self._least_step, steps.min())
            self._sums += len(values), steps.sum(), offsets.sum(), (offsets**2).sum()
            _, mean_step, mean, square = self._sums / self._sums[0]
            deviation, coarse = np.sqrt(max(square - mean**2, 0)), PLATEAU.coarse_step * self._least_step
            fine = min(PLATEAU.mean_steps * mean_step, PLATEAU.deviations * deviation)
            self.gentle_step = float(max(fine, coarse if mean_step <= coarse else 0))


class Runs:
    """One tag's, from its readings in time order, in parts of any size. A run at a resting value counts for nothing."""

    def __init__(self, tag: Column) -> None:
        self.describe(tag)
        self.current, self.readings = Run(np.nan, 0, 0, 0, 0), 0
        self._value_before, self._clock_us = np.nan, 0  # before the current run, and at its last reading
        self._ended = Counter[int]()  # by their readings
        self._movement = Movement()
        self._long: list[Run] = []  # those of them that could be stuck

    def describe(self, tag: Column) -> None:
        self._can_be_stuck, self._quantity = can_be_stuck(tag), quantity_of(tag)
        self._may_never_move = bool(MAY_NEVER_MOVE.search(f"{tag.name} {tag.description}"))

    def add(self, values: Floats, places: Ints, clock_us: Ints) -> None:
        """`clock_us` measures the runs' lengths."""
        if not len(values):
            return
        # The current run stands in front, as one reading that counts for all of its own.
        run, clock_us = self.current, np.r_[self._clock_us, clock_us]
        values, places = np.r_[run.value, values], np.r_[run.last, places]
        firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        readings, run_values = np.diff(firsts, append=len(values)), values[firsts]
        readings[0] += run.readings - 1
        before = np.r_[self._value_before, run_values[:-1]]
        step_out = abs(np.diff(run_values, append=run_values[-1]))

        def numbered(number: int) -> Run:
            first, last = firsts[number], (firsts[number + 1] if number + 1 < len(firsts) else len(values)) - 1
            start, earlier_us = (int(places[first]), 0) if number else (run.first, run.length_us)
            length_us = earlier_us + int(clock_us[last] - clock_us[first])
            size = float(step_out[number])
            return Run(float(values[first]), start, int(places[last]), length_us, int(readings[number]), size)

        ended = np.where(self._is_at_rest(run_values, before), 0, readings)[:-1]
        self._ended.update(dict(zip(*np.unique(ended[ended > 1], return_counts=True), strict=True)))
        self._ended[1] += int(np.count_nonzero(ended == 1))
        self._movement.add(run_values[:-1][ended > 0], step_out[:-1][ended > 0])
        self._long += map(numbered, np.flatnonzero(ended >= STUCK.least_readings).tolist())
        self.current, self.readings = numbered(len(firsts) - 1), self.readings + len(values) - 1
        self._value_before, self._clock_us = float(before[-1]), int(clock_us[-1])

    def forget(self, before: int) -> None:
        """Those runs still show what is usual."""
        del self._long[: bisect_left(self._long, before, key=lambda run: run.last)]

    @property
    def is_constant(self) -> bool:
        return self.current.readings == self.readings > 1

    @property
    def is_stuck_throughout(self) -> bool:
        """Nothing shows that a constant was reached by degrees, as the freezing point must be."""
        run, quantity = self.current, self._quantity
        is_at_rest = run.value in quantity.rests and quantity.reached_from == np.inf
        is_excused = is_at_rest or self._may_never_move or not self._can_be_stuck
        return self.is_constant and run.readings >= STUCK.least_readings and not is_excused

    @property
    def is_stuck_now(self) -> bool:
        return self._could_be_stuck_now and bool(self._stuck_among([self.current]))

    def stuck(self) -> list[Run]:
        """In time order. A sensor that has never moved has none."""
        return self._stuck_among([*self._long, *([self.current] if self._could_be_stuck_now else [])])

    @property
    def usual_readings(self) -> int:
        """Nearly all the runs that are not stuck have no more.

        A freeze must not raise the bar for the next. So the bar starts from the median run, and rises only for as long
        as the runs under it call for that.
        """
        lengths, counts = np.array(sorted((+self._ended or Counter([1])).items())).T
        so_far = counts.cumsum()

        def quantile(share: float, runs: int) -> int:
            return int(lengths[np.searchsorted(so_far, int(share * (runs - 1)), "right")])

        usual, earlier = quantile(0.5, so_far[-1]), 0
        while usual > earlier:
            under_the_bar = so_far[np.searchsorted(lengths, self._bar(usual)) - 1]
            usual, earlier = quantile(STUCK.usual_share, under_the_bar), usual
        return earlier

    @property
    def bar(self) -> int:
        """The readings from which a run is stuck."""
        return max(self._bar(self.usual_readings), PLATEAU.times_usual * self._usual_plateau)

    @property
    def _usual_plateau(self) -> int:
        """0 unless its long runs are the process standing still, as an idle tank's are."""
        gentle = [run.readings for run in self._long if run.step_out <= self._movement.gentle_step]
        are_plateaus = len(gentle) >= max(PLATEAU.least, PLATEAU.gentle_share * len(self._long))
        return sorted(gentle)[-PLATEAU.least] if are_plateaus else 0

    def _bar(self, usual: int) -> int:
        """A sensor that repeats itself may flicker between two steps for a while, and then stay on one."""
        doubt = max(STUCK.ample_runs / max(self._ended.total(), 1), 1)
        return max(STUCK.least_readings, 1 + round(STUCK.times_usual * (usual - 1) * doubt))

    @property
    def _could_be_stuck_now(self) -> bool:
        run = self.current
        if run.readings < STUCK.least_readings or self.is_constant:
            return False
        return not self._is_at_rest(np.array([run.value]), np.array([self._value_before])).any()

    def _stuck_among(self, runs: list[Run]) -> list[Run]:
        if not (runs and self._can_be_stuck) or self._ended.total() < STUCK.least_runs:
            return []
        bar = self.bar

        def is_stuck(run: Run) -> bool:
            if run.length_us > STUCK.longest_usual_us and not self._may_never_move:
                return True
            if run.readings < bar or run.length_us < STUCK.least_us:
                return False
            return not (self._quantity.has_own_rests and self._rests_at_the_value_of(run))

        return list(filter(is_stuck, runs))

    def _rests_at_the_value_of(self, run: Run) -> bool:
        there = [other.readings for other in [*self._long, self.current] if other.value == run.value]
        needed = STUCK.least_rests if sum(there) >= STUCK.resting_share * self.readings else STUCK.rests
        return sum(readings >= STUCK.rest_share * run.readings for readings in there) >= needed

    def _is_at_rest(self, values: Floats, before: Floats) -> Mask:
        quantity, found = self._quantity, np.zeros(len(values), bool)
        for rest in quantity.rests:
            found |= abs(values - rest) <= quantity.within
        found[found] = ~(abs(values[found] - before[found]) > quantity.reached_from)
        return found
