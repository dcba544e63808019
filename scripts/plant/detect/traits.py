"""How each tag moves in a record's opening weeks: whether it cycles, wanders, has modes or holds steady."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from scripts.plant.detect.base import GROUP_TAGS
from scripts.plant.detect.cycles import cycle_of
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.quiet_model import MAD_TO_SD
from scripts.plant.detect.weeks import Window
from scripts.plant.model.arrays import Floats, Mask

STRETCH_ROWS, LEAST_STRETCH_ROWS, LEAST_ROWS = 60, 10, 100
# A tag wanders if the medians of so many stretches together spread this many times as much as the values within one.
# A controlled process swings from one stretch to the next, but comes back.
TOGETHER, WANDERS = 4, 0.9
# It has levels if, for a fifth of the time, they lie this many such spreads apart, with so many switches.
LEVELS_APART, LEAST_SWITCHES = 6, 6
RESTS = 0.6  # its usual step from one stretch to the next, if those levels are modes
# It jumps if two levels are so many of its usual steps apart, and it is in between for at most this share.
JUMPS, IN_BETWEEN = 20, 0.02
DRIFTS = 1.25  # in a short record: by so many such spreads from one stretch to the next


@dataclass(frozen=True)
class Traits:
    """For each tag. The figures are in spreads within a stretch, and NaN if it is constant or has too few cells."""

    spread: Floats  # of the medians of several stretches together
    step: Floats  # from one to the next
    has_levels: Mask
    jumps: Mask  # as a pump that starts and stops, however often
    cycles: Mask

    @property
    def varies(self) -> Mask:
        return np.asarray(~np.isnan(self.spread))

    @property
    def switches(self) -> Mask:
        return np.asarray(((self.has_levels & (self.step < RESTS)) | self.jumps) & ~self.cycles)

    @property
    def wanders(self) -> Mask:
        return np.asarray(((self.spread > WANDERS) | self.has_levels) & ~self.cycles & ~self.switches)

    @property
    def drifts(self) -> Mask:
        """All that a short record can show of those three."""
        return np.asarray((self.step > DRIFTS) | self.jumps)


@dataclass(frozen=True)
class TraitsTask:
    """Those of a group of tags, as a task for the Fitter."""

    window: Window
    rows: Mask
    result = Traits
    per_worker = 3

    def inputs(self) -> list[object]:
        return [self.window.values, self.window.wall_us, self.window.is_past, self.rows]

    def fit(self) -> Traits:
        cycles = np.array([cycle_of(column, self.window) is not None for column in self.window.values.T])
        return replace(_motion(self.window.values[self.rows], 10 * TOGETHER), cycles=cycles)


def of_weeks(opening: Window, tags: int, rows: Mask, fitter: Fitter) -> Traits:
    """Of the window's first columns."""
    groups = (replace(opening, values=group) for group in _groups(opening.values[:, :tags]))
    return _joined(fitter.results(TraitsTask(group, rows) for group in groups))


def of_short_record(values: Floats) -> Traits:
    return _joined(_motion(group, TOGETHER) for group in _groups(values))


def _groups(values: Floats) -> list[Floats]:
    return np.array_split(values, values.shape[1] // GROUP_TAGS + 1, axis=1)


def _joined(groups: Iterable[Traits]) -> Traits:
    found = list(groups)
    return Traits(*(np.concatenate([getattr(group, field.name) for group in found]) for field in fields(Traits)))


def _motion(values: Floats, least_stretches: int) -> Traits:
    """The traits that need no calendar. No tag is marked as having a cycle."""
    rows = min(STRETCH_ROWS, max(len(values) // least_stretches, LEAST_STRETCH_ROWS))
    stretches = values[: len(values) // rows * rows].reshape(-1, rows, values.shape[1])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of stretches with no cells
        medians, within = np.nanmedian(stretches, axis=1), np.nanstd(stretches, axis=1)
        usual, whole = np.nanmedian(within, axis=0), np.nanstd(values, axis=0)
        # A tag that mostly stands still is measured by the stretches in which it does not.
        usual = np.where(usual > 0, usual, np.nan_to_num(np.nanmedian(np.where(within > 0, within, np.nan), axis=0)))
        levels = medians / np.where(whole > 0, np.maximum(usual, whole / 1000), np.nan)
        steps, (low, high) = abs(np.diff(levels, axis=0)), np.nanquantile(levels, [0.2, 0.8], axis=0)
        slow = np.nanmedian(levels[: len(levels) // TOGETHER * TOGETHER].reshape(-1, TOGETHER, len(usual)), axis=1)
        return Traits(
            spread=MAD_TO_SD * np.nanmedian(abs(slow - np.nanmedian(slow, axis=0)), axis=0),
            step=np.nanquantile(steps, 0.6, axis=0) if len(steps) else np.full(len(usual), np.nan),
            has_levels=(high - low > LEVELS_APART) & ((steps > LEVELS_APART / 2).sum(axis=0) >= LEAST_SWITCHES),
            jumps=np.array([_jumps(column[~np.isnan(column)]) for column in values.T], bool),
            cycles=np.zeros(len(usual), bool),
        )


def _jumps(values: Floats) -> bool:
    if len(values) < LEAST_ROWS:
        return False
    low, high = np.quantile(values, [0.15, 0.85])
    third, steps = (high - low) / 3, abs(np.diff(values))
    is_between = (low + third < values) & (values < high - third)
    if is_between.mean() > IN_BETWEEN or not (small := steps[(steps > 0) & (steps < third)]).size:
        return False
    return bool(high - low > JUMPS * np.median(small) and (steps > third).sum() >= 2 * LEAST_SWITCHES)
