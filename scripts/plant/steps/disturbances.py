"""Search the newest blocks, and say of every disturbance what moved, what it looks like and whether it is a repeat."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.packed import read_packed
from scripts.formats.parquet import parts_to
from scripts.formats.parts import PART_ROWS
from scripts.formats.records import write_json
from scripts.plant.detect.describe import looks_like, sequence, what_it_did
from scripts.plant.detect.episodes import EPISODES, EXPECTED, MOVERS, SHOWN_TAGS, EpisodeRow, MoverRow
from scripts.plant.detect.layout import in_parts
from scripts.plant.detect.options import Search
from scripts.plant.detect.repeats import kinships
from scripts.plant.detect.scan import Found
from scripts.plant.detect.search import Handover, SearchContext, by_window_score, search, steps_of
from scripts.plant.detect.stuck_sensors import stuck_upsets
from scripts.plant.detect.upsets import HIGHEST_SCORE, Upset
from scripts.plant.detect.watched import StuckCells, measurements
from scripts.plant.model.arrays import Mask, Singles, times
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.local_time import local
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import Findings, HighestScore, Verdict
from scripts.workflow.job import Job, run, typed
from scripts.workflow.working_files import sweep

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


def found_in(
    job: Job, plant: Contract, segments: list[SegmentRow], settings: Search
) -> tuple[list[Found], list[StuckCells]]:
    """For all the grid's rows in turn."""
    if not measurements(plant.tags):
        return [Found.nothing(segments[-1].grid_rows.stop)], []
    older = [found for path in job.input.older for found in read_packed(path, list[Found])]
    earlier = next((read_packed(path, Handover) for path in job.input.handovers[-1:]), None)
    context = SearchContext(settings, plant.tags, segments, steps_of(plant, segments, settings)[len(older) :])
    newest, _, watched = search(context, job.input.grid, earlier)
    if settings.detector == "window_score":
        return list(by_window_score(watched, plant, segments, settings)), []
    return [*older, *newest], watched.stuck


def ids_of(upsets: Sequence[Upset]) -> list[str]:
    """From the onset in UTC, such as E20260317-081500. A second one with the same is numbered."""
    ids, seen = [], Counter[str]()
    for upset in upsets:
        name = f"E{local(upset.span.start_us, 'UTC'):%Y%m%d-%H%M%S}"
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids


def mover_rows(episode: str, upset: Upset, tags: Sequence[Column], units: dict[str, str]) -> list[MoverRow]:
    def rounded(value: float, digits: int = 7) -> float | None:
        return float(f"{value:.{digits}g}") if math.isfinite(value) else None

    rows = []
    for rank, mover in enumerate(upset.movers, 1):
        tag = tags[mover.index]
        unit, in_quiet_sd = units.get(tag.name) or tag.unit, mover.size / (mover.quiet_sd or math.nan)
        row = MoverRow(
            episode=episode,
            rank=rank,
            tag=tag.name,
            description=tag.label,
            onset=local(mover.onset_us, "UTC"),
            relation=mover.relation,
            change=mover.change,
            direction={"swung": "both", "stuck": "none"}.get(mover.change, "up" if mover.size > 0 else "down"),
            size=rounded(mover.size, 4),
            unit=unit,
            size_in_quiet_sd=rounded(round(in_quiet_sd, 1)),
            before=rounded(mover.before),
            expected=rounded(mover.expected),
            seen=float(f"{mover.seen:.7g}"),
            what=what_it_did(mover, unit),
        )
        rows.append(row)
    return rows


def tables(
    upsets: Sequence[Upset], tags: Sequence[Column], plant: Contract, segments: Sequence[SegmentRow], settings: Search
) -> tuple[list[EpisodeRow], list[MoverRow]]:
    """Of the upsets that reach into the `period`. A repeat may be of one before it."""
    episodes, movers, ids = [], [], ids_of(upsets)
    for episode, upset, kin in zip(ids, upsets, kinships(upsets, settings.notes), strict=True):
        if not settings.reviews(upset.span):
            continue
        moved = mover_rows(episode, upset, tags, plant.regimes[segments[upset.segment].regime].units)
        names = {tags[mover.index].name for mover in upset.notable}
        notable = [mover for mover in moved if mover.tag in names]
        row = EpisodeRow(
            episode=episode,
            segment=upset.segment,
            start=local(upset.span.start_us, "UTC"),
            end=local(upset.span.end_us, "UTC"),
            recovered=upset.ended_by == "recovery",
            ended_by=upset.ended_by,
            confidence=upset.confidence,
            peak_score=round(min(upset.peak_score, HIGHEST_SCORE), 2),
            tags="; ".join(mover.tag for mover in moved[:NAMED_TAGS]),
            what="; ".join(f"{mover.description} {mover.what}" for mover in notable[:SHOWN_TAGS]),
            sequence=sequence(upset.notable, tags),
            looks_like=looks_like(upset, tags),
            repeat_of=None if kin.repeat_of is None else ids[kin.repeat_of],
            explained=kin.label is not None,
            label=kin.label,
            suggested_label=kin.suggested_label,
        )
        episodes.append(row)
        movers += moved
    return episodes, movers


