"""Find the disturbances, and say of each what moved, what it looks like and whether it has been seen before."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.parquet import parts_to
from scripts.formats.parts import PART_ROWS
from scripts.formats.records import write_json
from scripts.plant.detect.choice import Choice
from scripts.plant.detect.describe import looks_like, seen_against_expected
from scripts.plant.detect.episodes import EPISODES, EXPECTED, MOVERS, SHOWN_TAGS, EpisodeRow, MoverRow
from scripts.plant.detect.fitting import Fitter, Memory
from scripts.plant.detect.modes import are_modes
from scripts.plant.detect.options import Search
from scripts.plant.detect.repeats import kinships
from scripts.plant.detect.search import Found, search
from scripts.plant.detect.upsets import Upset
from scripts.plant.detect.watched import Watched
from scripts.plant.model.arrays import times
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.local_time import local
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Findings, Verdict
from scripts.plant.model.timeline import Span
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


def ids_of(upsets: Sequence[Upset]) -> list[str]:
    """From the onset in UTC, such as E20260317-081500. A second one with the same is numbered."""
    ids, seen = [], Counter[str]()
    for upset in upsets:
        name = f"E{local(upset.span.start_us, 'UTC'):%Y%m%d-%H%M%S}"
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids


def mover_rows(episode: str, upset: Upset, tags: Sequence[Column], plant: Contract) -> list[MoverRow]:
    def rounded(value: float, digits: int = 4) -> float | None:
        return None if math.isnan(value) else float(f"{value:.{digits}g}")

    rows = []
    for rank, mover in enumerate(upset.movers, 1):
        tag = tags[mover.index]
        unit = plant.regimes[upset.segment.regime].units.get(tag.name) or tag.unit
        size = mover.spread if mover.change == "swung" else mover.seen - mover.expected
        direction = {"swung": "both", "stuck": "none"}.get(mover.change, "up" if size > 0 else "down")
        row = MoverRow(
            episode=episode,
            rank=rank,
            tag=tag.name,
            description=tag.label,
            change=mover.change,
            direction=direction,
            size=rounded(size),
            unit=unit,
            size_in_quiet_sd=round(size / mover.quiet_sd, 1) if mover.quiet_sd else None,
            expected=rounded(mover.expected, 7),
            seen=float(f"{mover.seen:.7g}"),
            what=seen_against_expected(mover, unit),
        )
        rows.append(row)
    return rows


def tables(
    upsets: Sequence[Upset], tags: Sequence[Column], varying: int, plant: Contract, settings: Search
) -> tuple[list[EpisodeRow], list[MoverRow]]:
    """Of the upsets that reach into the `period`. A repeat may be of one before it."""
    episodes, movers, ids = [], [], ids_of(upsets)
    for episode, upset, kin in zip(ids, upsets, kinships(upsets, settings.notes), strict=True):
        if not settings.reviews(upset.span):
            continue
        moved = mover_rows(episode, upset, tags, plant)
        row = EpisodeRow(
            episode=episode,
            segment=upset.segment.segment,
            start=local(upset.span.start_us, "UTC"),
            end=local(upset.span.end_us, "UTC"),
            recovered=upset.ended_by == "recovery",
            ended_by=upset.ended_by,
            confidence=upset.confidence,
            peak_score=upset.peak_score,
            tags="; ".join(mover.tag for mover in moved[:NAMED_TAGS]),
            what="; ".join(f"{mover.description} {mover.what}" for mover in moved[:SHOWN_TAGS]),
            looks_like=looks_like(upset.movers, varying),
            repeat_of=None if kin.repeat_of is None else ids[kin.repeat_of],
            explained=kin.label is not None,
            label=kin.label,
            suggested_label=kin.suggested_label,
        )
        episodes.append(row)
        movers += moved
    return episodes, movers


def expectations(upsets: Sequence[Upset], tags: Sequence[Column], settings: Search) -> pl.DataFrame:
    """What was expected of each episode's leading tags, as the points of a line. Null is a break in it."""
    rows = []
    for episode, upset in zip(ids_of(upsets), upsets, strict=True):
        for mover in upset.movers[:SHOWN_TAGS] if settings.reviews(upset.span) else ():
            part = upset.segment
            course = [(part.start_us + row * part.interval_us, value) for row, value in mover.course]
            points = course if len(course) > 1 else [(edge, mover.expected) for edge in upset.span]
            rows += [(episode, tags[mover.index].name, local(time, "UTC"), value) for time, value in points]
    return pl.DataFrame(rows, EXPECTED, orient="row").with_columns(pl.col("expected").fill_nan(None).round_sig_figs(7))


