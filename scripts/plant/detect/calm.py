"""Which time is calm, and so may teach the detector what is usual. It works on bins of a few rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.detect.bars import Bars, Peaks
from scripts.plant.detect.excursions import GAP_ROWS, HOLD
from scripts.plant.detect.numerics import runs, sums_around
from scripts.plant.model.arrays import Mask, Singles

PAD_ROWS = 11  # on each side of flagged time
LEAST_CALM = 1 / 3  # of the time. With less, the calmest such share counts as calm.
SMOOTH_ROWS, WORST_SCORE = 10, 3  # for telling which that is
LEADING = 0.95  # of the highest score
ALL_DAY = 0.75
# Spells are alike if their patterns differ by under this share. They are routine if they come on so many days, and
# on that share of the days or for that share of the time.
ALIKE, LEAST_DAYS, OFTEN, LONG = 0.2, 4, 1 / 3, 0.15


@dataclass(frozen=True)
class Bins:
    peaks: Peaks
    rows: int  # in each
    is_open: Mask  # measured, and under no note

    def scored(self, bars: Bars) -> "Scored":
        return Scored.of(self, np.nan_to_num(np.fmax.reduce(bars.scores(self.peaks.highest))))


@dataclass(frozen=True)
class Scored:
    bins: Bins
    scores: Singles  # tags by bins
    is_calm: Mask

    @classmethod
    def of(cls, bins: Bins, scores: Singles) -> Self:
        flagged, pad = np.zeros(len(bins.peaks), np.float32), round(PAD_ROWS / bins.rows)
        for own in scores[scores.max(axis=1) > 1]:
            for start, stop in runs(own > HOLD, GAP_ROWS // bins.rows):
                flagged[start:stop] += own[start:stop].max() > 1
        return cls(bins, scores, bins.is_open & (sums_around(flagged, pad, pad) == 0))

    def calmest(self) -> "Scored":
        """With only the least share calm."""
        reach, is_open = SMOOTH_ROWS // self.bins.rows, self.bins.is_open
        unrest = sums_around(self.scores.max(axis=0).clip(0, WORST_SCORE), reach, reach)
        return Scored(self.bins, self.scores, is_open & (unrest <= np.quantile(unrest[is_open], LEAST_CALM)))

    def with_enough_calm(self) -> "Scored":
        return self if self.is_calm.sum() >= LEAST_CALM * self.bins.is_open.sum() else self.calmest()

    def with_routine_as_calm(self, period_bins: int) -> "Scored":
        """What recurs on many days with the same tags about as far out, as each batch does, is no upset."""
        flagged, is_calm = runs(self.bins.is_open & ~self.is_calm), self.is_calm.copy()
        if len(flagged) < LEAST_DAYS:
            return self
        patterns = np.log(np.array([self.scores[:, start:stop].max(axis=1) for start, stop in flagged]).clip(1))
        sizes, (starts, stops) = (patterns**2).sum(axis=1), np.array(flagged).T
        are_alike = sizes[:, None] + sizes - 2 * patterns @ patterns.T < ALIKE**2 * sizes[:, None]
        for (start, stop), alike in zip(flagged, are_alike, strict=True):
            periods, bins = len(set(starts[alike] // period_bins)), (stops - starts)[alike].sum()
            is_often = periods * period_bins >= OFTEN * len(is_calm) or bins >= LONG * len(is_calm)
            is_calm[start:stop] = periods >= LEAST_DAYS and is_often
        return Scored(self.bins, self.scores, is_calm)

    def ordinary_peaks(self, period_bins: int, day_bins: int, far: float = math.inf) -> Peaks:
        """Of the calm time, and for each tag also of the flagged time that it leads, once a day.

        So a tag's own frequent excursions widen its bars, and a pump's routine stop is not reported. The tags that
        only follow in a plant's upsets keep their bars, however many upsets there are. A spell whose score is `far` out
        counts only on its first day.
        """
        highest, found = self.bins.peaks.highest, self.bins.peaks.pooled(period_bins, self.is_calm)
        for flagged in self._flagged_by_day(day_bins):
            scores = self.scores[:, flagged]
            peaks, lasts_all_day = scores.max(axis=1), (scores > HOLD).sum(axis=1) > ALL_DAY * day_bins
            if (
                peaks.max() > far
                and flagged.start
                and not self.is_calm[flagged.start - 1]
                and not flagged.start % day_bins
            ):
                continue
            leaders = np.flatnonzero((peaks > 0) & (peaks >= LEADING * peaks.max()) | lasts_all_day)
            own = (slice(None), leaders, (flagged.start + scores[leaders].argmax(axis=1)) // period_bins)
            found.highest[own] = np.fmax(found.highest[own], np.fmax.reduce(highest[:, leaders, flagged], axis=-1))
        return found

    def _flagged_by_day(self, day_bins: int) -> Iterator[slice]:
        flagged = self.bins.is_open & ~self.is_calm
        for first in range(0, len(flagged), day_bins):
            yield from (slice(first + start, first + stop) for start, stop in runs(flagged[first : first + day_bins]))
