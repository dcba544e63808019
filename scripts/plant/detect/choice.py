"""Which model suits a plant, as the opening weeks of its record show. So later data never change the choice."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from scripts.plant.detect.cycles import cycle_of
from scripts.plant.detect.quiet_model import MAD_TO_SD
from scripts.plant.detect.weeks import LEAST_DAYS, Window
from scripts.plant.model.arrays import Floats, Mask

STRETCH_ROWS, LEAST_STRETCH_ROWS, LEAST_ROWS = 60, 10, 100
TAGS_AT_ONCE = 64
# A tag wanders if the medians of so many stretches together spread this many times as much as the values within one.
# A controlled process swings from one stretch to the next, but comes back.
TOGETHER, WANDERS = 4, 0.9
# It switches between modes if, for a fifth of the time, they lie this many such spreads apart, with so many switches.
MODES_APART, LEAST_SWITCHES = 6, 6
# It also does if it jumps between two levels: so many of its usual steps apart, and for at most this share in between.
JUMPS, IN_BETWEEN = 20, 0.02
MODAL_TAGS = 0.2  # fewer than this share of the tags show an upset that recurs, and no mode of the plant
RESTS = 0.6  # its usual step from one stretch to the next, in a mode
DRIFTS = 1.25  # in a short record: by so many such spreads from one stretch to the next


@dataclass(frozen=True)
class Choice:
    habitual: Mask  # for each tag: whether the habit model watches it, in place of the residual one
    reason: str
    varying: int = 0  # tags
    doubtful: frozenset[int] = frozenset()  # the tags that may have a cycle which the record is too short to show
    unknown: Mask | None = None  # the tags that have not begun yet, of which the habit model assumes least

    @property
    def by_habit(self) -> Mask:
        return self.habitual if self.unknown is None else self.habitual | self.unknown


@dataclass(frozen=True)
class Motion:
    """For each tag, in spreads within a stretch. NaN for one that is constant or has too few cells."""

    spread: Floats  # of the medians of several stretches together
    step: Floats  # from one to the next
    has_modes: Mask
    jumps: Mask  # as a pump that starts and stops, however often

    @classmethod
    def of(cls, values: Floats, least_stretches: int) -> "Motion":
        rows = min(STRETCH_ROWS, max(len(values) // least_stretches, LEAST_STRETCH_ROWS))
        stretches = values[: len(values) // rows * rows].reshape(-1, rows, values.shape[1])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of stretches with no cells
            medians, within = np.nanmedian(stretches, axis=1), np.nanstd(stretches, axis=1)
            usual, whole = np.nanmedian(within, axis=0), np.nanstd(values, axis=0)
            # A tag that mostly stands still is measured by the stretches in which it does not.
            usual = np.where(
                usual > 0, usual, np.nan_to_num(np.nanmedian(np.where(within > 0, within, np.nan), axis=0))
            )
            levels = medians / np.where(whole > 0, np.maximum(usual, whole / 1000), np.nan)
            steps, (low, high) = abs(np.diff(levels, axis=0)), np.nanquantile(levels, [0.2, 0.8], axis=0)
            slow = np.nanmedian(levels[: len(levels) // TOGETHER * TOGETHER].reshape(-1, TOGETHER, len(usual)), axis=1)
            return cls(
                spread=MAD_TO_SD * np.nanmedian(abs(slow - np.nanmedian(slow, axis=0)), axis=0),
                step=np.nanquantile(steps, 0.6, axis=0) if len(steps) else np.full(len(usual), np.nan),
                has_modes=(high - low > MODES_APART) & ((steps > MODES_APART / 2).sum(axis=0) >= LEAST_SWITCHES),
                jumps=np.array([_jumps(column[~np.isnan(column)]) for column in values.T], bool),
            )

    @classmethod
    def joined(cls, groups: Sequence["Motion"]) -> "Motion":
        return cls(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(cls)))


def _jumps(values: Floats) -> bool:
    if len(values) < LEAST_ROWS:
        return False
    low, high = np.quantile(values, [0.15, 0.85])
    third, steps = (high - low) / 3, abs(np.diff(values))
    is_between = (low + third < values) & (values < high - third)
    if is_between.mean() > IN_BETWEEN or not (small := steps[(steps > 0) & (steps < third)]).size:
        return False
    return bool(high - low > JUMPS * np.median(small) and (steps > third).sum() >= 2 * LEAST_SWITCHES)


def choose(opening: Window, first_rows: Floats) -> Choice:
    """`first_rows` are the watched tags' as the grid has them, which a short record is judged by."""
    nothing, is_short = np.zeros(first_rows.shape[1], bool), opening.days < LEAST_DAYS
    has_data = opening.is_past & ~np.isnan(opening.values).all(axis=1)
    if (len(first_rows) if is_short else has_data.sum()) < LEAST_ROWS:
        return Choice(nothing, "there are too few rows to tell")
    values, rows = (first_rows, slice(None)) if is_short else (opening.values[:, : len(nothing)], has_data)
    groups = np.array_split(values, len(nothing) // TAGS_AT_ONCE + 1, axis=1)
    motion = Motion.joined([Motion.of(group[rows], TOGETHER if is_short else 10 * TOGETHER) for group in groups])
    if not (varying := int((~np.isnan(motion.spread)).sum())):
        return Choice(nothing, "too little varies to tell")

    def most(flags: Mask) -> bool:
        return bool(2 * flags.sum() >= varying)

    if is_short:
        drifts = (motion.step > DRIFTS) | motion.jumps
        doubtful = frozenset(np.flatnonzero(drifts | most(drifts)).tolist())
        if most(drifts):
            moving = f"{_some(drifts, varying)} drift or switch"
            return Choice(
                nothing, f"{moving}, but under {LEAST_DAYS} days cannot show what is usual", varying, doubtful
            )
        return Choice(nothing, f"{_some(~drifts & ~np.isnan(motion.spread), varying)} hold steady", varying, doubtful)
    cycles = np.array([cycle_of(column, opening) is not None for column in opening.values.T[: len(nothing)]])
    has_modes = ((motion.has_modes & (motion.step < RESTS)) | motion.jumps) & ~cycles
    wanders = ((motion.spread > WANDERS) | motion.has_modes) & ~cycles & ~has_modes
    signs = {"follow a daily or weekly cycle": cycles, "switch between modes": has_modes, "wander": wanders}
    if most(cycles | has_modes | wanders):
        reasons = [f"{_some(flags, varying)} {sign}" for sign, flags in signs.items() if flags.any()]
        return Choice(~nothing, ", and ".join(reasons), varying)
    reasons = [f"{_some(~(cycles | has_modes | wanders) & ~np.isnan(motion.spread), varying)} hold steady"]
    modal = has_modes | motion.has_modes
    if (changing := cycles | (modal & (modal.sum() >= MODAL_TAGS * varying))).any():
        reasons.append(f"cycles or modes show in {changing.sum():,}")
    return Choice(changing, ", and ".join(reasons), varying, unknown=np.asarray(np.isnan(values).all(axis=0)))


def _some(flags: Mask, varying: int) -> str:
    return f"{flags.sum():,} of {varying:,} tags"
