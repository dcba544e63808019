"""The cells that are searched: the measurements, less those of a stuck sensor or of a plant known to be stopped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from scripts.plant.detect.options import Search
from scripts.plant.detect.stuck_sensors import StuckCells, stuck_cells
from scripts.plant.model.arrays import Floats, Mask
from scripts.plant.model.contract import Column, Contract, Kind
from scripts.plant.model.formula import running_condition
from scripts.plant.model.grid_record import GridRecord, stopped_rows
from scripts.plant.model.segments import each_segment


@dataclass(frozen=True)
class Watched:
    """The grid has the `tags`, and after them the plant's states, which are never a disturbance themselves."""

    grid: GridRecord
    tags: list[Column]
    stopped: Mask
    stuck: list[StuckCells]

    @classmethod
    def of(cls, folders: Sequence[str], segments: pl.DataFrame, plant: Contract, settings: Search) -> Self:
        tags, states = (
            [tag for tag in plant.tags if tag.kind is kind and not tag.formula]
            for kind in (Kind.MEASUREMENT, Kind.STATE)
        )
        grid = GridRecord(folders, [*tags, *states])
        stopped = stopped_rows(grid, running_condition(settings.running_when, plant.tags), plant, segments)
        is_plain = settings.detector == "window_score"
        return cls(grid, tags, stopped, [] if is_plain else stuck_cells(grid, tags, each_segment(segments), stopped))

    def with_states(self, rows: slice) -> Floats:
        values = self.grid.measured(rows.start, rows.stop)
        values[self.stopped[rows]] = np.nan
        for start, stop, tag, *_ in self.stuck:
            values[max(start - rows.start, 0) : max(stop - rows.start, 0), tag] = np.nan
        return values

    def cells(self, rows: slice, left_out: Mask | None = None) -> "WatchedRows":
        return WatchedRows(self, rows, left_out)


class WatchedRows:
    """Some rows of the watched tags, which are read only when they are sliced. Those `left_out` are NaN."""

    def __init__(self, watched: Watched, rows: slice, left_out: Mask | None) -> None:
        self._watched, self._first, self._left_out = watched, rows.start, left_out
        self.shape = (rows.stop - rows.start, len(watched.tags))

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        values = self._watched.with_states(slice(self._first + start, self._first + stop))[:, : self.shape[1]]
        if self._left_out is not None:
            values[:, self._left_out] = np.nan
        return values
