"""The grid's partitions as one table, to read in bounded parts. Words come as their codes.

A partition is a folder with an index, and a Parquet file for each slab of rows that has the columns of grid.parquet.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.formats.packed import map_packed, read_packed
from scripts.plant.model.arithmetic import unwrapped_cells
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column
from scripts.plant.model.formula import Formula
from scripts.plant.model.outline import ROWS_PER_POINT, SlabOutline, TagOutline
from scripts.workflow import journal

INDEX, GAPS, SLAB, FILLS = "index.packed", "gaps.parquet", "{:04}.parquet", "{:04}.fills.parquet"
WHEN = {"event_time": UTC_TIME, "segment": pl.Int64()}  # the columns before the tags'
OUTLINES = "outlines.packed"
SLAB_LIST = "slabs.json"  # in the newest
CELLS_AT_ONCE, ROWS_AT_ONCE = 2**24, 2**21


@dataclass(frozen=True)
class GridIndex:
    starts: list[int]  # each slab's first row in the whole grid, and then the next partition's
    empty_before: Ints  # by tag
    filled_by_cause: Ints  # tags by causes
    merged: int  # readings that went into another's cell

    @property
    def rows(self) -> range:
        return range(self.starts[0], self.starts[-1])


class GridRecord:
    """The partitions in these folders, which follow one another. `tags` are those that are wanted."""

    def __init__(self, folders: Iterable[str | Path], tags: Sequence[Column]) -> None:
        self.partitions = {Path(folder): read_packed(Path(folder, INDEX), GridIndex) for folder in folders}
        indexes, self._tags = list(self.partitions.values()), tags
        self._slabs = [(folder, n) for folder, index in self.partitions.items() for n in range(len(index.starts) - 1)]
        self.files = [folder / SLAB.format(number) for folder, number in self._slabs]
        self.starts = np.array([*(row for index in indexes for row in index.starts[:-1]), indexes[-1].starts[-1]])
        self._places = {name: place for place, name in enumerate(pl.read_parquet_schema(self.files[0]))}

    def __len__(self) -> int:
        return int(self.starts[-1] - self.starts[0])

    def as_stored(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each slab, and its filled cells."""
        for folder, number in self._slabs:
            rows, fills = (pl.read_parquet(folder / name.format(number), glob=False) for name in (SLAB, FILLS))
            yield rows, fills

    def read(self, slabs: range, columns: Sequence[str]) -> pl.DataFrame:
        places = [self._places[name] for name in columns]  # since Polars would read a tag named `^…$` as a pattern
        return pl.concat(pl.read_parquet(self.files[slab], columns=places, glob=False) for slab in slabs)

    def instants(self, slabs: range) -> pl.DataFrame:
        """Each row's `event_time` and `segment`."""
        return self.read(slabs, list(WHEN)).rechunk()

    def slabs(self) -> Iterator[pl.DataFrame]:
        files = journal.tracked(self.files, len(self.files))
        return (_coded(pl.read_parquet(file, glob=False), self._tags) for file in files)

    def chunks(self) -> list[range]:
        """The slabs, in runs of which one tag's column is small enough to work on."""
        chunk = (self.starts[:-1] - self.starts[0]) // ROWS_AT_ONCE
        edges = [0, *(np.flatnonzero(np.diff(chunk)) + 1).tolist(), len(chunk)]
        return [range(start, stop) for start, stop in pairwise(edges)]

    def by_tags(
        self, tags: Sequence[Column], slabs: range | None = None
    ) -> Iterator[tuple[Sequence[Column], pl.DataFrame]]:
        """Some of the tags at a time, with a table that has the two columns of each."""
        slabs = slabs or range(len(self.files))
        at_once = max(CELLS_AT_ONCE // int(self.starts[slabs.stop] - self.starts[slabs.start]), 1)
        for first in range(0, len(tags), at_once):
            own = tags[first : first + at_once]
            yield own, self.columns(own, slabs)
            journal.progress((slabs.start + len(slabs) * (first + len(own)) / len(tags)) / len(self.files))

    def outlines(self, least_points: int) -> Iterator[TagOutline]:
        """Each tag's. Only a short grid is read for this."""
        if len(self) < least_points * ROWS_PER_POINT:
            for tags, table in self.by_tags(self._tags):
                for tag in tags:
                    yield TagOutline.whole(
                        *(table.get_column(name).to_numpy() for name in (tag.column, tag.filled_column))
                    )
            return
        at_once = max(4 * CELLS_AT_ONCE // len(self), 1)
        for first in range(0, len(self._tags), at_once):
            own = [self._places[tag.column] - len(WHEN) for tag in self._tags[first : first + at_once]]
            slabs = (slab for folder in self.partitions for slab in map_packed(folder / OUTLINES, list[SlabOutline]))
            yield from map(TagOutline.joined, zip(*(slab.of_tags(own) for slab in slabs), strict=True))

    def cells_at(self, rows_by_tag: Mapping[str, Ints]) -> dict[str, Floats]:
        """Each tag's rows are in order. Only the slabs that have any are read."""
        found: dict[str, list[Floats]] = {name: [np.zeros(0)] for name in rows_by_tag}
        wanted = [(tag, rows_by_tag[tag.name]) for tag in self._tags if tag.name in rows_by_tag]
        for slab, edges in enumerate(pairwise(self.starts)):
            inside = [(tag, own) for tag, rows in wanted if len(own := rows[slice(*np.searchsorted(rows, edges))])]
            if inside:
                table = self.columns([tag for tag, _ in inside], range(slab, slab + 1))
                for tag, rows in inside:
                    found[tag.name].append(table.get_column(tag.column).to_numpy()[rows - edges[0]])
        return {name: np.concatenate(parts) for name, parts in found.items()}

    def columns(self, tags: Sequence[Column], slabs: range) -> pl.DataFrame:
        """The two of each tag."""
        return _coded(self.read(slabs, [name for tag in tags for name in (tag.column, tag.filled_column)]), tags)

    def slabs_with(self, start: int, stop: int) -> range:
        return range(int(np.searchsorted(self.starts, start, "right")) - 1, int(np.searchsorted(self.starts, stop)))


def _coded(table: pl.DataFrame, tags: Sequence[Column]) -> pl.DataFrame:
    for tag in tags:
        if tag.words:
            words = table.get_column(tag.column).alias("word").cast(pl.String).cast(pl.Enum(tag.words))
            table.replace_column(
                table.get_column_index(tag.column), words.to_physical().cast(pl.Float64).alias(tag.column)
            )
    return table


def is_stopped(
    grid: GridRecord, slabs: range, running_when: Formula, tags: Sequence[Column], time_us: Ints, interval_us: Ints
) -> Mask:
    """For each row of those slabs: whether the plant is known not to run."""
    inputs = [tags[index] for index in running_when.inputs]
    cells = grid.columns(inputs, slabs)
    values = [unwrapped_cells(tag, cells.get_column(tag.column).to_numpy(), time_us, interval_us) for tag in inputs]
    return np.asarray(running_when(values) == 0)
