"""Model the quiet plant in one block of rows and one group of tags, and say what each row shows against that model.

Which rows are quiet is not known. So the model is fitted to a guess, the guess is mended by the model, and so on.
A channel is one series of misses, in quiet standard deviations, and is excited where they are too large (evidence.py).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scripts.plant.detect.evidence import Channels, Excess, running_mean, together, window_sum
from scripts.plant.detect.regression import previous, residuals
from scripts.plant.detect.row_scores import RowScores, bridged
from scripts.plant.health.spikes import spike_rows
from scripts.plant.model.arrays import Floats, Mask

MIN_ROWS = 100
MIN_CELLS = 8  # of a tag
FITS = 4
# Shares of the rows: the first guess at quiet, the least that a fit may leave, and the guess to fall back on then.
FIRST_QUIET, LEAST_QUIET = 0.55, 0.2
FALLBACK_QUIET = LEAST_QUIET + 0.1
MISLED = 0.2  # with a greater share of noted rows among the quiet ones, these are sought again
CALM_REACH, UNFIT_REACH = 10, 4  # rows on each side
DENSE_SHARE = 0.25  # of the rows in which a tag follows on from its previous cell
MAD_TO_SD = 1.4826
LEAST_SPREAD = 1e-3
LEVEL_ALLOWANCE = 1.5  # a level wanders further than a few quiet hours show
DRIFT_ROWS, DRIFT_ALLOWANCE, LEAST_DRIFT = 9, 1.5, 0.05
SCORE_ROWS = 5
ROUNDING = 1e-12  # a tag that varies by less than this share of its size is constant
WORST_SQUARE = 100  # so that one wild row cannot make all around it restless
# A coarse sensor has at least this share of steps under that share of its jump, and this share of steps that are jumps.
JITTER_STEPS, JUMP_OVER_JITTER, JUMP_STEPS = 0.3, 500, 0.02

UNFIT = Excess(usual=1.0, disturbed=3.0, cost=10.0)
DISTURBED = Excess(usual=1.5, disturbed=4.5, cost=40.0)
UNSETTLED = Excess(usual=3.0, disturbed=12.0, cost=15.0)


@dataclass(frozen=True)
class Fit:
    """How far each row is from what the quiet rows lead one to expect."""

    by_tag: Channels
    with_drift: Channels  # those, and the drift of all tags together, which looks ahead and so blurs an onset


@dataclass(frozen=True)
class Group:
    """The tags that vary, without their spikes, each as its distance from its median in standard deviations."""

    values: Floats  # rows by tags
    least_spread: Floats  # for each tag: half its resolution
    dense: Mask  # for each tag: whether it has two cells in a row often enough to be predicted from the past
    present: Mask  # for each row: whether any tag was measured
    drift: Floats  # rows by tags: the mean of the next few rows, less that of the last few

    @classmethod
    def of(cls, raw: Floats, analyser: Mask) -> Self:
        values, steps, varies = raw.copy(order="F"), np.zeros(raw.shape[1]), np.zeros(raw.shape[1], bool)
        for index, column in enumerate(values.T):
            known = np.flatnonzero(~np.isnan(column))
            column[known[spike_rows(column[known], np.zeros(len(known), np.int64))]] = np.nan
            cells = column[~np.isnan(column)]
            if len(cells) >= MIN_CELLS and np.ptp(cells) > ROUNDING * abs(cells).max():
                varies[index], steps[index] = True, resolution(cells) / cells.std()
                column[:] = (column - np.median(cells)) / cells.std()
        values = values[:, varies]
        present = (~np.isnan(values)).sum(axis=1) > 0
        follows_on = (~np.isnan(values - previous(values))).sum(axis=0)
        return cls(
            values=values,
            least_spread=np.maximum(steps[varies] / 2, LEAST_SPREAD),
            dense=~analyser[varies] & (follows_on > DENSE_SHARE * present.sum()),
            present=present,
            drift=running_mean(values, 0, DRIFT_ROWS) - running_mean(values, -DRIFT_ROWS, 0),
        )

    def fit(self, quiet: Mask) -> Fit:
        """A dense tag has three channels: the misses of its two regressions, and its level. Others have the level."""
        levels = self.values - np.ma.median(np.ma.masked_invalid(self.values[quiet]), axis=0).filled(np.nan)
        misses = residuals(self.values[:, self.dense], quiet) if self.dense.any() else levels[:, :0]
        least = np.r_[np.tile(self.least_spread[self.dense], 2), self.least_spread]
        allowance = np.r_[np.ones(misses.shape[1]), np.full(levels.shape[1], LEVEL_ALLOWANCE)]
        by_tag = Channels.of(np.c_[misses, levels], quiet, least, allowance)

        drifts = Channels.of(self.drift, quiet, self.least_spread, np.ones(levels.shape[1]))
        pooled = together(drifts.z, quiet)[:, None]
        drift = Channels.of(pooled, quiet, np.array([LEAST_DRIFT]), np.array([DRIFT_ALLOWANCE])).upward()
        return Fit(by_tag, by_tag.beside(drift))

    def find_quiet(self) -> Mask:
        quiet = self._calmest(self._unmodelled(), FIRST_QUIET)
        for _ in range(FITS - 1):
            channels = self.fit(quiet).with_drift
            unfit = bridged(channels.excited(UNFIT)).astype(np.float64)
            quiet = self.present & (window_sum(unfit, -UNFIT_REACH, UNFIT_REACH + 1) == 0)
            if quiet.sum() < LEAST_QUIET * self.present.sum():
                quiet = self._calmest(channels.z, FALLBACK_QUIET)
        return quiet

    def quiet_beside(self, noted: Mask) -> Mask:
        """A note of an upset that was seen anyway changes little, so that its episode keeps its id and signature."""
        quiet, others = self.find_quiet(), self.present & ~noted
        if others.sum() < MIN_ROWS:
            return quiet
        if (quiet & noted).sum() <= MISLED * quiet.sum():
            return np.asarray(quiet & others)
        return replace(self, present=others).find_quiet()

    def _unmodelled(self) -> Floats:
        """Levels and steps in robust standard deviations, for a first guess before there is a model."""
        raw = self.values
        if self.dense.any():
            raw = np.c_[raw[:, self.dense], (raw - previous(raw))[:, self.dense]]
        return np.asarray(raw / np.maximum(MAD_TO_SD * np.nanmedian(abs(raw), axis=0), LEAST_SPREAD))

    def _calmest(self, z: Floats, share: float) -> Mask:
        """That share of the rows, around which the most restless channel is least so."""
        reach = (-CALM_REACH, CALM_REACH + 1)
        squares = np.minimum(np.nan_to_num(z**2, nan=1), WORST_SQUARE)
        unrest = window_sum(squares, *reach).max(axis=1) / window_sum(np.ones(len(z)), *reach)
        return np.asarray(self.present & (unrest <= np.quantile(unrest[self.present], share)))


def resolution(cells: Floats) -> float:
    """A tag's smallest step. For a coarse sensor whose levels jitter, the jump that it makes all through the record."""
    smallest, steps = np.diff(np.unique(cells)).min(), abs(np.diff(cells))
    jump = np.median([tenth.max(initial=0) for tenth in np.array_split(steps, 10)])
    mostly_jitters = np.quantile(steps, JITTER_STEPS) < jump / JUMP_OVER_JITTER
    often_jumps = (steps > jump / 2).mean() > JUMP_STEPS
    return float(max(smallest, jump) if mostly_jitters and often_jumps else smallest)


def examine(values: Floats, analyser: Mask, known_quiet: Mask | None, noted: Mask, stricter: float) -> RowScores | None:
    """None where there is too little to model. `stricter` is added to the evidence that an episode needs."""
    group = Group.of(values, analyser)
    if group.present.sum() < MIN_ROWS:
        return None
    quiet = group.quiet_beside(noted) if known_quiet is None else known_quiet
    fit = group.fit(quiet)
    if np.isnan(fit.with_drift.z).all():
        return None
    return RowScores(
        score=np.where(group.present, fit.by_tag.level(SCORE_ROWS), np.nan),
        jolt=fit.by_tag.level(1),
        growth=fit.by_tag.growth() - 2 * stricter,
        disturbed=fit.with_drift.excited(DISTURBED.costlier(stricter)),
        unsettled=fit.by_tag.excited(UNSETTLED),
        unfit=~quiet,
    )
