"""One tag's empty cells: where they are, what fills them, and why they were empty."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column

KINDS = ["continuous", "analyser"]
CAUSES = ["between analyses", "lost message", "quarantined", "edge", "between samples", "unchanged", "after a death"]
# From the values on each side of a hole and how far across it a cell lies, 0 to 1.
FILLS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "interpolate": lambda before, after, across: before + (after - before) * across,
    "hold": lambda before, after, across: before,
    "nearest": lambda before, after, across: np.where(across <= 0.5, before, after),
    "none": lambda before, after, across: np.full_like(before, np.nan),
}


@dataclass(frozen=True)
class Holes:
    """One tag's empty rows, with the measured row on each side in the same segment, or −1 where there is none."""

    rows: Ints
    before: Ints
    after: Ints
    length_us: Ints
    interval_us: Ints
    segment_starts: Ints  # those of the rows that begin a segment


def own_interval(tag: Column) -> float:
    """The microseconds between an analyser's results, or an exported tag's samples. Otherwise zero."""
    return 3600e6 * (tag.analyser_interval_hours or 0) or 1e6 * (tag.usual_interval_seconds or 0) * (
        not tag.reported_by
    )


def method_for(tag: Column, settings: dict[str, Any]) -> str:
    return str(settings["fill_analyser" if tag.analyser or tag.is_stepped else "fill_continuous"])


def find_holes(values: Floats, first_row: Ints, last_row: Ints, interval_us: Ints) -> Holes:
    empty, known = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    first, last, interval = first_row[empty], last_row[empty], interval_us[empty]
    bounded = np.concatenate([[-1], known, [len(values)]])
    position = empty - np.arange(len(empty))
    before, after = bounded[position], bounded[position + 1]
    length = (np.minimum(after, last) - np.maximum(before, first)) * interval
    return Holes(
        empty,
        np.where(before >= first, before, -1),
        np.where(after <= last, after, -1),
        length,
        interval,
        empty[empty == first],
    )


def fill(values: Floats, holes: Holes, tag: Column, settings: dict[str, Any]) -> Floats:
    """The value of each empty cell, NaN where it stays empty. A hole is filled whole or not at all."""
    # At an edge the one neighbour stands for both.
    before = np.where(holes.before < 0, holes.after, holes.before)
    after = np.where(holes.after < 0, holes.before, holes.after)
    across = (holes.rows - before) / np.maximum(after - before, 1)
    method = FILLS[method_for(tag, settings)]
    limit = math.inf if settings["max_gap_minutes"] is None else settings["max_gap_minutes"] * 60e6
    usual = (1.5 * own_interval(tag) + holes.interval_us) * (tag.analyser | (own_interval(tag) > holes.interval_us))
    fillable = (before >= 0) & (holes.length_us <= np.maximum(limit, usual))
    return np.where(fillable, method(values[before], values[after], across), np.nan)


def causes(holes: Holes, tag: Column, quarantined: Ints) -> Ints:
    """Each empty cell's index in CAUSES."""
    between, lost, rejected, edge, slower = range(5)
    cause = np.where((holes.before < 0) | (holes.after < 0), edge, lost)
    if own_interval(tag):
        # A hole of n analyser intervals hides n − 1 analyses, evenly spaced. Its other cells were never due.
        period = own_interval(tag) / holes.interval_us
        since, width = holes.rows - holes.before, np.maximum(holes.after - holes.before, 1)
        spacing = width / np.maximum(np.round(width / period), 1)
        due = np.round(np.round(since / spacing) * spacing) == since
        waiting = np.where(holes.after < 0, since < period, ~due) & (holes.before >= 0) & (period > 1)
        cause = np.where(waiting, between if tag.analyser else slower, cause)
    return np.where(np.isin(holes.rows, quarantined), rejected, cause)


def left_empty(
    holes: Holes, empty: Mask, tag: Column, ever: bool, settings: dict[str, Any]
) -> list[tuple[str, int, int, str]]:
    """The tag, first row, last row and reason of each hole that stays empty."""
    rows, alone = holes.rows[empty], ((holes.before < 0) & (holes.after < 0))[empty]
    first = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | np.isin(rows, holes.segment_starts))
    unfilled = "filling is off" if method_for(tag, settings) == "none" else "longer than max_gap_minutes"
    absent = "no good reading in this segment" if ever else "no good reading ever arrived"
    ends = np.r_[first[1:], len(rows)] - 1
    return [
        (tag.name, int(rows[start]), int(rows[end]), absent if alone[start] else unfilled)
        for start, end in zip(first, ends, strict=False)
    ]
