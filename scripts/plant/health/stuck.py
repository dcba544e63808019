"""Which of a sensor's runs of one value are stuck."""

import re
from bisect import bisect_left
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from scripts.plant.health.thresholds import ACTUATOR, QUANTITIES, SET_POINT, STUCK, Quantity
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column, Kind


class Run(NamedTuple):
    """Consecutive readings with one value."""

    value: float
    first: int  # its first reading's place, which is a time or a row
    last: int
    length_us: int  # less any time in which the plant stood or sent nothing
    readings: int
    is_left_gently: bool = False


def can_be_stuck(tag: Column) -> bool:
    is_set_by_hand = tag.is_stepped or any(map(SET_POINT.search, (tag.name, tag.description)))
    return tag.kind in (Kind.MEASUREMENT, Kind.ANGLE) and not (tag.formula or is_set_by_hand)


def quantity_of(tag: Column) -> Quantity:
    texts = tag.name.rpartition("/")[2], tag.description, tag.unit

    def fits(quantity: Quantity) -> bool:
        is_named = any(re.search(quantity.name, text.lower()) for text in texts)
        return is_named and bool(re.fullmatch(quantity.unit, tag.unit))

    return next(filter(fits, QUANTITIES))


class Runs:
    """One tag's, from its readings in time order, in parts of any size. A run at a resting value counts for nothing."""

    def __init__(self, tag: Column) -> None:
        self.describe(tag)
        self.current, self.readings = Run(np.nan, 0, 0, 0, 0), 0
        self._value_before, self._clock_us = np.nan, 0  # before the current run, and at its last reading
        self._ended = Counter[int]()  # by their readings
        self._turns = 0  # from rising to falling, or back
        self._long: list[Run] = []  # those of them that could be stuck

    def describe(self, tag: Column) -> None:
        self._can_be_stuck, self._quantity = can_be_stuck(tag), quantity_of(tag)
        self._is_actuator = bool(ACTUATOR.search(f"{tag.name} {tag.description}"))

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
        step_in, step_out = run_values - before, np.diff(run_values, append=np.nan)

        def numbered(number: int) -> Run:
            first, last = firsts[number], (firsts[number + 1] if number + 1 < len(firsts) else len(values)) - 1
            start, earlier_us = (int(places[first]), 0) if number else (run.first, run.length_us)
            length_us = earlier_us + int(clock_us[last] - clock_us[first])
            is_gentle = bool(
                abs(step_out[number]) <= STUCK.gentle_step * abs(np.nan_to_num(step_in[number], nan=np.inf))
            )
            return Run(float(values[first]), start, int(places[last]), length_us, int(readings[number]), is_gentle)

        ended = np.where(self._is_at_rest(run_values, before), 0, readings)[:-1]
        self._ended.update(dict(zip(*np.unique(ended[ended > 1], return_counts=True), strict=True)))
        self._ended[1] += int(np.count_nonzero(ended == 1))
        self._turns += int(np.count_nonzero((step_in * step_out < 0)[:-1] & (ended > 0)))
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
        is_excused = is_at_rest or self._is_actuator or not self._can_be_stuck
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
        is_smooth = self._turns < STUCK.smooth_turns * self._ended.total()
        plateau = max((run.readings for run in self._long if is_smooth and run.is_left_gently), default=0)
        return max(self._bar(self.usual_readings), STUCK.over_plateau * plateau)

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
            if run.length_us > STUCK.longest_usual_us and not self._is_actuator:
                return True
            if run.readings < bar or run.length_us < STUCK.least_us:
                return False
            others, least = [*self._long, self.current], STUCK.rest_share * run.readings
            alike = (other for other in others if other.value == run.value and other.readings >= least)
            return len(list(islice(alike, STUCK.rests))) < STUCK.rests or not self._quantity.has_own_rests

        return list(filter(is_stuck, runs))

    def _is_at_rest(self, values: Floats, before: Floats) -> Mask:
        quantity, found = self._quantity, np.zeros(len(values), bool)
        for rest in quantity.rests:
            found |= abs(values - rest) <= quantity.within
        found[found] = ~(abs(values[found] - before[found]) > quantity.reached_from)
        return found
