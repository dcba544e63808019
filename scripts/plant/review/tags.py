"""Each sensor's health: its holes, stuck stretches and spikes, an analyser's schedule, and which need attention."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Ints, microseconds
from scripts.plant.model.contract import Contract
from scripts.plant.model.formula import running_condition
from scripts.plant.model.grid_file import GridFile, stopped_rows
from scripts.plant.model.sampling import usual_interval
from scripts.plant.model.summaries import Review
from scripts.plant.model.timeline import Timeline
from scripts.plant.review.health_rules import SensorFigures, SiteFigures, ranked
from scripts.plant.review.health_stats import HealthStats, looked_at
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


def checked(
    grid: GridFile, segments: pl.DataFrame, plant: Contract, timeline: Timeline, running_when: str | None
) -> list[HealthStats]:
    stopped = stopped_rows(grid, running_condition(running_when, plant.tags), plant, segments)
    outage_us = sum(span.length_us for span in timeline.outages)
    all_stats = {tag.name: HealthStats(tag, outage_us) for tag in plant.tags}
    for stretch, instants in looked_at(grid, segments, timeline, stopped):
        for some, columns in grid.by_tags(plant.tags, stretch):
            for tag in some:
                all_stats[tag.name].add(columns, instants)
    return list(all_stats.values())


def tags(
    all_stats: Sequence[HealthStats], segments: pl.DataFrame, tidy: pl.LazyFrame, quarantine: pl.LazyFrame
) -> pl.DataFrame:
    kept, quarantined = (dict(table.group_by("tag").len().collect().iter_rows()) for table in (tidy, quarantine))
    analysers = [stats.tag.name for stats in all_stats if stats.tag.analyser]
    analyses = tidy.filter(pl.col("tag").is_in(analysers)).select("tag", "event_time").collect()
    stamps, rows = analyses.partition_by("tag", as_dict=True), []
    for stats in all_stats:
        tag = stats.tag
        timing, suspect = Schedule(), quarantined.get(tag.name, 0)
        if tag.analyser_interval_hours:
            own = stamps.get((tag.name,), analyses.clear())["event_time"]
            timing = schedule(tag.analyser_interval_hours, microseconds(own), segments)
        named = {"tag": tag.name, "description": tag.label, "unit": tag.unit, "analyser": tag.analyser}
        set_aside = {"quarantined": suspect, "quarantined_share": suspect / (suspect + kept.get(tag.name, 0) or 1)}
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


def health(sensors: Sequence[SensorFigures], review: Review, arrivals: pl.LazyFrame) -> pl.DataFrame:
    """A tag is not silent while its readings may be on their way. A dead one's never come."""
    latest_us = round(MINUTE * (arrivals.select(pl.max("lateness_min")).collect().item() or 0))
    site = SiteFigures(review.timezone, review.availability_pct or 0, lateness_us=min(latest_us, SILENT.dead_us))
    return HEALTH.from_records(ranked(sensors, site))
