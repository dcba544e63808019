"""The mark of a misread zone: times that stay an hour or more from their arrival, by whole quarters of an hour."""

import polars as pl

from scripts.plant.model.readings import TEXT
from scripts.plant.model.topics import WRONG_ZONE
from scripts.units import MINUTE

ZONE_STEP, LEAST_OFFSET, MOST_OFFSET, NEAR = 15, 60, 26 * 60, 2  # minutes
MOST, LEAST_MESSAGES = 0.5, 3


def without_wrong_zones(readings: pl.DataFrame, is_local: pl.Series) -> pl.DataFrame:
    """Those of such a topic get a `fault`. `is_local` marks the times that name no zone.

    Any other may be the start of an hour's or a day's total, unless the topic comes more often than that.
    """
    ahead = (pl.col("event_time") - pl.col("received_at")).dt.total_microseconds() / MINUTE
    if not readings.select((ahead.abs() >= LEAST_OFFSET - NEAR).any()).item():
        return readings
    timed = readings.with_columns(is_local=is_local).drop_nulls("event_time").group_by("topic", "message")
    messages = timed.agg(pl.first("received_at"), pl.col("is_local").any(), ahead=ahead.max()).sort("message")
    offset = (pl.col("ahead").median() / ZONE_STEP).round() * ZONE_STEP
    step = pl.col("received_at").diff().dt.total_microseconds().median() / MINUTE
    is_quick = (pl.len() >= LEAST_MESSAGES) & (step < offset.abs() / 4)
    is_off = offset.abs().is_between(LEAST_OFFSET, MOST_OFFSET) & (
        ((pl.col("ahead") - offset).abs() <= NEAR).mean() > MOST
    )
    off = messages.group_by("topic").agg(is_wrong=is_off & (pl.col("is_local").any() | is_quick)).filter("is_wrong")
    is_wrong = pl.col("topic").is_in(off["topic"].implode()) & pl.col("event_time").is_not_null()
    return readings.with_columns(fault=pl.when(is_wrong).then(pl.lit(WRONG_ZONE, TEXT)).otherwise("fault"))
