"""Gather what report.html shows. Its charts are in figures.py, and its wording in templates/report.html.j2."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from scripts.formats.ahead import ahead
from scripts.formats.files import read_csv
from scripts.formats.parquet import Parts
from scripts.formats.records import read_json
from scripts.plant.detect.episodes import read_episodes, read_movers, strongest
from scripts.plant.model.arrays import microseconds
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.grid_file import GridFile
from scripts.plant.model.lateness import Spread
from scripts.plant.model.read_as import read_exports
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Counts, Findings, Review, Watermark, read_attention
from scripts.plant.model.tidy import timed_arrivals
from scripts.plant.report import figures, trends
from scripts.plant.tables.spine import Spine
from scripts.reporting.charts import Chart, write_page
from scripts.units import MILLISECOND, MINUTE
from scripts.workflow.job import Job, run

LISTED_EPISODES = 200
LISTED_SEGMENTS = 200
LISTED_TAGS = 200
ARRIVAL_COLUMNS = ["event_time", "readings", "line", "received_plant", "is_historical", "lateness_min"]
SPARSE = 0.3  # of the whole period in segments, below which the page opens on the longest


@dataclass(frozen=True)
class View:
    """A range of time to choose from."""

    name: str
    start: datetime
    end: datetime
    first: bool = True  # the page opens on it


def moved_first(plant: Contract, movers: pl.DataFrame) -> list[Column]:
    weight = dict(movers.group_by("tag").agg((1 / pl.col("rank")).sum().round(6)).iter_rows())
    return sorted(plant.tags, key=lambda tag: -weight.get(tag.name, 0))


def views(segments: Sequence[SegmentRow]) -> list[View]:
    start, end = segments[0].start, max(part.end for part in segments)
    if len(segments) == 1:
        return [View("everything", start, end)]
    longest = sorted(segments, key=lambda part: -part.rows)[:LISTED_SEGMENTS]
    sparse = sum((part.end - part.start for part in segments), timedelta()) < SPARSE * (end - start)
    return [View("everything", start, end, first=not sparse)] + [
        View(f"segment {part.segment}", part.start, part.end, first=sparse and part is longest[0])
        for part in sorted(longest, key=lambda part: part.segment)
    ]


def arrival_charts(job: Job, plant: Contract) -> list[Chart]:
    recommended = read_json(job.input.lateness, Watermark).recommended
    if recommended is None:  # an export has no arrival clock
        return []
    arrivals, clocks = timed_arrivals(job.input.arrivals, ARRIVAL_COLUMNS), read_csv(job.input.clocks, text=("tag",))
    messages = (
        arrivals.group_by("line", "received_plant", "is_historical")
        .agg(pl.col("event_time").max())
        .sort("event_time", "received_plant", "line", "is_historical")
    )
    averaged = next(tag for tag in plant.tags if tag.name == clocks["tag"][0])
    return [
        figures.arrival(messages),
        figures.completeness(Spread.of_lateness(arrivals), read_csv(job.input.watermark), recommended),
        *figures.clocks(clocks, averaged, plant.suited.window(job.params.settings["window_minutes"])),
    ]


def liveness(job: Job) -> dict[str, float] | None:
    """What the page needs to show its age and to load itself again. Exports alone need neither."""
    newest = pl.scan_parquet(job.input.arrivals).select(pl.max("received_at").dt.epoch("ms")).collect().item()
    return newest and {"newest": newest, "seconds": job.params.settings["watch_seconds"]}


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    grid = GridFile(job.input.grid, plant.tags)
    episodes, movers = read_episodes(job.input.episodes), read_movers(job.input.movers)
    listed, tags = strongest(episodes, movers, LISTED_EPISODES), moved_first(plant, movers)
    review, ranges = read_json(job.input.review, Review), views(each_segment(segments))
    if review.is_period_set:
        period = View("the period", review.start.astimezone(UTC), review.end.astimezone(UTC))
        ranges = [*(replace(view, first=False) for view in ranges), period]
    most, detailed = trends.cells_for_each(len(tags)), trends.detailed_rows(listed, each_segment(segments))
    mapped = tags if len(tags) > figures.MAP_TAGS else plant.tags
    score = figures.score(pl.read_parquet(job.input.scores), episodes)
    coverage = figures.Coverage(microseconds(grid.instants()["event_time"]), segments)
    quarantined, packed = Spine(segments).quarantined_rows(Parts(job.input.quarantine)), []
    on_map = {tag.name for tag in mapped[: figures.MAP_TAGS]}
    for some, columns in ahead(grid.by_tags(tags)):
        for tag in some:
            packed.append(asdict(trends.trend(columns, tag, most, detailed.get(tag.name, []))))
            if tag.name in on_map:
                coverage.add(tag, columns, quarantined.get(tag.name, np.zeros(0, np.int64)))
    in_ms = {edge: pl.col(edge).dt.epoch("ms") for edge in ("start", "end")}
    facts = {
        "counts": read_json(job.input.counts, Counts),
        "exports": read_exports(job.input.exports),
        "detection": read_json(job.input.detection, Findings),
        "review": review,
        "attention": read_attention(job.input.health),
        "overall": list(zip(plant.tags, pl.read_parquet(job.input.overall).head(LISTED_TAGS).to_dicts(), strict=False)),
        "plant": plant,
        "example": job.params.settings["example"],
        "live": None if job.params.settings["example"] else liveness(job),
        "start": ranges[0].start,
        "end": ranges[0].end,
        "fine": segments["interval_us"][0] < MINUTE,
        "views": ranges,
        "episodes": listed,
        "order": {tag.name: index for index, tag in enumerate(tags)},
        "segments": segments.select("offset", "rows", **in_ms, interval=pl.col("interval_us") / MILLISECOND).to_dicts(),
        "spans": (np.c_[microseconds(episodes["start"]), microseconds(episodes["end"])] // MILLISECOND).tolist(),
        "score": score,
        "trend": figures.trend(
            thinned=len(grid) > most, merged=any(tag.is_quicker_than(segments["interval_us"][0]) for tag in tags)
        ),
        "trends": packed,
        "charts": [figures.coverage(coverage, mapped), *arrival_charts(job, plant)],
    }
    write_page(job.input.template, facts, job.output.page)


if __name__ == "__main__":
    run(main)
