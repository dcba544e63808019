"""Faults of a steady plant that last so long that the residual model, which sees one block, takes them for normal."""

import warnings
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scripts.plant.detect.base import MAX_MOVERS, Detection, Episode, Mover, Segment, confidence_of
from scripts.plant.detect.quiet_model import MAD_TO_SD
from scripts.plant.detect.residual import blocks_of
from scripts.plant.model.arrays import Floats

STRETCH_ROWS, LASTING_ROWS = 60, 600
LEAST_BLOCKS, MOST_BLOCKS = 3, 30  # of the past
OFF = 6  # standard deviations
FOUND = 0.8  # the share of a fault that an episode must cover, to stand for it


class Off(NamedTuple):
    """A stretch in which a tag was far from the level of the blocks before."""

    start: int
    seen: float
    expected: float
    sd: float


class BlockLevel(NamedTuple):
    """Each tag in one block."""

    level: Floats
    sd: Floats


class BlockLevels:
    """Sets each block's stretches against the blocks before it."""

    def __init__(self, segment: Segment, bar: float) -> None:
        self.bar, self._noted = bar, segment.noted
        self.off = defaultdict[int, list[Off]](list)  # by tag
        self._past = deque[BlockLevel](maxlen=MOST_BLOCKS)

    def add(self, block: slice, values: Floats) -> None:
        starts, is_known = np.arange(0, len(values), STRETCH_ROWS), ~np.isnan(values)
        count = np.add.reduceat(is_known, starts, dtype=np.float64)
        mean = np.add.reduceat(np.where(is_known, values, 0), starts) / np.where(count > 0, count, np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of tags with no cells
            if len(self._past) >= LEAST_BLOCKS:
                self._judge(block.start, mean)
            if self._noted is None or self._noted[block].mean() < 0.5:
                self._past.append(BlockLevel(np.nanmedian(mean, axis=0), np.nanstd(values, axis=0)))

    def _judge(self, first_row: int, mean: Floats) -> None:
        """`mean` is stretches by tags."""
        levels, sds = map(np.array, zip(*self._past, strict=True))
        level = np.nanmedian(levels, axis=0)
        sd = np.maximum(np.nanmedian(sds, axis=0), MAD_TO_SD * np.nanmedian(abs(levels - level), axis=0))
        is_far = abs(mean - level) > OFF * self.bar * sd
        for place, tag in np.argwhere(is_far & (sd > 1e-9 * abs(level))).tolist():
            start = first_row + place * STRETCH_ROWS
            self.off[tag].append(Off(start, float(mean[place, tag]), float(level[tag]), float(sd[tag])))


def with_lasting(found: Detection, segment: Segment, levels: BlockLevels) -> Detection:
    """Such a fault replaces the episodes that its own edges and those of its blocks gave."""
    blocks, bar = blocks_of(segment), levels.bar
    faults = [fault for fault in _faults(segment, levels) if not _is_among(fault, found.episodes)]
    edges, score, quiet = [], found.score.copy(), found.quiet.copy()
    for fault in faults:
        own = slice(fault.start, fault.end)
        edges += [own.start, own.stop, *(each.start for each in blocks if own.start < each.start < own.stop)]
        score[own], quiet[own] = np.maximum(score[own], round(OFF * bar * fault.movers[0].strength, 3)), False
    kept = [each for each in found.episodes if all(abs(each.start - edge) > STRETCH_ROWS for edge in edges)]
    return replace(found, episodes=sorted([*kept, *faults], key=lambda each: each.start), score=score, quiet=quiet)


def _is_among(fault: Episode, episodes: Sequence[Episode]) -> bool:
    shared = sum(max(min(fault.end, each.end) - max(fault.start, each.start), 0) for each in episodes)
    return shared >= FOUND * (fault.end - fault.start)


def _faults(segment: Segment, levels: BlockLevels) -> list[Episode]:
    """Tags that go off together are one."""
    singles = [_episode(segment, tag, run, levels.bar) for tag, own in levels.off.items() for run in _lasting_runs(own)]
    faults: list[Episode] = []
    for single in sorted(singles, key=lambda each: each.start):
        if faults and single.start - faults[-1].start <= 2 * STRETCH_ROWS:
            first = faults.pop()
            movers = tuple(sorted(first.movers + single.movers, key=lambda each: -each.strength)[:MAX_MOVERS])
            longer = max(first, single, key=lambda each: each.end)
            single = replace(longer, start=first.start, confidence=confidence_of(movers[0].strength), movers=movers)
        faults.append(single)
    return faults


def _lasting_runs(stretches: list[Off]) -> Iterator[list[Off]]:
    breaks = (np.flatnonzero(np.diff([each.start for each in stretches]) > 2 * STRETCH_ROWS) + 1).tolist()
    for first, stop in zip([0, *breaks], [*breaks, len(stretches)], strict=True):
        if (stop - first) * STRETCH_ROWS >= LASTING_ROWS:
            yield stretches[first:stop]


def _episode(segment: Segment, tag: int, run: list[Off], bar: float) -> Episode:
    seen, first, rows = np.array([each.seen for each in run]), run[0], segment.values.shape[0]
    typical = float(np.median(seen))
    strength = abs(typical - first.expected) / (OFF * bar * first.sd)
    mover = Mover(
        index=tag,
        change="shifted",
        expected=first.expected,
        seen=typical,
        lowest=float(seen.min()),
        highest=float(seen.max()),
        spread=float(seen.std()),
        strength=max(strength, 1),
        quiet_sd=first.sd,
    )

    def rows_off_around(stretch: Off) -> list[int]:
        start = max(stretch.start - STRETCH_ROWS, 0)
        values = segment.values[start : min(stretch.start + 2 * STRETCH_ROWS, rows)][:, tag]
        is_off = abs(values - stretch.expected) > OFF * stretch.sd
        return (start + np.flatnonzero(is_off)).tolist() or [stretch.start]

    start, end = rows_off_around(first)[0], rows_off_around(run[-1])[-1] + 1
    return Episode(start, end, end < rows, confidence_of(mover.strength), (mover,))
