"""A test's charges and discharges. Each is half a cycle, whatever rests, stages and pulses it is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

CHARGE, DISCHARGE = 1, -1
WAYS = {CHARGE: "charge", DISCHARGE: "discharge"}
HALF_CYCLE = 0.1  # of the largest. A smaller reversal is a pulse, unless it goes from one voltage limit to the other
STRAY = 0.02  # of that: so little at either end of a test is an offset of the current
PULSE_SECONDS = 120
AT_LIMIT, NEAR_LIMIT = 0.02, 0.2  # of the window between the limits
WIDE_WINDOW = 0.2  # of the upper limit: limits this far apart are those of the cell, and not of a shallow cycle


@dataclass(frozen=True)
class Half:
    direction: int
    first: int  # the place of its first step, and of its last
    last: int
    size: float  # Ah, net
    seconds: float  # in which current flowed its way
    start_volts: float
    end_volts: float  # the farthest that it got
    step_id: int | None = None  # in the schedule, of its first step
    is_sweep: bool = False  # it is a half whatever its size

    def extended(self, later: "Half", size: float) -> "Half":
        farthest = max if self.direction == CHARGE else min
        end_volts = farthest(self.end_volts, later.end_volts)
        return replace(self, last=later.last, size=size, seconds=self.seconds + later.seconds, end_volts=end_volts)


def weighted_median(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """NumPy's own takes five times as long, and is called for every half."""
    so_far = weights[order := values.argsort()].cumsum()
    return float(values[order[so_far.searchsorted(so_far[-1] / 2)]])


def flows(steps: pl.DataFrame) -> list[Half]:
    """Each step that moved charge. `steps` has the columns of the step table that are named here, and `resting`."""
    net = pl.col("charge_capacity__Ah") - pl.col("discharge_capacity__Ah")
    moving = steps.with_row_index("place").filter(~pl.col("resting"), net != 0)
    table = moving.select(
        direction=net.sign().cast(pl.Int8),
        first="place",
        last="place",
        size=net.abs(),
        seconds="duration__s",
        start_volts="start_voltage__V",
        end_volts=pl.when(net > 0).then("max_voltage__V").otherwise("min_voltage__V"),
        step_id="step_id",
    )
    return [Half(*row) for row in table.iter_rows()]


def _runs(steps: Sequence[Half]) -> list[Half]:
    """Neighbours of one direction as one."""
    runs: list[Half] = []
    for step in steps:
        if runs and runs[-1].direction == step.direction:
            runs[-1] = runs[-1].extended(step, runs[-1].size + step.size)
        else:
            runs.append(step)
    return runs


def _near_limits(runs: Sequence[Half]) -> list[bool]:
    """Whether each ends near its voltage limit, or past it. At a high rate the last record may be far from it."""

    def limit(direction: int) -> float:
        ends, sizes = zip(*((run.end_volts, run.size) for run in runs if run.direction == direction), strict=True)
        return weighted_median(np.array(ends), np.array(sizes))

    limits = {direction: limit(direction) for direction in (CHARGE, DISCHARGE)}
    window = limits[CHARGE] - limits[DISCHARGE]
    is_wide = window >= WIDE_WINDOW * abs(limits[CHARGE])
    return [is_wide and run.direction * (limits[run.direction] - run.end_volts) <= NEAR_LIMIT * window for run in runs]


def _with_sweeps(runs: Sequence[Half]) -> list[Half]:
    """A sweep goes from one voltage limit to the other. Or the schedule shows it to be one, since it and the run
    before it come from the two steps that make whole cycles elsewhere.
    """
    if len(runs) < 3:
        return list(runs)
    near, large = _near_limits(runs), max(run.size for run in runs) / 2

    def steps_of(before: Half, run: Half) -> frozenset[tuple[int, int | None]]:
        return frozenset((each.direction, each.step_id) for each in (before, run))

    whole = (pair for pair in pairwise(runs) if all(each.size >= large and each.step_id is not None for each in pair))
    cycling = {steps_of(*pair) for pair in whole}
    return [
        runs[0],
        *(
            replace(run, is_sweep=(near[place] and near[place + 1]) or steps_of(before, run) in cycling)
            for place, (before, run) in enumerate(pairwise(runs))
        ),
    ]


def _turns(runs: Sequence[Half], least: float) -> list[Half]:
    """A half ends where the cell's charge was farthest, once `least` has flowed back since.

    The test's first and last may be of any size, since the test cuts them, but they may not be pulses.
    """
    longest_pulse = min(PULSE_SECONDS, max(run.seconds for run in runs) / 5)

    def is_cut_half(half: Half) -> bool:
        return half.seconds > longest_pulse and half.size > STRAY * least

    found: list[Half] = []
    current, back = runs[0], None  # `back` is all that came after the current half's farthest point
    for run in runs[1:]:
        if run.direction != current.direction:
            back = back.extended(run, back.size + run.size) if back else run
            if back.size >= least or run.is_sweep:
                if found or current.size >= least or is_cut_half(current):
                    found.append(current)
                current, back = back, None
        elif back and back.size >= run.size:
            back = replace(back, size=back.size - run.size)
        else:
            current, back = current.extended(run, current.size + run.size - (back.size if back else 0)), None
    is_cut_short = back and back.first == runs[-1].first and is_cut_half(back)
    return [*found, current, back] if back and is_cut_short else [*found, current]


def halves(steps: Sequence[Half]) -> list[Half]:
    """From `flows`. Their directions alternate."""
    if not (runs := _runs(steps)):
        return []
    runs = _with_sweeps(runs)
    # Pulses may cut a discharge into runs that are all far smaller than the cell, so its size takes a pass of its own.
    rough = _turns(runs, max(run.size for run in runs) / 2)
    return _turns(runs, HALF_CYCLE * max(half.size for half in rough))
