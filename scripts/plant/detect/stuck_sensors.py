"""Stuck sensors as disturbances. Their cells are no measurements, so the models never see them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scripts.plant.detect.base import MAX_MOVERS, Detection, Episode, Mover, confidence_of
from scripts.plant.health.stuck import Runs, can_be_stuck
from scripts.plant.model.arrays import Mask, measured
from scripts.plant.model.contract import Column
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.segments import SegmentRow

TOGETHER_ROWS = 3


class StuckCells(NamedTuple):
    """Some rows of the grid, of one tag."""

    start: int
    stop: int
    tag: int
    value: float
    strength: float  # its readings, where 1 is just enough to count


def stuck_cells(
    grid: GridRecord, tags: Sequence[Column], segments: Sequence[SegmentRow], stopped: Mask
) -> list[StuckCells]:
    """In the order of their first rows."""
    runs = {tag.name: Runs(tag) for tag in tags if can_be_stuck(tag)}
    interval_us = np.repeat([part.interval_us for part in segments], [part.rows for part in segments])
    clock_us, first = (interval_us * ~stopped).cumsum(), 0
    for slabs in grid.chunks():
        rows = np.arange(first, first := first + len(grid.instants(slabs)))
        for some, columns in grid.by_tags([tag for tag in tags if tag.name in runs], slabs):
            for tag in some:
                values = measured(columns, [tag])[:, 0]
                known = ~np.isnan(values) & ~stopped[rows]
                runs[tag.name].add(values[known], rows[known], clock_us[rows[known]])
    return sorted(
        StuckCells(run.first, run.last + 1, index, run.value, max(run.readings / own.bar, 1))
        for index, tag in enumerate(tags)
        if (own := runs.get(tag.name))
        for run in own.stuck()
    )


def with_stuck(found: Detection | None, stuck: Sequence[StuckCells], part: SegmentRow) -> Detection | None:
    """The segment's detection, with an episode for each time that one or more sensors stuck."""
    if found is None:
        return None
    episodes, score, quiet = list(_episodes(stuck, part)), found.score.copy(), found.quiet.copy()
    for episode in episodes:
        own = slice(episode.start, episode.end)
        score[own] = np.fmax(score[own], round(episode.movers[0].strength * (found.threshold or 1), 3))
        quiet[own] = False
    episodes = sorted([*found.episodes, *episodes], key=lambda each: each.start)
    return replace(found, episodes=episodes, score=score, quiet=quiet)


def _episodes(stuck: Sequence[StuckCells], part: SegmentRow) -> Iterator[Episode]:
    groups: list[list[StuckCells]] = []
    for cells in stuck:
        own = cells._replace(start=max(cells.start - part.offset, 0), stop=min(cells.stop - part.offset, part.rows))
        if own.start >= own.stop:
            continue
        if not groups or own.start - groups[-1][0].start > TOGETHER_ROWS:
            groups.append([])
        groups[-1].append(own)
    for group in groups:
        movers = tuple(sorted(map(_mover, group), key=lambda mover: -mover.strength)[:MAX_MOVERS])
        start, end = group[0].start, max(cells.stop for cells in group)
        yield Episode(start, end, end < part.rows, confidence_of(movers[0].strength), movers, is_against_habit=True)


def _mover(cells: StuckCells) -> Mover:
    value = cells.value
    return Mover(cells.tag, "stuck", math.nan, value, lowest=value, highest=value, spread=0, strength=cells.strength)
