"""Fill one tag's column of the grid, and keep the account of what was invented and what stayed empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column, Session
from scripts.plant.tables.causes import Cause, causes_of
from scripts.plant.tables.holes import Holes, Method, find_holes, guesses, short_enough
from scripts.plant.tables.spine import Rows


class Gap(NamedTuple):
    """A hole that stayed empty."""

    tag: str
    first_row: int
    last_row: int
    why: str


@dataclass(frozen=True)
class Filled:
    """One tag's account. Its arrays are narrow, since all tags' are held together."""

    tag: Column
    rows: NDArray[np.uint32]  # those that were filled
    causes: NDArray[np.uint8]  # of each
    gaps: list[Gap]
    empty_before: int


@dataclass(frozen=True)
class Filler:
    grid: Rows
    sessions: Sequence[Session]
    continuous: Method
    stepwise: Method  # for analysers and stepped tags
    max_gap_minutes: float | None

    def fill(self, tag: Column, values: Floats, quarantined: Ints) -> Filled:
        """`values` is NaN where nothing was measured, and is filled in place."""
        method = self.stepwise if tag.analyser or tag.is_stepped else self.continuous
        empty = find_holes(values, self.grid)
        causes = causes_of(empty, tag, quarantined, self.grid.time_us, self.sessions)

        # What is known not to have changed is held, however long. Only the rest is a hole to fill.
        holes, unchanged = empty, causes == Cause.UNCHANGED
        if unchanged.any():
            values[empty.rows[unchanged]] = values[empty.before[unchanged]]
            holes = find_holes(values, self.grid)

        fillable = short_enough(holes, tag, self.max_gap_minutes)
        values[holes.rows] = np.where(fillable, guesses(values, holes, method), np.nan)

        filled = ~np.isnan(values[empty.rows])
        gaps = _gaps(holes, np.isnan(values[holes.rows]), tag, method, ever_measured=len(empty.rows) < len(values))
        return Filled(tag, empty.rows[filled].astype(np.uint32), causes[filled].astype(np.uint8), gaps, len(empty.rows))


def _gaps(holes: Holes, still_empty: Mask, tag: Column, method: Method, ever_measured: bool) -> list[Gap]:
    if not still_empty.any():
        return []
    rows, unmeasured = holes.rows[still_empty], holes.in_unmeasured_segment[still_empty]
    follows_on = np.r_[False, np.diff(rows) == 1]
    firsts = np.flatnonzero(~follows_on | holes.opens_segment[still_empty])
    lasts = np.r_[firsts[1:], len(rows)] - 1
    why_unmeasured = "no good reading in this segment" if ever_measured else "no good reading ever arrived"
    why_unfilled = "filling is off" if method == "none" else "longer than max_gap_minutes"
    return [
        Gap(tag.name, int(rows[first]), int(rows[last]), why_unmeasured if unmeasured[first] else why_unfilled)
        for first, last in zip(firsts, lasts, strict=True)
    ]
