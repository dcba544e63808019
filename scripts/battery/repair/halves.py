"""A test's charges and discharges. Each is half a cycle, whatever rests, stages and pulses it is made of."""

from collections import Counter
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
PULSE_LENGTHS, TIMER_SECONDS, LEAST_PULSES = (1, 2, 5, 10, 15, 18, 20, 30, 60), 0.11, 3
AT_LIMIT, NEAR_LIMIT = 0.02, 0.2  # of the window between the limits
ON_ITS_WAY = 0.25  # of what the voltage has moved under load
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


def _limits(runs: Sequence[Half]) -> dict[int, float]:
    """The voltage at which most charge ends, in each direction."""
    limits = {}
    for direction in WAYS:
        ends, sizes = zip(*((run.end_volts, run.size) for run in runs if run.direction == direction), strict=True)
        limits[direction] = weighted_median(np.array(ends), np.array(sizes))
    return limits


def _timer(run: Half) -> int | None:
    """The usual length of a pulse that it has, if any. A voltage limit ends a run at no such round time."""
    return next((length for length in PULSE_LENGTHS if abs(run.seconds - length) <= TIMER_SECONDS), None)


def _with_sweeps(runs: Sequence[Half]) -> list[Half]:
    """A sweep goes from one voltage limit to the other. Or it goes much of the way, and it and the run before it come
    from the two steps of the schedule that make whole cycles elsewhere. Pulses that a timer ends are none, though a
    cold cell's may reach both limits.
    """
    if len(runs) < 3:
        return list(runs)
    limits, large = _limits(runs), max(run.size for run in runs) / 2
    window = limits[CHARGE] - limits[DISCHARGE]

    def reaches_limit(run: Half) -> bool:
        """At a high rate the last record may be short of it, but well on its way. A pulse jumps, and then stays."""
        leeway = min(ON_ITS_WAY * abs(run.end_volts - run.start_volts), NEAR_LIMIT * window)
        return run.direction * (limits[run.direction] - run.end_volts) <= max(leeway, AT_LIMIT * window)

    def steps_of(*pair: Half) -> frozenset[tuple[int, int | None]]:
        return frozenset((each.direction, each.step_id) for each in pair)

    whole = (pair for pair in pairwise(runs) if min(each.size for each in pair) >= large)
    cycling = {steps_of(before, run) for before, run in whole if before.step_id != run.step_id}

    timed = Counter(_timer(run) for run in runs)

    def is_sweep(before: Half, run: Half) -> bool:
        if any(length and timed[length] >= LEAST_PULSES for length in map(_timer, (before, run))):
            return False
        if steps_of(before, run) in cycling and abs(run.end_volts - before.end_volts) >= window / 2:
            return True
        return window >= WIDE_WINDOW * abs(limits[CHARGE]) and reaches_limit(before) and reaches_limit(run)

    def is_returned(place: int) -> bool:
        """A cycle's halves are of about one size. A pulse between the stages of a discharge has no such neighbour."""
        return any(0.5 < other.size / runs[place].size < 2 for other in runs[place - 1 : place + 2 : 2])

    later = enumerate(pairwise(runs), 1)
    return [runs[0], *(replace(run, is_sweep=is_returned(at) and is_sweep(before, run)) for at, (before, run) in later)]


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