def expectations(upsets: Sequence[Upset], tags: Sequence[Column], settings: Search) -> pl.DataFrame:
    """What was expected of each episode's leading tags, as the points of a line."""
    rows = [
        (episode, tags[mover.index].name, time_us, value)
        for episode, upset in zip(ids_of(upsets), upsets, strict=True)
        if settings.reviews(upset.span)
        for mover in upset.movers
        for time_us, value in mover.course
    ]
    table = pl.DataFrame(rows, EXPECTED | {"event_time": pl.Int64()}, orient="row").cast(EXPECTED)
    return table.with_columns(pl.col("expected").round_sig_figs(7))


def scores(
    score: Singles, is_calm: Mask, found: Sequence[Found], segments: Sequence[SegmentRow]
) -> Iterator[pl.DataFrame]:
    """A row for each of the grid's."""
    offset, start_us, interval_us = np.array([(part.offset, part.start_us, part.interval_us) for part in segments]).T
    stops, thresholds = (
        np.cumsum([len(each.score) for each in found]),
        np.array([float(each.threshold) for each in found]),
    )
    for part in in_parts(range(len(score)), PART_ROWS):
        rows = np.arange(part.start, part.stop)
        segment = np.searchsorted(offset[1:], rows, "right")
        columns = {
            "event_time": times("event_time", start_us[segment] + (rows - offset[segment]) * interval_us[segment]),
            "segment": segment,
            "score": score[rows].astype(np.float64).round(3),
            "threshold": thresholds[np.searchsorted(stops, rows, "right")],
            "quiet": is_calm[rows],
        }
        yield pl.DataFrame(columns, nan_to_null=True)


def highest_score(
    found: Sequence[Found], score: Singles, segments: Sequence[SegmentRow], tags: Sequence[Column], settings: Search
) -> HighestScore | None:
    """Within the `period`. It has no tags if its block had a higher one outside that."""
    judged = [(part, part.rows_between(*settings.period) if settings.period else part.grid_rows) for part in segments]
    peaks = [(part, rows.start + int(np.nanargmax(score[rows]))) for part, rows in judged if (score[rows] >= 0).any()]
    if not peaks:
        return None
    part, row = max(peaks, key=lambda peak: score[peak[1]])
    places = next((each.highest.tags for each in found if each.highest and each.highest.row == row), [])
    time = part.start + (row - part.offset) * part.step
    return HighestScore(time, round(float(score[row]), 2), [tags[place].name for place in places])


def findings(
    found: Sequence[Found],
    score: Singles,
    is_calm: Mask,
    segments: Sequence[SegmentRow],
    episodes: Sequence[EpisodeRow],
    tags: Sequence[Column],
    settings: Search,
) -> Findings:
    """`segments` are those that had a tag to search."""
    wanted = [part.grid_rows for part in segments if part.reaches_into(settings.period)]
    judged = [int(np.count_nonzero(~np.isnan(score[rows]))) for rows in wanted]
    scored = [each for each in found if not np.isnan(each.score).all()]
    may_have_a_cycle = any(each.may_be_a_cycle for each in found)
    verdict: Verdict = "none found" if any(judged) and not may_have_a_cycle else "too short to tell"
    return Findings(
        verdict="found" if episodes else verdict,
        episodes=len(episodes),
        segments_too_short=judged.count(0),
        quiet_share=float(sum(is_calm[rows].sum() for rows in wanted) / sum(judged)) if any(judged) else None,
        threshold=max((each.threshold for each in scored), default=None),
        model="window_score" if settings.detector == "window_score" else "residual",
        is_under_four_days=any(each.is_under_four_days for each in scored),
        may_have_a_cycle=may_have_a_cycle,
        explained=sum(episode.explained for episode in episodes),
        repeats=sum(episode.repeat_of is not None for episode in episodes),
        notes_without_data=[
            label
            for start, end, label in settings.notes
            if not any(part.reaches_into((start, end)) for part in segments)
        ],
        highest=None if episodes else highest_score(found, score, segments, tags, settings),
    )


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), each_segment(pl.read_parquet(job.input.segments))
    settings, tags = typed(Search, job.params.settings), measurements(plant.tags)
    found, stuck = found_in(job, plant, segments, settings)
    score, is_calm = np.concatenate([each.score for each in found]), np.concatenate([each.is_calm for each in found])
    for cells in stuck:
        rows = slice(cells.start, cells.stop)
        score[rows], is_calm[rows] = np.fmax(score[rows], min(cells.strength, HIGHEST_SCORE)), False
    upsets = [upset for each in found for upset in each.upsets]
    upsets += stuck_upsets(stuck, segments, len(tags), list(upsets))
    upsets.sort(key=lambda upset: (upset.segment, upset.span))

    episodes, movers = tables(upsets, tags, plant, segments, settings)
    EPISODES.write(EPISODES.from_records(episodes), job.output.episodes_parquet, job.output.episodes)
    MOVERS.write(MOVERS.from_records(movers), job.output.tags_parquet, job.output.tags)
    write_parquet(expectations(upsets, tags, settings), job.output.expected)
    summary = findings(found, score, is_calm, segments if tags else [], episodes, tags, settings)
    with parts_to(job.output.scores, SCORES) as append:
        for part in scores(score, is_calm, found, segments):
            append(part)
    write_json(summary, job.output.summary)
    sweep(Path(job.params.partitions), [*job.input.plan, *job.input.older, *job.input.handovers])


if __name__ == "__main__":
    run(main)
