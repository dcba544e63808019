"""Each tag's trend, packed small enough for the page to carry them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from scripts.plant.detect.episodes import ListedEpisode
from scripts.plant.model.arithmetic import turn_of
from scripts.plant.model.arrays import Floats, Ints
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.measures import integral_of
from scripts.plant.model.outline import TagOutline, one_of_each
from scripts.plant.model.segments import SegmentRow
from scripts.plant.review.figures import total_unit
from scripts.plant.review.spread import Moments
from scripts.reporting.charts import numbers, with_steps_kept
from scripts.reporting.prose import shortened
from scripts.reporting.thinning import extremes_of_each
from scripts.units import MILLISECOND

# Cells for all trends together, and as many again for episodes at full detail.
TREND_CELLS = 600_000
LEAST_CELLS = 100
LONGEST_TICK = 14  # letters


@dataclass(frozen=True)
class Buckets:
    """What a thinned trend knows of the cells that it leaves out. Each list has an entry for each run of rows."""

    known: list[int]  # cells that have a value
    filled: list[int]
    mean: list[float | None]
    sd: list[float | None]
    sample: list[float | None]  # one of its cells, which is in the same row for every tag
    is_sample_filled: list[int]


@dataclass(frozen=True)
class Trend:
    """As record.js reads it."""

    words: tuple[str, ...]  # of a state, whose values are their places
    ticks: list[str]  # the same, for an axis
    is_held: bool
    is_slow: bool  # it has a reading in only some cells even when all is well
    turn: float  # of an angle
    limits: tuple[float | None, float | None]
    total_unit: str | None
    total_per_ms: float | None  # the time that a rate or an amount is for
    corrections: list[tuple[int, float]]  # of a counter: from each time in ms on, so much more undoes its resets
    steps: list[int]  # from each point's row to the next's
    values: list[float | None]
    filled: list[int]
    buckets: Buckets | None
    expected: list[tuple[int, float | None]]  # during its episodes, by time in ms. None is a break


@dataclass(frozen=True)
class Thinning:
    """How the runs of the grid's outline are joined into buckets, which is the same for every tag."""

    runs: int  # in each bucket
    sampled: Ints  # one run of each
    firsts: Ints  # each one's first row
    sample_rows: Ints

    @classmethod
    def of(cls, outline: TagOutline, most: int) -> Self | None:
        """None where every cell has room."""
        if len(outline.is_empty) <= most:
            return None
        count = len(outline.runs.firsts)
        firsts = np.arange(0, count, runs := -(-2 * count // most))
        sampled = one_of_each(firsts, np.diff(firsts, append=count), seed=0)
        return cls(runs, sampled, outline.runs.firsts[firsts], outline.runs.sample_rows[sampled])

    def points(self, outline: TagOutline) -> Ints:
        """The lowest and the highest of each bucket."""
        return extremes_of_each(outline.values[None], self.runs * len(outline.rows) // len(outline.runs.firsts)).ravel()

    def buckets(self, outline: TagOutline) -> Buckets:
        runs = outline.runs
        known = np.add.reduceat(~outline.is_empty, runs.firsts, dtype=np.uint8).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            found = Moments(known, runs.means, runs.squares).pooled(np.arange(0, len(known), self.runs))
        return Buckets(
            known=found.count.astype(np.int64).tolist(),
            filled=np.add.reduceat(outline.is_filled, self.firsts, dtype=np.uint32).tolist(),
            mean=with_steps_kept(np.where(found.count > 0, found.mean, np.nan), digits=6),
            sd=numbers(pl.Series(found.sd), digits=4),
            sample=with_steps_kept(runs.samples[self.sampled], digits=6),
            is_sample_filled=outline.is_filled[self.sample_rows].astype(np.uint8).tolist(),
        )


class Cells(NamedTuple):
    rows: Ints = np.zeros(0, np.int64)
    values: Floats = np.zeros(0)


def cells_for_each(tags: int) -> int:
    return max(TREND_CELLS // tags, LEAST_CELLS)


def detailed_rows(episodes: Sequence[ListedEpisode], segments: Sequence[SegmentRow]) -> dict[str, Ints]:
    """For each tag, the rows of the episodes that it leads, and as many again on each side."""
    rows: dict[str, list[Ints]] = {}
    for episode in episodes:
        part = segments[episode.segment]
        start, end = (episode.start - part.start) // part.step, (episode.end - part.start) // part.step
        around = np.arange(max(2 * start - end, 0), min(2 * end - start, part.rows), dtype=np.int64) + part.offset
        if len(around) * len(episodes) * len(episode.movers) <= 2 * TREND_CELLS:
            for mover in episode.movers:
                rows.setdefault(mover.tag, []).append(around)
    return {tag: np.unique(np.concatenate(own)) for tag, own in rows.items()}


def trend(
    outline: TagOutline,
    tag: Column,
    thinning: Thinning | None,
    detailed: Cells,
    expected: pl.DataFrame | None,
    grid_us: int,
) -> Trend:
    kept = thinning.points(outline) if thinning else slice(None)
    rows, places = np.unique(np.append(outline.rows[kept], detailed.rows), return_index=True)
    per_us = _total_per_us(tag)
    return Trend(
        words=tag.words,
        ticks=shortened(tag.words, LONGEST_TICK) if tag.kind is Kind.STATE else [],
        is_held=tag.is_held,
        is_slow=not tag.keeps_up_with(grid_us),
        turn=turn_of(tag),
        limits=(tag.low, tag.high),
        total_unit=total_unit(tag),
        total_per_ms=per_us and per_us / MILLISECOND,
        corrections=[(time_us // MILLISECOND, amount) for time_us, amount in tag.corrections],
        steps=np.diff(rows, prepend=0).tolist(),
        values=with_steps_kept(np.append(outline.values[kept], detailed.values)[places]),
        filled=outline.is_filled[rows].astype(np.uint8).tolist(),
        buckets=thinning.buckets(outline) if thinning else None,
        expected=[] if expected is None else _line(expected),
    )


def _total_per_us(tag: Column) -> int | None:
    if tag.kind is Kind.AMOUNT:
        return None if tag.reported_by or tag.formula else tag.interval_us
    return integral.per_us if tag.kind is Kind.MEASUREMENT and (integral := integral_of(tag.unit)) else None


def _line(expected: pl.DataFrame) -> list[tuple[int, float | None]]:
    points: list[tuple[int, float | None]] = []
    for own in expected.partition_by("episode"):
        points += own.select(pl.col("event_time").dt.epoch("ms"), "expected").rows()
        points.append((points[-1][0], None))
    return points
