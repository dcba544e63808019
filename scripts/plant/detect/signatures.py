"""What an episode looks like, as numbers that are alike for two of the same cause.

A signature has five rows, with a column for each tag: how far it shifted, how much more it varied, how much rougher it
became from one sample to the next, and how much worse its two regressions predicted it.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scripts.plant.detect.base import Mover
from scripts.plant.detect.regression import residuals
from scripts.plant.model.arrays import Floats, Ints, Mask

OPENING_ROWS = 40  # of an episode, before the plant's answer to it takes over
# So much of each is noise: in quiet standard deviations, and as the logarithm of a ratio.
SHIFT_NOISE, SPREAD_NOISE = 0.75, 0.55
SPREAD_WEIGHT = 2
ROWS = 5
LEAST_MISS = 1e-3  # in a tag's standard deviations


@dataclass(frozen=True)
class Manner:
    """Of each tag in some rows."""

    mean: Floats
    sd: Floats
    roughness: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of tags with no cells
            return cls(
                np.nanmean(values, axis=0), np.nanstd(values, axis=0), np.nanmean(abs(np.diff(values, axis=0)), axis=0)
            )


def misses(values: Floats, quiet: Mask, groups: Sequence[Ints]) -> Floats:
    """Rows by two by tags: each regression's miss, in its quiet standard deviations."""
    found, usual = np.full((len(values), 2, values.shape[1]), np.nan), Manner.of(values[quiet])
    can_be_predicted = (np.isfinite(values[quiet]).sum(axis=0) > quiet.sum() / 2) & (usual.sd > 0)
    for group in groups:
        if len(own := group[can_be_predicted[group]]):
            fitted = residuals((values[:, own] - usual.mean[own]) / usual.sd[own], quiet)
            found[:, :, own] = (fitted / np.maximum(Manner.of(fitted[quiet]).sd, LEAST_MISS)).reshape(
                len(values), 2, -1
            )
    return found


def of_cells(opening: Floats, opening_misses: Floats, quiet: Manner) -> Floats:
    own, squares = Manner.of(opening), Manner.of(opening_misses**2).mean
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = np.arcsinh((own.mean - quiet.mean) / quiet.sd)
        spread, roughness = np.log(own.sd / quiet.sd), np.log(own.roughness / quiet.roughness)
        growth = np.vstack([spread, roughness, np.log(squares) / 2])
    shift = np.sign(shift) * np.maximum(abs(shift) - SHIFT_NOISE, 0)
    growth = SPREAD_WEIGHT * np.maximum(growth - SPREAD_NOISE, 0)
    return np.asarray(np.nan_to_num(np.vstack([shift, growth]), posinf=5, neginf=-5).ravel())


def of_movers(movers: Sequence[Mover], tags: int) -> Floats:
    shift, spread, roughness, *_ = signature = np.zeros((ROWS, tags))
    for mover in movers:
        weight = np.log1p(mover.strength)
        if mover.change == "shifted":
            shift[mover.index] = weight * np.sign(mover.seen - mover.expected)
        else:
            spread[mover.index] = roughness[mover.index] = weight if mover.change == "swung" else -weight
    return signature.ravel()


class Likeness:
    """Between some signatures: 1 for the same pattern at any size, and 0 for nothing in common."""

    def __init__(self, signatures: Sequence[NDArray[np.float32]]) -> None:
        rows = np.array(signatures, np.float32, ndmin=2)
        self._rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)

    def of(self, one: int, others: slice | Ints) -> Floats:
        return np.asarray((self._rows[others] * self._rows[one]).sum(axis=1, dtype=np.float64))
