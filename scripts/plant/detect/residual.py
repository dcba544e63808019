"""Disturbances as what a model of the quiet plant fails to predict. The method is in docs/disturbances.md."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scripts.plant.detect.base import Detection, Episode, Segment, runs
from scripts.plant.detect.evidence import Channels, running_mean, together, window_sum
from scripts.plant.detect.regression import previous, residuals
from scripts.plant.model.arrays import Floats, Mask
from scripts.plant.tables.spikes import spike_rows
from scripts.workflow.terminal import progress

MIN_ROWS = 100
# Each block of rows and each group of tags has its own model, which keeps time linear in both.
BLOCK_ROWS = 4800
GROUP_TAGS = 64

FITS = 4
FIRST_QUIET, LEAST_QUIET = 0.55, 0.2  # shares of the rows
LEVEL_ALLOWANCE = 1.5  # a level wanders further than a few quiet hours show
DRIFT_ROWS, DRIFT_ALLOWANCE = 9, 1.5
# (usual spread, disturbed spread, cost of entry)
UNFIT = (1.0, 3.0, 10.0)  # kept out of the baseline
DISTURBED = (1.5, 4.5, 40.0)  # an episode, even with no sharp onset
UNSETTLED = (3.0, 12.0, 15.0)  # not yet recovered
ONSET_GROWTH = 10.0
ORDINARY_JOLT, ABRUPT = 4.0, 2.0
UNSEEN_ROWS = 3
NEARBY_ROWS = 15
# An upset's own course, and its clearing, also make residuals grow. So a new onset needs time, or must be stronger.
NEW_AFTER_ROWS, STRONGER_AFTER_ROWS, STRONGER = 90, 25, 1.5
CONFIDENCE = {"high": 8.0, "medium": 4.0, "low": 0.0}  # by peak score


@dataclass(frozen=True)
class Signs:
    """What each row shows."""

    score: Floats
    jolt: Floats  # the score of this row alone
    growth: Floats
    disturbed: Mask
    unsettled: Mask
    unfit: Mask

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(np.full(rows, np.nan), *np.zeros((2, rows)), *np.zeros((3, rows), bool))

    def add(self, rows: slice, other: Self, skip: int) -> None:
        for name, own in vars(self).items():
            own[rows] = np.fmax(own[rows], getattr(other, name)[skip:])


def bridged(flags: Mask) -> Mask:
    """With the short gaps between flags closed."""
    flags = flags.copy()
    for start, end in runs(~flags):
        flags[start:end] = end - start <= NEARBY_ROWS and start > 0 and end < len(flags)
    return flags


def calmest(z: Floats, share: float, present: Mask) -> Mask:
    unrest = window_sum(np.minimum(np.nan_to_num(z**2, nan=1), 100), -10, 11).max(axis=1)
    unrest /= window_sum(np.ones(len(z)), -10, 11)
    return np.asarray(present & (unrest <= np.quantile(unrest[present], share)))


def resolution(cells: Floats) -> float:
    """A tag's smallest step. For a coarse sensor whose levels jitter, the jump that it makes all through the record."""
    steps = abs(np.diff(cells))
    jump = np.median([part.max(initial=0) for part in np.array_split(steps, 10)])
    coarse = np.quantile(steps, 0.3) < jump / 500 and (steps > jump / 2).mean() > 0.02
    return float(max(np.diff(np.unique(cells)).min(), jump * coarse))


def standardised(values: Floats) -> tuple[Floats, Floats, Mask]:
    """The tags that vary, without their spikes; half of each one's resolution; and which tags those are."""
    values, steps, kept = values.copy(order="F"), np.zeros(values.shape[1]), np.zeros(values.shape[1], bool)
    for index, column in enumerate(values.T):
        known = np.flatnonzero(~np.isnan(column))
        column[known[spike_rows(column[known], np.zeros(len(known), np.int64))]] = np.nan
        cells = column[~np.isnan(column)]
        if len(cells) >= 8 and np.ptp(cells) > 1e-12 * abs(cells).max():
            kept[index], steps[index] = True, resolution(cells) / cells.std()
            column[:] = (column - np.median(cells)) / cells.std()
    return values[:, kept], np.maximum(steps[kept] / 2, 1e-3), kept


