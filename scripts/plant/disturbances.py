"""Find the disturbances in each segment, and say which tags moved."""

from typing import Any

import numpy as np
import polars as pl

from scripts.common.files import UTC_TIME, write_csv, write_json, write_parquet
from scripts.common.job import Job, run
from scripts.plant.contract import Contract
from scripts.plant.detectors.base import Detection, Segment
from scripts.plant.detectors.window_score import detect as window_score
from scripts.plant.movers import Baseline, movers
from scripts.plant.tables import measured, microseconds

EPISODES = pl.Schema(
    {
        "episode": pl.Int64(),
        "segment": pl.Int64(),
        "start": UTC_TIME,
        "end": UTC_TIME,
        "recovered": pl.Boolean(),
        "confidence": pl.String(),
        "peak_score": pl.Float64(),
        "tags": pl.String(),
    }
)
MOVERS = pl.Schema(
    {"episode": pl.Int64, "rank": pl.Int64}
    | dict.fromkeys(["tag", "description", "change", "direction"], pl.String)
    | {"size": pl.Float64, "unit": pl.String, "size_in_quiet_sd": pl.Float64}
)
NAMED_TAGS = 5


def detect(segment: Segment, settings: dict[str, Any]) -> Detection | None:
    return window_score(segment, settings["window_minutes"], settings["window_score_threshold"])


def search(
    grid: pl.DataFrame, segments: pl.DataFrame, plant: Contract, settings: dict[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The episodes, their ranked tags, and the score of each grid row."""
    values, time = measured(grid, plant.tags), microseconds(grid["event_time"])
    analyser = np.array([tag.analyser for tag in plant.tags])
    score, threshold, quiet = np.full(len(grid), np.nan), np.full(len(grid), np.nan), np.zeros(len(grid), bool)
    episodes: list[tuple[Any, ...]] = []
    moved: list[tuple[Any, ...]] = []
    for part in segments.iter_rows(named=True):
        rows = slice(part["offset"], part["offset"] + part["rows"])
        segment = Segment(values[rows], analyser, time[rows], part["interval_us"])
        found = detect(segment, settings)
        if found is None:
            continue
        score[rows], threshold[rows], quiet[rows] = found.score, found.threshold, found.quiet
        baseline, units = Baseline.of(segment.values[found.quiet]), plant.regimes[part["regime"]].units
        for episode in found.episodes:
            number, names = len(episodes) + 1, []
            for rank, mover in enumerate(movers(segment.values[episode.start : episode.end], baseline), 1):
                tag = plant.tags[mover.index]
                names.append(tag.name)
                size = (mover.size, units.get(tag.name, tag.unit), mover.size_in_sd)
                moved.append((number, rank, tag.name, tag.label, mover.change, mover.direction, *size))
            span = (int(segment.time_us[episode.start]), int(segment.time_us[episode.end - 1]) + segment.interval_us)
            peak = round(float(np.nanmax(found.score[episode.start : episode.end])), 2)
            verdict = (episode.recovered, episode.confidence, peak, "; ".join(names[:NAMED_TAGS]))
            episodes.append((number, part["segment"], *span, *verdict))
    scores = pl.DataFrame({"score": score, "threshold": threshold, "quiet": quiet}, nan_to_null=True)
    return (
        pl.DataFrame(episodes, schema=EPISODES, orient="row"),
        pl.DataFrame(moved, schema=MOVERS, orient="row"),
        grid.select("event_time", "segment").hstack(scores),
    )


def summary(episodes: pl.DataFrame, scores: pl.DataFrame) -> dict[str, Any]:
    judged = scores.drop_nulls("score")
    return {
        "verdict": "found" if len(episodes) else "none found" if len(judged) else "too short to tell",
        "episodes": len(episodes),
        "segments_too_short": scores["segment"].n_unique() - judged["segment"].n_unique(),
        "quiet_share": judged["quiet"].mean(),
        "threshold": judged["threshold"].max(),
        "highest_quiet_score": judged.filter("quiet")["score"].max(),
    }


def main(job: Job) -> None:
    grid, segments = pl.read_parquet(job.input.grid), pl.read_parquet(job.input.segments)
    episodes, moved, scores = search(grid, segments, Contract.read(job.input.contract), job.params.settings)
    write_csv(episodes, job.output.episodes)
    write_csv(moved, job.output.tags)
    write_parquet(scores, job.output.scores)
    write_json(summary(episodes, scores), job.output.summary)


if __name__ == "__main__":
    run(main)
