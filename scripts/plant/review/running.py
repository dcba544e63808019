"""When the plant runs, by the setting `running_when`."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from scripts.plant.model.arrays import Ints
from scripts.plant.model.timeline import FOREVER, Span
from scripts.plant.review.signals import Signal
from scripts.plant.review.spells import Spells

STOPPED, RUNS, UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class Running:
    since_us: Ints  # of each change
    status: Ints

    @classmethod
    def always(cls) -> Self:
        return cls(np.array([-FOREVER]), np.array([RUNS]))

    @classmethod
    def of(cls, chunks: Iterable[tuple[Span, Signal]], end_us: int) -> Self:
        """From the condition's line in one chunk after another."""
        truth = Spells.along(chunks)
        status = Spells.of(truth.since_us, np.where(np.isnan(truth.value), UNKNOWN, truth.value != 0) * 1.0)
        # The last goes on, so that a new day leaves a partition's as it is.
        ends = slice(-1 if len(status.value) > 1 and status.since_us[-1] == end_us else None)
        return cls(status.since_us[ends], status.value[ends].astype(np.int64))

    def within(self, span: Span) -> Self:
        """With only the changes in it, or at its end."""
        first, stop = np.searchsorted(self.since_us, span, side="right")
        return type(self)(np.append(-FOREVER, self.since_us[first:stop]), self.status[first - 1 : stop])

    @property
    def ever_stops(self) -> bool:
        return STOPPED in self.status

    def stops(self, within: Span) -> list[Span]:
        spells = zip(self.since_us.tolist(), [*self.since_us[1:].tolist(), FOREVER], strict=True)
        cut = (Span(*spell).within(within) for spell in compress(spells, self.status == STOPPED))
        return [span for span in cut if span.length_us]

    def at(self, time_us: Ints) -> Ints:
        return self.status[np.searchsorted(self.since_us, time_us, side="right") - 1]

    def clock(self, time_us: Ints) -> Ints:
        """One that stands while the plant is known to be stopped."""
        spells = Spells(self.since_us, self.status.astype(np.float64))
        return time_us - spells.time_before(spells.value == STOPPED, time_us)
