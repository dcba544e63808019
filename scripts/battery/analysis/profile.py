"""A test's current as PyBaMM takes a drive cycle: times that rise strictly from zero, and discharge positive.

PyBaMM joins the points with straight lines, so a step's edge and a stretch without records get points of their own.
"""

import numpy as np
import polars as pl

from scripts.battery.analysis.trace import Trace
from scripts.units import MILLISECOND, SECOND, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

IDLE_SHARE = 0.1  # of what a straight line would pass: an interval in which less was counted is a pause


def profile(trace: Trace) -> pl.DataFrame:
    time, amps, interval = trace.time, trace.current, np.diff(trace.time, prepend=0)
    before = np.r_[amps[0], amps[:-1]]
    opens_step = np.isin(np.arange(len(time)), trace.starts[1:-1])
    own = np.where(opens_step, np.where(np.isnan(trace.lead_in), interval, trace.lead_in), interval / 2)
    expected = (np.abs(amps) * own + np.abs(before) * (interval - own)) / SECONDS_PER_HOUR
    counted = sum(trace.capacity.values())
    is_idle = (interval > SECONDS_PER_MINUTE) & (counted < IDLE_SHARE * expected)
    own = np.where(
        is_idle, np.minimum(counted * SECONDS_PER_HOUR / np.abs(amps).clip(1e-30), interval) * (amps != 0), own
    )
    # Each record may be led by four points: the earlier current ends, there is none, none still, and its own begins.
    begins = time - own
    ends = np.where(is_idle, time - interval, begins)
    has_edge = (is_idle | opens_step) & ((amps != before) | is_idle)
    zero = np.zeros(len(time))
    points = [
        (ends, before, has_edge & (ends > time - interval + 1e-6)),
        (ends, zero, is_idle),
        (begins, zero, is_idle),
        (begins, amps, has_edge & (begins < time - 1e-6)),
        (time, amps, np.full(len(time), True)),
    ]
    kept = np.flatnonzero(np.column_stack([chosen for *_, chosen in points]))
    row, kind = np.divmod(kept, len(points))
    seconds, current = np.empty(len(kept)), np.empty(len(kept))
    for place, (times, values, _) in enumerate(points):
        seconds[kind == place], current[kind == place] = times[row[kind == place]], values[row[kind == place]]
    # Points at one instant are put a millisecond apart, or less in a test that is logged faster than that.
    apart = min(MILLISECOND, max(int(np.median(interval) * SECOND / 10), 1)) * np.arange(len(seconds))
    micros = np.maximum.accumulate((seconds * SECOND).round().astype(np.int64) - apart) + apart
    return pl.DataFrame({"# Time [s]": (micros / SECOND).round(6), "Current [A]": 0.0 - current})
