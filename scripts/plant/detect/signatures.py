"""What an episode looks like, as numbers that are alike for two of the same cause.

A signature has six rows, with a column for each tag: how far it shifted, how much more it varied, and for each of its
one-step residuals how much it varied and how large it was. Those last tell a step from a random variation.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from scripts.plant.detect.excerpt import Excerpt
from scripts.plant.detect.numerics import Array
from scripts.plant.model.arrays import Floats, Ints, Singles

# An episode's rows after the first jolt, which varies whatever the cause, and before the plant's answer takes over
FIRST_ROW, LAST_ROW = 12, 50
# So much of each is noise: in quiet standard deviations, and as the logarithm of a ratio.
SHIFT_NOISE, SPREAD_NOISE = 0.75, 0.55
MISS_WEIGHT = 2
ROWS = 6
LEAST_NOISE = 1e-3  # of a tag's range


def signature(excerpt: Excerpt, span: range) -> Singles:
    model, rows = excerpt.model, excerpt.rows.places_of(span[min(FIRST_ROW, len(span) // 4) : LAST_ROW])
    residuals = model.residuals(excerpt.features[..., rows], model.tags, excerpt.rows.follows_on[rows])
    least = LEAST_NOISE * model.scales.range[model.tags]
    level, *misses = (
        getattr(residuals, name) / np.fmax(getattr(model.noise, name), least)[:, None]
        for name in ("level", "joint", "forecast")
    )

    def growth(ratio: Array) -> Array:
        return np.asarray(np.maximum(np.log(ratio) - SPREAD_NOISE, 0))

    shift = np.arcsinh(np.nanmean(level, axis=1))
    parts = [
        np.sign(shift) * np.maximum(abs(shift) - SHIFT_NOISE, 0),
        growth(np.nanstd(level, axis=1)),
        *(MISS_WEIGHT * growth(np.nanstd(each, axis=1)) for each in misses),
        *(MISS_WEIGHT * growth(np.sqrt(np.nanmean(each**2, axis=1))) for each in misses),
    ]
    return np.asarray(np.nan_to_num(np.concatenate(parts)), np.float32)


def of_stuck_sensors(stuck: Iterable[int], tags: int) -> Singles:
    """They vary less, which nothing else does."""
    found = np.zeros((ROWS, tags), np.float32)
    found[1, list(stuck)] = -1
    return found.ravel()


def directions(signatures: Singles) -> Singles:
    """Each row at a length of 1."""
    return np.asarray(signatures / np.maximum(np.linalg.norm(signatures, axis=1, keepdims=True), 1e-9))


class Likeness:
    """Between some signatures: 1 for the same pattern at any size, and 0 for nothing in common."""

    def __init__(self, signatures: Sequence[Singles]) -> None:
        self.directions = directions(np.array(signatures, np.float32, ndmin=2))

    def of(self, one: int, others: slice | Ints) -> Floats:
        return np.asarray(np.einsum("ij,j->i", self.directions[others], self.directions[one], dtype=np.float64))
