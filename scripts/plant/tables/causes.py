"""Why each of a tag's empty cells was empty (docs/method.md)."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.contract import AFTER_A_DEATH, PAUSE, Column, Session
from scripts.plant.model.segments import SegmentRow
from scripts.plant.tables.holes import NONE, EmptyCells, Holes
from scripts.units import MILLISECOND


class Cause(IntEnum):
    BETWEEN_ANALYSES = 0
    LOST_MESSAGE = 1
    QUARANTINED = 2
    EDGE = 3
    BETWEEN_SAMPLES = 4
    UNCHANGED = 5
    AFTER_A_DEATH = 6
    FROM_FILLED_CELLS = 7


CAUSES = [cause.name.lower().replace("_", " ") for cause in Cause]


@dataclass(frozen=True)
class Sessions:
    """One scope's. Each array has an entry for each, in order."""

    start_us: Ints
    end_us: Ints
    chain: Ints  # sessions with only pauses between them count as one
    has_died: Mask


def sessions_by_scope(sessions: Iterable[Session]) -> dict[str, Sessions]:
    by_scope: dict[str, list[Session]] = {}
    for session in sorted(sessions, key=lambda session: session.start_ms):
        by_scope.setdefault(session.scope, []).append(session)
    return {
        scope: Sessions(
            np.array([each.start_ms for each in own]) * MILLISECOND,
            np.array([each.end_ms for each in own]) * MILLISECOND,
            np.cumsum([0, *(each.ended_by != PAUSE for each in own[:-1])]),
            np.array([each.ended_by == AFTER_A_DEATH for each in own]),
        )
        for scope, own in by_scope.items()
    }


def unchanged(cells: EmptyCells, quarantined: Ints, sessions: Sessions) -> Mask:
    """A tag that reports only its changes stands at what it last said, until it says something else."""
    return _in_session_of_last_reading(cells, sessions) & ~_quarantined_since_last_reading(cells, quarantined)


def held_rows(unheard: range, edge: int, segment: SegmentRow, quarantined: Ints, sessions: Sessions) -> Ints:
    """Some of the rows after a reading in which it stands unchanged. The nearest on both sides of `edge` are there."""
    ends = np.r_[segment.row_at(np.append(sessions.start_us, sessions.end_us)), quarantined, edge]
    rows = np.unique([ends - 1, ends, ends + 1])
    rows = rows[(rows >= unheard.start) & (rows < unheard.stop)]
    time_us, same = segment.start_us + (rows - segment.offset) * segment.interval_us, np.ones_like(rows)
    cells = EmptyCells(rows, time_us, same * segment.interval_us, same * (unheard.start - 1))
    return rows[unchanged(cells, quarantined, sessions)]


def causes_of(holes: Holes, tag: Column, quarantined: Ints, sessions: Sessions | None) -> Ints:
    """A later cause here overrules an earlier.

    `quarantined` are the rows, in order, for which a reading came and was set aside.
    """
    cause = np.where(holes.at_edge, Cause.EDGE, Cause.LOST_MESSAGE)
    if tag.own_interval_us:
        cause[_not_due(holes, tag)] = Cause.BETWEEN_ANALYSES if tag.analyser else Cause.BETWEEN_SAMPLES
    cause[np.searchsorted(quarantined, holes.rows, side="right") > np.searchsorted(quarantined, holes.rows)] = (
        Cause.QUARANTINED
    )
    if tag.reported_by:
        cause[_quarantined_since_last_reading(holes, quarantined)] = Cause.QUARANTINED
    if sessions:
        cause[_after_a_death(holes.time_us, sessions)] = Cause.AFTER_A_DEATH
    return cause


def _not_due(holes: Holes, tag: Column) -> Mask:
    """A hole of n of the tag's own intervals hides n − 1 readings, evenly spaced. Its other cells were never due.

    With a reading every 3 rows, and readings in rows 0 and 7, the hole is 2 intervals wide. So one reading is missing,
    due 3.5 rows in, which is row 4. After the tag's last reading, every cell is due once an interval has passed.
    """
    rows_per_reading = tag.own_interval_us / holes.interval_us
    rows_since = holes.rows - holes.before
    width = np.maximum(holes.after - holes.before, 1)
    spacing = width / np.maximum(np.round(width / rows_per_reading), 1)
    nearest_due = np.round(rows_since / spacing) * spacing
    due_inside = np.round(nearest_due) == rows_since
    due = np.where(holes.after == NONE, rows_since >= rows_per_reading, due_inside)
    return np.asarray(~due & (holes.before != NONE) & (rows_per_reading > 1))


def _quarantined_since_last_reading(holes: EmptyCells, quarantined: Ints) -> Mask:
    up_to_reading, up_to_cell = np.searchsorted(quarantined, [holes.before, holes.rows], side="right")
    return np.asarray((holes.before != NONE) & (up_to_reading < up_to_cell))


def _in_session_of_last_reading(holes: EmptyCells, sessions: Sessions) -> Mask:
    starts, ends, chain = sessions.start_us, sessions.end_us, sessions.chain
    # A reading may be up to half an interval later than the instant that it was put on.
    instant_before = holes.time_us - (holes.rows - holes.before) * holes.interval_us
    session = np.searchsorted(starts, instant_before + holes.interval_us // 2, side="right") - 1
    latest = np.maximum(np.searchsorted(starts, holes.time_us, side="right") - 1, session)
    goes_on = (chain[latest] == chain[session]) & (holes.time_us <= ends[latest])
    return np.asarray((holes.before != NONE) & (session >= 0) & goes_on)


def _after_a_death(time_us: Ints, sessions: Sessions) -> Mask:
    latest = np.searchsorted(sessions.start_us, time_us, side="right") - 1
    return np.asarray((latest >= 0) & sessions.has_died[latest] & (time_us > sessions.end_us[latest]))
