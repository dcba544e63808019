"""A segment: a run of evenly spaced instants, which is a run of the grid's rows."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl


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
    def grid_rows(self) -> slice:
        return slice(self.offset, self.offset + self.rows)


def each_segment(segments: pl.DataFrame) -> list[SegmentRow]:
    return [SegmentRow(**row) for row in segments.iter_rows(named=True)]
