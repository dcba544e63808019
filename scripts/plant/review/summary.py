"""Each tag's figures, and each state's hours, by shift, day and month. They come from the readings, not the grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats
from scripts.plant.model.contract import Contract
from scripts.plant.model.local_time import local
from scripts.plant.model.summaries import Outage, Review
from scripts.plant.model.timeline import Span, Timeline
from scripts.plant.review.aggregates import Aggregates, Slices
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.figures import ReviewTables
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
    keeps_up = [tag.interval_us < 2 * interval_us and not (tag.reported_by or tag.formula) for tag in plant.tags]
    best = pl.max("availability_pct")
    found: float | None = overall.filter(keeps_up).select(best).item() or overall.select(best).item()
    return found


def review_of(
    timeline: Timeline,
    reviewed: Sequence[Span],
    overall: pl.DataFrame,
    running_us: float | None,
    plant: Contract,
    settings: ReviewSettings,
) -> Review:
    zone, longest = settings.timezone, max(timeline.outages, key=lambda span: span.length_us, default=None)
    return Review(
        timezone=zone,
        start=local(reviewed[0].start_us, zone),
        end=local(reviewed[-1].end_us, zone),
        is_period_set=settings.period is not None,
        hours=sum(span.length_us for span in reviewed) / HOUR,
        running_when=settings.running_when,
        running_hours=None if running_us is None else running_us / HOUR,
        availability_pct=plant_availability(overall, plant),
        outages=len(timeline.outages),
        longest_outage=Outage(local(longest.start_us, zone), longest.length_us / MINUTE) if longest else None,
        has_older_clock=any(regime.clock != plant.clock for regime in plant.regimes),
        tags_with_older_unit=plant.tags_with_older_unit,
    )


@dataclass(frozen=True)
class ReviewResults:
    summary: pl.DataFrame
    states: pl.DataFrame
    overall: pl.DataFrame  # a row for each tag
    review: Review


def summed(aggregates: Aggregates, layout: ReviewLayout, plant: Contract, settings: ReviewSettings) -> ReviewResults:
    runs_us, looked_us = time_by_bin(layout.bins, layout.running)
    measured = ReviewTables(plant.tags, aggregates, layout.bins, looked_us)
    overall = measured.overall(layout.spans)
    running_us = float(layout.bins.gathered(runs_us, layout.spans).sum()) if settings.running_when else None
    return ReviewResults(
        measured.summary(layout.rows, settings.timezone),
        measured.states(layout.rows, settings.timezone),
        overall,
        review_of(layout.timeline, layout.spans, overall, running_us, plant, settings),
    )
