"""Why each of a tag's empty cells was empty (docs/method.md)."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.contract import AFTER_A_DEATH, PAUSE, Column, Session
from scripts.plant.tables.holes import NONE, Holes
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


def causes_of(holes: Holes, tag: Column, quarantined: Ints, sessions: Sequence[Session]) -> Ints:
    """A later cause here overrules an earlier.

    `quarantined` are the rows for which a reading came and was set aside, and `sessions` the tag's own.
    Both are in order.
    """
    cause = np.where(holes.at_edge, Cause.EDGE, Cause.LOST_MESSAGE)
    if tag.own_interval_us:
        cause[_not_due(holes, tag)] = Cause.BETWEEN_ANALYSES if tag.analyser else Cause.BETWEEN_SAMPLES
    cause[np.searchsorted(quarantined, holes.rows, side="right") > np.searchsorted(quarantined, holes.rows)] = (
        Cause.QUARANTINED
    )
    if tag.reported_by:
        # It reports only its changes, so what it last said stands until it says something else.
        spoilt = _quarantined_since_last_reading(holes, quarantined)
        cause[spoilt] = Cause.QUARANTINED
        if sessions:
            cause[_in_session_of_last_reading(holes, sessions) & ~spoilt] = Cause.UNCHANGED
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


def _quarantined_since_last_reading(holes: Holes, quarantined: Ints) -> Mask:
    up_to_reading, up_to_cell = np.searchsorted(quarantined, [holes.before, holes.rows], side="right")
    return np.asarray((holes.before != NONE) & (up_to_reading < up_to_cell))


def _in_session_of_last_reading(holes: Holes, sessions: Sequence[Session]) -> Mask:
    starts, ends = _edges_us(sessions)
    # A reading may be up to half an interval later than the instant that it was put on.
    instant_before = holes.time_us - (holes.rows - holes.before) * holes.interval_us
    session = np.searchsorted(starts, instant_before + holes.interval_us // 2, side="right") - 1
    # Sessions with only pauses between them count as one.
    chain = np.cumsum([0, *(each.ended_by != PAUSE for each in sessions[:-1])])
    latest = np.maximum(np.searchsorted(starts, holes.time_us, side="right") - 1, session)
    goes_on = (chain[latest] == chain[session]) & (holes.time_us <= ends[latest])
    return np.asarray((holes.before != NONE) & (session >= 0) & goes_on)


def _after_a_death(time_us: Ints, sessions: Sequence[Session]) -> Mask:
    starts, ends = _edges_us(sessions)
    latest = np.searchsorted(starts, time_us, side="right") - 1
    died = np.array([session.ended_by == AFTER_A_DEATH for session in sessions])
    return np.asarray((latest >= 0) & died[latest] & (time_us > ends[latest]))


def _edges_us(sessions: Sequence[Session]) -> tuple[Ints, Ints]:
    starts, ends = [session.start_ms for session in sessions], [session.end_ms for session in sessions]
    return np.array(starts) * MILLISECOND, np.array(ends) * MILLISECOND
