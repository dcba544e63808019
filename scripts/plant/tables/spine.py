"""The grid's rows: segments of evenly spaced instants, and the row that a moment belongs to."""

from typing import Any

import polars as pl

from scripts.errors import Refusal
from scripts.plant.model.arrays import Ints
from scripts.plant.model.contract import Contract

MAX_CELLS = 200_000_000
# More cells than this for each reading, in a large grid, is a wrong sample interval and not a sparse plant.
MAX_CELLS_PER_READING = 10_000
SMALL_GRID = 1_000_000


def segments(arrivals: pl.DataFrame, plant: Contract, settings: dict[str, Any]) -> pl.DataFrame:
    """A row for each segment and regime in it: `start`, `interval_us`, `rows`, and `offset`, its first grid row."""
    intervals = {index: round(regime.interval_seconds * 1e6) for index, regime in enumerate(plant.regimes)}
    time = pl.col("event_time")
    moments = arrivals.select("regime", "event_time").sort("regime", "event_time")
    moments = moments.with_columns(interval_us=pl.col("regime").replace_strict(intervals, return_dtype=pl.Int64))
    unbroken = settings["max_gap_minutes"] is None
    longest = max(settings["segment_gap_minutes"], settings["max_gap_minutes"] or 0) * 60e6
    silence = time.diff().dt.total_microseconds() > pl.max_horizontal(longest, 1.5 * pl.col("interval_us"))
    for start, end in _long_sessions(plant, longest):
        silence &= (time.shift().dt.epoch("us") < start) | (time.dt.epoch("us") > end)
    stretches = (
        moments.group_by("regime", "interval_us", stretch=(silence & (not unbroken)).fill_null(False).cum_sum())
        .agg(start=time.min(), end=time.max())
        .sort("start", "regime")
    )
    if unbroken:
        _require_one_timeline(stretches, plant)
        stretches = stretches.with_columns(pl.col("start", "interval_us").min(), pl.col("end").max())
    span = (pl.col("end") - pl.col("start")).dt.total_microseconds()
    table = stretches.with_columns(
        segment=pl.int_range(pl.len()) * (not unbroken), rows=_nearest(span, pl.col("interval_us")) + 1
    ).with_columns(offset=(pl.col("rows").cum_sum() - pl.col("rows")) * (not unbroken))
    _require_sane_size(sum(table.unique("segment")["rows"]), int(arrivals["readings"].sum()), plant, unbroken)
    return table.select("segment", "regime", "start", "end", "interval_us", "rows", "offset")


def spine(table: pl.DataFrame) -> pl.DataFrame:
    """A row for each instant, with its segment's interval and its first and last row."""
    return (
        table.unique("segment", keep="first", maintain_order=True)
        .with_columns(step=pl.int_ranges("rows"))
        .explode("step")
        .select(
            (pl.col("start") + pl.duration(microseconds=pl.col("step") * pl.col("interval_us"))).alias("event_time"),
            "segment",
            "interval_us",
            first_row="offset",
            last_row=pl.col("offset") + pl.col("rows") - 1,
        )
    )


def place(readings: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Add each reading's nearest `row` and its `distance` from it. One that is in no segment is left out."""
    reach = table.with_columns(opens=pl.col("start") - pl.duration(microseconds=pl.col("interval_us") // 2))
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


def quarantined_rows(path: str, table: pl.DataFrame) -> dict[str, Ints]:
    """For each tag, the rows for which a reading came and was set aside."""
    suspect = pl.scan_parquet(path).select("tag", "regime", event_time="sample_time").drop_nulls().collect()
    by_tag = place(suspect, table).group_by("tag").agg(pl.col("row").unique())
    return {tag: rows.to_numpy() for tag, rows in zip(by_tag["tag"], by_tag["row"], strict=True)}


def _long_sessions(plant: Contract, longest_us: float) -> set[tuple[int, int]]:
    """A live Sparkplug node's silence is no break, however long."""
    spans = {(session.start_ms * 1000, session.end_ms * 1000) for session in plant.sessions}
    return {(start, end) for start, end in spans if end - start > longest_us}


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
