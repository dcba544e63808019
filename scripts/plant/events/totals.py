"""Add up one name's events by period, asset and label."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scripts.plant.events.tables import TOTALS, EventNotes
from scripts.plant.model.arrays import microseconds
from scripts.plant.model.by_tag import ranges
from scripts.plant.model.timeline import Span
from scripts.plant.review.calendar_rows import CalendarPeriod
from scripts.plant.review.figures import rounded, when
from scripts.units import HOUR


class TotalledPeriods:
    """The whole review, and then its shifts, days and months."""

    def __init__(self, whole: Span, rows: Sequence[CalendarPeriod], zone: str) -> None:
        every = [CalendarPeriod("whole", None, whole.start_us, whole, whole), *rows]
        self.names = when(every, zone).with_row_index("place")
        self.start_us, self.end_us = np.array([row.span for row in every], np.int64).T

    def shares(self, events: pl.DataFrame) -> pl.DataFrame:
        """A row for each event in each period that it reaches."""
        start_us, end_us, parts = microseconds(events["start"]), microseconds(events["end"]), []
        for own in self.names.partition_by("period"):
            places = own["place"].to_numpy()
            first = np.searchsorted(self.end_us[places], start_us, "right")
            counts = np.maximum(np.searchsorted(self.start_us[places], end_us) - first, 0)
            place, row = places[ranges(first, counts)], np.repeat(np.arange(len(events)), counts)
            inside_us = np.minimum(end_us[row], self.end_us[place]) - np.maximum(start_us[row], self.start_us[place])
            found = {"place": place, "begins": start_us[row] >= self.start_us[place], "inside_us": inside_us}
            parts.append(events.select("asset", "label", "hours", "complete")[row].hstack(pl.DataFrame(found)))
        return pl.concat(parts)


def totals(events: pl.DataFrame, notes: EventNotes, periods: TotalledPeriods) -> pl.DataFrame:
    """Every period has a row for all, and the whole review one for every asset. Other rows need an event."""
    between = pl.concat(
        periods.names.select(
            "place",
            asset=pl.lit(own.asset, pl.String),
            between_us=own.between.time_in(own.between.value == 1, periods.start_us, periods.end_us),
        )
        for own in notes.assets
    )
    has = {"asset": notes.assets[0].asset is not None, "label": bool(events["label"].count())}
    groupings = [keys for keys in ([], ["asset"], ["label"], ["asset", "label"]) if all(has[key] for key in keys)]
    shares = periods.shares(events)
    table = pl.concat([_grouped(shares, between, keys, notes.is_of_states) for keys in groupings], how="diagonal")
    per_event = pl.when(pl.col("count") > 0).then(1 / pl.col("count"))
    figures = table.join(periods.names, on="place", maintain_order="left").with_columns(
        event=pl.lit(notes.name),
        hours=pl.col("inside_us") / HOUR,
        hours_between=pl.col("between_us") / HOUR,
        mtbf_hours=pl.when(pl.col("between_us") > 0).then(pl.col("between_us") / HOUR * per_event),
        mttr_hours=pl.col("begun_hours") * per_event,
    )
    return rounded(pl.concat([TOTALS.schema.to_frame(), figures], how="diagonal_relaxed").select(TOTALS.schema.names()))


def _grouped(shares: pl.DataFrame, between: pl.DataFrame, keys: Sequence[str], is_of_states: bool) -> pl.DataFrame:
    begins = pl.col("begins")
    sums = shares.group_by("place", *keys, maintain_order=True).agg(
        count=begins.sum(),
        incomplete=(begins & ~pl.col("complete")).sum(),
        inside_us=pl.sum("inside_us"),
        begun_hours=pl.col("hours").filter(begins).sum(),
    )
    shared = ["place", *(key for key in keys if key == "asset")]
    known = between.group_by(shared, maintain_order=True).agg(pl.sum("between_us"))
    table = known.join(sums, on=shared, how="inner" if "label" in keys else "left", maintain_order="left_right")
    if is_of_states and "label" in keys:
        in_others = pl.sum("inside_us").over(shared) - pl.col("inside_us")
        table = table.with_columns(between_us=pl.col("between_us") + in_others)
    if "asset" in keys:
        table = table.filter(pl.col("count").is_not_null() | (pl.col("place") == 0))
    table = table.with_columns(
        pl.col("count", "incomplete", "inside_us").fill_null(0), by=pl.lit(" and ".join(keys) or "all")
    )
    return table.sort("place", maintain_order=True)
