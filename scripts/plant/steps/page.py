"""Gather what report.html shows. Its charts are in figures.py, and its wording in templates/."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from scripts.formats.packed import read_packed
from scripts.formats.records import read_json
from scripts.plant.detect.episodes import ListedEpisode, strongest
from scripts.plant.model.by_tag import Series
from scripts.plant.model.contract import Column, Contract, Kind
from scripts.plant.model.formula import running_condition
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.lateness import Spread
from scripts.plant.model.local_time import wall_us
from scripts.plant.model.read_as import read_exports
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Allowance, Counts, Findings, GridSummary, Review, Watermark, read_attention
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.report import control, figures, trends
from scripts.plant.report.answers import minutes_between_campaigns, sensors_checked, standing, tag_figures, unexplained
from scripts.plant.report.own_events import named_events, ranked_fleets, spans_by_name
from scripts.plant.report.periods import period_tables
from scripts.plant.tables.spine import Spine
from scripts.reporting.charts import Chart, write_page
from scripts.reporting.document import Document
from scripts.reporting.prose import shortened
from scripts.units import DAY, MILLISECOND, MINUTE
from scripts.workflow.job import Job, run

LISTED_EPISODES = 200
LISTED_SEGMENTS = 200
LISTED_TAGS = 200
MARKED_STOPS = 100_000
OPENING_TAGS = 3
ON_A_PHONE = 26  # letters of a name in a menu
ARRIVAL_COLUMNS = ["event_time", "readings", "line", "received_plant", "is_historical", "lateness_min"]
LATEST = {"the last hour": timedelta(hours=1), "the last day": timedelta(days=1), "the last week": timedelta(weeks=1)}
SPARSE = 0.3  # of the whole period in segments, below which the page opens on the longest


@dataclass(frozen=True)
class View:
    """A range of time to choose from. The page opens on the first."""

    name: str
    start: datetime
    end: datetime
    is_whole: bool = False  # the first such is what `All` shows


def moved_first(plant: Contract, movers: pl.DataFrame) -> list[Column]:
    weight = dict(movers.group_by("tag").agg((1 / pl.col("rank")).sum().round(6)).iter_rows())
    return sorted(plant.tags, key=lambda tag: -weight.get(tag.name, 0))


def views(segments: Sequence[SegmentRow], review: Review) -> list[View]:
    start, end = segments[0].start, max(part.end for part in segments)
    longest = (
        sorted(segments, key=lambda part: (-part.rows, -part.segment))[:LISTED_SEGMENTS] if len(segments) > 1 else []
    )
    is_sparse = bool(longest) and sum((part.end - part.start for part in segments), timedelta()) < SPARSE * (
        end - start
    )
    period = [View("the period under review", review.start, review.end, is_whole=True)] if review.is_period_set else []
    latest = [View(name, end - length, end) for name, length in LATEST.items() if end - start > 1.5 * length]
    stretches = {part.segment: View(f"stretch {part.segment + 1} of data", part.start, part.end) for part in longest}
    first = period or ([stretches.pop(longest[0].segment)] if is_sparse else [])
    return [
        *first,
        View("everything", start, end, is_whole=True),
        *latest,
        *(stretches[number] for number in sorted(stretches)),
    ]


def offsets(segments: Sequence[SegmentRow], zone: str) -> list[tuple[int, int]]:
    """From when the zone's clocks are how far ahead of UTC, both in ms. Clocks change on a quarter of an hour."""
    days = np.unique(
        np.concatenate([np.arange(part.start_us // DAY - 1, part.stop_us // DAY + 2) for part in segments])
    )
    time_us = (days[:, None] * DAY + np.arange(0, DAY, 15 * MINUTE)).ravel()
    ahead_us = wall_us(time_us, zone) - time_us
    changes = np.r_[0, np.flatnonzero(np.diff(ahead_us)) + 1]
    return [(int(time_us[at]) // MILLISECOND, int(ahead_us[at]) // MILLISECOND) for at in changes]


def arrival_charts(
    job: Job, tidy: TidyRecord, plant: Contract, recommended: Allowance | None, zone: str
) -> list[Chart]:
    if recommended is None:  # an export has no arrival clock
        return []
    arrivals, clocks = tidy.timed_arrivals(ARRIVAL_COLUMNS), pl.read_parquet(job.input.clocks)
    messages = (
        arrivals.group_by("line", "received_plant", "is_historical")
        .agg(pl.col("event_time").max())
        .sort("event_time", "received_plant", "line", "is_historical")
    )
    averaged = next(tag for tag in plant.tags if tag.name == clocks["tag"][0])
    return [
        figures.arrival(messages, zone),
        figures.completeness(Spread.of_lateness(arrivals), pl.read_parquet(job.input.watermark), recommended),
        *figures.clocks(clocks, averaged, plant.suited.window(job.params.settings["window_minutes"]), zone),
    ]


def liveness(job: Job, tidy: TidyRecord) -> dict[str, float] | None:
    """What the page needs to show its age and to load itself again. Exports alone need neither."""
    newest_us = tidy.newest_arrival_us
    return {"newest": newest_us // MILLISECOND, "seconds": job.params.settings["watch_seconds"]} if newest_us else None


def least_covered(plant: Contract, overall: pl.DataFrame) -> list[Column]:
    """Those that the map of cells has room for, in their own order."""
    places = overall["availability_pct"].fill_null(0).to_frame().with_row_index().sort("availability_pct", "index")
    return [plant.tags[place] for place in sorted(places["index"].head(figures.MAP_TAGS))]


def from_the_grid(
    job: Job, plant: Contract, tidy: TidyRecord, mapped: list[Column], listed: Sequence[ListedEpisode], zone: str
) -> tuple[dict[str, trends.Trend], trends.Thinning | None, Chart]:
    """The trends and the map of cells, in one pass."""
    segments = pl.read_parquet(job.input.segments)
    grid, most = GridRecord(job.input.grid, plant.tags), trends.cells_for_each(len(plant.tags))
    rows, on_map = trends.detailed_rows(listed, each_segment(segments)), {tag.name for tag in mapped}
    detailed = {name: trends.Cells(rows[name], values) for name, values in grid.cells_at(rows).items()}
    of_listed = pl.read_parquet(job.input.expected).filter(pl.col("episode").is_in([each.episode for each in listed]))
    expected, spine = of_listed.partition_by("tag", as_dict=True), Spine(segments, len(plant.regimes))
    coverage = figures.CoverageMap(spine.at(np.arange(len(grid))).time_us, segments)
    quarantined, drawn, thinning = spine.quarantined_rows(tidy.quarantined, range(len(grid))), {}, None
    for index, (tag, outline) in enumerate(zip(plant.tags, grid.outlines(most), strict=True)):
        own, thinning = detailed.get(tag.name, trends.Cells()), thinning or trends.Thinning.of(outline, most)
        drawn[tag.name] = trends.trend(
            outline, tag, thinning, own, expected.get((tag.name,)), segments["interval_us"][-1]
        )
        if tag.name in on_map:
            coverage.add(tag, outline, quarantined.get(index, np.zeros(0, np.int64)))
    return drawn, thinning, figures.coverage(coverage, mapped, len(plant.tags), zone)


def telling_state(plant: Contract, review: Review) -> str | None:
    """The state that the table by period shows unasked: one that says whether the plant runs, or else the first."""
    condition = running_condition(review.running_when, plant.tags)
    tags = [*(plant.tags[index] for index in (condition.inputs if condition else ())), *plant.tags]
    return next((tag.name for tag in tags if tag.kind is Kind.STATE), None)


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    tidy = TidyRecord(job.input.tidy)
    review, lateness = (
        read_json(job.input.review, Review),
        read_json(job.input.lateness, Watermark) if job.input.lateness else None,
    )
    episodes, movers = pl.read_parquet(job.input.episodes), pl.read_parquet(job.input.movers)
    listed, tags = strongest(episodes, movers, LISTED_EPISODES), moved_first(plant, movers)
    zone, overall, interval_us = review.timezone, pl.read_parquet(job.input.overall), segments["interval_us"][0]
    reviewed = sorted(tag_figures(plant, overall, job.input.states), key=lambda each: -each.hours_outside)
    findings = read_json(job.input.detection, Findings)
    scores, stretches = pl.read_parquet(job.input.scores), each_segment(segments)
    charts = control.control_charts(
        plant.tags, read_packed(job.input.samples, list[Series]), overall["readings"].to_list()
    )
    drawn, thinning, coverage = from_the_grid(job, plant, tidy, least_covered(plant, overall), listed, zone)
    summary, by_shift, states = (
        pl.scan_parquet(job.input[name], glob=False) for name in ("summary", "by_shift", "states")
    )
    periods = period_tables(pl.read_parquet(job.input.calendar), summary, by_shift, states, len(tags))
    in_ms = {edge: pl.col(edge).dt.epoch("ms") for edge in ("start", "end")}
    record = {
        "segments": segments.select("offset", "rows", **in_ms, interval=pl.col("interval_us") / MILLISECOND).to_dicts(),
        "spans": episodes.select(**in_ms).rows(),
        "stops": pl.read_parquet(job.input.stops).tail(MARKED_STOPS).select(**in_ms).rows(),
        "events": spans_by_name(job.input.events),
        "buckets": thinning and {"firsts": thinning.firsts.tolist(), "samples": thinning.sample_rows.tolist()},
        "periods": {name: {"left_out": table.left_out, **table.rows} for name, table in periods.items()},
        "state": telling_state(plant, review),
        "offsets": offsets(stretches, zone),
        "tags": [
            {"name": tag.name, "label": tag.label, "short": short, "unit": tag.unit, "kind": tag.kind}
            for tag, short in zip(tags, shortened([tag.label for tag in tags], ON_A_PHONE), strict=True)
        ],
        "opening": [tag.name for tag in tags[:OPENING_TAGS]],
        "live": None if job.params.settings["example"] else liveness(job, tidy),
    }
    facts = {
        "is_watched": bool(record["live"] and job.params.settings["watched"]),
        "plant": plant,
        "example": job.params.settings["example"],
        "has_quiet_period": bool(job.params.settings["quiet_period"]),
        "zone": ZoneInfo(zone),
        "fine": interval_us < MINUTE,
        "has_means": any(tag.is_quicker_than(interval_us) for tag in tags),
        "counts": read_json(job.input.counts, Counts),
        "grid": read_json(job.input.filled, GridSummary),
        "exports": read_exports(job.input.exports),
        "lateness": lateness,
        "detection": findings,
        "episodes": listed,
        "standing": standing(episodes, scores, review),
        "sensors_checked": sensors_checked(plant, review),
        "minutes_apart": minutes_between_campaigns(review),
        "recorded": (stretches[0].start, max(part.end for part in stretches)),
        "review": review,
        "attention": read_attention(job.input.health),
        "reviewed": reviewed[:LISTED_TAGS],
        "past_limits": [each for each in reviewed if each.hours_outside],
        "unexplained": unexplained(episodes),
        "site_name": job.params.settings["site_name"],
        "document": read_packed(job.input.overview, Document),
        "own_events": named_events(job.input.events, job.input.event_notes, job.input.event_totals),
        "fleets": ranked_fleets(job.input.fleets, job.input.fleet_days),
        "control": control.CHART,
        "of_tags": (
            {
                **vars(drawn[tag.name]),
                "control": charts.get(tag.name),
                "periods": {name: table.tags[tag.name] for name, table in periods.items()},
            }
            for tag in tags
        ),
        "coverage": coverage,
        "views": views(stretches, review),
        "record": record,
        "charts": figures.DRAWN_BY_THE_PAGE,
        "score": figures.score(scores, findings.threshold, episodes, zone),
        "arrival_charts": arrival_charts(job, tidy, plant, lateness.recommended if lateness else None, zone),
    }
    write_page(job.input.template, facts, job.output.page)


if __name__ == "__main__":
    run(main)
