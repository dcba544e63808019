"""dQ/dV and dV/dQ on a grid of voltages.

Nothing is differentiated. Each record's charge is spread over the volts that it crossed, and the sums are smoothed. So
noise and repeated voltages do no harm, and the curve's integral is the capacity.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from scripts.battery.analysis.pairs import Cycle, Side
from scripts.battery.analysis.trace import Floats, Trace
from scripts.battery.repair.halves import WAYS

LEAST_POINTS, MOST_POINTS = 200, 5000  # across a test's usual window, and in any one curve
SMOOTHING_STEPS = 1.5  # the Gaussian's standard deviation, unless a setting gives it
HOLD_VOLTS, HOLD_CURRENT = 0.002, 0.97  # so near the end, relatively, and under so much of the current before
LEAST_RECORDS = 2
DIFFERENTIAL = pl.Schema(
    {"cycle_number": pl.Int32(), "direction": pl.String()}
    | dict.fromkeys(["voltage__V", "capacity__Ah", "dQ_dV__Ah_V", "dV_dQ__V_Ah"], pl.Float64())
    | {"held": pl.Boolean()}
)


@dataclass(frozen=True)
class Grid:
    step: float  # volts
    smoothing: float  # volts


def grid_for(cycles: Sequence[Cycle], smoothing_millivolts: float | None) -> Grid:
    """One for all of a test's cycles, with a step of 1, 2 or 5 times a power of ten."""
    sides = [side for cycle in cycles for side in cycle.sides.values()]
    window = float(np.median([abs(side.half.end_volts - side.half.start_volts) for side in sides] or [0]))
    widest = max(min(window / LEAST_POINTS, (smoothing_millivolts or math.inf) / 1000), 1e-4)
    power = 10.0 ** math.floor(math.log10(widest) + 1e-9)
    step = next(factor * power for factor in (5, 2, 1) if factor * power <= widest * (1 + 1e-9))
    return Grid(step, SMOOTHING_STEPS * step if smoothing_millivolts is None else smoothing_millivolts / 1000)


def _crossings(trace: Trace, side: Side) -> tuple[Floats, Floats, Floats, Floats]:
    """For each record that took the half farther: from and to which voltage, with how much charge, at what current.

    Voltages and currents are turned so that they count up in either direction.
    """
    way, rows = side.half.direction, trace.rows(side.half)
    volts, amps = way * trace.voltage[rows], way * trace.current[rows]
    gained = np.maximum.accumulate(np.maximum(trace.gains(side.half, trace.capacity).cumsum(), 0))
    gained[1:] -= gained[:-1].copy()
    flowing, moves = amps > 0, gained > 0
    # What is booked after the current has stopped flowed at the last voltage under load.
    volts = volts[np.maximum.accumulate(np.where(flowing, np.arange(len(volts)), flowing.argmax()))]
    before = np.concatenate([volts[:1], volts[:-1]])
    # The leap at which a current starts is the cell's resistance. The slope of the next record stands in for it.
    starts = np.flatnonzero(flowing & np.concatenate([[True], ~flowing[:-1]]))
    following = np.minimum(starts + 1, len(volts) - 1)
    slope = np.maximum(volts[following] - volts[starts], 0) / np.maximum(gained[following], 1e-30) * moves[following]
    leap = np.abs(volts[starts] - way * trace.voltage[np.maximum(rows.start + starts - 1, 0)])
    before[starts] = volts[starts] - np.minimum(slope * gained[starts], leap)
    return before[moves], volts[moves], gained[moves], amps[moves]


