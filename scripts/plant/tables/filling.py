"""Fill one tag's column of the grid, slab after slab, and account for what was invented and what stayed empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column, Session
from scripts.plant.tables.causes import Cause, causes_of
from scripts.plant.tables.holes import NO_CELL, NONE, Cell, Holes, Method, find_holes, guesses, short_enough
from scripts.plant.tables.spine import Slab


@dataclass(frozen=True)
class Filling:
    continuous: Method
    stepwise: Method  # for analysers and stepped tags
    max_gap_minutes: float | None
    sessions: Sequence[Session]


class Gap(NamedTuple):
    """A hole that stayed empty."""

    tag: str
    first_row: int
    last_row: int
    why: str


class Filled(NamedTuple):
    rows: Ints  # counted from the slab's first
    causes: Ints


class Filler:
    """`quarantined` are the rows, in order, for which a reading of this tag came and was set aside."""

    def __init__(self, tag: Column, filling: Filling, quarantined: Ints) -> None:
        self.tag, self._filling, self._quarantined = tag, filling, quarantined
        self._method = filling.stepwise if tag.analyser or tag.is_stepped else filling.continuous
        own = (session for session in filling.sessions if session.scope == tag.reported_by)
        self._sessions = sorted(own, key=lambda session: session.start_ms)
        self._last_measured = self._last_known = NO_CELL  # in the earlier slabs; a cell held unchanged is known too
        self.gaps: list[Gap] = []
        self.empty_before = 0
        self.filled_by_cause = np.zeros(len(Cause), np.int64)

    def fill(self, values: Floats, slab: Slab, following: Cell) -> Filled:
        """`values` is NaN where nothing was measured, and is filled in place. `following` is the next measurement."""
        if not np.isnan(values).any():
            self._last_measured = self._last_known = Cell(slab.first_row + len(values) - 1, values[-1])
            return Filled(np.zeros(0, np.int64), np.zeros(0, np.int64))
        empty = find_holes(values, slab, self._last_measured, following)
        causes = causes_of(empty, self.tag, self._quarantined, self._sessions)
        self._last_measured = _last_cell(values, slab) or self._last_measured

        # What is known not to have changed is held, however long. Only the rest is a hole to fill.
        holes, unchanged = empty, causes == Cause.UNCHANGED
        if self._sessions:
            values[empty.rows[unchanged] - slab.first_row] = empty.value_before[unchanged]
            holes = find_holes(values, slab, self._last_known, following)
            self._last_known = _last_cell(values, slab) or self._last_known

        fillable = short_enough(holes, self.tag, self._filling.max_gap_minutes)
        values[holes.rows - slab.first_row] = invented = np.where(fillable, guesses(holes, self._method), np.nan)
        self._note_gaps(holes, np.isnan(invented), ever_measured=max(self._last_measured.row, following.row) != NONE)

        filled = ~np.isnan(values[empty.rows - slab.first_row])
        self.empty_before += len(empty.rows)
        self.filled_by_cause += np.bincount(causes[filled], minlength=len(Cause))
        return Filled(empty.rows[filled] - slab.first_row, causes[filled])

    def _note_gaps(self, holes: Holes, still_empty: Mask, ever_measured: bool) -> None:
        if not still_empty.any():
            return
        rows, unmeasured = holes.rows[still_empty], holes.in_unmeasured_segment[still_empty]
        earlier_row = np.r_[self.gaps[-1].last_row if self.gaps else rows[0], rows[:-1]]
        opens_gap = (rows != earlier_row + 1) | holes.opens_segment[still_empty]
        firsts = np.flatnonzero(opens_gap)
        lasts = rows[np.r_[firsts, len(rows)] - 1].tolist()  # the row before each gap, and then the last of all
        if not opens_gap[0]:  # the last gap of the slab before goes on
            self.gaps[-1] = self.gaps[-1]._replace(last_row=lasts[0])
        why_unmeasured = "no good reading in this segment" if ever_measured else "no good reading ever arrived"
        why_unfilled = "filling is off" if self._method == "none" else "longer than max_gap_minutes"
        for first, last in zip(firsts, lasts[1:], strict=True):
            self.gaps.append(
                Gap(self.tag.name, int(rows[first]), last, why_unmeasured if unmeasured[first] else why_unfilled)
            )


def _last_cell(values: Floats, slab: Slab) -> Cell | None:
    last = len(values) - 1 - int((~np.isnan(values[::-1])).argmax())
    return None if np.isnan(values[last]) else Cell(slab.first_row + last, values[last])
