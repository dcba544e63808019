"""The mark of a misread zone: times that name none, and stay whole hours or half hours from their arrival."""

import polars as pl

from scripts.errors import Refusal
from scripts.plant.model.read_as import pasted
from scripts.reporting.prose import duration
from scripts.units import MINUTE

ZONE_STEP, LEAST_OFFSET, MOST_OFFSET, NEAR = 15, 60, 26 * 60, 2  # minutes
LEAST_MESSAGES, MOST = 3, 0.5


def require_right_zone(local: pl.DataFrame, file: str, zone: str) -> None:
    """`local` has such readings' `topic`, `message`, `event_time` and `received_at`."""
    ahead = (pl.col("event_time") - pl.col("received_at")).dt.total_microseconds() / MINUTE
    messages = local.group_by("topic", "message").agg(ahead=ahead.max())
    offset = (pl.col("ahead").median() / ZONE_STEP).round() * ZONE_STEP
    by_topic = messages.group_by("topic").agg(
        pl.len(), offset=offset, steady=((pl.col("ahead") - offset).abs() <= NEAR).mean()
    )
    off = by_topic.filter(
        pl.col("len") >= LEAST_MESSAGES,
        pl.col("steady") > MOST,
        pl.col("offset").abs().is_between(LEAST_OFFSET, MOST_OFFSET),
    )
    for topic, minutes in off.sort("topic").select("topic", "offset").head(1).iter_rows():
        cause = (
            f"{file}: the times on {topic} name no zone, and taken as {zone} they are {duration(abs(minutes))} "
            f"{'after' if minutes > 0 else 'before'} their arrival. Set `timezone` to the site's."
        )
        entry = {"mqtt_tags": {topic: {"timezone": "Europe/Oslo"}}}
        raise Refusal(f"{cause}\n{pasted('If this topic has its own, or is right as it is, name that zone', entry)}")
