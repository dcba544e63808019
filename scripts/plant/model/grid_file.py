"""Read grid.parquet in bounded parts: some rows of all tags, or all rows of some tags. Words come as their codes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.formats.parquet import Parts
from scripts.plant.model.arithmetic import unwrapped_cells
from scripts.plant.model.arrays import Floats, Mask, measured, microseconds
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.formula import Formula
from scripts.workflow import journal

CELLS_AT_ONCE, ROWS_AT_ONCE = 2**24, 2**21


class GridFile:
    def __init__(self, path: str, tags: Sequence[Column]) -> None:
        self._parts, self._tags = Parts(path), tags
        self._measured = lru_cache(2)(self._measured_in)

    def __len__(self) -> int:
        return int(self._parts.starts[-1])

    def instants(self, groups: range | None = None) -> pl.DataFrame:
        """Each row's `event_time` and `segment`."""
        return self._parts.read(groups or range(len(self._parts)), ["event_time", "segment"]).rechunk()

    def slabs(self) -> Iterator[pl.DataFrame]:
        return (_coded(slab, self._tags) for slab in self._parts.each(progress=journal.progress))

    def stretches(self) -> list[range]:
        """The row groups, in runs of which one tag's column is small enough to work on."""
        stretch = self._parts.starts[:-1] // ROWS_AT_ONCE
        edges = [0, *(np.flatnonzero(np.diff(stretch)) + 1).tolist(), len(stretch)]
        return [range(start, stop) for start, stop in pairwise(edges)]

    def by_tags(
        self, tags: Sequence[Column], groups: range | None = None
    ) -> Iterator[tuple[Sequence[Column], pl.DataFrame]]:
        """Some of the tags at a time, with a table that has the two columns of each."""
        groups = groups or range(len(self._parts))
        at_once = max(CELLS_AT_ONCE // int(self._parts.starts[groups.stop] - self._parts.starts[groups.start]), 1)
        for first in range(0, len(tags), at_once):
            own = tags[first : first + at_once]
            yield own, self.columns(own, groups)
            journal.progress((groups.start + len(groups) * (first + len(own)) / len(tags)) / len(self._parts))

    def columns(self, tags: Sequence[Column], groups: range) -> pl.DataFrame:
        """The two of each tag."""
        return _coded(
            self._parts.read(groups, [name for tag in tags for name in (tag.column, tag.filled_column)]), tags
        )

    def measured(self, start: int, stop: int) -> Floats:
        """Those rows by all tags, NaN wherever a cell is empty, or filled and of no state."""
        starts, values = self._parts.starts, np.empty((stop - start, len(self._tags)), order="F")
        for group in range(int(np.searchsorted(starts, start, "right")) - 1, int(np.searchsorted(starts, stop))):
            first, last = max(start, starts[group]), min(stop, starts[group + 1])
            values[first - start : last - start] = self._measured(group)[first - starts[group] : last - starts[group]]
        return values

    def _measured_in(self, group: int) -> Floats:
        return measured(self.columns(self._tags, range(group, group + 1)), self._tags)


def _coded(table: pl.DataFrame, tags: Sequence[Column]) -> pl.DataFrame:
    for tag in tags:
        if tag.words:
            words = table.get_column(tag.column).alias("word").cast(pl.String).cast(pl.Enum(tag.words))
            table.replace_column(
                table.get_column_index(tag.column), words.to_physical().cast(pl.Float64).alias(tag.column)
            )
    return table


def stopped_rows(grid: GridFile, running_when: Formula | None, plant: Contract, segments: pl.DataFrame) -> Mask:
    """Those in which the plant is known not to run."""
    if running_when is None:
        return np.zeros(len(grid), bool)
    inputs, stopped = [plant.tags[index] for index in running_when.inputs], []
    for stretch in grid.stretches():
        rows, cells = grid.instants(stretch), grid.columns(inputs, stretch)
        when = microseconds(rows["event_time"]), segments["interval_us"].to_numpy()[rows["segment"].to_numpy()]
        values = [unwrapped_cells(tag, cells.get_column(tag.column).to_numpy(), *when) for tag in inputs]
        stopped.append(running_when(values) == 0)
    return np.concatenate(stopped)
