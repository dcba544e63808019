"""How often each tag of a capture comes, from its last readings."""

import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.plant.model.arrays import microseconds
from scripts.plant.model.pace import Pace, pace_of
from scripts.plant.model.quality import RETAINED
from scripts.plant.model.readings import TEXT

KEPT_TIMES = 1000
FINEST_ARRIVAL = "100ms"  # quicker than this is a backlog, or the network's doing


class Paces:
    def __init__(self) -> None:
        self._last = pl.DataFrame(schema={"tag": TEXT, "time": UTC_TIME})
        self._counts = pl.DataFrame(schema={"tag": TEXT, "len": pl.get_index_type()})

    def add(self, readings: pl.DataFrame) -> None:
        time = pl.when("by_arrival").then(pl.col("event_time").dt.truncate(FINEST_ARRIVAL)).otherwise("event_time")
        own = readings.lazy().filter(pl.col("status") != RETAINED).select("tag", time=time).drop_nulls().collect()
        last = pl.col("time").unique(maintain_order=True).tail(KEPT_TIMES)
        self._last = self._last.vstack(own).group_by("tag").agg(last).explode("time")
        self._counts = self._counts.vstack(own.group_by("tag").len()).group_by("tag").sum()

    def by_tag(self) -> dict[str, Pace]:
        """For each that came at two different times."""
        counts, found = dict(self._counts.iter_rows()), {}
        for (tag,), own in self._last.partition_by("tag", as_dict=True).items():
            if pace := pace_of(microseconds(own["time"])):
                found[tag] = Pace(pace.seconds, pace.seconds * counts[tag] if len(own) == KEPT_TIMES else pace.kept_up)
        return dict(sorted(found.items()))
