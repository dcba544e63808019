"""The grid's rows in slabs, and their measured cells. No slab depends on another, so several jobs can share them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from scripts.formats.parquet import Parts
from scripts.formats.prefetch import ahead
from scripts.plant.model.contract import Contract
from scripts.plant.model.tidy import Tidy
from scripts.plant.tables.cells import ARRIVAL_COLUMNS, MeasuredCells, measure
from scripts.plant.tables.segmenting import find_segments, require_sane_size
from scripts.plant.tables.spine import Spine
from scripts.workflow.auto import Auto

# A slab has about this many cells or readings. A very wide one has more, since each is a row group of every column.
SLAB_CELLS, WIDE_SLAB_CELLS, WIDE_SLAB_ROWS = 2**21, 2**23, 2**13


@dataclass(frozen=True)
class Segmenting:
    max_gap_minutes: float | Auto | None
    segment_gap_minutes: float


@dataclass(frozen=True)
class Slabs:
    plant: Contract
    tidy: Tidy
    spine: Spine

    @classmethod
    def of(cls, plant: Contract, tidy_file: str, arrivals_file: str, settings: Segmenting) -> Self:
        max_gap_minutes = plant.suited.max_gap(settings.max_gap_minutes)
        tidy = Tidy(tidy_file, arrivals_file, plant, ARRIVAL_COLUMNS)
        moments = partial(Parts(arrivals_file).each, ["event_time", "regime", "readings"])
        spine = Spine(find_segments(moments, plant, max_gap_minutes, settings.segment_gap_minutes))
        require_sane_size(len(spine), len(tidy), plant, unbroken=max_gap_minutes is None)
        return cls(plant, tidy, spine)

    @property
    def ranges(self) -> list[tuple[int, int]]:
        rows = len(self.spine)
        per_row = max(len(self.plant.tags), len(self.tidy) // rows)
        size = max(SLAB_CELLS // per_row, min(WIDE_SLAB_CELLS // per_row, WIDE_SLAB_ROWS), 1)
        return [(start, min(start + size, rows)) for start in range(0, rows, size)]

    def measured(self, ranges: Sequence[tuple[int, int]]) -> Iterator[MeasuredCells]:
        return ahead(measure(self.tidy, self.spine, self.spine.slab(*rows), self.plant) for rows in ranges)


def save(slabs: Iterable[MeasuredCells], path: str) -> None:
    with Path(path).open("wb") as file:
        for slab in slabs:
            np.save(file, slab.values)
            np.save(file, slab.merged)


def saved_in(paths: Iterable[str]) -> Iterator[MeasuredCells]:
    for path in map(Path, paths):
        with path.open("rb") as file:
            while file.tell() < path.stat().st_size:
                yield MeasuredCells(np.load(file), int(np.load(file)))
