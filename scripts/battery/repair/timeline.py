"""One test's records from all its files: each once, in order, with a time in UTC."""

from datetime import UTC, datetime

import polars as pl

from scripts.battery.fields import Repairs, has
from scripts.errors import Refusal
from scripts.formats.files import SET_ASIDE
from scripts.units import SECOND, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

# The wall clock may differ from the test time by this much from one record to the next without meaning anything.
CLOCK_JITTER = 90
SUMMER_TIME = (30 * SECONDS_PER_MINUTE, SECONDS_PER_HOUR)
TIME = pl.col("time")
WALL = pl.col("wall").dt.epoch("us") / SECOND


def once(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records without repeats, and the repeats that had other values. The newest or fullest source wins."""
    if records["numbered"].any():
        if not records["numbered"].fill_null(False).all():
            raise Refusal(
                f"{', '.join(records['file'].unique().sort())} mix JSON records and an export. "
                f"Give each its own test_id."
            )
        key = ["cycle", "step_count", "record"]
        ranked = records.with_row_index("order").sort("update_ts", "order", descending=[True, False], nulls_last=True)
    else:
        records = records.with_columns(size=pl.len().over("file"), opens=pl.col("wall").min().over("file"))
        # Without a wall clock, the starts of a test and of its resumption differ only in their values.
        key = ["time", "wall", "record", "step_id"]
        if not has(records, "wall"):
            key += ["voltage", "current"]
        # Instruments log two records at one instant. Only a record number shows that the second is a repeat.
        twin = pl.int_range(pl.len()).over(pl.struct("file", *key).rle_id())
        twin = pl.when(pl.col("record").is_null()).then(twin).otherwise(0)
        records, key = records.with_columns(twin=twin), [*key, "twin"]
        ranked = (
            records.sort("opens", maintain_order=True)
            .with_row_index("order")
            .sort("size", "order", descending=[True, False])
        )
    first = pl.struct(key).is_first_distinct()
    if ranked.select(first.all()).item():
        return ranked.sort("order"), SET_ASIDE.to_frame()
    ranked = ranked.with_columns(first=first, place=pl.col("order").min().over(key))
    differs = pl.any_horizontal(pl.col(name) != pl.col(name).first().over(key) for name in ("voltage", "current"))
    text = pl.format("time {} s, {} V, {} A", "time", "voltage", "current")
    conflicts = ranked.filter(differs).select("file", "line", reason=pl.lit("conflict"), text=text).sort("file", "line")
    return ranked.filter("first").sort("place"), conflicts


def in_order(records: pl.DataFrame) -> pl.DataFrame:
    if records["numbered"].any():
        return records.sort("cycle", "step_count", "record")
    if not records["record"].has_nulls() and records["record"].is_unique().all():
        return records.sort("record")
    # A late record takes the wall clock back with it. A restart does not.
    back = TIME.diff()
    restart = (back < -2) & (WALL.diff() > back / 2).fill_null((0.01 * TIME.shift() >= TIME) & (TIME.shift(-1) >= TIME))
    return records.sort(restart.fill_null(False).cum_sum(), "time", maintain_order=True)


def with_timestamps(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """Add `timestamp`, and `running`: the seconds since the record before, not counting a pause.

    The test time says how long things took, and the wall clock only when the test began and when it stood still.
    So a wall clock that is set back, or jumps by a change to summer time, distorts nothing.
    """
    if records["numbered"].any():
        return records.with_columns(
            timestamp="wall", running=(pl.col("wall").diff().dt.total_microseconds() / SECOND).clip(0).fill_null(0)
        )
    records = records.with_columns(micros=(TIME * SECOND).round().cast(pl.Int64))
    repairs.note(records.filter(TIME.diff() < -2), "test time restarts", "The time carries on from the record before.")
    records = records.with_columns(step=pl.col("micros").diff().clip(0).fill_null(0))
    records = records.with_columns(running=pl.col("step") / SECOND, elapsed=pl.col("step").cum_sum())
    if not has(records, "wall"):
        repairs.note(
            records, "no start date", "Times count from 1970-01-01. Give the file a `start` in `battery_files`."
        )
        return records.with_columns(
            timestamp=datetime(1970, 1, 1, tzinfo=UTC)
            + pl.duration(microseconds=pl.col("elapsed") + pl.col("micros").first())
        )
    origin = (pl.col("wall").dt.epoch("us") - pl.col("elapsed")).forward_fill().backward_fill()
    # The median of three neighbours, so that one wild stamp is no jump.
    before, after = origin.shift().fill_null(origin), origin.shift(-1).fill_null(origin)
    steady = pl.max_horizontal(
        pl.min_horizontal(before, origin), pl.min_horizontal(pl.max_horizontal(before, origin), after)
    )
    records = records.with_columns(origin=steady).with_columns(jump=pl.col("origin").diff().fill_null(0))
    jump, resumed = pl.col("jump") / SECOND, (TIME.diff() < -2).fill_null(False)
    summer = pl.any_horizontal((jump - shift).abs() < 5 for shift in SUMMER_TIME) & ~resumed
    pause = ((jump > CLOCK_JITTER) & ~summer) | (resumed & (jump > 0))
    repairs.note(
        records.filter((jump < -CLOCK_JITTER) | summer),
        "wall clock jump",
        "The wall clock was set, and the test time was followed.",
    )
    repairs.note(
        records.filter(pause), "pause", "The wall clock ran on while the test time stood still, and was followed."
    )
    since_1970 = pl.col("origin").first() + pl.col("elapsed") + pl.when(pause).then("jump").otherwise(0).cum_sum()
    return records.with_columns(timestamp=since_1970.cast(records["wall"].dtype))
