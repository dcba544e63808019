"""The arithmetic that is particular to angles and to counters."""

import math

import numpy as np

from scripts.plant.model.arrays import Floats, Ints
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.limits import spelling

RADIANS = ("rad", "radian", "radians")
# Directions that cancel out to less than this share of their weight have no mean.
LEAST_RESULTANT = 1e-9


def turn_of(angle: Column) -> float:
    return math.tau if spelling(angle.unit) in RADIANS else 360.0


def arc(angle: Column, start: Floats, end: Floats) -> Floats:
    """The shorter way round."""
    turn = turn_of(angle)
    return (end - start + turn / 2) % turn - turn / 2


def wrapped(angle: Column, values: Floats) -> Floats:
    """Into the one turn that the tag's readings keep to."""
    turn = turn_of(angle)
    lowest = -turn / 2 if angle.is_signed else 0
    return (np.round(values, 9) - lowest) % turn + lowest  # rounded, or a hair west of north would print as 360


def components(angle: Column, values: Floats) -> tuple[Floats, Floats]:
    """East and north, which can be averaged."""
    radians = values * (math.tau / turn_of(angle))
    return np.sin(radians), np.cos(radians)


def direction(angle: Column, east: Floats, north: Floats) -> Floats:
    """From the means of the components."""
    found = wrapped(angle, np.arctan2(east, north) * (turn_of(angle) / math.tau))
    return np.where(np.hypot(east, north) > LEAST_RESULTANT, found, np.nan)


def correction(counter: Column, time_us: Ints) -> Floats:
    """What to add to its reading at each time, so that it never resets or wraps."""
    times = np.array([time for time, _ in counter.corrections], np.int64)
    so_far = np.cumsum([0.0, *(amount for _, amount in counter.corrections)])
    return np.asarray(so_far[np.searchsorted(times, time_us, side="right")])


def unwrapped_cells(tag: Column, values: Floats, time_us: Ints, interval_us: Ints) -> Floats:
    """Of the grid. Only a counter's change."""
    return values + correction(tag, cell_ends(time_us, interval_us)) if tag.corrections else values


def cell_ends(time_us: Ints, interval_us: Ints) -> Ints:
    """A counter's cell has the last reading up to then."""
    return time_us + (interval_us - 1) // 2


def calculated(tag: Column, values: Floats) -> Floats:
    """A formula's results as this tag's values: an angle within one turn, and NaN outside its `min` and `max`."""
    lowest, highest = tag.plausible_limits or (None, None)
    values = wrapped(tag, values) if tag.kind is Kind.ANGLE else values
    is_plausible = (lowest is None or values >= lowest) & (highest is None or values <= highest)
    return np.where(is_plausible, values, np.nan)
