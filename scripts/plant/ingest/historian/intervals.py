"""Gather the steps between each of an export's tags' readings, for their sample intervals.

Where a tag's parts follow one another in time, either way, each part's steps are the true ones, and a sample of them is
kept as the parts go by. Its times are read again where they overlap, as in a shuffled table, or where its usual step
accounts for under half of its span, as after a burst.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Ints
from scripts.plant.model.sampling import Interval, steps_between, usual_interval
from scripts.plant.model.wide import WideReadings, distinct_times, series_by_tag

# Of a tag's steps, the share that may come from parts that overlap before their sample is in doubt.
TOLERATED_OVERLAP = 0.05
TIMES_AT_ONCE, KEPT_STEPS = 2**23, 1000
LOTS = 2**32
GOLDEN = np.uint32(LOTS * (5**0.5 - 1) / 2)  # its multiples, which wrap, spread evenly and fall into step with nothing


class Steps:
    """One tag's. Its last time is carried on, so that a tag with a single reading in each part still has some."""

    def __init__(self) -> None:
        self.count, self._last = 0, np.zeros(0, np.int64)
        self._sample, self._lots, self._share = np.zeros(0, np.int64), np.zeros(0, np.uint32), 1.0
        self._parts: list[tuple[int, int, int]] = []  # each one's earliest and latest time, and its steps

    def add(self, times: Ints) -> None:
        times, self._last = np.append(self._last, times), times[-1:].copy()
        if not len(steps := steps_between(times)):
            return
        self._parts.append((int(times.min()), int(times.max()), len(steps)))
        lots = GOLDEN * (np.arange(len(steps), dtype=np.uint32) + np.uint32(self.count % LOTS))
        self.count += len(steps)
        while self._share * self.count > KEPT_STEPS:
            self._share /= 2
        lots = np.append(self._lots, lots)
        kept = np.flatnonzero(lots <= int(self._share * (LOTS - 1)))
        self._sample, self._lots = np.append(self._sample, steps)[kept], lots[kept]

    def interval(self) -> Interval | None:
        """None if the sample cannot tell."""
        earliest, latest, steps = np.array(sorted(self._parts)).T
        covered = np.append(earliest[0], np.maximum.accumulate(latest)[:-1]).clip(earliest, latest) - earliest
        overlapping, usual = (steps * (covered / (latest - earliest))).sum(), usual_interval(self._sample)
        if usual is None or usual.steps < len(self._sample) or overlapping > TOLERATED_OVERLAP * self.count:
            return None
        return Interval(usual.seconds, self.count) if latest.max() - earliest[0] <= 2 * usual.us * self.count else None


class ExportIntervals:
    def __init__(self) -> None:
        self._steps = defaultdict[str, Steps](Steps)
        self._instants, self._instants_before = [pl.Series("time", [], pl.Int64)], 0

    def add(self, readings: pl.DataFrame, wide: WideReadings) -> None:
        for tag, own in chain(series_by_tag(readings), wide.by_tag()):
            self._steps[tag].add(own.time_us)
        self._note_instants(distinct_times(readings.drop_nulls("tag"), wide))

    def by_tag(self, readings_of: Callable[[set[str]], pl.DataFrame]) -> dict[str, Interval]:
        """For each tag that has values at two different times. `readings_of` gives all that some tags had."""
        found, doubtful, so_far = {}, defaultdict[int, list[str]](list), 0
        for tag, steps in sorted(self._steps.items()):
            if steps.count and (interval := steps.interval()):
                found[tag] = interval
            elif steps.count:
                doubtful[(so_far := so_far + steps.count) // TIMES_AT_ONCE].append(tag)
        for tags in doubtful.values():
            for tag, own in series_by_tag(readings_of(set(tags))):
                if interval := usual_interval(steps_between(own.time_us)):
                    found[tag] = interval
        return found

    def instants(self) -> int:
        """How many distinct times there are. Past some millions, one that recurs much later counts again."""
        return self._instants_before + pl.concat(self._instants).n_unique()

    def _note_instants(self, times: pl.Series) -> None:
        self._instants.append(times)
        if sum(map(len, self._instants)) > TIMES_AT_ONCE:
            distinct = pl.concat(self._instants).unique()
            if len(distinct) > TIMES_AT_ONCE // 2:
                self._instants_before, distinct = self._instants_before + len(distinct), distinct.clear()
            self._instants = [distinct]
