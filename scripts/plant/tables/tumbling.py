"""Tumbling windows over the grid's rows, aligned to the site's clocks."""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.local_time import local, wall_us, when_clocks_show
from scripts.units import HOUR, MINUTE


@dataclass(frozen=True)
class Windows:
    start_us: Ints
    first_row: Ints
    rows: Ints
    complete: Mask  # it holds every instant that it would hold if its segment had no ends

    def total(self, values: Floats | Ints) -> Floats:
        return np.add.reduceat(values, self.first_row, axis=0, dtype=np.float64)

    def known(self, values: Floats) -> Floats:
        """How many cells are not NaN; NaN where there are none."""
        count = np.add.reduceat(~np.isnan(values), self.first_row, axis=0, dtype=np.int64)
        return np.where(count > 0, count, np.nan)

    def mean(self, values: Floats) -> Floats:
        return self.total(np.where(np.isnan(values), 0, values)) / self.known(values)


def tumble(time_us: Ints, segment: Ints, interval_us: Ints, minutes: float, zone: str) -> Windows:
    """The arguments give each row's time, segment and sample interval. No window spans two segments."""
    start, end = _bounds(time_us, round(minutes * MINUTE), zone)
    first = np.flatnonzero(np.r_[True, (np.diff(start) != 0) | (np.diff(segment) != 0)])
    last = np.r_[first[1:], len(time_us)] - 1
    opens, step = start[first], interval_us[first]
    complete = (time_us[first] - step < opens) & (time_us[last] + step >= end[first])
    return Windows(opens, first, last - first + 1, complete)


def _bounds(time_us: Ints, length: int, zone: str) -> tuple[Ints, Ints]:
    """Of each time's window. Short ones come twice in the hour that clocks repeat, and a long one grows by it."""
    wall = time_us if zone == "UTC" else wall_us(time_us, zone)
    if zone == "UTC" or HOUR % length == 0:
        return time_us - wall % length, time_us - wall % length + length
    numbers = np.unique(wall // length)
    around = np.unique([numbers - 1, numbers, numbers + 1, numbers + 2])
    edges = np.unique([when_clocks_show(local(number * length, "UTC"), zone) for number in around.tolist()])
    following = np.searchsorted(edges, time_us, side="right")
    return edges[following - 1], edges[following]
