"""Each sensor's health: its holes, stuck stretches and spikes, an analyser's schedule, and which need attention."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Ints, microseconds
from scripts.plant.model.contract import Contract
from scripts.plant.model.sampling import usual_interval
from scripts.plant.model.summaries import Review
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import Timeline
from scripts.plant.review.health_rules import SensorFigures, SiteFigures, ranked
from scripts.plant.review.health_stats import HealthStats
from scripts.plant.review.tables import HEALTH
from scripts.units import MINUTE, MINUTES_PER_HOUR


@dataclass(frozen=True)
class Schedule:
    """An analyser's. For any other tag it is empty."""

    declared_interval_min: float | None = None
    observed_interval_min: float | None = None
    analyses: int | None = None
    missed_analyses: int | None = None


def schedule(declared_hours: float, stamps: Ints, segments: pl.DataFrame) -> Schedule:
    """An analyser's interval and its missed analyses, from the times at which its stamp advanced."""
    declared = round(declared_hours * MINUTES_PER_HOUR, 3)
    part = np.searchsorted(microseconds(segments["start"]), stamps, side="right")
    steps = np.diff(stamps)[np.diff(part) == 0]
    if (usual := usual_interval(steps)) is None:
        return Schedule(declared, analyses=len(stamps))
    missed = int(np.maximum(np.round(steps / usual.us) - 1, 0).sum())
    return Schedule(declared, round(usual.us / MINUTE, 3), len(stamps), missed)


def tags(all_stats: Sequence[HealthStats], segments: pl.DataFrame, tidy: TidyRecord) -> pl.DataFrame:
    quarantined, rows = sum((index.quarantined_by_tag for index in tidy.partitions.values()), Counter[str]()), []
    for index, (stats, kept) in enumerate(zip(all_stats, tidy.readings.counts.tolist(), strict=True)):
        tag = stats.tag
        timing, suspect = Schedule(), quarantined[tag.name]
        if tag.analyser_interval_hours:
            timing = schedule(tag.analyser_interval_hours, tidy.readings.series(index).time_us, segments)
        named = {"tag": tag.name, "description": tag.label, "unit": tag.unit, "analyser": tag.analyser}
        set_aside = {"quarantined": suspect, "quarantined_share": suspect / (suspect + kept or 1)}
        rows.append({**named, **asdict(stats.health()), **set_aside, **asdict(timing), "kind": tag.kind.value})
    return pl.DataFrame(rows, infer_schema_length=None)


def sensors_of(
    all_stats: Sequence[HealthStats], overall: pl.DataFrame, plant: Contract, timeline: Timeline
) -> list[SensorFigures]:
    """A tag whose unit changed has no availability to be judged by, since its older readings are left out."""
    sensors, changed = [], set(plant.tags_with_older_unit)
    for stats, figures in zip(all_stats, overall.to_dicts(), strict=True):
        jumps_us = np.array(stats.tag.jumps, np.int64)
        sensor = SensorFigures(
            stats,
            availability_pct=None if stats.tag.name in changed else figures["availability_pct"],
            good_readings=figures["readings"],
            bad_readings=figures["bad_readings"],
            jumps_us=jumps_us[timeline.covers(jumps_us)].tolist(),
        )
        sensors.append(sensor)
    return sensors


def health(sensors: Sequence[SensorFigures], review: Review, tidy: TidyRecord) -> pl.DataFrame:
    """A tag is not silent while its readings may be on their way. A dead one's never come."""
    latest_us = round(MINUTE * max(batch.entry.greatest_lateness_min for batch in tidy.batches))
    site = SiteFigures(
        review.timezone, review.availability_pct or 0, min(latest_us, SILENT.dead_us), review.is_period_set
    )
    return HEALTH.from_records(ranked(sensors, site))
