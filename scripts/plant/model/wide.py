"""A wide export's plain readings as they stand in it: a matrix, with one time for each row.

A plain reading is a finite number of good quality. Whatever else the same rows hold is in a table of READINGS beside
the matrix, and no tag is in both.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, Mask, times
from scripts.plant.model.by_tag import Series
from scripts.plant.model.quality import GOOD
from scripts.plant.model.readings import READINGS, TEXT


@dataclass(frozen=True)
class WideReadings:
    tags: list[str]
    first_message: int  # each row is one
    time_us: Ints
    values: Floats  # tags by rows, NaN where a cell is empty

    @classmethod
    def none(cls) -> Self:
        return cls([], 0, np.zeros(0, np.int64), np.zeros((0, 0)))

    @property
    def is_present(self) -> Mask:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.tags, np.count_nonzero(self.is_present, axis=1).tolist(), strict=True))

    def only(self, is_wanted: Callable[[str], object]) -> Self:
        places = [place for place, tag in enumerate(self.tags) if is_wanted(tag)]
        if len(places) == len(self.tags):
            return self
        return replace(self, tags=[self.tags[place] for place in places], values=self.values[places])

    def of_messages(self, first: int, stop: int) -> Self:
        rows = slice(first - self.first_message, stop - self.first_message)
        return type(self)(self.tags, first, self.time_us[rows], self.values[:, rows])

    def by_tag(self) -> Iterator[tuple[str, Series]]:
        for tag, own in zip(self.tags, self.values, strict=True):
            yield tag, Series(self.time_us, own).only(~np.isnan(own))

    def long(self, schema: pl.Schema = READINGS) -> pl.DataFrame:
        """Row by row. A column that plain readings have no use for is null."""
        cells = np.ascontiguousarray(self.values.T)
        present = ~np.isnan(cells)
        tag = np.broadcast_to(np.arange(len(self.tags), dtype=np.uint32), cells.shape)[present]
        counts = np.count_nonzero(present, axis=1)
        message = np.repeat(np.arange(len(cells)) + self.first_message, counts)
        return self._table(message, tag, cells[present], np.repeat(self.time_us, counts), schema)

    def extremes(self) -> pl.DataFrame:
        """Each tag's lowest value at the earliest time, and its highest at the latest. Any reading lies between."""
        values = np.concatenate([extreme.reduce(self.values, axis=1) for extreme in (np.fmin, np.fmax)])
        time_us = np.repeat([self.time_us.min(), self.time_us.max()], len(self.tags))
        return self._table(
            np.full(len(values), self.first_message), np.tile(np.arange(len(self.tags)), 2), values, time_us
        )

    def _table(
        self, message: Ints, tag: np.ndarray, value: Floats, time_us: Ints, schema: pl.Schema = READINGS
    ) -> pl.DataFrame:
        columns = {
            "message": message,
            "tag": pl.Series(self.tags, dtype=TEXT).gather(pl.Series(tag.astype(np.uint32, copy=False))),
            "value": value,
            "status": pl.repeat(GOOD, len(value), dtype=TEXT, eager=True),
            "event_time": times("event_time", time_us),
        }
        unused = (pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in columns)
        return pl.DataFrame(columns).with_columns(unused).select(schema.names())


def series_by_tag(readings: pl.DataFrame) -> Iterator[tuple[str, Series]]:
    """What `by_tag` gives, of a long table. Readings that lack a tag or a time are left out."""
    known = readings.select("tag", "value", time=pl.col("event_time").dt.epoch("us")).drop_nulls(["tag", "time"])
    lists = known.group_by("tag").agg("time", "value")
    whole = Series(lists["time"].explode().to_numpy(), lists["value"].explode().to_numpy())
    ends = lists["time"].list.len().cum_sum().to_list()
    for tag, start, end in zip(lists["tag"], [0, *ends], ends, strict=False):
        yield tag, whole.only(slice(start, end))


def distinct_times(readings: pl.DataFrame, wide: WideReadings) -> pl.Series:
    """In microseconds, of the readings in both."""
    each = readings["event_time"].dt.epoch("us").rle().struct.field("value").drop_nulls()
    return pl.concat([each, pl.Series(wide.time_us[wide.is_present.any(axis=0)])]).unique().alias("time")
