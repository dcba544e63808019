"""Cut the record into segments, and refuse a grid that is past the limits before any of it is made."""

import math

import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import UTC_TIME
from scripts.plant.model.contract import Contract
from scripts.plant.model.tidy import StoredBatch, TidyRecord
from scripts.plant.tables.phase import shifts
from scripts.plant.tables.spine import Spine
from scripts.units import MILLISECOND, MINUTE, SECOND

MAX_CELLS = 5_000_000_000
MAX_ROWS = 100_000_000
# More cells than this for each reading, in a large grid, is a wrong sample interval and not a sparse plant.
MAX_CELLS_PER_READING = 10_000
SMALL_GRID, SMALL_UNBROKEN_GRID = 1_000_000, 200_000_000
LEAST_SILENCE = 1.5  # sample intervals: the step from one sample to the next ends no segment, however long
STRETCHES = pl.Schema({"regime": pl.Int32(), "interval_us": pl.Int64(), "start": UTC_TIME, "end": UTC_TIME})
START, END, INTERVAL = pl.col("start"), pl.col("end"), pl.col("interval_us")


def find_segments(
    tidy: TidyRecord,
    plant: Contract,
    max_gap_minutes: float | None,
    segment_gap_minutes: float,
) -> pl.DataFrame:
    """A row for each segment and regime in it: `start`, `interval_us`, `rows`, and `offset`, its first grid row.

    Each batch is cut by itself, and its stretches are then joined to the others'.
    """
    longest_us = math.inf if max_gap_minutes is None else max(segment_gap_minutes, max_gap_minutes) * MINUTE
    breaks = pl.repeat(False, pl.len()) if max_gap_minutes is None else _after_a_silence(plant, longest_us)
    intervals = [round(regime.interval_seconds * SECOND) for regime in plant.regimes]
    unbroken, parts = [], []
    for batch in tidy.batches:
        spells = batch.entry.spells
        if all(each.longest_step_us <= max(longest_us, LEAST_SILENCE * intervals[each.regime]) for each in spells):
            unbroken += [(each.regime, intervals[each.regime], each.first_us, each.last_us) for each in spells]
        else:
            parts.append(_joined(_moments(batch, intervals), breaks))
    parts.append(pl.DataFrame(unbroken, dict.fromkeys(STRETCHES, pl.Int64), orient="row").cast(STRETCHES))
    stretches = _joined(pl.concat(parts).sort("start"), breaks).sort("start", "regime")
    if max_gap_minutes is None:
        _require_one_timeline(stretches, plant)
        segments = stretches.with_columns(START.min(), INTERVAL.min(), END.max(), segment=pl.lit(0, pl.Int64))
    else:
        segments = stretches.with_columns(segment=pl.int_range(pl.len()))
    later = shifts(tidy, Spine(_with_rows(segments), len(plant.regimes)), plant.traits.phase_advantage)
    later = later[segments["segment"].to_numpy()]
    return _with_rows(segments.with_columns(START + pl.Series(later).cast(pl.Duration("us"))))


def _moments(batch: StoredBatch, intervals: list[int]) -> pl.DataFrame:
    """Each as a stretch of no length."""
    is_new = (pl.col("event_time").to_physical().diff() != 0) | (pl.col("regime").diff() != 0)
    moments = batch.table("arrivals", ["event_time", "regime"]).filter(is_new.fill_null(True))
    interval_us = pl.Series(intervals).gather(moments["regime"])
    return moments.select("regime", interval_us=interval_us, start="event_time", end="event_time")


def _with_rows(segments: pl.DataFrame) -> pl.DataFrame:
    rows = ((END - START).dt.total_microseconds() + INTERVAL // 2) // INTERVAL + 1
    counted_once = pl.when(pl.col("segment").is_first_distinct()).then(rows).otherwise(0)
    return segments.select(
        "segment", "regime", "start", "end", "interval_us", rows=rows, offset=counted_once.cum_sum() - rows
    )


def require_sane_size(rows: int, readings: int, plant: Contract, unbroken: bool) -> None:
    cells, interval = rows * len(plant.tags), min(regime.interval_seconds for regime in plant.regimes)
    remedy = plant.traits.smaller_grid.format(interval=interval)
    if cells > max(SMALL_UNBROKEN_GRID if unbroken else SMALL_GRID, MAX_CELLS_PER_READING * readings):
        raise Refusal(
            f"the grid would have {cells:,} cells for {readings:,} readings, and the limit is "
            f"{MAX_CELLS_PER_READING:,} a reading. {remedy}, or lower `max_gap_minutes`."
        )
    if cells > MAX_CELLS or rows > MAX_ROWS:
        raise Refusal(
            f"the grid would have {rows:,} rows and {cells:,} cells, and the limits are {MAX_ROWS:,} and "
            f"{MAX_CELLS:,}. {remedy}, or share the record between folders."
        )


def _joined(stretches: pl.DataFrame, breaks: pl.Expr) -> pl.DataFrame:
    """Each regime's stretches, which are in time order, joined except before those that `breaks` marks."""
    in_order = stretches.sort("regime", maintain_order=True)
    groups = in_order.group_by("regime", "interval_us", run=breaks.fill_null(False).cum_sum(), maintain_order=True)
    return groups.agg(START.min(), END.max()).drop("run")


def _after_a_silence(plant: Contract, longest_us: float) -> pl.Expr:
    """Within a session, a silence is no break, however long."""
    falls_silent, resumes = END.dt.epoch("us").shift(), START.dt.epoch("us")
    silence = resumes - falls_silent > pl.max_horizontal(longest_us, LEAST_SILENCE * INTERVAL)
    for start, end in {(each.start_ms * MILLISECOND, each.end_ms * MILLISECOND) for each in plant.sessions}:
        if end - start > longest_us:
            silence &= (falls_silent < start) | (resumes > end)
    return silence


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
