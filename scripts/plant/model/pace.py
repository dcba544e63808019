"""Round intervals for sources that declare none."""

import math

import polars as pl

from scripts.units import SECOND, SECONDS_PER_MINUTE

ROUND_SECONDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30]
ROUND_MINUTES = [1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 10080]
ROUND_SECONDS += [minutes * SECONDS_PER_MINUTE for minutes in ROUND_MINUTES]


def usual_interval(times: pl.Series) -> float | None:
    steps = times.drop_nulls().unique().sort().diff().dt.total_microseconds().drop_nulls()
    if steps.is_empty():
        return None
    median = int(steps.sort()[(len(steps) - 1) // 2])
    return rounded_interval(median, int((steps == median).sum()) / len(steps))


def rounded_interval(median_us: float, exact_share: float) -> float:
    """In seconds: the step that most of the times keep exactly, or else the round one nearest their median."""
    nearest = min(ROUND_SECONDS, key=lambda seconds: abs(math.log(seconds * SECOND / median_us)))
    if abs(nearest * SECOND / median_us - 1) < 0.02:
        return nearest
    return median_us / SECOND if exact_share > 0.5 else nearest


def at_least(seconds: float) -> float:
    return next((length for length in ROUND_SECONDS if length >= seconds), seconds)
