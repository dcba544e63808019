"""Find the disturbances in each segment, and say which tags moved."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import UTC_TIME, write_csv
from scripts.formats.parquet import PART_ROWS, parts_to
from scripts.formats.records import write_json
from scripts.plant.detect.base import Detection, Episode, Segment, in_parts
from scripts.plant.detect.detectors import Search, detect
from scripts.plant.detect.episodes import EPISODES, MOVERS, EpisodeRow, MoverRow
from scripts.plant.detect.fitting import Fitter, Memory
from scripts.plant.detect.movers import Baseline, Mover, movers
from scripts.plant.detect.quiet_model import MIN_ROWS
from scripts.plant.model.arrays import Floats, Mask, times
from scripts.plant.model.contract import Column, Contract, Kind, Regime
from scripts.plant.model.formula import running_condition
from scripts.plant.model.grid_file import GridFile, MeasuredRows, stopped_rows
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Findings, Verdict
from scripts.plant.model.timeline import Period
from scripts.reporting.prose import moment
from scripts.workflow.job import Job, run, typed

NAMED_TAGS = 5
SCORES = pl.Schema(
    {
        "event_time": UTC_TIME,
        "segment": pl.Int64(),
        "score": pl.Float64(),
        "threshold": pl.Float64(),
        "quiet": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class Watched:
    """The cells that are searched: those of the measurements, while the plant is not known to be stopped."""

    grid: GridFile
    tags: list[Column]
    stopped: Mask

    @classmethod
    def of(cls, path: str, segments: pl.DataFrame, plant: Contract, running_when: str | None) -> "Watched":
        tags = [tag for tag in plant.tags if tag.kind is Kind.MEASUREMENT and not tag.formula]
        grid = GridFile(path, tags)
        return cls(grid, tags, stopped_rows(grid, running_condition(running_when, plant.tags), plant, segments))

    def rows(self, rows: slice) -> MeasuredRows:
        return MeasuredRows(self.grid, rows, len(self.tags), self.stopped)


@dataclass(frozen=True)
class Reference:
    """The period that the user knows to be quiet."""

    values: Floats
    regime: Regime

    def under(self, regime: Regime) -> Floats | None:
        """It means nothing under another sample interval or other units."""
        alike = self.regime.interval_seconds == regime.interval_seconds and not self.regime.changed_units(regime)
        return self.values if alike else None


@dataclass(frozen=True)
class Found:
    """In one segment."""

    segment: SegmentRow
    is_searched: bool
    detection: Detection | None
    episodes: list[EpisodeRow]
    movers: list[MoverRow]


def reference_in(period: Period, watched: Watched, segments: list[SegmentRow], plant: Contract) -> Reference:
    inside = [(part, part.rows_between(*period)) for part in segments]
    inside = [(part, rows) for part, rows in inside if rows.stop > rows.start]
    values = np.vstack([np.empty((0, len(watched.tags))), *(watched.rows(rows)[:] for _, rows in inside)])
    if (found := (~np.isnan(values)).any(axis=1).sum()) < MIN_ROWS:
        start, end = segments[0].start, max(part.start + (part.rows - 1) * part.step for part in segments)
        raise Refusal(
            f"the setting `quiet_period` holds {found} measured rows, and a reference needs {MIN_ROWS}. "
            f"Choose a longer period between {moment(start)} and {moment(end)}, in UTC on the plant clock."
        )
    return Reference(values, plant.regimes[inside[0][0].regime])


def baseline_of(segment: Segment, found: Detection) -> Baseline:
    if segment.reference is not None:
        return Baseline.of([segment.reference], len(segment.analyser))
    return Baseline.of((values[found.quiet[rows]] for rows, values in in_parts(segment.values)), len(segment.analyser))


def during(episode: Episode, segment: Segment) -> Baseline:
    parts = (values for _, values in in_parts(segment.values, episode.start, episode.end))
    return Baseline.of(parts, len(segment.analyser), least_cells=min(episode.end - episode.start, 2))


def mover_rows(number: int, ranked: list[Mover], tags: list[Column], regime: Regime) -> list[MoverRow]:
    rows = []
    for rank, mover in enumerate(ranked, 1):
        tag = tags[mover.index]
        how = (mover.change, mover.direction, mover.size, regime.units.get(tag.name, tag.unit), mover.size_in_sd)
        rows.append(MoverRow(number, rank, tag.name, tag.label, *how))
    return rows


def episode_row(number: int, episode: Episode, found: Detection, part: SegmentRow, moved: list[MoverRow]) -> EpisodeRow:
    cut_short_by = "end of data" if episode is found.episodes[-1] else "next episode"
    return EpisodeRow(
        episode=number,
        segment=part.segment,
        start=part.start + episode.start * part.step,
        end=part.start + episode.end * part.step,
        recovered=episode.recovered,
        ended_by="recovery" if episode.recovered else cut_short_by,
        confidence=episode.confidence,
        peak_score=round(float(np.nanmax(found.score[episode.start : episode.end], initial=0)), 2),
        tags="; ".join(mover.tag for mover in moved[:NAMED_TAGS]),
    )


def search(
    watched: Watched, segments: list[SegmentRow], plant: Contract, settings: Search, fitter: Fitter | None = None
) -> Iterator[Found]:
    """One segment after another. Episodes are numbered through all of them.

    With a `period`, a segment that reaches into it is searched whole, and only the episodes that do are kept.
    """
    analyser, number = np.array([tag.analyser for tag in watched.tags]), 0
    reference = settings.quiet_period and reference_in(settings.quiet_period, watched, segments, plant)
    for part in segments:
        regime, values = plant.regimes[part.regime], watched.rows(part.grid_rows)
        segment = Segment(
            values, analyser, part.start_us, part.interval_us, reference.under(regime) if reference else None
        )
        wanted = part.rows_between(*settings.period) if settings.period else part.grid_rows
        is_wanted = wanted.stop > wanted.start and bool(watched.tags)
        detection = detect(segment, settings, plant.suited, fitter) if is_wanted else None
        found = Found(part, is_wanted, detection, [], [])
        if found.detection and found.detection.episodes:
            baseline = baseline_of(segment, found.detection)
            for episode in found.detection.episodes:
                if part.offset + episode.end <= wanted.start or part.offset + episode.start >= wanted.stop:
                    continue
                number += 1
                own = mover_rows(number, movers(during(episode, segment), baseline), watched.tags, regime)
                found.episodes.append(episode_row(number, episode, found.detection, part, own))
                found.movers.extend(own)
        yield found


def scores(found: Found) -> Iterator[pl.DataFrame]:
    """A row for each of the segment's."""
    part, detection = found.segment, found.detection
    for first in range(0, part.rows, PART_ROWS):
        rows = np.arange(first, min(first + PART_ROWS, part.rows))
        columns = {
            "event_time": times("event_time", part.start_us + rows * part.interval_us),
            "segment": np.full(len(rows), part.segment),
            "score": detection.score[rows] if detection else np.full(len(rows), np.nan),
            "threshold": np.full(len(rows), (detection and detection.threshold) or np.nan),
            "quiet": detection.quiet[rows] if detection else np.zeros(len(rows), bool),
        }
        yield pl.DataFrame(columns, nan_to_null=True)


