"""When the plant runs, by the setting `running_when`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.model.arrays import Ints
from scripts.plant.model.timeline import FOREVER, Span
from scripts.plant.review.signals import Signal

STOPPED, RUNS, UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class Running:
    since_us: Ints  # of each change
    status: Ints

    @classmethod
    def always(cls) -> Self:
        return cls(np.array([-FOREVER]), np.array([RUNS]))

    @classmethod
    def of(cls, chunks: Iterable[tuple[Span, Signal]]) -> Self:
        """From the condition's line in one chunk after another."""
        times, statuses = [np.array([-FOREVER])], [np.array([UNKNOWN])]
        for span, condition in chunks:
            condition = condition.cut_at(np.array([span.start_us]))
            inside = slice(*np.searchsorted(condition.start_us, span))
            status = np.where(np.isnan(condition.opening[inside]), UNKNOWN, condition.opening[inside] != 0)
            changes = np.flatnonzero(np.diff(status, prepend=-1))
            times.append(condition.start_us[inside][changes])
            statuses.append(status[changes])
        since_us, status = np.concatenate(times), np.concatenate(statuses)
        is_change = np.diff(status, prepend=-1) != 0
        return cls(since_us[is_change], status[is_change])

    def within(self, span: Span) -> Self:
        """With only the changes in it, or at its end."""
        first, stop = np.searchsorted(self.since_us, span, side="right")
        return type(self)(np.append(-FOREVER, self.since_us[first:stop]), self.status[first - 1 : stop])

    @property
    def ever_stops(self) -> bool:
        return STOPPED in self.status

    def at(self, time_us: Ints) -> Ints:
        return self.status[np.searchsorted(self.since_us, time_us, side="right") - 1]

    def clock(self, time_us: Ints) -> Ints:
        """One that stands while the plant is known to be stopped."""
        change, is_stopped = np.searchsorted(self.since_us, time_us, side="right") - 1, self.status == STOPPED
        stood_before = np.r_[0, (np.diff(self.since_us) * is_stopped[:-1]).cumsum()]
        return np.asarray(time_us - stood_before[change] - (time_us - self.since_us[change]) * is_stopped[change])
