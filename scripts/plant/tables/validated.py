"""The validation jobs' files as one record, to read by period of event time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.formats.packed import PackedRecords
from scripts.formats.packed_tables import PackedTable
from scripts.plant.model.arrays import Ints, Mask, microseconds
from scripts.plant.model.readings import QUARANTINED, RUNS, VALID
from scripts.plant.model.timeline import Span
from scripts.plant.model.wide import WideReadings

ReadGroup = Callable[[PackedRecords, int], pl.DataFrame]


@dataclass(frozen=True)
class ValidBatch:
    """The valid readings of a period, by source in reading order. Each run stands for as many of them as it says."""

    readings: pl.DataFrame
    runs: pl.DataFrame

    @property
    def run_of_each(self) -> Ints:
        """For each reading, its row among the runs."""
        return np.repeat(np.arange(len(self.runs)), self.runs["readings"])

    def only(self, chosen: Mask) -> "ValidBatch":
        runs = self.runs.with_columns(readings=np.bincount(self.run_of_each[chosen], minlength=len(self.runs)))
        return ValidBatch(self.readings.filter(chosen), runs.filter(pl.col("readings") > 0))

    def rows(self, chosen: Mask) -> pl.DataFrame:
        """Those readings, beside the columns of their runs."""
        return self.readings.filter(chosen).hstack(self.runs[self.run_of_each[chosen]])


class ValidGroup(NamedTuple):
    """A row group of valid readings, as it is stored. It has one of the two."""

    long: PackedTable | None = None
    wide: WideReadings | None = None


class GroupAt(NamedTuple):
    """Where a row group is."""

    job: int
    number: int  # in that job's file
    piece: int  # counted through all the jobs
    span: Span


class GroupReader:
    """Of one file from each job. A group that reaches beyond a period is kept for the next."""

    def __init__(self, files: Sequence[str], groups: Sequence[GroupAt], read: ReadGroup) -> None:
        self._groups, self._read, self._records = groups, read, cache(lambda job: PackedRecords(files[job]))
        self._kept: dict[GroupAt, pl.DataFrame] = {}

    def reaching(self, span: Span) -> Iterator[tuple[GroupAt, pl.DataFrame]]:
        earlier, self._kept = self._kept, {}
        for group in (group for group in self._groups if group.span.overlaps(span)):
            rows = earlier.pop(group) if group in earlier else self._read(self._records(group.job), group.number)
            if not span.holds(group.span):
                self._kept[group] = rows
            yield group, rows


def read_valid(records: PackedRecords, number: int) -> pl.DataFrame:
    long, wide = records.read(number, ValidGroup)
    return long.table(VALID) if long else (wide or WideReadings.none()).long(VALID)


def read_as(schema: pl.Schema) -> ReadGroup:
    return lambda records, number: records.read(number, PackedTable).table(schema)


def valid_in(span: Span, readings: GroupReader, runs: GroupReader) -> ValidBatch:
    all_readings, all_runs = [VALID.to_frame()], [RUNS.to_frame().with_columns(_piece(0))]
    for (group, own), (_, own_runs) in zip(readings.reaching(span), runs.reaching(span), strict=True):
        first, stop = np.searchsorted(microseconds(own_runs["event_time"]), span).tolist()
        skipped, inside = own_runs["readings"].head(first).sum(), own_runs[first:stop]
        all_readings.append(own.slice(int(skipped), int(inside["readings"].sum())))
        all_runs.append(inside.with_columns(_piece(group.piece)))
    return ValidBatch(pl.concat(all_readings, rechunk=True), pl.concat(all_runs, rechunk=True))


def quarantined_in(span: Span, quarantined: GroupReader) -> pl.DataFrame:
    """In reading order."""
    is_inside = pl.col("filed_at").dt.epoch("us").is_between(*span, closed="left")
    parts = [own.filter(is_inside).with_columns(_piece(group.piece)) for group, own in quarantined.reaching(span)]
    return pl.concat([QUARANTINED.to_frame().with_columns(_piece(0)), *parts]).sort("piece", "place")


def _piece(number: int) -> pl.Expr:
    return pl.lit(number, pl.Int32).alias("piece")
