"""The outages: the times in which the sensors all lack data, for longer than the grid fills."""

import numpy as np
import polars as pl

from scripts.plant.model.arrays import microseconds
from scripts.plant.model.contract import Contract
from scripts.plant.model.summaries import OUTAGE
from scripts.plant.model.timeline import Span, Timeline
from scripts.units import SECOND


def outages(gaps: pl.LazyFrame, plant: Contract, timeline: Timeline) -> list[Span]:
    """Those between segments, and those inside one. A daily result ends none, since it would hide one of hours."""
    grid_us = plant.regimes[plant.newest_regime].interval_seconds * SECOND
    sensors = [tag for tag in plant.tags if not tag.formula]
    # One that reports only its changes has a gap just while its source is silent.
    quick = [tag.name for tag in sensors if tag.keeps_up_with(grid_us) or tag.reported_by]
    names, intervals = (
        quick or [tag.name for tag in sensors],
        {part.segment: part.interval_us for part in timeline.segments},
    )
    own = gaps.filter(pl.col("tag").is_in(names), pl.col("why") != OUTAGE, pl.col("segment").is_in(list(intervals)))
    table = own.select("start", "end", step=pl.col("segment").replace_strict(intervals)).collect()
    edges_us = np.append(microseconds(table["start"]), microseconds(table["end"]) + table["step"].to_numpy())
    times_us, place = np.unique(edges_us, return_inverse=True)
    in_a_gap = np.bincount(place, np.repeat([1, -1], len(table))).cumsum()
    silent = [Span(*times_us[at : at + 2].tolist()) for at in np.flatnonzero(in_a_gap == len(names))]
    inside = (span.within(reviewed) for span in silent for reviewed in timeline.reviewed)
    return sorted([*timeline.outages, *(span for span in inside if span.length_us)])
