"""Arithmetic along the last axis, in which NaN is a value that is missing."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scripts.plant.model.arrays import Ints, Mask

Array = NDArray[np.floating[Any]]
CACHE_CELLS = 2**16  # so many are worked on at once, which keeps them in the processor's cache


@contextmanager
def missing_values() -> Iterator[None]:
    """A tag without data is ordinary here, and gives NaN without a warning."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def batches(tags: Ints, rows: int) -> list[Ints]:
    size = max(CACHE_CELLS // max(rows, 1), 1)
    return [tags[first : first + size] for first in range(0, len(tags), size)]


def quantiles(values: Array, shares: Sequence[float]) -> Array:
    """One for each share, on the first axis. NumPy's `nanquantile` gives the same, a hundred times slower."""
    ordered, last = np.sort(values), np.maximum((values == values).sum(axis=-1, keepdims=True) - 1, 0)
    places = last * np.array(shares)
    below, above = (np.take_along_axis(ordered, edge(places).astype(int), -1) for edge in (np.floor, np.ceil))
    return np.asarray(np.moveaxis(below + (above - below) * (places % 1), -1, 0), values.dtype)


def window_sums(values: Array, width: int) -> Array:
    """Of each `width` consecutive values. A running total would lose its digits to one wild value."""
    count = values.shape[-1] - width + 1
    if width % 2:
        return values if width == 1 else window_sums(values, width - 1)[..., :count] + values[..., width - 1 :]
    halves = window_sums(values, width // 2)
    return halves[..., :count] + halves[..., width // 2 :]


def sums_around(values: Array, before: int, after: int) -> Array:
    """For each place: over so many places before it, itself, and so many after it."""
    return window_sums(np.pad(values, [*[(0, 0)] * (values.ndim - 1), (before, after)]), before + 1 + after)


def runs(flags: Mask, gap: int = 0) -> list[tuple[int, int]]:
    """The start and stop of each stretch of true values. Gaps of up to so many do not part two."""
    places = np.flatnonzero(flags)
    breaks = np.flatnonzero(np.diff(places) > gap + 1)
    starts, lasts = places[np.r_[0, breaks + 1][: len(places)]], places[np.r_[breaks, -1][: len(places)]]
    return list(zip(starts.tolist(), (lasts + 1).tolist(), strict=True))
