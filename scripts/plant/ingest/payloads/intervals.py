"""Gather the last times of each tag of a capture, for their sample intervals."""

import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.plant.model.arrays import microseconds
from scripts.plant.model.quality import RETAINED
from scripts.plant.model.readings import TEXT
from scripts.plant.model.sampling import Interval, steps_between, usual_interval

KEPT_TIMES = 1000
FINEST_ARRIVAL = "100ms"  # quicker than this is a backlog, or the network's doing


class TopicIntervals:
    def __init__(self) -> None:
        self._last = pl.DataFrame(schema={"tag": TEXT, "time": UTC_TIME})
        self._counts = pl.DataFrame(schema={"tag": TEXT, "len": pl.get_index_type()})

    def add(self, readings: pl.DataFrame) -> None:
        time = pl.when("by_arrival").then(pl.col("event_time").dt.truncate(FINEST_ARRIVAL)).otherwise("event_time")
        own = readings.lazy().filter(pl.col("status") != RETAINED).select("tag", time=time).drop_nulls().collect()
        last = pl.col("time").unique(maintain_order=True).tail(KEPT_TIMES)
        self._last = self._last.vstack(own).group_by("tag").agg(last).explode("time")
        self._counts = self._counts.vstack(own.group_by("tag").len()).group_by("tag").sum()

    def by_tag(self) -> dict[str, Interval]:
        """For each that came at two different times."""
        counts, found = dict(self._counts.iter_rows()), {}
        for (tag,), own in self._last.partition_by("tag", as_dict=True).items():
            if interval := usual_interval(steps_between(microseconds(own["time"]))):
                found[tag] = interval._replace(steps=counts[tag]) if len(own) == KEPT_TIMES else interval
        return dict(sorted(found.items()))
