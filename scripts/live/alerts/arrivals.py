"""How often a tag's readings arrive, and so how long it may be silent."""

from collections.abc import Callable

import numpy as np

from scripts.plant.health.silent import Silences
from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.sampling import sampling_of, usual_interval
from scripts.reporting.prose import duration
from scripts.units import MINUTE, SECOND

KEPT_STEPS = 200  # the latest, which give the interval
LEAST_IRREGULAR_STEPS = 30
LONG_STEP = 10  # usual ones
COUNTED_EACH_SECOND_US = 1.05 * SECOND
NobodyListened = Callable[[Ints, Ints], Mask]  # from each of some times to each of some others


class Arrivals:
    """Only the first in each second counts, so that a gateway's batch is one."""

    def __init__(self) -> None:
        self.last_us = self._counted_us = 0
        self._steps, self._silences = np.zeros(0, np.int64), Silences()

    def add(self, arrival_us: Ints, nobody_listened: NobodyListened) -> None:
        if not len(arrival_us := arrival_us[arrival_us > self.last_us]):
            return
        times = np.append(self._counted_us or arrival_us[0], arrival_us)
        times = times[np.diff(times // SECOND, prepend=0) > 0]
        steps, self.last_us, self._counted_us = np.diff(times), int(arrival_us[-1]), int(times[-1])
        is_own = ~nobody_listened(times[:-1], times[1:])
        if not is_own.all() and (usual := usual_interval(np.append(self._steps, steps)[-KEPT_STEPS:])):
            is_own |= steps <= LONG_STEP * usual.us
        self._steps = np.append(self._steps, steps[is_own])[-KEPT_STEPS:]
        self._silences.add(steps[is_own], times[1:][is_own])
        self._silences.forget(self.last_us - SILENT.habit_us)

    @property
    def interval_us(self) -> int:
        return usual.us if (usual := usual_interval(self._steps)) else 0

    @property
    def how_often(self) -> str:
        """An interval of about a second is also that of every faster tag."""
        if self.interval_us <= COUNTED_EACH_SECOND_US:
            return "at least one a second"
        return f"one every {duration(self.interval_us / MINUTE)}"

    def is_silence(self, length_us: int, may_report_changes: bool) -> bool:
        """Never while it has shown no interval, as one that reports only its changes does not."""
        if length_us <= SILENT.least_us or (sampling := sampling_of(self._steps)) is None:
            return False
        has_enough_steps = len(self._steps) >= LEAST_IRREGULAR_STEPS and not may_report_changes
        has_interval = sampling.is_polled or has_enough_steps
        return has_interval and length_us > self._silences.timeout_us(sampling.longest_step_us)
