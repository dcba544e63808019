"""Find the disturbances in each segment, and say which tags moved."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_csv, write_json, write_parquet
from scripts.plant.detect import residual, window_score
from scripts.plant.detect.base import Detection, Segment
from scripts.plant.detect.episodes import EPISODES, MOVERS
from scripts.plant.detect.movers import Baseline, movers
from scripts.plant.model.arrays import Floats, Mask, measured, microseconds
from scripts.plant.model.contract import Contract
from scripts.reporting.prose import moment
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import progress

NAMED_TAGS = 5


def detect(segment: Segment, settings: dict[str, Any]) -> Detection | None:
    if settings["detector"] == "window_score":
        return window_score.detect(segment, settings["window_minutes"], settings["window_score_threshold"])
    return residual.detect(segment)


def quiet_rows(grid: pl.DataFrame, values: Floats, period: tuple[datetime, datetime]) -> Mask:
    rows = grid["event_time"].is_between(*period, closed="left").to_numpy()
    if (found := (~np.isnan(values[rows])).any(axis=1).sum()) < residual.MIN_ROWS:
        start, end = grid["event_time"].sort()[[0, -1]]
        raise Refusal(
            f"the setting `quiet_period` holds {found} measured rows, and a reference needs {residual.MIN_ROWS}. "
            f"Choose a longer period between {moment(start)} and {moment(end)}, in UTC on the plant clock."
        )
    return rows


def search(
    grid: pl.DataFrame, segments: pl.DataFrame, plant: Contract, settings: dict[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The episodes, their ranked tags, and the score of each grid row."""
    settings = plant.resolve(settings)
    values, time = measured(grid, plant.tags), microseconds(grid["event_time"])
    analyser = np.array([tag.analyser for tag in plant.tags])
    score, threshold, quiet = np.full(len(grid), np.nan), np.full(len(grid), np.nan), np.zeros(len(grid), bool)
    episodes: list[tuple[Any, ...]] = []
    moved: list[tuple[Any, ...]] = []
    reference, like = None, None
    if settings["quiet_period"]:
        chosen = quiet_rows(grid, values, settings["quiet_period"])
        reference, like = values[chosen], plant.regimes[segments["regime"][grid["segment"][int(chosen.argmax())]]]
    for part in progress(segments.iter_rows(named=True), "disturbances"):
        regime = plant.regimes[part["regime"]]
        # A reference means nothing under another sample interval or other units.
        applies = like and like.interval_seconds == regime.interval_seconds and not like.changed_units(regime)
        rows = slice(part["offset"], part["offset"] + part["rows"])
        segment = Segment(values[rows], analyser, time[rows], part["interval_us"], reference if applies else None)
        found = detect(segment, settings)
        if found is None:
            continue
        score[rows], threshold[rows], quiet[rows] = found.score, found.threshold or np.nan, found.quiet
        baseline = Baseline.of(segment.values[found.quiet] if segment.reference is None else segment.reference)
        for place, episode in enumerate(found.episodes):
            number, names = len(episodes) + 1, []
            for rank, mover in enumerate(movers(segment.values[episode.start : episode.end], baseline), 1):
                tag = plant.tags[mover.index]
                names.append(tag.name)
                size = (mover.size, regime.units.get(tag.name, tag.unit), mover.size_in_sd)
                moved.append((number, rank, tag.name, tag.label, mover.change, mover.direction, *size))
            span = (int(segment.time_us[episode.start]), int(segment.time_us[episode.end - 1]) + segment.interval_us)
            peak = round(float(np.nanmax(found.score[episode.start : episode.end], initial=0)), 2)
            cut = any(other.start == episode.end for other in found.episodes[place + 1 : place + 2])
            ended_by = "recovery" if episode.recovered else "next episode" if cut else "end of data"
            verdict = (episode.recovered, ended_by, episode.confidence, peak, "; ".join(names[:NAMED_TAGS]))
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
