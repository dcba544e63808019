"""Keep the first arrival of each tag and event time. A repeat is a duplicate, or with another value a conflict.

`seq` plays no part: it wraps, and a message that is sent again gets a new one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from scripts.formats.parquet import PART_ROWS
from scripts.plant.model.arrays import Ints
from scripts.plant.model.contract import Contract
from scripts.plant.model.readings import READINGS
from scripts.workflow import journal


@dataclass(frozen=True)
class Sorted:
    """A stretch of event time. Each of its sound readings is in one of these tables, or is a duplicate."""

    tidy: pl.DataFrame  # by event time, then by tag
    conflicts: pl.DataFrame
    duplicates: int


def sort_out(sound_files: Sequence[str], messages: pl.DataFrame, plant: Contract) -> Iterator[Sorted]:
    """One stretch after another, so that memory stays bounded. Repeats share an event time, and so a stretch."""
    files, after = scan_numbered(sound_files, messages), None
    spans = messages.group_by("part").agg(pl.col("oldest").min(), pl.col("newest").max()).drop_nulls().sort("part")
    ends = stretch_ends(messages)
    for until in journal.tracked(ends, len(ends)):
        inside, reaching = pl.col("event_time") <= until, pl.col("oldest") <= until
        if after:
            inside, reaching = inside & (pl.col("event_time") > after), reaching & (pl.col("newest") > after)
        stretch = pl.concat(files[part].filter(inside) for part in spans.filter(reaching)["part"])
        coded = stretch.with_columns(pl.col("tag").cast(plant.tag_type), pl.col("status").cast(READINGS["status"]))
        yield first_arrivals(coded.collect().rechunk())
        after = until


def scan_numbered(paths: Sequence[str], messages: pl.DataFrame) -> list[pl.LazyFrame]:
    """Each job's file of readings, with `message` made a row of all the jobs' messages."""
    first_messages = messages["part"].search_sorted(pl.Series(range(len(paths)), dtype=pl.Int32), side="left")
    return [
        pl.scan_parquet(path, glob=False).with_columns(pl.col("message") + first)
        for path, first in zip(paths, first_messages, strict=True)
    ]


def stretch_ends(messages: pl.DataFrame) -> list[datetime]:
    """Event times with about PART_ROWS readings between each and the next."""
    in_time_order = messages.select("sound", "newest").drop_nulls().sort("newest")
    stretch = pl.col("sound").cast(pl.Int64).cum_sum() // PART_ROWS
    return in_time_order.group_by(stretch).agg(pl.col("newest").max())["newest"].unique().sort().to_list()


def first_arrivals(sound: pl.DataFrame) -> Sorted:
    """`sound` is in arrival order, with `tag` an enum. A stable sort keeps that order among the repeats."""
    time, tag, value = (sound[name].to_physical().to_numpy() for name in ("event_time", "tag", "value"))
    key = _ranks(time) * (int(tag.max()) + 1) + tag
    order = np.argsort(key, kind="stable")
    is_first = np.r_[True, np.diff(key[order]) != 0]
    kept, repeats = order[is_first], order[~is_first]
    # A repeat's original is the last first arrival before it in the sorted order.
    firsts_before = np.flatnonzero(~is_first) - np.arange(len(repeats))
    originals = kept[firsts_before - 1]
    conflicts = repeats[value[repeats] != value[originals]]
    return Sorted(sound[kept], sound[conflicts], duplicates=len(repeats) - len(conflicts))


def _ranks(time: Ints) -> Ints:
    """Each time's place among the distinct ones. A message's readings mostly share one, so only runs are sorted."""
    run_starts = np.flatnonzero(np.r_[True, np.diff(time) != 0])
    _, run_ranks = np.unique(time[run_starts], return_inverse=True)
    return np.repeat(run_ranks, np.diff(run_starts, append=len(time)))