def _binned(low: Floats, high: Floats, charge: Floats, bins: int) -> Floats:
    """The charge in each bin, where each record's is spread evenly from `low` to `high`, which count in bins."""
    high = np.maximum(high, low + 1e-3)
    density, edges = charge / (high - low), np.arange(bins + 1)

    def beyond(start: Floats) -> Floats:
        """At each edge, the charge so far if every record's went on without end."""
        first_edge = np.ceil(start).astype(np.int64)
        rates, offsets = (np.bincount(first_edge, each, bins + 2)[: bins + 1] for each in (density, density * start))
        return np.asarray(edges * rates.cumsum() - offsets.cumsum())

    so_far = beyond(low) - beyond(high)
    return np.maximum(so_far[1:] - so_far[:-1], 0)


def _smoothed(values: Floats, sigma: float) -> Floats:
    """What would leave at either end is folded back, so the sum stays."""
    reach = min(math.ceil(4 * sigma), len(values))
    return np.convolve(
        np.concatenate([values[:reach][::-1], values, values[::-1][:reach]]), _kernel(sigma, reach), "valid"
    )


@cache
def _kernel(sigma: float, reach: int) -> Floats:
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.asarray(kernel / kernel.sum())


def _held(before: Floats, volts: Floats, amps: Floats) -> np.typing.NDArray[np.bool_]:
    """The records of a hold at the half's last voltage."""
    at_end = np.minimum(before, volts) >= volts.max() - HOLD_VOLTS * max(abs(volts.max()), 1)
    arrived_with = amps[: max(at_end.argmax(), 1)][-1]
    return np.asarray(at_end & (amps < HOLD_CURRENT * arrived_with))


def curve(trace: Trace, side: Side, grid: Grid) -> dict[str, np.typing.NDArray[np.generic]] | None:
    """In the order of travel. A point of zero at each end makes the trapezoid rule exact."""
    before, volts, charge, amps = _crossings(trace, side)
    if len(charge) < LEAST_RECORDS:
        return None
    held = _held(before, volts, amps) & (np.arange(len(amps)) > 0)
    low, high = np.minimum(before, volts)[~held], np.maximum(before, volts)[~held]
    step = grid.step * max(math.ceil((high.max() - low.min()) / grid.step / MOST_POINTS), 1)
    first = math.floor(low.min() / step + 0.5)
    bins = math.floor(high.max() / step + 0.502) - first + 1
    low, high = (each / step + 0.5 - first for each in (low, high))
    swept = _smoothed(_binned(np.maximum(low, 0), np.maximum(high, 0), charge[~held], bins), grid.smoothing / step)
    # A hold has no slope. Its charge gets a point of its own, after the last of the sweep.
    hold = [charge[held].sum()] if held.any() else []
    passed, way = np.concatenate([[0], swept, hold, [0]]), side.half.direction
    has_slope = passed > 1e-6 * passed.max()
    return {
        "voltage__V": (way * (first - 1 + np.arange(len(passed))) * step).round(9) + 0.0,
        "capacity__Ah": passed.cumsum() - passed / 2,
        "dQ_dV__Ah_V": way * passed / step + 0.0,
        "dV_dQ__V_Ah": np.divide(way * step, passed, out=np.full(len(passed), np.nan), where=has_slope),
        "held": (np.arange(len(passed)) == bins + 1) & bool(hold),
    }


def table(trace: Trace, cycles: Sequence[Cycle], smoothing_millivolts: float | None) -> pl.DataFrame:
    grid = grid_for(cycles, smoothing_millivolts)
    curves = [
        (cycle.number, WAYS[way], points)
        for cycle in cycles
        for way, side in cycle.sides.items()
        if (points := curve(trace, side, grid))
    ]
    if not curves:
        return DIFFERENTIAL.to_frame()
    names = pl.DataFrame([each[:2] for each in curves], DIFFERENTIAL.names()[:2], orient="row")
    of_point = np.repeat(np.arange(len(curves)), [len(points["held"]) for *_, points in curves])
    columns = {name: np.concatenate([points[name] for *_, points in curves]) for name in DIFFERENTIAL.names()[2:]}
    return names[of_point].hstack(pl.DataFrame(columns, nan_to_null=True)).cast(DIFFERENTIAL)
