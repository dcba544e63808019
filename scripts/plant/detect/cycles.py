"""A tag's daily or weekly cycle, on the site's clocks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.detect.weeks import FIRST_MONDAY, LEAST_DAYS, WEEK, Window
from scripts.plant.model.arrays import Floats, Ints
from scripts.units import DAY, MINUTE

SLOT_US = 30 * MINUTE
LEAST_WEEKS = 2.5
# The share of a tag's variance that a daily cycle must explain, and of what that leaves, a weekly one.
EXPLAINS, EXPLAINS_MORE = 0.25, 0.3
WILD = 0.01  # the share of the values at each end that count as no further out than the rest


@dataclass(frozen=True)
class Seasonality:
    swing: Floats  # for each row: how far it usually is from the tag's level
    is_weekly: bool


def cycle_of(values: Floats, window: Window) -> Seasonality | None:
    """Each profile is tried on days that it was not made from, so that noise explains nothing."""
    wall, past = window.wall_us - FIRST_MONDAY, np.where(window.is_past, values, np.nan)
    days, weeks = wall // DAY, wall // WEEK
    if (days_seen := np.unique(days[~np.isnan(past)]).size) < LEAST_DAYS:
        return None
    past = np.clip(past, *np.nanquantile(past, [WILD, 1 - WILD]))
    swing, slot_us = past - _by_group(past, weeks, pl.Expr.mean), max(SLOT_US, window.step_us)
    of_day, of_week = wall % DAY // slot_us, wall % WEEK // slot_us
    whole, daily = float(np.nanmean(swing**2)), _left_over(swing, of_day, days % 2)
    # With few weeks, Saturday must stand for Sunday, and one working day for another.
    of_working_week = np.where(days % 7 >= 5, -1 - of_day, of_day)
    slots, halves = (of_week, weeks % 2) if days_seen >= 7 * LEAST_WEEKS else (of_working_week, days % 2)
    if _left_over(swing, slots, halves) < min((1 - EXPLAINS_MORE) * daily, (1 - EXPLAINS) * whole):
        return Seasonality(_by_group(swing, slots, pl.Expr.median), is_weekly=True)
    return (
        Seasonality(_by_group(swing, of_day, pl.Expr.median), is_weekly=False)
        if daily < (1 - EXPLAINS) * whole
        else None
    )


def _by_group(values: Floats, groups: Ints, how: Callable[[pl.Expr], pl.Expr]) -> Floats:
    """For each row, that of its group."""
    table = pl.DataFrame({"value": values, "group": groups}, nan_to_null=True)
    return table.select(how(pl.col("value")).over("group")).to_series().to_numpy()


def _left_over(swing: Floats, slots: Ints, half: Ints) -> float:
    """The mean squared miss where each half of the rows is expected from the other half's profile."""
    even, odd = (_by_group(np.where(half == which, swing, np.nan), slots, pl.Expr.mean) for which in (0, 1))
    misses = (swing - np.where(half == 0, odd, even)) ** 2
    return float(np.nanmean(misses)) if np.isfinite(misses).any() else np.inf
