"""Read grid.parquet in bounded parts: some rows of all tags, or all rows of some tags."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from scripts.formats.parquet import Parts
from scripts.plant.model.arrays import Floats, measured
from scripts.plant.model.contract import Column
from scripts.workflow import journal

CELLS_AT_ONCE = 2**24


class GridFile:
    def __init__(self, path: str, tags: Sequence[Column]) -> None:
        self._parts, self._tags = Parts(path), tags
        self._measured = lru_cache(2)(self._measured_in)

    def __len__(self) -> int:
        return int(self._parts.starts[-1])

    def instants(self) -> pl.DataFrame:
        """Each row's `event_time` and `segment`."""
        return self._parts.read(range(len(self._parts)), ["event_time", "segment"]).rechunk()

    def slabs(self) -> Iterator[pl.DataFrame]:
        return self._parts.each(progress=journal.progress)

    def by_tag(self, tags: Sequence[Column]) -> Iterator[tuple[Column, pl.DataFrame]]:
        """Each tag with a table that has its two columns."""
        at_once = max(CELLS_AT_ONCE // len(self), 1)
        for first in range(0, len(tags), at_once):
            own = tags[first : first + at_once]
            names = [name for tag in own for name in (tag.column, tag.filled_column)]
            table = self._parts.read(range(len(self._parts)), names)
            yield from ((tag, table) for tag in own)
            journal.progress((first + len(own)) / len(tags))

    def measured(self, start: int, stop: int) -> Floats:
        """Those rows by all tags, NaN wherever a cell is filled or empty."""
        starts, values = self._parts.starts, np.empty((stop - start, len(self._tags)), order="F")
        for group in range(int(np.searchsorted(starts, start, "right")) - 1, int(np.searchsorted(starts, stop))):
            first, last = max(start, starts[group]), min(stop, starts[group + 1])
            values[first - start : last - start] = self._measured(group)[first - starts[group] : last - starts[group]]
        return values

    def _measured_in(self, group: int) -> Floats:
        return measured(self._parts.read([group]), self._tags)


class MeasuredRows:
    """Some rows of the grid's measured cells, which are read only when they are sliced."""

    def __init__(self, grid: GridFile, rows: slice, tags: int) -> None:
        self._grid, self._first, self.shape = grid, rows.start, (rows.stop - rows.start, tags)

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        return self._grid.measured(self._first + start, self._first + stop)
