"""Find the disturbances in each segment, and say which tags moved."""

from dataclasses import astuple, dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_csv, write_parquet
from scripts.formats.records import write_json
from scripts.plant.detect.base import Detection, Episode, Segment
from scripts.plant.detect.detectors import Search, detect
from scripts.plant.detect.episodes import EPISODES, MOVERS, EpisodeRow, MoverRow
from scripts.plant.detect.movers import Baseline, Mover, movers
from scripts.plant.detect.quiet_model import MIN_ROWS
from scripts.plant.model.arrays import Floats, measured, microseconds
from scripts.plant.model.contract import Contract, Regime
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Findings, Verdict
from scripts.reporting.prose import moment
from scripts.workflow.job import Job, run, typed

NAMED_TAGS = 5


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
    episodes: pl.DataFrame
    movers: pl.DataFrame
    scores: pl.DataFrame  # a row for each of the grid's


def reference_in(
    period: tuple[datetime, datetime], grid: pl.DataFrame, values: Floats, segments: pl.DataFrame, plant: Contract
) -> Reference:
    rows = grid["event_time"].is_between(*period, closed="left").to_numpy()
    if (found := (~np.isnan(values[rows])).any(axis=1).sum()) < MIN_ROWS:
        start, end = grid["event_time"].sort()[[0, -1]]
        raise Refusal(
            f"the setting `quiet_period` holds {found} measured rows, and a reference needs {MIN_ROWS}. "
            f"Choose a longer period between {moment(start)} and {moment(end)}, in UTC on the plant clock."
        )
    first_segment = grid["segment"][int(rows.argmax())]
    return Reference(values[rows], plant.regimes[segments["regime"][first_segment]])


def mover_rows(number: int, ranked: list[Mover], plant: Contract, regime: Regime) -> list[MoverRow]:
    rows = []
    for rank, mover in enumerate(ranked, 1):
        tag = plant.tags[mover.index]
        how = (mover.change, mover.direction, mover.size, regime.units.get(tag.name, tag.unit), mover.size_in_sd)
        rows.append(MoverRow(number, rank, tag.name, tag.label, *how))
    return rows


def episode_row(number: int, episode: Episode, found: Detection, part: SegmentRow, moved: list[MoverRow]) -> EpisodeRow:
    cut_short_by = "end of data" if episode is found.episodes[-1] else "next episode"
    step = timedelta(microseconds=part.interval_us)
    return EpisodeRow(
        episode=number,
        segment=part.segment,
        start=part.start + episode.start * step,
        end=part.start + episode.end * step,
        recovered=episode.recovered,
        ended_by="recovery" if episode.recovered else cut_short_by,
        confidence=episode.confidence,
        peak_score=round(float(np.nanmax(found.score[episode.start : episode.end], initial=0)), 2),
        tags="; ".join(mover.tag for mover in moved[:NAMED_TAGS]),
    )


def search(grid: pl.DataFrame, segments: pl.DataFrame, plant: Contract, settings: Search) -> Found:
    values, time = measured(grid, plant.tags), microseconds(grid["event_time"])
    analyser = np.array([tag.analyser for tag in plant.tags])
    reference = settings.quiet_period and reference_in(settings.quiet_period, grid, values, segments, plant)
    score, threshold, quiet = np.full(len(grid), np.nan), np.full(len(grid), np.nan), np.zeros(len(grid), bool)
    episodes: list[EpisodeRow] = []
    moved: list[MoverRow] = []
    for part in each_segment(segments):
        rows, regime = part.grid_rows, plant.regimes[part.regime]
        known_quiet = reference.under(regime) if reference else None
        found = detect(
            Segment(values[rows], analyser, time[rows], part.interval_us, known_quiet), settings, plant.suited
        )
        if found is None:
            continue
        score[rows], threshold[rows], quiet[rows] = found.score, found.threshold or np.nan, found.quiet
        baseline = Baseline.of(values[rows][found.quiet] if known_quiet is None else known_quiet)
        for number, episode in enumerate(found.episodes, len(episodes) + 1):
            own = mover_rows(number, movers(values[rows][episode.start : episode.end], baseline), plant, regime)
            episodes.append(episode_row(number, episode, found, part, own))
            moved += own
    scores = pl.DataFrame({"score": score, "threshold": threshold, "quiet": quiet}, nan_to_null=True)
    return Found(
        episodes=pl.DataFrame(map(astuple, episodes), EPISODES, orient="row"),
        movers=pl.DataFrame(map(astuple, moved), MOVERS, orient="row"),
        scores=grid.select("event_time", "segment").hstack(scores),
    )


def summary(found: Found) -> Findings:
    judged = found.scores.drop_nulls("score")
    verdict: Verdict = "found" if len(found.episodes) else "none found"
    quiet_share, threshold, highest_quiet_score = judged.select(
        pl.col("quiet").mean(), pl.col("threshold").max(), pl.col("score").filter("quiet").max()
    ).row(0)
    return Findings(
        verdict=verdict if len(judged) else "too short to tell",
        episodes=len(found.episodes),
        segments_too_short=found.scores["segment"].n_unique() - judged["segment"].n_unique(),
        quiet_share=quiet_share,
        threshold=threshold,
        highest_quiet_score=highest_quiet_score,
    )


def main(job: Job) -> None:
    grid, segments = pl.read_parquet(job.input.grid), pl.read_parquet(job.input.segments)
    found = search(grid, segments, Contract.read(job.input.contract), typed(Search, job.params.settings))
    write_csv(found.episodes, job.output.episodes)
    write_csv(found.movers, job.output.tags)
    write_parquet(found.scores, job.output.scores)
    write_json(summary(found), job.output.summary)


if __name__ == "__main__":
    run(main)
