"""The rows that the detector works on. Each is a row of the grid, or the mean of several where samples are quick."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from scripts.plant.model.arrays import Ints
from scripts.plant.model.segments import SegmentRow
from scripts.units import DAY, MINUTE

# Samples are averaged as far as that leaves so many rows, and never over more than a minute.
AMPLE_ROWS, LONGEST_STEP_US = 5000, MINUTE
LEAST_DAY_ROWS = 24  # slower samples make the detector's "day" longer than the calendar's
BINS_A_DAY = 48
BLOCK_DAYS, OPENING_BLOCKS = 7, 4


@dataclass(frozen=True)
class Layout:
    """Of consecutive segments of one regime. The time between two segments takes no rows."""

    segments: list[SegmentRow]
    cells_per_row: int

    @classmethod
    def of(cls, segments: Sequence[SegmentRow]) -> Self:
        most = max(LONGEST_STEP_US // segments[0].interval_us, 1)
        return cls(list(segments), min(max(sum(part.rows for part in segments) // AMPLE_ROWS, 1), most))

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Ints:
        """Each segment's first row, and then the number of rows."""
        return np.cumsum([0, *(math.ceil(part.rows / self.cells_per_row) for part in self.segments)])

    @property
    def interval_us(self) -> int:
        return self.segments[0].interval_us

    @property
    def step_us(self) -> int:
        return self.cells_per_row * self.interval_us

    @property
    def day_rows(self) -> int:
        """A whole number of bins."""
        rows = max(DAY // self.step_us, LEAST_DAY_ROWS)
        return rows - rows % bin_rows(rows)

    @property
    def block_rows(self) -> int:
        return BLOCK_DAYS * self.day_rows

    @property
    def opening(self) -> range:
        """The rows that have too little past, and so are judged against one another."""
        return range(min(OPENING_BLOCKS * self.block_rows, len(self)))

    def place_of(self, rows: Ints | int) -> Ints:
        """Of their segments. A row beyond either end counts for the nearest."""
        return np.asarray(np.searchsorted(self.starts[1:-1], rows, "right"))

    def segment_at(self, row: int) -> SegmentRow:
        return self.segments[int(self.place_of(row))]

    def segment_rows(self, row: int) -> range:
        """Those of the segment that has this row."""
        place = int(self.place_of(row))
        return range(int(self.starts[place]), int(self.starts[place + 1]))

    def grid_rows(self, rows: Ints | int) -> Ints:
        """The first of each. The row after the last gives the grid row after the last."""
        offset, last = self._origins[0], self.segments[-1]
        place = self.place_of(rows)
        return np.asarray(np.minimum(offset[place] + self._cells_into(rows, place), last.offset + last.rows))

    def rows_of(self, grid_rows: Ints | int) -> Ints:
        offset = self._origins[0]
        place = np.searchsorted(offset[1:], grid_rows, "right")
        return np.asarray(self.starts[place] + (grid_rows - offset[place]) // self.cells_per_row)

    def time_us(self, rows: Ints | int) -> Ints:
        place = self.place_of(rows)
        return np.asarray(self._origins[1][place] + self._cells_into(rows, place) * self.interval_us)

    def _cells_into(self, rows: Ints | int, place: Ints) -> Ints:
        return (rows - self.starts[place]) * self.cells_per_row

    @cached_property
    def _origins(self) -> Ints:
        """Each segment's first grid row, and its first time."""
        return np.array([(part.offset, part.start_us) for part in self.segments]).T


def bin_rows(day_rows: int) -> int:
    return max(day_rows // BINS_A_DAY, 1)


def in_parts(rows: range, size: int) -> Iterator[range]:
    size = max(size, 1)
    return (rows[first : first + size] for first in range(0, len(rows), size))
