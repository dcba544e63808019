"""Where a tag passes its `low` or `high`, and where it is clear of them again, with no chatter from its noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scripts.plant.model.arrays import Floats, Mask
from scripts.plant.model.contract import Column

IN_A_ROW = 3
CLEAR_STEPS = 3  # how far inside it must be, in its usual steps from one reading to the next
LONG_INSIDE = 100  # readings, after which it is back however near


class Crossing(NamedTuple):
    is_outward: bool
    first: int  # of the readings that show it
    sure: int  # the one that settles it


def crossings(tag: Column, values: Floats, first_new: int, is_outside: bool, at_once: bool) -> Iterator[Crossing]:
    """`is_outside` is how it stood before the new values. A slow tag is believed `at_once`."""
    low, high = -np.inf if tag.low is None else tag.low, np.inf if tag.high is None else tag.high
    margin, needed = np.minimum(values - low, high - values), 1 if at_once else IN_A_ROW
    noise = 0 if tag.is_held or len(values) < LONG_INSIDE / 5 else np.median(abs(np.diff(values)))
    outside, inside = _so_far(margin < 0), _so_far(margin >= 0)
    settles = {
        True: np.flatnonzero(outside >= needed),
        False: np.flatnonzero((_so_far(margin >= CLEAR_STEPS * noise) >= needed) | (inside >= LONG_INSIDE)),
    }
    place = first_new
    while (found := int(np.searchsorted(own := settles[not is_outside], place))) < len(own):
        is_outside, place = not is_outside, int(own[found])
        yield Crossing(is_outside, place + 1 - int((outside if is_outside else inside)[place]), place)


def _so_far(flags: Mask) -> Floats:
    """At each place, for how many in a row it has been true."""
    places = np.arange(1, len(flags) + 1)
    return np.asarray(places - np.maximum.accumulate(np.where(flags, 0, places)))
