"""Each tag's daily profile: its usual value in each half hour of a working day, and of a weekend day."""

import numpy as np

from scripts.plant.detect.numerics import Array
from scripts.plant.model.arrays import Ints, Singles
from scripts.units import DAY, MINUTE

SLOT_US = 30 * MINUTE
SLOTS_A_DAY = DAY // SLOT_US
LEAST_DAYS = 4
# A profile is used if it leaves at most this share of the variance that a simpler one leaves.
LEAVES = 0.75
THURSDAY, SATURDAY = 3, 5  # 1970 began on a Thursday
WILD = 1.5  # in a tag's ranges. A value further out counts as no further.


def slots_of(wall_us: Ints) -> Ints:
    is_weekend = (wall_us // DAY + THURSDAY) % 7 >= SATURDAY
    return np.asarray(wall_us % DAY // SLOT_US + SLOTS_A_DAY * is_weekend)


def can_show_a_cycle(wall_us: Ints) -> bool:
    return len(np.unique(wall_us // DAY)) >= LEAST_DAYS and bool(np.ptp(wall_us) > (LEAST_DAYS - 1) * DAY)


def profiles(standardised: Array, wall_us: Ints) -> Singles:
    """Tags by slots. It is zero for a tag with no cycle."""
    if not can_show_a_cycle(wall_us):
        return np.zeros((len(standardised), 2 * SLOTS_A_DAY), np.float32)
    slot, known = slots_of(wall_us), standardised == standardised
    values, in_slot = (
        np.where(known, standardised.clip(-WILD, WILD), 0),
        np.eye(2 * SLOTS_A_DAY, dtype=np.float32)[slot],
    )
    totals, counts = values @ in_slot, known @ in_slot
    daily_totals, daily_counts = (np.tile(sum(np.hsplit(each, 2)), 2) for each in (totals, counts))
    daily = daily_totals / np.maximum(daily_counts, 1)
    weekly = np.where(counts > 0, totals / np.maximum(counts, 1), daily)

    def left_over(profile: Array, counts: Array) -> Array:
        """With each value left out of its own slot's mean, so that noise explains nothing."""
        misses = np.where(counts[:, slot] > 1, (values - profile[:, slot]) * (counts / (counts - 1))[:, slot], values)
        return np.asarray((misses**2).sum(axis=1, where=known, keepdims=True))

    whole = np.var(values, axis=1, where=known, keepdims=True) * known.sum(axis=1, keepdims=True)
    by_day, by_week = left_over(daily, daily_counts), left_over(weekly, counts)
    is_weekly = by_week < LEAVES * np.minimum(by_day, whole)
    return np.where(is_weekly, weekly, np.where(by_day < LEAVES * whole, daily, 0)).astype(np.float32)
