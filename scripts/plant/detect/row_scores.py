"""What the residual detector sees in each row, before any of it is called an episode."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scripts.plant.detect.base import runs
from scripts.plant.model.arrays import Floats, Mask

# The detector's one sense of nearness: what happens within this many rows is part of the same event.
NEARBY_ROWS = 15


@dataclass(frozen=True)
class RowScores:
    score: Floats  # the largest miss over five rows, in quiet standard deviations; NaN where it cannot be judged
    jolt: Floats  # the largest miss in this row alone
    growth: Floats  # the evidence that the misses grow here, against just before
    disturbed: Mask  # enough for an episode, even with no sharp onset
    unsettled: Mask  # so far out that the plant has not recovered
    unfit: Mask  # kept out of the model of the quiet plant

    @classmethod
    def none(cls, rows: int) -> Self:
        zeros, unmarked = np.zeros(rows), np.zeros(rows, bool)
        return cls(np.full(rows, np.nan), zeros, zeros, unmarked, unmarked, unmarked)

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """One block's rows after another's."""
        return cls(*map(np.concatenate, zip(*(block._arrays() for block in blocks), strict=True)))

    def strongest(self, other: Self) -> Self:
        """At each row. `other` may have more rows in front, which are left out."""
        return type(self)(
            *(np.fmax(own, its[-len(own) :]) for own, its in zip(self._arrays(), other._arrays(), strict=True))
        )

    def _arrays(self) -> list[NDArray[Any]]:
        return [getattr(self, field.name) for field in fields(self)]


def bridged(flags: Mask) -> Mask:
    """With the short gaps between flags closed."""
    flags = flags.copy()
    for start, end in runs(~flags):
        if end - start <= NEARBY_ROWS and start > 0 and end < len(flags):
            flags[start:end] = True
    return flags
