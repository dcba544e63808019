"""Give each reading of one capture a reason for quarantine, or none, by a pandera schema made from its birth."""

import math
from datetime import datetime
from typing import Any

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context

from scripts.common.files import UTC_TIME, read_json, write_parquet
from scripts.common.job import Job, run
from scripts.plant.birth import Birth, births_of_one_plant
from scripts.plant.limits import plausible_ranges, severity

MINUTE = 60e6  # microseconds
# Plant time is clipped to the years 1 to 9999, which a wild receivedAt at a high acceleration would leave.
CALENDAR = (-62_135_596_800e6, 253_402_300_799e6)


def on_plant_clock(wall: pl.Expr, birth: Birth) -> pl.Expr:
    """plantEpoch + (wall − plantEpoch) × accelerationFactor."""
    if birth.plant_epoch is None or birth.acceleration_factor == 1:
        return wall
    epoch = pl.lit(birth.plant_epoch).dt.epoch("us")
    plant = epoch + (wall.dt.epoch("us") - epoch) * birth.acceleration_factor
    return plant.clip(*CALENDAR).round().cast(pl.Int64).cast(UTC_TIME)


def in_collection_window(birth: Birth, began: datetime, settings: dict[str, Any]) -> pl.Expr:
    """The window closes at the message's arrival and opens one backlog earlier, each widened by the clock's slack.

    A broker queues messages for a collector that is away. So a message that says it was sent earlier than it
    arrived is believed, but only as far back as the collection's first arrival.
    """
    slack = settings["clock_slack_minutes"] * MINUTE * birth.acceleration_factor
    arrived = pl.col("received_plant").dt.epoch("us")
    queued = pl.max_horizontal(pl.col("server_time"), on_plant_clock(pl.lit(began), birth)).dt.epoch("us")
    sent = pl.when(pl.col("server_time").is_null()).then(arrived).otherwise(pl.min_horizontal(arrived, queued))
    opens = sent - settings["backlog_hours"] * 60 * MINUTE - slack
    return pl.col("event_time").dt.epoch("us").is_between(opens, arrived + slack)


def rules(plant: str, birth: Birth, began: datetime, settings: dict[str, Any]) -> dict[str, pl.Expr]:
    """Each reason for quarantine, and what a reading must satisfy to escape it. The first that fails is given."""
    ranges = plausible_ranges(birth.tags, settings["unit_ranges"], settings["tag_ranges"])
    lowest, highest = (
        pl.col("tag").replace_strict(
            {name: float(limit) for name, bounds in ranges.items() if (limit := bounds[side]) is not None},
            default=unbounded,
            return_dtype=pl.Float64,
        )
        for side, unbounded in enumerate([-math.inf, math.inf])
    )
    return {
        "another plant": pl.col("plant") == plant,
        "undeclared tag": pl.col("tag").is_in([tag.name for tag in birth.tags]),
        "bad status": ~severity("Bad"),
        "uncertain status": ~severity("Uncertain"),
        "unknown status": severity("Good"),
        "missing value": pl.col("value").is_not_null() | pl.col("value_text").is_not_null(),
        "not a finite number": pl.col("value").is_finite(),
        "out of range": pl.col("value").is_between(lowest, highest),
        "unreadable event time": pl.col("event_time").is_not_null(),
        "outside collection window": in_collection_window(birth, began, settings),
    }


def schema(passes: dict[str, pl.Expr]) -> pa.DataFrameSchema:
    def check(reason: str, rule: pl.Expr) -> pa.Check:
        # pandera lets a check that evaluates to null pass.
        return pa.Check(lambda data: data.lazyframe.select(rule.fill_null(False)), name=reason, error=reason)

    types = {"tag": pl.String(), "value": pl.Float64(), "status": pl.String(), "event_time": UTC_TIME}
    columns = {name: pa.Column(dtype, nullable=True) for name, dtype in types.items()}
    return pa.DataFrameSchema(columns, checks=[check(reason, rule) for reason, rule in passes.items()])


def validate(
    readings: pl.DataFrame, plant: str, birth: Birth, began: datetime, settings: dict[str, Any]
) -> pl.DataFrame:
    """Add `reason` (null for a sound reading), the arrival on the plant clock, and the birth that governs it."""
    readings = readings.with_columns(
        received_plant=on_plant_clock(pl.col("received_at"), birth),
        birth=pl.lit(birth.id),
        epoch=pl.lit(birth.plant_epoch, UTC_TIME),
    )
    passes = rules(plant, birth, began, settings)
    reasons = pl.repeat(None, len(readings), dtype=pl.String, eager=True)
    try:
        # pandera checks no data in a LazyFrame, and an environment variable can switch it off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema(passes).validate(readings, lazy=True)
    except pa.errors.SchemaErrors as errors:
        failures = errors.failure_cases
        if failures["index"].has_nulls():  # a wrong type or a check that raised: a bug, which must not pass rows
            raise
        first = failures.group_by("index").agg(pl.col("check").cast(pl.Enum(list(passes))).min().cast(pl.String))
        reasons = reasons.scatter(first["index"], first["check"])
    return readings.with_columns(reason=reasons)


def governed(file: str, files: list[str], births: list[tuple[str, int, Birth]]) -> list[tuple[int, Birth]]:
    """The line from which each birth governs this file. The first birth also governs what came before it."""
    earlier = [birth for name, _, birth in births if files.index(name) < files.index(file)]
    stretches = [(0, earlier[-1] if earlier else births[0][2])]
    for name, line, birth in births:
        if name == file and birth != stretches[-1][1]:
            stretches.append((line, birth))
    return stretches


def validate_capture(
    readings: pl.DataFrame, file: str, headers: list[dict[str, Any]], settings: dict[str, Any]
) -> pl.DataFrame:
    plant, births = births_of_one_plant(headers, settings["plant"])
    began = min(datetime.fromisoformat(header["first_arrival"]) for header in headers if header["first_arrival"])
    stretches = governed(file, [header["file"] for header in headers], births)
    ends = [line for line, _ in stretches[1:]] + [math.inf]
    parts = [
        validate(readings.filter(pl.col("line") >= start, pl.col("line") < end), plant, birth, began, settings)
        for (start, birth), end in zip(stretches, ends, strict=True)
    ]
    return pl.concat(parts).drop("plant").with_columns(file=pl.lit(file))


def main(job: Job) -> None:
    headers = [read_json(path) for path in job.input.headers]
    checked = validate_capture(
        pl.read_parquet(job.input.readings, glob=False), job.wildcards.capture, headers, job.params.settings
    )
    write_parquet(checked, job.output.checked)


if __name__ == "__main__":
    run(main)
