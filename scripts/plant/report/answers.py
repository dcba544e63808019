"""What the page says in figures: how the plant stands at the record's end, and the review of each tag."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

import polars as pl

from scripts.plant.detect.episodes import CONFIDENCES
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.summaries import Review
from scripts.reporting.prose import listed, share
from scripts.units import MINUTES_PER_HOUR

FIGURES = ["mean", "min", "max", "total", "availability_pct"]
SHOWN_STATES = 3
NEAR_THE_END = 10  # scores


class PlantState(StrEnum):
    NOTHING_UNUSUAL = "nothing unusual"
    CALM = "calm"
    DISTURBED = "disturbed"  # an episode had not ended when the review did
    NOT_BACK = "not back"  # the last one's tags stayed where they went
    CUT_SHORT = "cut short"  # by a stop or a silence, which lasted


@dataclass(frozen=True)
class Standing:
    state: PlantState
    since: datetime | None
    unjudged_since: datetime | None  # if the review ends in a stop or a silence
    confidence: str | None  # of the last episode


@dataclass(frozen=True)
class TagFigures:
    """Over the whole review."""

    tag: Column
    mean: float | None
    min: float | None
    max: float | None
    total: float | None
    total_unit: str | None
    availability_pct: float | None
    hours_low: float | None
    hours_high: float | None
    ppk: float | None
    states: str | None  # the share of the time in each

    @property
    def has_limits(self) -> bool:
        return self.hours_low is not None or self.hours_high is not None

    @property
    def hours_outside(self) -> float:
        return (self.hours_low or 0) + (self.hours_high or 0)


def standing(episodes: pl.DataFrame, scores: pl.DataFrame, review: Review) -> Standing:
    judged = scores.filter(pl.col("score").is_not_null(), pl.col("event_time") < review.end.astimezone(UTC))
    judged_until = judged.select(pl.max("event_time")).item() or review.end
    near = NEAR_THE_END * (judged.select(pl.col("event_time").diff().median()).item() or timedelta())
    unjudged_since = judged_until if judged_until + near < review.end else None

    state, since, confidence = PlantState.NOTHING_UNUSUAL, None, None
    if len(episodes):
        since, end, ended_by, confidence = episodes.sort("end").select("start", "end", "ended_by", "confidence").row(-1)
        if end >= review.end or (ended_by == "end of data" and end + near >= judged_until):
            state = PlantState.CUT_SHORT if unjudged_since else PlantState.DISTURBED
        elif ended_by == "becoming usual":
            state = PlantState.NOT_BACK
        else:
            state, since = PlantState.CALM, end
    return Standing(state, since, unjudged_since, confidence)


def unexplained(episodes: pl.DataFrame) -> dict[str, int]:
    """How many of the episodes that no note explains have each confidence, the highest first."""
    confidence = episodes.filter(~pl.col("explained"))["confidence"].cast(CONFIDENCES)
    return dict(confidence.value_counts().sort("confidence").rows())


def sensors_checked(plant: Contract, review: Review) -> int:
    """A calculated tag is no sensor, and none can be checked without time in which the plant runs and has data."""
    has_time = review.availability_pct and review.running_hours != 0
    return sum(not tag.formula for tag in plant.tags) if has_time else 0


def minutes_between_campaigns(review: Review) -> int:
    return round((review.end - review.start) / timedelta(minutes=1) - review.hours * MINUTES_PER_HOUR)


def _state_shares(path: str) -> dict[str, str]:
    months = pl.read_parquet(path).filter(period="month")
    hours = months.group_by("tag", "state").agg(pl.col("hours").sum().round(6)).sort("hours", "state", descending=True)
    return {
        str(tag): listed([f"{state} {share(time, sum(own['hours']))}" for _, state, time in own.rows()], SHOWN_STATES)
        for (tag,), own in hours.partition_by("tag", as_dict=True).items()
    }


def tag_figures(plant: Contract, overall: pl.DataFrame, states: str) -> list[TagFigures]:
    shares = _state_shares(states)
    rows = overall.select(*FIGURES, "total_unit", "hours_low", "hours_high", "ppk").iter_rows(named=True)
    return [TagFigures(tag, **row, states=shares.get(tag.name)) for tag, row in zip(plant.tags, rows, strict=True)]
