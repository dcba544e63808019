"""What the page draws of some of the grid's rows. Each partition keeps its own, so the page need not read the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.reporting.thinning import extremes_of_each

ROWS_PER_POINT = 16
RUN = 2 * ROWS_PER_POINT  # rows


class RunFigures(NamedTuple):
    """Each run of rows in figures, which are of its cells that have a value. The runs are the last axis."""

    firsts: Ints  # rows of the whole grid
    sample_rows: Ints  # one of each run, the same for every tag
    means: Floats  # 0 where there is no value
    squares: Floats  # the sum of the squared deviations from that
    samples: Floats

    @classmethod
    def of(cls, first_row: int, values: Floats) -> Self:
        """`values` is tags by rows."""
        firsts = np.arange(0, values.shape[1], RUN)
        lengths, is_empty = np.diff(firsts, append=values.shape[1]), np.isnan(values)
        counts = lengths - np.add.reduceat(is_empty, firsts, axis=1, dtype=np.uint8)
        with np.errstate(over="ignore", invalid="ignore"):
            apart = np.where(is_empty, 0, values)
            means = np.add.reduceat(apart, firsts, axis=1) / np.maximum(counts, 1)
            np.subtract(apart, np.repeat(means, lengths, axis=1), out=apart, where=~is_empty)
            squares = np.add.reduceat(np.square(apart, out=apart), firsts, axis=1)
        sampled = one_of_each(firsts, lengths, seed=first_row)
        return cls(firsts + first_row, sampled + first_row, means, squares, values[:, sampled])


def one_of_each(firsts: Ints, lengths: Ints, seed: int) -> Ints:
    """At random, since a steady step could keep time with a cycle of the plant."""
    return firsts + np.random.default_rng(seed).integers(lengths)


class TagOutline(NamedTuple):
    """Its points are some of its cells, in order, and as many of each run. The masks have an entry for every row."""

    rows: Ints
    values: Floats
    is_filled: Mask
    is_empty: Mask
    runs: RunFigures

    @classmethod
    def whole(cls, values: Floats, is_filled: Mask) -> Self:
        rows, is_empty = np.arange(len(values)), np.isnan(values)
        runs = RunFigures(rows, rows, np.where(is_empty, 0, values), np.zeros(len(values)), values)
        return cls(rows, values, is_filled, is_empty, runs)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows, values, is_filled, is_empty = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
        runs = RunFigures(*map(np.concatenate, zip(*(part.runs for part in parts), strict=True)))
        return cls(rows, values, is_filled, is_empty, runs)


@dataclass(frozen=True)
class SlabOutline:
    """Each array has a row for each tag."""

    length: int
    rows: NDArray[np.uint32]  # in the whole grid
    values: Floats
    filled_bits: NDArray[np.uint8]
    empty_bits: NDArray[np.uint8]
    runs: RunFigures

    @classmethod
    def of(cls, first_row: int, values: Floats, is_filled: Mask) -> Self:
        rows = extremes_of_each(values, width=RUN)
        filled_bits, empty_bits = (np.packbits(mask, axis=1) for mask in (is_filled, np.isnan(values)))
        points, runs = np.take_along_axis(values, rows, axis=1), RunFigures.of(first_row, values)
        return cls(values.shape[1], (rows + first_row).astype(np.uint32), points, filled_bits, empty_bits, runs)

    def of_tags(self, tags: Sequence[int]) -> list[TagOutline]:
        bits, (firsts, sample_rows, *figures) = (self.filled_bits[tags], self.empty_bits[tags]), self.runs
        masks = (np.unpackbits(own, axis=1, count=self.length).view(bool) for own in bits)
        runs = (RunFigures(firsts, sample_rows, *own) for own in zip(*(each[tags] for each in figures), strict=True))
        return list(map(TagOutline, self.rows[tags], self.values[tags], *masks, runs))
