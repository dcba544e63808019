"""One test's records from all its files: each once, in order, with a time in UTC."""

from datetime import UTC, datetime

import polars as pl

from scripts.battery.accounts import REPEATS
from scripts.battery.fields import Repairs, has, has_record_numbers
from scripts.errors import Refusal
from scripts.formats.files import SET_ASIDE
from scripts.units import SECOND, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

# The wall clock may differ from the test time by this much from one record to the next without meaning anything.
CLOCK_JITTER = 90
SUMMER_TIME = (30 * SECONDS_PER_MINUTE, SECONDS_PER_HOUR)
TIME = pl.col("time")
WALL = pl.col("wall").dt.epoch("us") / SECOND


def taken(records: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """These rows, each named once. Nothing is copied if they are all the rows, in order."""
    return records if len(rows) == len(records) and rows.is_sorted() else records[rows]


def sorted_by(records: pl.DataFrame, *keys: str | pl.Expr) -> pl.DataFrame:
    return taken(records, records.select(pl.arg_sort_by(keys, maintain_order=True)).to_series())


def export_keys(records: pl.DataFrame) -> pl.DataFrame:
    """For each record of an export, the values that a repeat of it would share."""
    # Without a wall clock, the starts of a test and of its resumption differ only in their values.
    key = ["time", "wall", "record", "step_id", *([] if has(records, "wall") else ["voltage", "current"])]
    # Instruments log two records at one instant. Only a record number shows that the second is a repeat.
    row = pl.int_range(pl.len(), dtype=pl.UInt32)
    is_new = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("file", *key))
    twin = row - pl.when(is_new).then(row).forward_fill()
    return records.select(*key, twin=pl.when(pl.col("record").is_null()).then(twin).otherwise(0))


def once(records: pl.DataFrame, repairs: Repairs) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records without repeats, and the repeats that had other values. The newest or fullest source wins."""
    if records["numbered"].any():
        if not records["numbered"].fill_null(False).all():
            raise Refusal(
                f"{', '.join(sorted(records['file'].unique()))} mix JSON records and an export. "
                f"Give each its own test_id."
            )
        keys, rank = records.select("cycle", "step_count", "record"), pl.col("update_ts")
    else:
        if records["file"].n_unique() > 1:
            records = sorted_by(records, pl.col("wall").min().over("file"))
        keys, rank = export_keys(records), pl.len().over("file")
    hashes = keys.hash_rows()
    if hashes.n_unique() == len(records):
        return records, SET_ASIDE.to_frame()
    # Only records that share a hash can be repeats, so only those are compared.
    shares_hash, key = hashes.is_duplicated(), keys.columns
    values = (name for name in ("file", "line", "time", "voltage", "current") if name not in key)
    compared = keys.hstack(records.select(*values, rank=rank)).with_row_index("order")
    ranked = compared.filter(shares_hash).sort("rank", "order", descending=[True, False], nulls_last=True)
    ranked = ranked.with_columns(winner=pl.col("order").first().over(key))
    differs = pl.any_horizontal(pl.col(name) != pl.col(name).first().over("winner") for name in ("voltage", "current"))
    conflicts = ranked.filter(differs).select(
        pl.col("file").cast(pl.String),
        "line",
        reason=pl.lit("conflict"),
        text=pl.format("time {} s, {} V, {} A", "time", "voltage", "current"),
    )
    repairs.note_set_aside(conflicts)
    repairs.note_lines(ranked.filter(~differs, pl.col("order") != pl.col("winner")), REPEATS, "Each was counted once:")
    # A winner stands where the first of its repeats stood.
    winners = ranked.group_by("winner").agg(place=pl.col("order").min())
    unrivalled = compared.select(winner="order", place="order").filter(~shares_hash)
    return taken(records, pl.concat([winners, unrivalled]).sort("place")["winner"]), conflicts.sort("file", "line")


def in_order(records: pl.DataFrame) -> pl.DataFrame:
    if records["numbered"].any():
        return sorted_by(records, "cycle", "step_count", "record")
    if has_record_numbers(records):
        return sorted_by(records, "record")
    # A late record takes the wall clock back with it. A restart does not.
    back = TIME.diff()
    restart = (back < -2) & (WALL.diff() > back / 2).fill_null((0.01 * TIME.shift() >= TIME) & (TIME.shift(-1) >= TIME))
    return sorted_by(records, restart.fill_null(False).cum_sum(), "time")


def with_timestamps(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """Add `timestamp`, `test_time`, and `running`: the seconds since the record before, not counting a pause.

    The test time says how long things took, and the wall clock only when the test began and when it stood still.
    So a wall clock that is set back, or jumps by a change to summer time, distorts nothing. Such a
    `wall` gives way to the timestamps, and any other stays as it was logged.
    """
    if records["numbered"].any():
        running = (pl.col("wall").diff().dt.total_microseconds() / SECOND).clip(0).fill_null(0)
        return records.with_columns(timestamp="wall", running=running, test_time=running.cum_sum().round(6))
    records = records.with_columns(micros=(TIME * SECOND).round().cast(pl.Int64))
    repairs.note(records, "test time restarts", "The time carries on from the record before.", where=TIME.diff() < -2)
    records = records.with_columns(step=pl.col("micros").diff().clip(0).fill_null(0))
    records = records.with_columns(running=pl.col("step") / SECOND, elapsed=pl.col("step").cum_sum()).drop("step")
    since_zero = pl.col("elapsed") + pl.col("micros").first()
    records = records.with_columns(test_time=(since_zero / SECOND).round(6))
    if not has(records, "wall"):
        undated = datetime(1970, 1, 1, tzinfo=UTC) + pl.duration(microseconds=since_zero)
        return records.with_columns(timestamp=undated).drop("micros", "elapsed")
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
    was_set = (jump < -CLOCK_JITTER) | summer
    repairs.note(records, "wall clock jump", "The wall clock was set, and the test time was followed.", where=was_set)
    repairs.note(
        records, "pause", "The wall clock ran on while the test time stood still, and was followed.", where=pause
    )
    since_1970 = pl.col("origin").first() + pl.col("elapsed") + pl.when(pause).then("jump").otherwise(0).cum_sum()
    records = records.with_columns(timestamp=since_1970.cast(records["wall"].dtype))
    if records.select((was_set | pl.col("wall").is_null() | (WALL.diff() < 0)).any()).item():
        records = records.with_columns(wall="timestamp")
    return records.drop("micros", "elapsed", "origin", "jump")
