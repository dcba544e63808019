"""How often each of an export's tags is sampled, gathered a part at a time."""

import polars as pl

from scripts.plant.model.pace import rounded_interval
from scripts.plant.model.readings import TEXT
from scripts.units import SECOND

TIME, STEP = pl.col("time"), pl.col("step")


class Paces:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._last = pl.DataFrame(schema={"tag": TEXT, "time": pl.Int64})
        self._instants = 0

    def add(self, readings: pl.DataFrame) -> None:
        """Each tag's last time is carried on, so that one with a single reading in each part still has steps."""
        own = readings.select("tag", time=pl.col("event_time").dt.epoch("us")).drop_nulls()
        self._instants += own["time"].rle().struct.field("value").n_unique()
        by_tag = pl.concat([self._last, own]).group_by("tag").agg(TIME, last=TIME.last())
        self._last = by_tag.select("tag", time="last")
        times = TIME.list.sort()
        steps = times.list.diff(null_behavior="drop").list.filter(pl.element() > 0).list.sort()
        table = by_tag.select("tag", step=steps, earliest=TIME.list.min(), latest=TIME.list.max())
        table = table.filter(STEP.list.len() > 0).with_columns(steps=STEP.list.len().cast(pl.Int64))
        median = pl.element().get((pl.element().len() - 1) // 2)
        exact = STEP.list.agg((pl.element() == median).sum()).cast(pl.Int64)
        self._parts.append(table.with_columns(exact=exact, step=STEP.list.get((pl.col("steps") - 1) // 2)))

    def by_tag(self) -> dict[str, float]:
        """In seconds, for each tag that has values at two different times."""
        parts, steps = pl.concat(self._parts).sort("step"), pl.col("steps")
        median = STEP.filter(steps.cum_sum() * 2 >= steps.sum()).first()
        table = parts.group_by("tag").agg(
            median=median,
            exact_share=pl.col("exact").filter(median == STEP).sum() / steps.sum(),
            mean=(pl.col("latest").max() - pl.col("earliest").min()) / steps.sum(),
        )
        # No median is over twice the mean, unless the rows are in no order and each part saw only some of the times.
        return {
            tag: rounded_interval(median, exact_share) if median <= 2 * mean else rounded_interval(mean, 0)
            for tag, median, exact_share, mean in table.iter_rows()
        }

    def instants(self, interval_seconds: float) -> int:
        """How many distinct times there are. Parts may share times, so for several the period sets a bound."""
        if len(self._parts) == 1:
            return self._instants
        span = pl.concat(self._parts).select(pl.col("latest").max() - pl.col("earliest").min()).item()
        return min(self._instants, int(span / (interval_seconds * SECOND)) + 1)
