"""The grid's rows: segments of evenly spaced instants, and the row that a moment belongs to.

A regime is a clock, a sample interval and units under which readings can share a grid. A segment is a stretch of one
regime with no long silence in it. The grid's rows are one segment's instants after another's:

    segment  start  interval  rows  offset
    0        08:00  1 min     3     0         rows 0 to 2 are 08:00, 08:01 and 08:02
    1        20:30  1 min     2     3         rows 3 and 4 are 20:30 and 20:31
"""

from dataclasses import dataclass
from typing import Self

import polars as pl

from scripts.errors import Refusal
from scripts.plant.model.arrays import Ints, microseconds
from scripts.plant.model.contract import Contract
from scripts.units import MILLISECOND, MINUTE, SECOND

MAX_CELLS = 200_000_000
# More cells than this for each reading, in a large grid, is a wrong sample interval and not a sparse plant.
MAX_CELLS_PER_READING = 10_000
SMALL_GRID = 1_000_000
LEAST_SILENCE = 1.5  # sample intervals: the step from one sample to the next ends no segment, however long


@dataclass(frozen=True)
class Rows:
    """The grid's rows. Each array has an entry for each row."""

    table: pl.DataFrame  # `event_time` and `segment`
    time_us: Ints
    interval_us: Ints
    segment_first: Ints  # the first row of its segment
    segment_last: Ints

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    def of(cls, segments: pl.DataFrame) -> Self:
        rows = segments.unique("segment", keep="first", maintain_order=True).with_columns(step=pl.int_ranges("rows"))
        time = pl.col("start") + pl.duration(microseconds=pl.col("step") * pl.col("interval_us"))
        rows = rows.explode("step").with_columns(event_time=time).rechunk()
        return cls(
            table=rows.select("event_time", "segment"),
            time_us=microseconds(rows["event_time"]),
            interval_us=rows["interval_us"].to_numpy(),
            segment_first=rows["offset"].to_numpy(),
            segment_last=(rows["offset"] + rows["rows"] - 1).to_numpy(),
        )


def find_segments(
    arrivals: pl.DataFrame, plant: Contract, max_gap_minutes: float | None, segment_gap_minutes: float
) -> pl.DataFrame:
    """A row for each segment and regime in it: `start`, `interval_us`, `rows`, and `offset`, its first grid row."""
    if max_gap_minutes is None:
        stretches = _stretches(arrivals, plant, breaks=pl.repeat(False, pl.len()))
        _require_one_timeline(stretches, plant)
        whole = stretches.with_columns(pl.col("start", "interval_us").min(), pl.col("end").max())
        table = whole.with_columns(segment=pl.lit(0, pl.Int64), rows=_length(), offset=pl.lit(0, pl.Int64))
    else:
        longest_us = max(segment_gap_minutes, max_gap_minutes) * MINUTE
        stretches = _stretches(arrivals, plant, breaks=_after_a_silence(plant, longest_us))
        table = stretches.with_columns(segment=pl.int_range(pl.len()), rows=_length())
        table = table.with_columns(offset=pl.col("rows").cum_sum() - pl.col("rows"))
    rows, readings = sum(table.unique("segment")["rows"]), int(arrivals["readings"].sum())
    _require_sane_size(rows, readings, plant, unbroken=max_gap_minutes is None)
    return table.select("segment", "regime", "start", "end", "interval_us", "rows", "offset")


def place(readings: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    """Add each reading's nearest `row` and its `distance` from it. One that is in no segment is left out."""
    reach = segments.with_columns(opens=pl.col("start") - pl.duration(microseconds=pl.col("interval_us") // 2))
    elapsed = (pl.col("event_time") - pl.col("start")).dt.total_microseconds()
    return (
        readings.sort("event_time")
        .join_asof(reach.sort("opens"), left_on="event_time", right_on="opens", by="regime", check_sortedness=False)
        .with_columns(step=_nearest(elapsed, pl.col("interval_us")))
        .filter(pl.col("step") < pl.col("rows"))
        .select(
            *readings.columns,
            row=pl.col("offset") + pl.col("step"),
            distance=(elapsed - pl.col("step") * pl.col("interval_us")).abs(),
        )
    )


def quarantined_rows(path: str, segments: pl.DataFrame) -> dict[str, Ints]:
    """For each tag, the rows for which a reading came and was set aside."""
    suspect = pl.scan_parquet(path).select("tag", "regime", event_time="sample_time").drop_nulls().collect()
    by_tag = place(suspect, segments).group_by("tag").agg(pl.col("row").unique())
    return {tag: rows.to_numpy() for tag, rows in zip(by_tag["tag"], by_tag["row"], strict=True)}


def _stretches(arrivals: pl.DataFrame, plant: Contract, breaks: pl.Expr) -> pl.DataFrame:
    """Each regime's event times, cut before each that `breaks` marks."""
    intervals = {index: round(regime.interval_seconds * SECOND) for index, regime in enumerate(plant.regimes)}
    moments = arrivals.select("regime", "event_time").sort("regime", "event_time")
    moments = moments.with_columns(interval_us=pl.col("regime").replace_strict(intervals, return_dtype=pl.Int64))
    by_stretch = moments.group_by("regime", "interval_us", stretch=breaks.fill_null(False).cum_sum())
    return by_stretch.agg(start=pl.col("event_time").min(), end=pl.col("event_time").max()).sort("start", "regime")


def _after_a_silence(plant: Contract, longest_us: float) -> pl.Expr:
    """A live Sparkplug node's silence is no break, however long."""
    time = pl.col("event_time").dt.epoch("us")
    silence = time.diff() > pl.max_horizontal(longest_us, LEAST_SILENCE * pl.col("interval_us"))
    for start, end in {(each.start_ms * MILLISECOND, each.end_ms * MILLISECOND) for each in plant.sessions}:
        if end - start > longest_us:
            silence &= (time.shift() < start) | (time > end)
    return silence


def _length() -> pl.Expr:
    return _nearest((pl.col("end") - pl.col("start")).dt.total_microseconds(), pl.col("interval_us")) + 1


def _nearest(elapsed: pl.Expr, interval: pl.Expr) -> pl.Expr:
    return (elapsed + interval // 2) // interval


def _require_one_timeline(stretches: pl.DataFrame, plant: Contract) -> None:
    regimes = [plant.regimes[index] for index in stretches["regime"]]
    overlap = (stretches["start"] <= stretches["end"].cum_max().shift()).any()
    if (overlap and len({regime.clock for regime in regimes}) > 1) or any(
        one.changed_units(other) for one in regimes for other in regimes
    ):
        raise Refusal(
            "`max_gap_minutes: null` asks for one grid, but the births change a tag's unit, or restart the plant "
            "clock over times already recorded. Give `max_gap_minutes` a number, so that each part is a segment."
        )


def _require_sane_size(rows: float, readings: int, plant: Contract, unbroken: bool) -> None:
    cells = rows * len(plant.tags)
    if cells > min(MAX_CELLS, max(SMALL_GRID, MAX_CELLS if unbroken else MAX_CELLS_PER_READING * readings)):
        interval = min(regime.interval_seconds for regime in plant.regimes)
        raise Refusal(
            f"the grid would have {cells:,.0f} cells for {readings:,} readings; the limits are {MAX_CELLS:,} in all "
            f"and {MAX_CELLS_PER_READING:,} a reading. Check the birth's sample interval of {interval:g} s, "
            "lower `max_gap_minutes`, or share the captures between folders."
        )