def examine(values: Floats, analyser: Mask, known_quiet: Mask | None, stricter: float) -> Signs | None:
    """Fit the model to the quiet rows, find the quiet rows with the model, and repeat."""
    values, least, kept = standardised(values)
    present = (~np.isnan(values)).sum(axis=1) > 0
    if present.sum() < MIN_ROWS:
        return None
    # A tag that seldom has two cells in a row can only be judged by its level.
    dense = ~analyser[kept] & ((~np.isnan(values - previous(values))).sum(axis=0) > 0.25 * present.sum())
    regressed = np.tile(least[dense], 2)
    allowance = np.r_[np.ones(len(regressed)), np.full(len(least), LEVEL_ALLOWANCE)]

    drift = running_mean(values, 0, DRIFT_ROWS) - running_mean(values, -DRIFT_ROWS, 0)

    def channels(quiet: Mask) -> tuple[Channels, Channels]:
        """Each tag's own, and those with the drift of all tags together, which looks ahead and so blurs an onset."""
        levels = values - np.ma.median(np.ma.masked_invalid(values[quiet]), axis=0).filled(np.nan)
        missed = residuals(values[:, dense], quiet) if dense.any() else levels[:, :0]
        own = Channels.of(np.c_[missed, levels], quiet, np.r_[regressed, least], allowance)
        moving = together(Channels.of(drift, quiet, least, np.ones(len(least))).z, quiet)
        return own, own.beside(
            Channels.of(moving[:, None], quiet, np.array([0.05]), np.array([DRIFT_ALLOWANCE])).upward()
        )

    if known_quiet is None:
        raw = np.c_[values[:, dense], (values - previous(values))[:, dense]] if dense.any() else values
        quiet = calmest(raw / np.maximum(1.4826 * np.nanmedian(abs(raw), axis=0), 1e-3), FIRST_QUIET, present)
        for _ in range(FITS - 1):
            _, found = channels(quiet)
            quiet = present & (window_sum(bridged(found.excited(*UNFIT)).astype(np.float64), -4, 5) == 0)
            if quiet.sum() < LEAST_QUIET * present.sum():
                quiet = calmest(found.z, LEAST_QUIET + 0.1, present)
    else:
        quiet = known_quiet
    own, found = channels(quiet)
    if np.isnan(found.z).all():
        return None
    usual, disturbed, cost = DISTURBED
    return Signs(
        np.where(present, own.level(5), np.nan),
        own.level(1),
        own.growth() - 2 * stricter,
        found.excited(usual, disturbed, cost + stricter),
        own.excited(*UNSETTLED),
        ~quiet,
    )


def dated(jolt: Floats, row: int) -> int:
    """An abrupt change began at its first jolt, which growth's broad peak may precede. A gradual one began unseen."""
    first = max(row - 3, 0)
    near = jolt[first : row + NEARBY_ROWS]
    step = int((near > ORDINARY_JOLT).argmax())
    return first + step if step and near[step] > ABRUPT * near[:step].max() else max(row - UNSEEN_ROWS, 0)


def onsets(signs: Signs) -> list[int]:
    """The rows where residuals grow most sharply, and the start of each disturbed stretch that has no such row."""
    highest = sliding_window_view(np.pad(signs.growth, NEARBY_ROWS), 2 * NEARBY_ROWS + 1).max(axis=1)
    sharp = (signs.growth == highest) & (signs.growth > ONSET_GROWTH)
    gradual = [
        start
        for start, _ in runs(bridged(signs.disturbed))
        if not sharp[max(start - NEARBY_ROWS, 0) : start + 11].any()
    ]
    found: list[int] = []
    strongest = 0.0
    for row in sorted([*np.flatnonzero(sharp).tolist(), *gradual]):
        growth, since = signs.growth[row] * sharp[row], row - found[-1] if found else NEW_AFTER_ROWS
        if since >= NEW_AFTER_ROWS or (since >= STRONGER_AFTER_ROWS and growth > STRONGER * strongest):
            found.append(dated(signs.jolt, row))
            strongest = ONSET_GROWTH
        strongest = max(strongest, growth)
    return found


def episodes(signs: Signs) -> list[Episode]:
    starts, rows, found = onsets(signs), len(signs.score), []
    unsettled, disturbed = bridged(signs.unsettled), bridged(signs.disturbed)
    for start, limit in zip(starts, [*starts[1:], rows], strict=False):
        # A mild upset is never unsettled, and lasts as long as it is disturbed.
        for flags in (unsettled, disturbed):
            if lengths := [end for first, end in runs(flags[start:limit]) if first < 2 * NEARBY_ROWS]:
                break
        # A step that the model has followed shows only as it comes and as it goes.
        later = signs.growth[start + NEARBY_ROWS : min(start + NEW_AFTER_ROWS, limit - NEARBY_ROWS)]
        if max([0, *lengths]) < NEARBY_ROWS and later.max(initial=0) > ONSET_GROWTH:
            lengths = [NEARBY_ROWS + int(later.argmax())]
        end = min(start + max([5, *lengths]), limit)
        peak = np.nanmax(signs.score[start:end], initial=0)
        confidence = next(name for name, least in CONFIDENCE.items() if peak >= least)
        found.append(Episode(start, end, recovered=end < limit, confidence=confidence))
    return found


def detect(segment: Segment) -> Detection | None:
    """None where there are too few rows, or no tag that varies, to tell."""
    rows, tags = segment.values.shape
    signs, groups = Signs.none(rows), np.array_split(np.arange(tags), max(-(-tags // GROUP_TAGS), 1))
    for block in progress(np.array_split(np.arange(rows), -(-rows // BLOCK_ROWS)), "disturbances"):
        part = slice(int(block[0]), int(block[-1]) + 1)
        values, quiet = segment.values[part], None
        if segment.reference is not None:
            # An empty stretch between them keeps the reference from being this block's past.
            reference = segment.reference[-BLOCK_ROWS:]
            values = np.vstack([reference, np.full((2 * NEARBY_ROWS, tags), np.nan), values])
            quiet = np.arange(len(values)) < len(reference)
        for group in groups:
            if found := examine(values[:, group], segment.analyser[group], quiet, np.log(len(groups))):
                signs.add(part, found, len(values) - len(block))
    if np.isnan(signs.score).all():
        return None
    listed = episodes(signs)
    calm = ~np.isnan(signs.score)
    for episode in listed:
        calm[episode.start : episode.end] = False
    settled = calm & ~signs.unfit
    return Detection(listed, signs.score.round(3), None, settled if settled.sum() >= 0.1 * rows else calm)
