"""The page's table by month, day and shift, and its comparison of the shifts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import polars as pl

from scripts.plant.report.answers import FIGURES

ROWS = 100_000  # of summary.csv that the page carries, months first
NAMED_BY = {"month": "%Y-%m", "day": "%Y-%m-%d", "shift": "%Y-%m-%d"}
HOURS = ["hours", "full_hours", "stopped_hours"]
COMPARED = "shift, compared"


@dataclass(frozen=True)
class PeriodTable:
    """Every list is in the order of the rows, of which the newest is the first."""

    rows: dict[str, list[object]]  # `name`, and HOURS
    left_out: int  # older rows
    tags: dict[str, dict[str, list[object]]]  # FIGURES, and a state's `states`, each with its hours

    @classmethod
    def of(cls, rows: pl.DataFrame, left_out: int, figures: pl.LazyFrame, states: pl.LazyFrame, key: str) -> Self:
        """`key` is the column by which the three tables name a row."""
        places = rows.select(key).with_row_index("place").lazy()
        own = figures.join(places, on=key).sort("place").group_by("tag").agg(pl.col(FIGURES).round_sig_figs(6))
        tags: dict[str, dict[str, list[object]]] = {row.pop("tag"): row for row in own.collect().iter_rows(named=True)}
        hours = states.join(places, on=key).group_by("tag", "place", "state").agg(pl.sum("hours").round(4))
        by_tag = defaultdict[str, list[list[object]]](lambda: [[] for _ in range(len(rows))])
        for tag, place, *state in hours.sort("hours", "state", descending=True).collect().iter_rows():
            by_tag[tag][place].append(state)
        for tag, own_states in by_tag.items():
            tags[tag]["states"] = list(own_states)
        return cls(rows.select("name", pl.col(HOURS).round(4)).to_dict(as_series=False), left_out, tags)


def period_tables(
    calendar: pl.DataFrame, summary: pl.LazyFrame, by_shift: pl.LazyFrame, states: pl.LazyFrame, tags: int
) -> dict[str, PeriodTable]:
    """As far as there is room. A shift is named by the day on which it begins."""
    found, room = {}, ROWS // tags
    for period, date in NAMED_BY.items():
        name = pl.concat_str(pl.col("day").dt.to_string(date), "shift", separator=" ", ignore_nulls=True)
        every = calendar.filter(period=period).with_columns(name=name).reverse()
        if len(rows := every.head(room)):
            own = summary.filter(period=period), states.filter(period=period)
            found[period], room = PeriodTable.of(rows, len(every) - len(rows), *own, key="start"), room - len(rows)
    shifts = (
        calendar.filter(period="shift").group_by("shift").agg(pl.col(HOURS).sum(), pl.last("start").str.slice(11, 5))
    )
    if len(shifts) > 1:
        rows = shifts.sort("start", "shift").with_columns(name="shift", full_hours="hours")
        found[COMPARED] = PeriodTable.of(rows, 0, by_shift, states.filter(period="shift"), key="shift")
    return found
