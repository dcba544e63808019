"""What an episode looks like, as numbers that are alike for two of the same cause.

A signature has six rows, with a column for each tag: how far it shifted, how much more it varied, and for each of its
two regressions how large the misses were and how much they varied. Those last tell a step from a random variation.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scripts.plant.detect.base import Mover
from scripts.plant.detect.movers import Moments
from scripts.plant.detect.regression import residuals
from scripts.plant.model.arrays import Floats, Ints, Mask

# An episode's rows after the first jolt, which varies whatever the cause, and before the plant's answer takes over
FIRST_ROW, LAST_ROW = 12, 50
# So much of each is noise: in quiet standard deviations, and as the logarithm of a ratio.
SHIFT_NOISE, SPREAD_NOISE = 0.75, 0.55
MISS_WEIGHT = 2
ROWS = 6
LEAST_MISS = 1e-3  # in a tag's standard deviations


def telling_rows(start: int, end: int) -> slice:
    return slice(start + min(FIRST_ROW, (end - start) // 4), min(start + LAST_ROW, end))


def misses(values: Floats, quiet: Mask, groups: Sequence[Ints]) -> Floats:
    """Rows by two by tags: each regression's miss, in its quiet standard deviations."""
    found, usual = np.full((len(values), 2, values.shape[1]), np.nan), _moments(values[quiet])
    can_be_predicted = (usual.count > quiet.sum() / 2) & (usual.sd > 0)
    for group in groups:
        if len(own := group[can_be_predicted[group]]):
            fitted = residuals((values[:, own] - usual.mean[own]) / usual.sd[own], quiet)
            scaled = fitted / np.maximum(_moments(fitted[quiet]).sd, LEAST_MISS)
            found[:, :, own] = scaled.reshape(len(values), 2, -1)
    return found


def of_cells(cells: Floats, their_misses: Floats, quiet: Moments) -> Floats:
    own, missed = _moments(cells), _moments(their_misses.reshape(-1, 2 * cells.shape[1]))

    def growth(ratio: Floats) -> Floats:
        return np.asarray(np.maximum(np.log(ratio) - SPREAD_NOISE, 0))

    with np.errstate(divide="ignore", invalid="ignore"):
        shift = np.arcsinh((own.mean - quiet.mean) / quiet.sd)
        rows = [
            np.sign(shift) * np.maximum(abs(shift) - SHIFT_NOISE, 0),
            growth(own.sd / quiet.sd),
            MISS_WEIGHT * growth(missed.sd),
            MISS_WEIGHT * growth(np.hypot(missed.mean, missed.sd)),
        ]
    return np.asarray(np.nan_to_num(np.concatenate(rows), posinf=5, neginf=-5))


def of_movers(movers: Sequence[Mover], tags: int) -> Floats:
    shift, spread, *_ = signature = np.zeros((ROWS, tags))
    for mover in movers:
        weight = np.log1p(mover.strength)
        if mover.change == "shifted":
            shift[mover.index] = weight * np.sign(mover.seen - mover.expected)
        else:
            spread[mover.index] = weight if mover.change == "swung" else -weight
    return signature.ravel()


def _moments(values: Floats) -> Moments:
    return Moments.of([values], values.shape[1])


def directions(signatures: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row at a length of 1."""
    return np.asarray(signatures / np.maximum(np.linalg.norm(signatures, axis=1, keepdims=True), 1e-9))


class Likeness:
    """Between some signatures: 1 for the same pattern at any size, and 0 for nothing in common."""

    def __init__(self, signatures: Sequence[NDArray[np.float32]]) -> None:
        self.directions = directions(np.array(signatures, np.float32, ndmin=2))

    def of(self, one: int, others: slice | Ints) -> Floats:
        return np.asarray((self.directions[others] * self.directions[one]).sum(axis=1, dtype=np.float64))