def summary(scores: pl.LazyFrame, episodes: int, segments: int) -> Findings:
    judged = scores.drop_nulls("score").select(
        pl.col("segment").n_unique(),
        pl.col("quiet").mean(),
        pl.col("threshold").max(),
        pl.when("quiet").then("score").max(),
    )
    segments_judged, quiet_share, threshold, highest_quiet_score = judged.collect().row(0)
    verdict: Verdict = "found" if episodes else "none found"
    return Findings(
        verdict=verdict if segments_judged else "too short to tell",
        episodes=episodes,
        segments_too_short=segments - segments_judged,
        quiet_share=quiet_share,
        threshold=threshold,
        highest_quiet_score=highest_quiet_score,
    )


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    settings, searched = typed(Search, job.params.settings), 0
    watched = Watched.of(job.input.grid, segments, plant, settings.running_when)
    episodes: list[EpisodeRow] = []
    moved: list[MoverRow] = []
    memory = Memory(Path(job.params.models), job.params.code["code"])
    with parts_to(job.output.scores, SCORES) as append:
        for found in search(watched, each_segment(segments), plant, settings, Fitter(job.threads, memory)):
            searched += found.is_searched
            episodes += found.episodes
            moved += found.movers
            for part in scores(found):
                append(part)
    memory.forget_the_unused()
    write_csv(pl.DataFrame(map(astuple, episodes), EPISODES, orient="row"), job.output.episodes)
    write_csv(pl.DataFrame(map(astuple, moved), MOVERS, orient="row"), job.output.tags)
    write_json(summary(pl.scan_parquet(job.output.scores), len(episodes), searched), job.output.summary)


if __name__ == "__main__":
    run(main)
