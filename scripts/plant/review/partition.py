"""One partition's share of the review, in a form that adds up: its aggregates by bin, and its sensors' health."""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.review.aggregates import Aggregates, Aggregator, Slices
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.health_stats import HealthChunk, health_chunks
from scripts.plant.review.layout import ReviewContext
from scripts.plant.review.lines import lines_in


@dataclass(frozen=True)
class ReviewPart:
    start_us: int
    aggregates: Aggregates | None  # None outside the review
    health: list[HealthChunk]


def review_partition(context: ReviewContext, tidy: TidyRecord, grid_partition: str) -> ReviewPart:
    health = health_chunks(GridRecord([grid_partition], context.tags), context.tags, context.examined)
    return ReviewPart(
        context.span.start_us, _aggregates(context, tidy) if context.span.length_us else None, list(health)
    )


def _aggregates(context: ReviewContext, tidy: TidyRecord) -> Aggregates:
    tags, span, bins = context.tags, context.span, Bins(context.edges_us)
    drawing = context.drawing.interpolation(tags, tidy.bad, span, np.ones(len(tags), bool))
    aggregator = Aggregator(len(tags), bins, context.running)
    for lines in lines_in(span, tidy.readings.only(context.reviewed), context.margins, tags, drawing):
        slices = Slices.of(lines.span, bins, context.running)
        for index, tag in enumerate(tags):
            aggregator.add(index, tag, lines[index], slices)
    for index, tag in enumerate(tags):
        if tag.name in drawing.bad_times:
            aggregator.add_bad(index, drawing.bad_times[tag.name])
    return aggregator.found
