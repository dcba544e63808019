"""The site's wall clock, on which a day may have 23 or 25 hours."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from scripts.plant.model.arrays import Ints, microseconds, times

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def as_us(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def local(time_us: int, zone: str) -> datetime:
    return (EPOCH + time_us * MICROSECOND).astimezone(ZoneInfo(zone))


def when_clocks_show(wall: datetime, zone: str) -> int:
    """The first time that they do. A time that they skip is as long after the change as it would have been."""
    return as_us(wall.replace(tzinfo=ZoneInfo(zone), fold=0))


def wall_us(time_us: Ints, zone: str) -> Ints:
    """What the clocks show, counted as if it were UTC."""
    return microseconds(wall_times(times("wall", time_us), zone))


def wall_times(instants: pl.Series, zone: str) -> pl.Series:
    return instants.dt.convert_time_zone(zone).dt.replace_time_zone(None)
