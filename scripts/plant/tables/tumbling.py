"""Tumbling windows over the grid's rows, aligned to the clock."""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.units import MINUTE


@dataclass(frozen=True)
class Windows:
    start_us: Ints
    first_row: Ints
    rows: Ints
    complete: Mask  # it holds every instant that it would hold if its segment had no ends

    def total(self, values: Floats | Ints) -> Floats:
        return np.add.reduceat(values, self.first_row, axis=0, dtype=np.float64)

    def mean(self, values: Floats) -> Floats:
        """Of the cells that are not NaN; NaN where there are none."""
        known = self.total((~np.isnan(values)).astype(np.int64))
        return self.total(np.nan_to_num(values)) / np.where(known > 0, known, np.nan)


def tumble(time_us: Ints, segment: Ints, interval_us: Ints, minutes: float) -> Windows:
    """The arguments give each row's time, segment and sample interval. No window spans two segments."""
    length = round(minutes * MINUTE)
    start = time_us - time_us % length
    first = np.flatnonzero(np.r_[True, (np.diff(start) != 0) | (np.diff(segment) != 0)])
    last = np.r_[first[1:], len(time_us)] - 1
    opens, step = start[first], interval_us[first]
    complete = (time_us[first] - step < opens) & (time_us[last] + step >= opens + length)
    return Windows(opens, first, last - first + 1, complete)
