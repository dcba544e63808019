"""The tidy partitions: what a batch's files hold, and all the partitions as one record.

A partition is a folder with an index. Each batch has its readings by tag, and tables of the rest.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from scripts.formats.packed import map_packed, read_packed
from scripts.formats.packed_tables import PackedParts
from scripts.plant.model.arrays import Ints, spelt, spread
from scripts.plant.model.by_tag import MOST_OPEN, ByTag, Extent, Readings
from scripts.plant.model.readings import ARRIVALS, CONFLICTS, OF_MESSAGE, QUARANTINE, STORED_ARRIVALS
from scripts.plant.model.states import TagWords
from scripts.plant.model.timeline import Span

INDEX = "index.packed"
Table = Literal["arrivals", "quarantine", "conflicts"]
SCHEMAS: dict[Table, pl.Schema] = {"arrivals": STORED_ARRIVALS, "quarantine": QUARANTINE, "conflicts": CONFLICTS}


@dataclass(frozen=True)
class Batch:
    readings: Readings  # the tidy ones
    statuses: list[str]
    status: Ints  # of each of those, as a place in `statuses`. Empty where they all have the first.
    quarantined: Readings  # only their tags and times
    bad: Readings  # those of them that are the sensor's fault


class Spell(NamedTuple):
    """One regime's times in a batch."""

    regime: int
    first_us: int
    last_us: int
    longest_step_us: int


@dataclass(frozen=True)
class BatchEntry:
    name: str  # of its files
    tables: list[Table]  # that have rows
    readings: Extent
    quarantined: Extent
    bad: Extent
    spells: list[Spell]
    arrived: Span | None  # when its readings did, valid or not. An export's have no arrival.
    newest_arrival_us: int | None  # of a tidy one
    greatest_lateness_min: float


@dataclass(frozen=True)
class PartitionIndex:
    span: Span
    tags: list[TagWords]
    batches: list[BatchEntry]
    quarantined_by_tag: Counter[str]


class StoredBatch(NamedTuple):
    folder: Path
    entry: BatchEntry
    tags: list[TagWords]

    def load(self) -> Batch:
        return map_packed(self.folder / f"{self.entry.name}.packed", Batch)

    def table(self, name: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return PackedParts(self.folder / f"{self.entry.name}.{name}.packed", SCHEMAS[name]).read([0], columns)

    def tidy(self) -> pl.DataFrame:
        """Its rows of tidy.parquet, with `state`. Tags and statuses are enums."""
        batch = self.load()
        readings, names = batch.readings, [each.name for each in self.tags]
        in_time = np.argsort(readings.run, kind="stable")
        tag = np.repeat(np.arange(len(names), dtype=np.min_scalar_type(len(names))), np.diff(readings.bounds))[in_time]
        value, status = readings.value[in_time], batch.status[in_time] if len(batch.status) else np.zeros_like(tag)
        arrivals = self.table("arrivals", ["event_time", *OF_MESSAGE, "readings"])
        of_runs = spread(
            arrivals.drop("readings"), np.repeat(np.arange(len(arrivals), dtype=np.uint32), arrivals["readings"])
        )
        own = pl.DataFrame({"tag": _named(tag, names), "value": value, "status": _named(status, batch.statuses)})
        return own.hstack(of_runs).with_columns(state=spelt([each.words for each in self.tags], tag, value))


class TidyRecord:
    """The partitions in these folders, which are in time order."""

    def __init__(self, folders: Iterable[str | Path]) -> None:
        self.partitions = {Path(folder): read_packed(Path(folder, INDEX), PartitionIndex) for folder in folders}
        self.batches = [
            StoredBatch(folder, each, index.tags) for folder, index in self.partitions.items() for each in index.batches
        ]
        tags, load = (
            len(self.batches[0].tags),
            lru_cache(MOST_OPEN + 2)(lambda n: self.batches[n].load()),
        )

        def by_tag(name: str) -> ByTag:
            extents = [getattr(batch.entry, name) for batch in self.batches]
            return ByTag(extents, lambda number: getattr(load(number), name), tags)

        self.readings, self.quarantined, self.bad = by_tag("readings"), by_tag("quarantined"), by_tag("bad")

    @classmethod
    def under(cls, folder: Path) -> Self:
        """All of a finished build's."""
        return cls(sorted((path.parent for path in folder.glob(f"*/{INDEX}")), key=_start_of))

    @property
    def newest_arrival_us(self) -> int | None:
        return max(filter(None, (batch.entry.newest_arrival_us for batch in self.batches)), default=None)

    def names_within(self, span: Span) -> list[str]:
        """At least one, even for a span that is empty."""
        near = Span(span.start_us, max(span.end_us, span.start_us + 1))
        return [folder.name for folder, index in self.partitions.items() if index.span.overlaps(near)]

    def digest(self, span: Span) -> str:
        return "".join(each.digest(span) for each in (self.readings, self.quarantined, self.bad))

    def tables(
        self, name: Table, columns: Sequence[str] | None = None, wanted: Callable[[BatchEntry], object] = bool
    ) -> Iterator[pl.DataFrame]:
        return (each.table(name, columns) for each in self.batches if name in each.entry.tables and wanted(each.entry))

    def tidy(self) -> Iterator[pl.DataFrame]:
        return (batch.tidy() for batch in self.batches if batch.entry.spells)

    def timed_arrivals(self, columns: Sequence[str]) -> pl.DataFrame:
        """Those that came through a collector. An export's, which may be far more, are not read."""
        parts = self.tables("arrivals", list(dict.fromkeys([*columns, "received_at"])), lambda entry: entry.arrived)
        timed = (part.drop_nulls("received_at").select(columns) for part in parts)
        return pl.concat([ARRIVALS.to_frame().select(columns), *timed])


def _named(places: Ints, names: Sequence[str]) -> pl.Series:
    kind = pl.Enum(names)
    return pl.Series(places).cast(pl.Series(dtype=kind).to_physical().dtype).cat.to(kind)


def _start_of(folder: Path) -> int:
    return read_packed(folder / INDEX, PartitionIndex).span.start_us
