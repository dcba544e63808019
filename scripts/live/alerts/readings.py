"""A tag's readings as they arrive, and when each was taken, however wrong its stamp.

The decoder of ordinary MQTT mends a clock's stamps for good, so it waits for a minute's evidence of an error of some
minutes. This only puts readings in order, and must do so at once, for any error and any source.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.units import SECOND


@dataclass(frozen=True)
class Readings:
    """In the order of their arrival. Both times are the wall clock's."""

    arrival_us: Ints
    stamp_us: Ints
    value: Floats
    fault: NDArray[np.object_]  # why it was quarantined, in words. None for a valid reading.
    is_believed: Mask  # its value is, as when only its time is at fault
    is_new: Mask  # it has not been judged

    @classmethod
    def none(cls) -> Self:
        return cls(*(np.zeros(0, kind) for kind in (np.int64, np.int64, np.float64, object, bool, bool)))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, chosen: Mask | Ints | slice) -> "Readings":
        return Readings(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: "Readings") -> "Readings":
        return Readings(*(np.append(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)))

    def are_repeats(self) -> Mask:
        """Each has the stamp and the value of one before it."""
        found = np.zeros(len(self), bool)
        if (np.diff(self.stamp_us) <= 0).any():
            value = np.nan_to_num(self.value)
            order = np.lexsort((value, self.is_believed, self.stamp_us))
            keys = (each[order] for each in (self.stamp_us, value, self.is_believed))
            found[order[1:]] = np.all([key[1:] == key[:-1] for key in keys], axis=0)
        return found

    def taken_us(self) -> Ints:
        """Its stamp, plus what the publisher's clock is seen to be behind, and never later than its arrival.

        So a late reading keeps its place in the past, and a wrong clock cannot hide a reading there or in the future.
        """
        stands_still = np.diff(self.stamp_us, prepend=0) == 0
        lag_us = np.where(stands_still, 0, np.maximum(self.arrival_us - self.stamp_us, 0))
        return np.asarray(self.arrival_us - lag_us + _clock_error_us(self.arrival_us, lag_us))


def _clock_error_us(arrival_us: Ints, lag_us: Ints) -> Ints:
    """A clock is wrong where three messages in a row come at their own pace as a backlog's never do.

    That is looked for at the start, and wherever the stamps go back. From there on, the error is the least lag seen.
    """
    if not len(lag_us):
        return lag_us
    # What arrives in one second is one message, as a gateway's batch is.
    firsts = np.flatnonzero(np.diff(arrival_us // SECOND, prepend=0))
    arrived, lag = arrival_us[firsts], np.minimum.reduceat(lag_us, firsts)
    # The stamps gain twice as fast as the arrivals while our own clock is being caught up with (clock.py).
    keeps_pace = (4 * np.diff(lag) < np.diff(arrived)) & (-2 * np.diff(lag) < 3 * np.diff(arrived))
    steady = np.flatnonzero(keeps_pace[:-1] & keeps_pace[1:])
    stamp = arrived - lag
    goes_back = np.append(False, stamp[1:] <= stamp[:-1])
    error = np.zeros(len(lag), np.int64)
    starts = np.union1d(steady[:1], steady[goes_back[steady]]).tolist()
    for start, stop in zip(starts, [*starts[1:], len(lag)], strict=False):
        error[start:stop] = np.minimum.accumulate(lag[start:stop])
    return np.repeat(error, np.diff(firsts, append=len(lag_us)))
