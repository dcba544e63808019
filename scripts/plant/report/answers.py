"""What the page says in figures: how the plant stands at the record's end, and the review of each tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import read_csv
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.summaries import Review
from scripts.reporting.prose import listed, share

PERIOD_ROWS = 100_000  # of summary.csv that the page carries, months first
FIGURES = ["mean", "min", "max", "total", "availability_pct"]
SHOWN_STATES = 3
NEAR_THE_END = 10  # rows


@dataclass(frozen=True)
class Standing:
    unexplained: int  # episodes that no note explains
    strong: int  # of those, with high confidence
    running_since: datetime | None  # an episode had not ended when the review did
    not_back_since: datetime | None  # the last one's tags stayed where they went
    calm_since: datetime | None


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
    states: str | None  # the share of the time in each

    @property
    def hours_outside(self) -> float:
        return (self.hours_low or 0) + (self.hours_high or 0)


def standing(episodes: pl.DataFrame, review: Review, segments: Sequence[SegmentRow]) -> Standing:
    unexplained = episodes.filter(~pl.col("explained"))
    counts = len(unexplained), len(unexplained.filter(confidence="high"))
    if episodes.is_empty():
        return Standing(*counts, None, None, None)
    start, end, ended_by = episodes.sort("end").select("start", "end", "ended_by").row(-1)
    last = max(segments, key=lambda part: part.end)
    if end >= review.end or (ended_by == "end of data" and end >= last.end - NEAR_THE_END * last.step):
        return Standing(*counts, start, None, None)
    return Standing(*counts, None, start, None) if ended_by == "becoming usual" else Standing(*counts, None, None, end)


def _state_shares(path: str) -> dict[str, str]:
    months = read_csv(path, text=("period", "tag", "state")).filter(period="month").cast({"hours": pl.Float64})
    hours = months.group_by("tag", "state").agg(pl.col("hours").sum().round(6)).sort("hours", "state", descending=True)
    return {
        str(tag): listed([f"{state} {share(time, sum(own['hours']))}" for _, state, time in own.rows()], SHOWN_STATES)
        for (tag,), own in hours.partition_by("tag", as_dict=True).items()
    }


def tag_figures(plant: Contract, overall: pl.DataFrame, states: str) -> list[TagFigures]:
    shares = _state_shares(states)
    rows = overall.select(*FIGURES, "total_unit", "hours_low", "hours_high").iter_rows(named=True)
    return [TagFigures(tag, **row, states=shares.get(tag.name)) for tag, row in zip(plant.tags, rows, strict=True)]


def by_period(path: str) -> dict[str, dict[str, object]]:
    """For months, days and shifts, as far as there is room: each one's `name`, and by tag its figures in that order."""
    summary = pl.scan_csv(path, infer_schema=False, glob=False)
    sizes, room = dict(summary.group_by("period").len().collect().rows()), PERIOD_ROWS
    found: dict[str, dict[str, object]] = {}
    for period, letters in {"month": 7, "day": 10, "shift": 10}.items():
        if not 0 < sizes.get(period, 0) <= room:
            continue
        room -= sizes[period]
        own = summary.filter(period=period).with_columns(
            pl.col("tag", "shift").str.strip_prefix("'"), pl.col(FIGURES).cast(pl.Float64).round_sig_figs(6)
        )
        name = pl.concat_str(pl.col("start").str.head(letters), "shift", separator=" ", ignore_nulls=True)
        by_tag = own.group_by("tag", maintain_order=True).agg(*FIGURES, pl.col("total_unit").max(), name=name).collect()
        tags = {row.pop("tag"): row for row in by_tag.drop("name").iter_rows(named=True)}
        found[period] = {"names": by_tag["name"][0].to_list(), "tags": tags}
    return found