def scores(part: SegmentRow, found: Found | None) -> Iterator[pl.DataFrame]:
    """A row for each of the segment's."""
    detection = found.detection if found else None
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


def model_name(choice: Choice | None, settings: Search) -> str:
    if settings.detector != "auto":
        return settings.detector
    steady = "reference" if settings.quiet_period else "residual"
    if choice is None or not choice.habitual.any():
        return steady
    return "habit" if choice.habitual.all() else f"{steady} and habit"


def findings(
    scores: pl.LazyFrame,
    segments: Sequence[SegmentRow],
    episodes: Sequence[EpisodeRow],
    modes: int,
    choice: Choice | None,
    settings: Search,
) -> Findings:
    """`segments` are those that had a tag to search."""
    wanted = [part.segment for part in segments if part.reaches_into(settings.period)]
    judged = (
        scores.filter(pl.col("segment").is_in(wanted))
        .drop_nulls("score")
        .select(
            pl.col("segment").n_unique(),
            pl.col("quiet").mean(),
            pl.col("threshold").max(),
            pl.when("quiet").then("score").max(),
        )
    )
    segments_judged, quiet_share, threshold, highest_quiet_score = judged.collect().row(0)
    verdict: Verdict = "found" if episodes else "none found"
    return Findings(
        verdict=verdict if segments_judged else "too short to tell",
        episodes=len(episodes),
        segments_too_short=len(wanted) - segments_judged,
        quiet_share=quiet_share,
        threshold=threshold,
        highest_quiet_score=highest_quiet_score,
        model=model_name(choice, settings),
        why=choice.reason if choice else "",
        may_have_a_cycle=bool(choice and choice.doubtful and 2 * len(choice.doubtful) >= choice.varying),
        explained=sum(episode.explained for episode in episodes),
        repeats=sum(episode.repeat_of is not None for episode in episodes),
        spells_of_modes=modes,
        notes_without_data=[
            label
            for start, end, label in settings.notes
            if not any(part.reaches_into((start, end)) for part in segments)
        ],
    )


def main(job: Job) -> None:
    plant, table = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    settings, segments = typed(Search, job.params.settings), each_segment(table)
    watched = Watched.of(job.input.grid, table, plant, settings)
    memory, upsets = Memory(Path(job.params.models), job.params.code["code"]), list[Upset]()
    results = search(watched, segments, plant, settings, Fitter(job.threads, memory)) if watched.tags else iter(())
    choices: dict[int, Choice] = {}  # by regime
    with parts_to(job.output.scores, SCORES) as append:
        for part in segments:
            if found := next(results, None):
                upsets += found.upsets
                choices[part.regime] = found.choice
            for rows in scores(part, found):
                append(rows)
    memory.forget_the_unused()

    choice = choices.get(max(segments, key=lambda part: part.rows).regime)  # the one that the report speaks of
    is_mode = [False] * len(upsets)
    if settings.detector == "auto" and not settings.quiet_period:
        is_mode = are_modes(upsets, Span(segments[0].start_us, max(part.stop_us for part in segments)), settings.notes)
    spells = sum(settings.reviews(upset.span) for upset in compress(upsets, is_mode))
    kept = [upset for upset, mode in zip(upsets, is_mode, strict=True) if not mode]
    varying = choice.varying if choice and choice.varying else len(watched.tags)
    episodes, movers = tables(kept, watched.tags, varying, plant, settings)
    searched = segments if watched.tags else []
    EPISODES.write(EPISODES.from_records(episodes), job.output.episodes_parquet, job.output.episodes)
    MOVERS.write(MOVERS.from_records(movers), job.output.tags_parquet, job.output.tags)
    write_parquet(expectations(kept, watched.tags, settings), job.output.expected)
    write_json(
        findings(pl.scan_parquet(job.output.scores), searched, episodes, spells, choice, settings),
        job.output.summary,
    )


if __name__ == "__main__":
    run(main)
