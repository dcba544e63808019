"""Give each reading a reason for quarantine, or none, by a pandera schema made from the birth that governs it."""

import math
from dataclasses import dataclass

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context

from scripts.plant.model.birth import Birth
from scripts.plant.model.limits import Ranges, plausible_ranges, severity
from scripts.plant.model.readings import READINGS, TEXT


@dataclass(frozen=True)
class Validation:
    """The settings that decide whether a reading is sound."""

    plant: str | None
    clock_slack_minutes: float
    backlog_hours: float
    unit_ranges: Ranges
    tag_ranges: Ranges


def rules(birth: Birth, statuses: pl.DataFrame, settings: Validation) -> dict[str, pl.Expr]:
    """Each reason for quarantine, and what a reading must satisfy to escape it. The first that fails is given."""
    ranges = plausible_ranges(birth.tags, settings.unit_ranges, settings.tag_ranges)
    names = list(dict.fromkeys(tag.name for tag in birth.tags))
    declared = pl.col("tag").cast(pl.Enum(names), strict=False).to_physical()
    lowest, highest = (
        pl.lit(pl.Series([ranges.get(name, (None, None))[side] for name in names], dtype=pl.Float64))
        .fill_null(unbounded)
        .gather(declared)
        for side, unbounded in enumerate([-math.inf, math.inf])
    )

    def status_is(level: str) -> pl.Expr:
        return pl.col("status").is_in(statuses.filter(severity(level))["status"].to_list()).fill_null(False)

    return {
        "another plant": pl.col("ours"),
        "fault": pl.col("fault").is_null(),
        "undeclared tag": declared.is_not_null(),
        "bad status": ~status_is("Bad"),
        "uncertain status": ~status_is("Uncertain"),
        "unknown status": status_is("Good"),
        "missing value": pl.col("value").is_not_null() | pl.col("value_text").is_not_null(),
        "not a finite number": pl.col("value").is_finite(),
        "out of range": pl.col("value").is_between(lowest, highest),
        "unreadable event time": pl.col("event_time").is_not_null(),
        # An export has no arrival, and so no window.
        "outside collection window": pl.col("event_time").dt.epoch("us").is_between("opens", "closes")
        | pl.col("closes").is_null(),
    }


def schema(passes: dict[str, pl.Expr]) -> pa.DataFrameSchema:
    def check(reason: str, rule: pl.Expr) -> pa.Check:
        # pandera lets a check that evaluates to null pass.
        return pa.Check(lambda data: data.lazyframe.select(rule.fill_null(False)), name=reason, error=reason)

    columns = {name: pa.Column(READINGS[name], nullable=True) for name in ("value", "event_time")}
    return pa.DataFrameSchema(columns, checks=[check(reason, rule) for reason, rule in passes.items()])


def validate(readings: pl.DataFrame, birth: Birth, settings: Validation) -> pl.DataFrame:
    """Add `reason`, null for a sound reading. The readings carry their message's `ours`, `opens` and `closes`."""
    passes = rules(birth, readings.select(pl.col("status").unique().cast(pl.String)), settings)
    reasons = pl.repeat(None, len(readings), dtype=TEXT, eager=True)
    try:
        # pandera checks no data in a LazyFrame, and an environment variable can switch it off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema(passes).validate(readings, lazy=True)
    except pa.errors.SchemaErrors as errors:
        failures = errors.failure_cases
        if failures["index"].has_nulls():  # a wrong type or a check that raised: a bug, which must not pass rows
            raise
        first = failures.group_by("index").agg(pl.col("check").cast(pl.Enum(list(passes))).min().cast(pl.String))
        reasons = reasons.scatter(first["index"], first["check"].cast(TEXT))
    return readings.with_columns(reason=pl.when(reasons == "fault").then("fault").otherwise(reasons))
