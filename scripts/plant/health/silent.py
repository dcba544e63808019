"""How long a sensor may send nothing before it is silent."""

from collections.abc import Mapping

import numpy as np

from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Ints
from scripts.plant.model.timeline import FOREVER

KEPT = 1000  # of the longest, which is enough for 25 years


class Silences:
    """One tag's that have ended, in parts of any size."""

    def __init__(self) -> None:
        self._length_us, self._end_us = np.zeros((2, 0), np.int64)
        self._observed_us = 0

    def add(self, length_us: Ints, end_us: Ints) -> None:
        """Each is the time from one reading to the next."""
        self._observed_us += int(length_us.sum())
        self._keep(length_us, end_us)

    def add_counted(self, counts: Mapping[int, int]) -> None:
        """By their length. These are never forgotten."""
        self._observed_us += sum(length_us * count for length_us, count in counts.items())
        length_us = np.repeat(np.array(list(counts), np.int64), [min(count, KEPT) for count in counts.values()])
        self._keep(length_us, np.full(len(length_us), FOREVER))

    def _keep(self, length_us: Ints, end_us: Ints) -> None:
        length_us, end_us = np.r_[self._length_us, length_us], np.r_[self._end_us, end_us]
        kept = np.argpartition(length_us, -KEPT)[-KEPT:] if len(length_us) > KEPT else slice(None)
        self._length_us, self._end_us = length_us[kept], end_us[kept]

    def forget(self, before_us: int) -> None:
        kept = self._end_us >= before_us
        if not kept.all():
            self._length_us, self._end_us = self._length_us[kept], self._end_us[kept]
            self._observed_us = min(self._observed_us, int(self._end_us.max(initial=before_us)) - before_us)

    @property
    def habitual_us(self) -> int:
        """As a logger's nights or a lab's weekends are. A few outages in a long record are no habit."""
        rank = max(SILENT.habit, SILENT.habit * self._observed_us // SILENT.habit_us)
        return int(np.sort(self._length_us)[-rank]) if rank <= len(self._length_us) else 0

    def timeout_us(self, longest_step_us: int) -> int:
        """`longest_step_us` is the longest in which none of its readings is missing."""
        overdue_us = round(SILENT.times_longest_step * longest_step_us)
        return max(SILENT.least_us, overdue_us, SILENT.times_habitual * self.habitual_us)
