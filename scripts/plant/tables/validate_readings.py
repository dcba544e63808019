"""Give each reading a reason for quarantine, or none, by a pandera schema made from the birth that governs it."""

from dataclasses import dataclass

import numpy as np
import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context

from scripts.plant.model.arrays import UNDECLARED, indices
from scripts.plant.model.birth import Birth
from scripts.plant.model.limits import LARGEST_READING, Ranges, plausible_ranges
from scripts.plant.model.quality import severity_of_status
from scripts.plant.model.readings import READINGS, TEXT

NOT_A_NUMBER = "not a finite number"


@dataclass(frozen=True)
class Validation:
    """The settings that decide whether a reading is valid."""

    plant: str | None
    clock_slack_minutes: float
    backlog_hours: float
    unit_ranges: Ranges
    tag_ranges: Ranges
    decimal_mark: str | None  # of the tag table


def with_declarations(readings: pl.DataFrame, birth: Birth, settings: Validation) -> pl.DataFrame:
    """Add whether each reading's tag is `declared`, and the `lowest` and `highest` of its plausible values."""
    ranges = plausible_ranges(birth.tags, settings.unit_ranges, settings.tag_ranges)
    names = list(dict.fromkeys(tag.name for tag in birth.tags))
    tag = indices(readings["tag"], pl.Enum(names))
    # The last row is for an undeclared tag. A side with no bound is None, which becomes NaN.
    bounds = np.array([*(ranges.get(name, (None, None)) for name in names), (None, None)], np.float64)
    lowest, highest = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T
    return readings.with_columns(declared=tag != UNDECLARED, lowest=lowest[tag], highest=highest[tag])


def rules(statuses: pl.Series) -> dict[str, pl.Expr]:
    """Each reason for quarantine, and what a reading must satisfy to escape it. The first that fails is given."""

    def status_is(level: str) -> pl.Expr:
        return pl.col("status").is_in([each for each in statuses if severity_of_status(each) == level]).fill_null(False)

    is_state = pl.col("state").is_not_null()
    return {
        "another plant": pl.col("ours"),
        "fault": pl.col("fault").is_null(),
        "undeclared tag": pl.col("declared"),
        "bad status": ~status_is("Bad"),
        "uncertain status": ~status_is("Uncertain"),
        "unknown status": status_is("Good"),
        "missing value": pl.col("value").is_not_null() | pl.col("value_text").is_not_null(),
        NOT_A_NUMBER: pl.col("value").is_finite() | is_state,
        "too large to be a reading": (pl.col("value").abs() < LARGEST_READING) | is_state,
        "out of range": pl.col("value").is_between("lowest", "highest") | is_state,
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
    """Add `reason`, null for a valid reading. They carry `state`, and their message's `ours`, `opens` and `closes`."""
    passes = rules(readings["status"].unique())
    reasons = pl.repeat(None, len(readings), dtype=TEXT, eager=True)
    if readings.is_empty():  # pandera takes some milliseconds even so
        return readings.with_columns(reason=reasons)
    try:
        # pandera checks no data in a LazyFrame, and an environment variable can switch it off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema(passes).validate(with_declarations(readings, birth, settings), lazy=True)
    except pa.errors.SchemaErrors as errors:
        failures = errors.failure_cases
        if failures["index"].has_nulls():  # a wrong type or a check that raised: a bug, which must not pass rows
            raise
        first = failures.group_by("index").agg(pl.col("check").cast(pl.Enum(list(passes))).min().cast(pl.String))
        reasons = reasons.scatter(first["index"], first["check"].cast(TEXT))
    return readings.with_columns(reason=pl.when(reasons == "fault").then("fault").otherwise(reasons))
