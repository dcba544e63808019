"""Rank the tags that moved in an episode, and say how."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.model.arrays import Floats

MAX_MOVERS = 10
# A tag moved if its distance from the quiet mean, as a root mean square, is this many quiet standard deviations.
MOVED = 2.0


@dataclass(frozen=True)
class Baseline:
    """Each tag's mean and standard deviation, NaN where it has too few cells."""

    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, parts: Iterable[Floats], tags: int, least_cells: int = 2) -> Self:
        """Of all the parts' rows together, pooled by Chan's method."""
        count, mean, squares = np.zeros((3, tags))
        for values in parts:
            own_count = (~np.isnan(values)).sum(axis=0)
            own_mean = np.nansum(values, axis=0) / np.maximum(own_count, 1)
            apart, share = own_mean - mean, own_count / np.maximum(count + own_count, 1)
            squares += np.nansum((values - own_mean) ** 2, axis=0) + apart**2 * count * share
            mean += apart * share
            count += own_count
        enough = np.where(count >= least_cells, count, np.nan)
        return cls(np.where(count >= least_cells, mean, np.nan), np.sqrt(squares / enough))


@dataclass(frozen=True)
class Mover:
    index: int
    change: str  # shifted or swung
    direction: str  # up or down for a shift, both for a swing
    size: float  # in the tag's unit: the change of its mean, or its standard deviation while it swung
    size_in_sd: float | None  # None for a tag that had been constant


def movers(during: Baseline, quiet: Baseline) -> list[Mover]:
    """The tags that moved, furthest first. Where none stands out, the furthest alone."""
    shift = during.mean - quiet.mean
    distance, rounding = np.hypot(shift, during.sd), 1e-9 * abs(quiet.mean)
    candidates = np.flatnonzero(distance > rounding)
    ratio = distance[candidates] / np.maximum(quiet.sd[candidates], 1e-6 * distance[candidates])
    result = []
    for index in candidates[np.argsort(-ratio, kind="stable")][: np.clip((ratio >= MOVED).sum(), 1, MAX_MOVERS)]:
        shifted = shift[index] ** 2 >= during.sd[index] ** 2 - quiet.sd[index] ** 2
        size = float(shift[index] if shifted else during.sd[index])
        direction = "both" if not shifted else "up" if size > 0 else "down"
        in_sd = round(size / float(quiet.sd[index]), 1) if quiet.sd[index] > rounding[index] else None
        result.append(Mover(int(index), "shifted" if shifted else "swung", direction, float(f"{size:.4g}"), in_sd))
    return result
