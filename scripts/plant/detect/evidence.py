"""Weigh standardised residuals: where they are too large, and where they suddenly grow."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scripts.plant.model.arrays import Floats, Mask

EVIDENCE_CAP = 30  # of one row
ROWS_BEFORE = 15
ROWS_AFTER = (4, 12, 30)
CHANCE_GROWTH = 3.3  # the log-likelihood ratio that a quiet channel often reaches
NORMAL_P80 = 1.2816  # the 80th percentile of |z|


def window_sum(values: Floats, first: int, last: int) -> Floats:
    """For each row, the sum from `first` rows after it up to, and not including, `last` rows after it."""
    total, row = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)]), np.arange(len(values))
    return np.asarray(total[np.clip(row + last, 0, len(values))] - total[np.clip(row + first, 0, len(values))])


def running_mean(values: Floats, first: int, last: int) -> Floats:
    known = window_sum((~np.isnan(values)).astype(np.float64), first, last)
    return window_sum(np.nan_to_num(values), first, last) / np.where(known > 0, known, np.nan)


def together(z: Floats, quiet: Mask) -> Floats:
    """How far all these channels' joint size is above its quiet median. It sees many tags that each move a little."""
    known = (~np.isnan(z)).sum(axis=1)
    size = np.sqrt(np.nansum(np.minimum(z**2, 100), axis=1) / np.where(known > z.shape[1] / 2, known, np.nan))
    calm = size[quiet & ~np.isnan(size)]
    return np.asarray(size - np.median(calm) if len(calm) else size)


@dataclass(frozen=True)
class Excess:
    """Two states that a channel can be in, by its spread in each, and the evidence that entering the second takes."""

    usual: float
    disturbed: float
    cost: float

    def costlier(self, by: float) -> Self:
        return replace(self, cost=self.cost + by)


@dataclass(frozen=True)
class Channels:
    z: Floats  # rows by channels, in quiet standard deviations; NaN where not measured
    memory: Floats  # for each channel, how many rows carry one row's worth of news

    @classmethod
    def of(cls, residuals: Floats, quiet: Mask, least: Floats, allowance: Floats) -> Self:
        """`least` is each channel's smallest believable spread, and `allowance` widens its spread."""
        z, memory = np.full_like(residuals, np.nan, order="F"), np.ones(residuals.shape[1])
        for index, column in enumerate(residuals.T):
            calm = column[quiet & ~np.isnan(column)]
            if len(calm) >= 8:
                rank = int(0.8 * len(calm))
                spread = max(np.partition(abs(calm), rank)[rank] / NORMAL_P80, least[index])
                calm = np.clip(calm / spread, -3, 3)
                correlation = np.clip(calm[1:] @ calm[:-1] / max(calm @ calm, 1e-12), 0, 0.98)
                z[:, index] = column / (spread * allowance[index])
                memory[index] = (1 + correlation**2) / (1 - correlation**2)
        return cls(np.clip(z, -1e6, 1e6), memory)

    def beside(self, other: Self) -> Self:
        return type(self)(np.hstack([self.z, other.z]), np.r_[self.memory, other.memory])

    def upward(self) -> Self:
        return type(self)(np.maximum(self.z, 0), self.memory)

    def level(self, rows: int) -> Floats:
        """The largest channel's root mean square over the surrounding rows."""
        squares, reach = np.nan_to_num(self.z**2, nan=1), (-(rows // 2), rows // 2 + 1)
        return np.asarray(np.sqrt(window_sum(squares, *reach).max(axis=1) / window_sum(np.ones(len(squares)), *reach)))

    def excited(self, excess: Excess) -> Mask:
        """The rows in which some channel is better explained by the disturbed spread than by the usual one.

        Each channel takes its most likely path through the two states, paying the cost to enter the disturbed one.
        """
        usual, disturbed, cost = excess.usual, excess.disturbed, excess.cost
        ratio = (usual**-2 - disturbed**-2) / 2 * self.z**2 - np.log(disturbed / usual)
        evidence = np.nan_to_num(np.minimum(ratio / self.memory, EVIDENCE_CAP))
        total = evidence.cumsum(axis=0)
        evidence = evidence[:, (total - np.minimum.accumulate(np.minimum(total, 0))).max(axis=0) > cost]
        if not evidence.size:
            return np.zeros(len(self.z), bool)
        lead, carried = np.empty(evidence.shape), np.full(evidence.shape[1], -cost)
        for row, step in enumerate(np.ascontiguousarray(evidence)):
            lead[row] = carried = carried + step
            carried = np.minimum(np.maximum(carried, -cost), 0)
        # Outside (−cost, 0) a row's state is settled. Inside, it is that of the next settled row.
        settled = np.where((lead > 0) | (lead < -cost), np.arange(len(lead))[:, None], len(lead) - 1)
        deciding = np.minimum.accumulate(settled[::-1])[::-1]
        return np.asarray((np.take_along_axis(lead, deciding, axis=0) > 0).any(axis=1))

    def growth(self) -> Floats:
        """For each row, the evidence that the channels' spread jumps there, above what it was just before.

        Judging against the recent past, and not the quiet one, finds an upset while the last still rings.
        """
        squares, known = np.nan_to_num(np.minimum(self.z**2, 1e4)), (~np.isnan(self.z)).astype(np.float64)
        before = window_sum(known, -ROWS_BEFORE, 0)
        old = np.maximum(window_sum(squares, -ROWS_BEFORE, 0) / np.maximum(before, 1), 1)
        best, fit_before = np.zeros_like(old), before * np.log(old)
        for rows in ROWS_AFTER:
            after = window_sum(known, 0, rows)
            new = np.maximum(window_sum(squares, 0, rows) / np.maximum(after, 1), old)
            pooled = np.maximum((before * old + after * new) / np.maximum(before + after, 1), 1)
            best = np.maximum(best, ((before + after) * np.log(pooled) - fit_before - after * np.log(new)) / 2)
        return np.asarray(np.maximum(best / np.sqrt(self.memory) - CHANCE_GROWTH, 0).sum(axis=1))
