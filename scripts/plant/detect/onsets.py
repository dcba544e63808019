"""From the signs in each row to episodes: where each begins, and where it ends."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scripts.plant.detect.base import Episode, runs
from scripts.plant.detect.evidence import ROWS_AFTER
from scripts.plant.detect.row_scores import NEARBY_ROWS, RowScores, bridged
from scripts.plant.model.arrays import Floats, Mask

ONSET_GROWTH = 10.0
SHARP_SOON_ROWS = 10  # a disturbed stretch with a sharp row this soon after its start began there
# An upset's own course, and its clearing, also make residuals grow. So a new onset needs time, or must be stronger.
NEW_AFTER_ROWS, STRONGER_AFTER_ROWS, STRONGER = 90, 25, 1.5
ORDINARY_JOLT, ABRUPT, A_STEP = 4.0, 2.0, 4.0
UNSEEN_ROWS = 3
LEAST_ROWS = 5
CONFIDENCE = {"high": 8.0, "medium": 4.0, "low": 0.0}  # by peak score


def find_episodes(signs: RowScores) -> list[Episode]:
    starts, episodes = onsets(signs), []
    unsettled, disturbed = bridged(signs.unsettled), bridged(signs.disturbed)
    for start, next_start in zip(starts, [*starts[1:], len(signs.score)], strict=False):
        # A mild upset is never unsettled, and lasts as long as it is disturbed.
        length = lasting(unsettled[start:next_start]) or lasting(disturbed[start:next_start])
        if length < NEARBY_ROWS:
            length = until_it_goes(signs.growth, start, next_start) or length
        end = min(start + max(length, LEAST_ROWS), next_start)
        peak = np.nanmax(signs.score[start:end], initial=0)
        confidence = next(name for name, least in CONFIDENCE.items() if peak >= least)
        episodes.append(Episode(start, end, recovered=end < next_start, confidence=confidence))
    return episodes


def onsets(signs: RowScores) -> list[int]:
    """Of the rows where an upset could begin, those that are not just the course of the one before."""
    sharp = without_foresight(sharp_rows(signs.growth), signs)
    found: list[int] = []
    strongest = 0.0  # the highest growth since the last onset
    for row in sorted([*np.flatnonzero(sharp).tolist(), *gradual_starts(signs.disturbed, sharp)]):
        growth = signs.growth[row] if sharp[row] else 0.0
        rows_since = row - found[-1] if found else NEW_AFTER_ROWS
        is_stronger = rows_since >= STRONGER_AFTER_ROWS and growth > STRONGER * strongest
        if rows_since >= NEW_AFTER_ROWS or is_stronger or (sharp[row] and steps_out_of_calm(signs, row, found[-1])):
            found.append(dated(signs.jolt, row))
            strongest = ONSET_GROWTH
        strongest = max(strongest, growth)
    return found


def steps_out_of_calm(signs: RowScores, row: int, last_onset: int) -> bool:
    """The last upset had come and gone, and the plant now jumps out again and stays there."""
    before, after = (
        slice(max(row - NEARBY_ROWS - UNSEEN_ROWS, 0), max(row - UNSEEN_ROWS, 0)),
        slice(row, row + NEARBY_ROWS),
    )
    has_gone = signs.unsettled[last_onset:row].any() and not signs.unsettled[before].any()
    is_abrupt = signs.jolt[after][:UNSEEN_ROWS].max() > A_STEP * signs.jolt[before].max(initial=1)
    return bool(has_gone and is_abrupt and signs.unsettled[after][UNSEEN_ROWS:].all())


def sharp_rows(growth: Floats) -> Mask:
    """Where the residuals grow enough, and more than anywhere nearby."""
    highest_nearby = sliding_window_view(np.pad(growth, NEARBY_ROWS), 2 * NEARBY_ROWS + 1).max(axis=1)
    return np.asarray((growth == highest_nearby) & (growth > ONSET_GROWTH))


def without_foresight(sharp: Mask, signs: RowScores) -> Mask:
    """Growth looks ahead, so a large step may give it an early peak, at which nothing has happened yet."""
    sharp = sharp.copy()
    for row, later in pairwise(np.flatnonzero(sharp).tolist()):
        is_abrupt = signs.jolt[later : later + UNSEEN_ROWS].max() > A_STEP * signs.jolt[row : later - 1].max(initial=1)
        sharp[row] = not (later - row < max(ROWS_AFTER) and is_abrupt)
    return sharp


def gradual_starts(disturbed: Mask, sharp: Mask) -> list[int]:
    """The first row of each disturbed stretch that has no sharp row near it."""
    starts = (start for start, _ in runs(bridged(disturbed)))
    return [start for start in starts if not sharp[max(start - NEARBY_ROWS, 0) : start + SHARP_SOON_ROWS + 1].any()]


def dated(jolt: Floats, row: int) -> int:
    """An abrupt change began at its first jolt, which growth's broad peak may precede. A gradual one began unseen."""
    earliest = max(row - UNSEEN_ROWS, 0)
    near = jolt[earliest : row + NEARBY_ROWS]
    first_jolt = int((near > ORDINARY_JOLT).argmax())
    is_abrupt = first_jolt > 0 and near[first_jolt] > ABRUPT * near[:first_jolt].max()
    return earliest + first_jolt if is_abrupt else earliest


def lasting(flags: Mask) -> int:
    """The rows up to the end of the flagged stretches that start soon. Zero if none does."""
    return max((end for start, end in runs(flags) if start < 2 * NEARBY_ROWS), default=0)


def until_it_goes(growth: Floats, start: int, next_start: int) -> int:
    """A step that the model has followed shows only as it comes and as it goes. Zero if it is not seen to go."""
    later = growth[start + NEARBY_ROWS : min(start + NEW_AFTER_ROWS, next_start - NEARBY_ROWS)]
    return NEARBY_ROWS + int(later.argmax()) if later.max(initial=0) > ONSET_GROWTH else 0
