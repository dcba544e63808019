"""A segment: a run of evenly spaced instants, which is a run of the grid's rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.plant.model.local_time import as_us


@dataclass(frozen=True)
class SegmentRow:
    """A row of segments.parquet."""

    segment: int
    regime: int
    start: datetime
    end: datetime  # its last reading's time
    interval_us: int
    rows: int
    offset: int  # its first row in the grid

    @property
    def step(self) -> timedelta:
        return timedelta(microseconds=self.interval_us)

    @property
    def start_us(self) -> int:
        return as_us(self.start)

    @property
    def stop_us(self) -> int:
        """One interval after its last instant."""
        return self.start_us + self.rows * self.interval_us

    def rows_between(self, start: datetime, end: datetime) -> slice:
        """The grid's rows of this segment from `start` up to, and not including, `end`."""
        first, stop = (min(max(-((self.start - time) // self.step), 0), self.rows) for time in (start, end))
        return slice(self.offset + first, self.offset + stop)

    def times_of(self, rows: slice) -> NDArray[np.int64]:
        """Of some of its grid rows, in microseconds."""
        steps = np.arange(rows.start - self.offset, rows.stop - self.offset, dtype=np.int64)
        return np.asarray(self.start_us + steps * self.interval_us)

    def cell_start_us(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """The earliest time that is nearer to each of these rows' instants than to the one before."""
        return np.asarray(self.start_us + (rows - self.offset) * self.interval_us - self.interval_us // 2)

    def row_at(self, time_us: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(self.offset + (time_us - self.start_us + self.interval_us // 2) // self.interval_us)

    def reaches_into(self, period: tuple[datetime, datetime] | None) -> bool:
        rows = self.rows_between(*period) if period else self.grid_rows
        return bool(rows.stop > rows.start)

    @property
    def grid_rows(self) -> slice:
        return slice(self.offset, self.offset + self.rows)


def each_segment(segments: pl.DataFrame) -> list[SegmentRow]:
    return [SegmentRow(**row) for row in segments.iter_rows(named=True)]


def segments_table(segments: list[SegmentRow]) -> pl.DataFrame:
    return pl.DataFrame(list(map(vars, segments)))
