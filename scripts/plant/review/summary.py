"""Each tag's figures, and each state's hours, by shift, day and month. They come from the readings, not the grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.plant.model.arrays import Floats
from scripts.plant.model.contract import Contract, Kind
from scripts.plant.model.local_time import local
from scripts.plant.model.summaries import Review, Stretch
from scripts.plant.model.timeline import Span
from scripts.plant.review.aggregates import Aggregates, Slices
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.figures import ReviewTables, when
from scripts.plant.review.layout import ReviewLayout, ReviewSettings
from scripts.plant.review.running import RUNS, STOPPED, Running
from scripts.units import HOUR, MINUTE, SECOND


def time_by_bin(bins: Bins, running: Running) -> tuple[Floats, Floats]:
    """That in which the plant is known to run, and that in which it is not known to be stopped."""
    slices = Slices.of(bins.whole, bins, running)
    runs, looked = (
        np.bincount(slices.bin, np.diff(slices.cuts) * chosen)
        for chosen in (slices.status == RUNS, slices.status != STOPPED)
    )
    return runs.astype(np.float64), looked.astype(np.float64)


def plant_availability(overall: pl.DataFrame, plant: Contract) -> float | None:
    """The best of the tags that keep up with the grid. A daily result would hide an outage of hours."""
    interval_us = plant.regimes[plant.newest_regime].interval_seconds * SECOND
    keeps_up = [tag.keeps_up_with(interval_us) and not tag.formula for tag in plant.tags]
    best = pl.max("availability_pct")
    found: float | None = overall.filter(keeps_up).select(best).item() or overall.select(best).item()
    return found


def mean_coverage(overall: pl.DataFrame, plant: Contract) -> float | None:
    """A calculated tag is no sensor, and a label is empty between batches."""
    is_sensor = [not tag.formula and tag.kind is not Kind.LABEL for tag in plant.tags]
    found: float | None = (
        overall.filter(is_sensor if any(is_sensor) else True).select(pl.mean("availability_pct")).item()
    )
    return found and round(found, 6)


def longest(spans: Sequence[Span], zone: str) -> Stretch | None:
    span = max(spans, key=lambda span: span.length_us, default=None)
    return span and Stretch(local(span.start_us, zone), span.length_us / MINUTE)


def calendar_table(layout: ReviewLayout, looked_us: Floats, zone: str) -> pl.DataFrame:
    """Each row of the summary's calendar: when it would have begun uncut, and its hours."""
    rows = layout.rows
    reviewed_us = np.array([row.span.length_us for row in rows])
    return when(rows, zone).with_columns(
        day=pl.Series([local(row.full.start_us, zone).date() for row in rows], dtype=pl.Date),
        full_hours=np.array([row.full.length_us for row in rows]) / HOUR,
        hours=reviewed_us / HOUR,
        stopped_hours=(reviewed_us - layout.bins.gathered(looked_us, [row.span for row in rows])) / HOUR,
    )


@dataclass(frozen=True)
class ReviewResults:
    summary: pl.DataFrame
    states: pl.DataFrame
    overall: pl.DataFrame  # a row for each tag
    by_shift: pl.DataFrame
    calendar: pl.DataFrame
    stops: pl.DataFrame
    review: Review


def summed(
    aggregates: Aggregates, layout: ReviewLayout, outages: Sequence[Span], plant: Contract, settings: ReviewSettings
) -> ReviewResults:
    runs_us, looked_us = time_by_bin(layout.bins, layout.running)
    measured, zone = ReviewTables(plant.tags, aggregates, layout.bins, looked_us), settings.timezone
    overall, stops = (
        measured.overall(layout.spans),
        [stop for span in layout.spans for stop in layout.running.stops(span)],
    )
    running_us = float(layout.bins.gathered(runs_us, layout.spans).sum())
    review = Review(
        timezone=zone,
        start=local(layout.spans[0].start_us, zone),
        end=local(layout.spans[-1].end_us, zone),
        is_period_set=settings.period is not None,
        hours=sum(span.length_us for span in layout.spans) / HOUR,
        running_when=settings.running_when,
        running_hours=running_us / HOUR if settings.running_when else None,
        availability_pct=plant_availability(overall, plant),
        outages=len(outages),
        longest_outage=longest(outages, zone),
        has_older_clock=any(regime.clock != plant.clock for regime in plant.regimes),
        tags_with_older_unit=plant.tags_with_older_unit,
        coverage_pct=mean_coverage(overall, plant),
        stopped_hours=sum(stop.length_us for stop in stops) / HOUR if settings.running_when else None,
        stops=len(stops),
        longest_stop=longest(stops, zone),
    )
    return ReviewResults(
        measured.summary(layout.rows, zone),
        measured.states(layout.rows, zone),
        overall,
        measured.by_shift(layout.rows),
        calendar_table(layout, looked_us, zone),
        pl.DataFrame(stops, {"start": pl.Int64, "end": pl.Int64}, orient="row").cast(UTC_TIME),
        review,
    )
