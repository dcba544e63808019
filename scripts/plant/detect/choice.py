"""Which model suits a plant, as the opening weeks of its record show. So later data never change the choice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scripts.plant.detect import traits
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.traits import LEAST_ROWS, Traits
from scripts.plant.detect.weeks import LEAST_DAYS, Window
from scripts.plant.model.arrays import Floats, Mask

MODAL_TAGS = 0.2  # fewer than this share of the tags show an upset that recurs, and no mode of the plant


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


def choose(opening: Window, tags: int, first_rows: Callable[[], Floats], fitter: Fitter) -> Choice:
    """The window's first columns are the watched `tags`. A short record is judged by its `first_rows` in the grid."""
    nothing, is_short = np.zeros(tags, bool), opening.days < LEAST_DAYS
    has_data = opening.is_past & ~np.isnan(opening.values).all(axis=1)
    values = first_rows() if is_short else opening.values[:, :tags]
    if (len(values) if is_short else has_data.sum()) < LEAST_ROWS:
        return Choice(nothing, "there are too few rows to tell")
    found = traits.of_short_record(values) if is_short else traits.of_weeks(opening, tags, has_data, fitter)
    if not found.varies.any():
        return Choice(nothing, "too little varies to tell")
    return _for_days(found) if is_short else _for_weeks(found, unknown=np.asarray(np.isnan(values).all(axis=0)))


def _for_days(tags: Traits) -> Choice:
    most_drift = _are_most(tags.drifts, tags)
    reason = f"{_some(tags.varies & ~tags.drifts, tags)} hold steady"
    if most_drift:
        reason = f"{_some(tags.drifts, tags)} drift or switch, but under {LEAST_DAYS} days cannot show what is usual"
    doubtful = frozenset(np.flatnonzero(tags.drifts | most_drift).tolist())
    return Choice(np.zeros_like(tags.varies), reason, int(tags.varies.sum()), doubtful)


def _for_weeks(tags: Traits, unknown: Mask) -> Choice:
    varying, unsteady = int(tags.varies.sum()), tags.cycles | tags.switches | tags.wanders
    if _are_most(unsteady, tags):
        signs = {
            "follow a daily or weekly cycle": tags.cycles,
            "switch between modes": tags.switches,
            "wander": tags.wanders,
        }
        reasons = [f"{_some(flags, tags)} {sign}" for sign, flags in signs.items() if flags.any()]
        return Choice(np.ones_like(unsteady), ", and ".join(reasons), varying)
    reasons, modal = [f"{_some(tags.varies & ~unsteady, tags)} hold steady"], tags.switches | tags.has_levels
    if (changing := tags.cycles | (modal & (modal.sum() >= MODAL_TAGS * varying))).any():
        reasons.append(f"cycles or modes show in {changing.sum():,}")
    return Choice(changing, ", and ".join(reasons), varying, unknown=unknown)


def _are_most(flags: Mask, tags: Traits) -> bool:
    return bool(2 * flags.sum() >= tags.varies.sum())


def _some(flags: Mask, tags: Traits) -> str:
    return f"{flags.sum():,} of {tags.varies.sum():,} tags"
