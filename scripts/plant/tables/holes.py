"""One tag's holes: where its cells are empty, what stands on each side, and which value fills them.

A hole is a run of empty cells. Here it is kept cell by cell, so that every step is one operation on arrays:

    row      0    1    2    3    4
    value    7.0  NaN  NaN  8.5  NaN     the empty cells are rows 1, 2 and 4
    before        0    0         3       the measured row before each
    after         3    3         NONE    and the one after it, in the same segment
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column
from scripts.plant.model.sampling import USUAL_DELAY
from scripts.plant.tables.spine import Slab
from scripts.units import MINUTE

NONE = -1
Method = Literal["interpolate", "hold", "nearest", "none"]
# From the values on each side of a hole, and how far across it a cell lies, from 0 to 1.
METHODS: dict[Method, Callable[[Floats, Floats, Floats], Floats]] = {
    "interpolate": lambda before, after, across: before + (after - before) * across,
    "hold": lambda before, after, across: before,
    "nearest": lambda before, after, across: np.where(across <= 0.5, before, after),
    "none": lambda before, after, across: np.full_like(before, np.nan),
}


class GridCell(NamedTuple):
    row: int
    value: float


NO_CELL = GridCell(NONE, math.nan)


@dataclass(frozen=True)
class EmptyCells:
    """Each array has an entry for each."""

    rows: Ints
    time_us: Ints
    interval_us: Ints  # of its segment
    before: Ints


@dataclass(frozen=True)
class Holes(EmptyCells):
    after: Ints
    value_before: Floats
    value_after: Floats
    length_us: Ints  # of its hole: between the measurements around it, or up to the segment's edge
    opens_segment: Mask

    @property
    def at_edge(self) -> Mask:
        return np.asarray((self.before == NONE) | (self.after == NONE))

    @property
    def in_unmeasured_segment(self) -> Mask:
        return np.asarray((self.before == NONE) & (self.after == NONE))


def find_holes(values: Floats, slab: Slab, preceding: GridCell, following: GridCell) -> Holes:
    """`preceding` and `following` are the nearest measurements outside the slab. Rows count through the whole grid."""
    empty = np.flatnonzero(np.isnan(values))
    opens, closes = np.diff(empty, prepend=-2) > 1, np.diff(empty, append=len(values) + 1) > 1
    hole = np.cumsum(opens) - 1
    left, right = empty[opens][hole] - 1, empty[closes][hole] + 1  # the cells beside it, which may be outside the slab
    before = np.where(left < 0, preceding.row, slab.first_row + left)
    after = np.where(right == len(values), following.row, slab.first_row + right)
    padded = np.r_[preceding.value, values, following.value]

    segment_first, segment_last = slab.segment_first[empty], slab.segment_last[empty]
    has_before, has_after = before >= segment_first, (after != NONE) & (after <= segment_last)
    width = np.where(has_after, after, segment_last) - np.where(has_before, before, segment_first)
    return Holes(
        rows=slab.first_row + empty,
        time_us=slab.time_us[empty],
        before=np.where(has_before, before, NONE),
        after=np.where(has_after, after, NONE),
        value_before=np.where(has_before, padded[left + 1], np.nan),
        value_after=np.where(has_after, padded[right + 1], np.nan),
        length_us=width * slab.interval_us[empty],
        interval_us=slab.interval_us[empty],
        opens_segment=slab.first_row + empty == segment_first,
    )


def fillable(holes: Holes, tag: Column, max_gap_minutes: float | None) -> Mask:
    """A hole between two measurements is filled whole or not at all. Of edges, only a JSON stream's short ones are."""
    if max_gap_minutes is None:
        return np.ones(len(holes.rows), bool)
    limit = max_gap_minutes * MINUTE
    is_slow = tag.analyser | (max(tag.own_interval_us, 0 if tag.reported_by else tag.interval_us) > holes.interval_us)
    usual = np.where(is_slow, max(USUAL_DELAY * tag.own_interval_us, tag.longest_step_us) + holes.interval_us, 0)
    is_not_yet_due = (holes.before != NONE) & ((holes.rows - holes.before + 1) * holes.interval_us <= usual)
    longest_edge = np.minimum(np.maximum(tag.traits.edge_samples * holes.interval_us, tag.traits.edge_us), limit)
    at_edge = is_not_yet_due | (holes.length_us <= longest_edge)
    return np.where(holes.at_edge, at_edge, holes.length_us <= np.maximum(limit, usual))


def guesses(holes: Holes, method: Method) -> Floats:
    """A value for each empty cell, NaN where there is nothing to go by. At an edge, one neighbour stands for both."""
    before = np.where(holes.before == NONE, holes.value_after, holes.value_before)
    after = np.where(holes.after == NONE, holes.value_before, holes.value_after)
    across = (holes.rows - holes.before) / np.maximum(holes.after - holes.before, 1)
    return METHODS[method](before, after, across)
