"""A site's historian export, in each of the shapes that a historian can give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from scripts.units import SECONDS_PER_DAY

START = datetime(2025, 1, 1)
CLOCK = "%Y-%m-%d %H:%M:%S"


@dataclass(frozen=True)
class Site:
    tags: int
    interval_seconds: int
    days: int

    @property
    def readings(self) -> int:
        return self.tags * self.days * SECONDS_PER_DAY // self.interval_seconds

    def day(self, number: int) -> pl.DataFrame:
        """Noise about a level, with one cell in a thousand empty. A day is the same in whichever file it stands."""
        rng, opens = np.random.default_rng(number), START + timedelta(days=number)
        step = timedelta(seconds=self.interval_seconds)
        time = pl.datetime_range(opens, opens + timedelta(days=1), step, closed="left", eager=True)
        values = rng.normal(50, 1, (self.tags, len(time))).round(4)
        values[rng.random(values.shape) < 0.001] = np.nan
        columns = (pl.Series(f"TI-{index:04}.PV", own, nan_to_null=True) for index, own in enumerate(values))
        return pl.DataFrame([time.alias("Timestamp"), *columns])

    def each_day(self) -> Iterator[pl.DataFrame]:
        return map(self.day, range(self.days))


def write_wide(site: Site, folder: Path) -> None:
    _write_text(site.each_day(), folder / "wide.csv")


def write_long(site: Site, folder: Path) -> None:
    days = (day.unpivot(index="Timestamp", variable_name="Tag", value_name="Value") for day in site.each_day())
    _write_text((day.drop_nulls().sort("Timestamp", maintain_order=True) for day in days), folder / "long.csv")


def write_daily(site: Site, folder: Path) -> None:
    for number in range(site.days):
        write_day(site, number, folder)


def write_day(site: Site, number: int, folder: Path) -> None:
    site.day(number).write_csv(folder / f"day-{number:04}.csv", datetime_format=CLOCK)


def write_parquet(site: Site, folder: Path) -> None:
    with pq.ParquetWriter(folder / "wide.parquet", site.day(0).to_arrow().schema, use_dictionary=False) as writer:
        for day in site.each_day():
            writer.write_table(day.to_arrow())


def _write_text(tables: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            table.write_csv(file, include_header=not number, datetime_format=CLOCK)
