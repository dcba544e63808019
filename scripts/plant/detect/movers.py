"""Rank the tags that moved in an episode of a steady plant, and say how."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.detect.base import MAX_MOVERS, Mover
from scripts.plant.model.arrays import Floats

# A tag moved if its distance from the quiet mean, as a root mean square, is this many quiet standard deviations.
MOVED = 2.0
ONE_SIDED = 2.5  # it went so many times further one way than the other


@dataclass(frozen=True)
class Moments:
    """What each tag's cells were like in some rows. NaN where it has too few."""

    count: Floats
    mean: Floats
    sd: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, parts: Iterable[Floats], tags: int, least_cells: int = 2) -> Self:
        """Of all the parts' rows together, pooled by Chan's method."""
        (count, mean, squares), (lowest, highest) = np.zeros((3, tags)), np.full((2, tags), np.nan)
        for values in parts:
            own_count = (~np.isnan(values)).sum(axis=0)
            own_mean = np.nansum(values, axis=0) / np.maximum(own_count, 1)
            apart, share = own_mean - mean, own_count / np.maximum(count + own_count, 1)
            squares += np.nansum((values - own_mean) ** 2, axis=0) + apart**2 * count * share
            mean += apart * share
            count += own_count
            lowest, highest = np.fmin.reduce(np.vstack([lowest, values])), np.fmax.reduce(np.vstack([highest, values]))
        enough = np.where(count >= least_cells, count, np.nan)
        return cls(count, np.where(count >= least_cells, mean, np.nan), np.sqrt(squares / enough), lowest, highest)


def movers(during: Moments, quiet: Moments) -> tuple[Mover, ...]:
    """The tags that moved, furthest first. Where none stands out, the furthest alone."""
    distance, rounding = np.hypot(during.mean - quiet.mean, during.sd), 1e-9 * abs(quiet.mean)
    candidates = np.flatnonzero(distance > rounding)
    ratio = distance[candidates] / np.maximum(quiet.sd[candidates], 1e-6 * distance[candidates])
    furthest = np.argsort(-ratio, kind="stable")[: np.clip((ratio >= MOVED).sum(), 1, MAX_MOVERS)]
    return tuple(_mover(int(candidates[place]), float(ratio[place]), during, quiet) for place in furthest)


def _mover(index: int, ratio: float, during: Moments, quiet: Moments) -> Mover:
    expected, quiet_sd = float(quiet.mean[index]), float(quiet.sd[index])
    mean, sd, lowest, highest = (float(each[index]) for each in (during.mean, during.sd, during.lowest, during.highest))
    down, up, varied = expected - lowest, highest - expected, quiet_sd > 1e-9 * abs(expected)
    change, seen = "swung", mean
    if (mean - expected) ** 2 >= sd**2 - quiet_sd**2:
        change = "shifted"
    elif max(down, up) > ONE_SIDED * min(down, up):  # it went out and came back
        change, seen = "shifted", lowest if down > up else highest
    return Mover(index, change, expected, seen, lowest, highest, sd, ratio / MOVED, quiet_sd if varied else None)
