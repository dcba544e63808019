"""The DC resistance at each current pulse."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.battery.analysis.state_of_charge import Gauge
from scripts.battery.analysis.trace import Floats, Trace
from scripts.battery.repair.halves import AT_LIMIT, PULSE_SECONDS

NO_CURRENT = 1e-3  # of the test's highest
OFFSET = 10  # times that
EDGE = 0.15  # of the current: a larger change from one record to the next
RISE_SECONDS = 0.25  # for so long a current may still be on its way up
STEADY_SECONDS = 5  # before an edge
LARGEST_PULSE = 0.25  # of the largest half, for a long pulse from rest, as in GITT
WHOLE = 0.9  # of a half's time
PULSES = pl.Schema(
    {"cycle_number": pl.Int32(), "step_number": pl.Int64()}
    | dict.fromkeys(
        ["test_time__s", "duration__s", "current__A", "current_before__A", "voltage_before__V"], pl.Float64()
    )
    | dict.fromkeys(["steady_before__s", "net_charge__Ah", "below_full__Ah", "measured__Ah"], pl.Float64())
    | {"full_at": pl.String(), "first_record__s": pl.Float64(), "first_resistance__Ohm": pl.Float64()}
)


def resistance_column(seconds: float) -> str:
    return f"resistance_{seconds:g}s__Ohm"


@dataclass(frozen=True)
class Pulse:
    rows: slice
    edge: float  # its time
    steady_before: float  # seconds


def _levels(trace: Trace) -> list[int]:
    """The rows at which the current takes another level, and then the number of rows."""
    size, change = np.abs(trace.current), np.diff(trace.current, prepend=trace.current[0])
    is_edge = np.abs(change) > np.maximum(EDGE * np.maximum(size, np.r_[size[0], size[:-1]]), NO_CURRENT * size.max())
    edges = [0]
    for row in np.flatnonzero(is_edge).tolist():
        is_rising = change[row] * change[edges[-1]] > 0 and trace.time[row] - trace.time[edges[-1]] <= RISE_SECONDS
        if not is_rising:
            edges.append(row)
    return [*edges, len(size)]


def _edge_time(trace: Trace, rows: slice) -> float:
    """By the step time. Without one, at the record before, but no earlier than the pulse's own interval allows."""
    first, before = trace.time[rows.start], trace.time[rows.start - 1]
    if not np.isnan(trace.lead_in[rows.start]):
        return float(first - trace.lead_in[rows.start])
    interval = trace.time[rows.start + 1] - first if rows.stop - rows.start > 1 else np.inf
    return float(before if first - before <= 2 * interval else first - interval)


def _edges(trace: Trace, idle: float) -> Iterator[Pulse]:
    """Each level of current that is larger than the steady one before it, or of the other sign."""
    levels, step_starts = _levels(trace), set(trace.starts.tolist())
    for earlier, start, stop in zip(levels, levels[1:], levels[2:], strict=False):
        before, amps, steady_since = trace.current[start - 1], trace.current[stop - 1], trace.time[max(earlier - 1, 0)]
        is_larger = abs(amps) > idle and (amps - before) * amps > 0
        # A drive cycle has another level in each record, and a step's lone record may hold only an offset.
        is_logged = stop - start > 1 or (start in step_starts and abs(amps) > OFFSET * idle)
        if is_larger and is_logged and trace.time[start] - steady_since >= STEADY_SECONDS:
            edge = _edge_time(trace, slice(start, stop))
            yield Pulse(slice(start, stop), edge, float(edge - steady_since))


def find(trace: Trace) -> Iterator[Pulse]:
    """A pulse is brief, or goes from rest to rest. It is neither a whole half nor a half's last stage."""
    idle = NO_CURRENT * np.abs(trace.current).max()
    has_long_steps = any(step.seconds > PULSE_SECONDS for step in trace.flows)
    half_ends = [trace.rows(half).stop for half in trace.halves]
    for pulse in _edges(trace, idle):
        start, stop = pulse.rows.start, pulse.rows.stop
        before, amps, after = trace.current[start - 1], trace.current[stop - 1], trace.current[stop : stop + 1].sum()
        seconds = trace.time[stop - 1] - pulse.edge
        is_small = sum(passed[pulse.rows].sum() for passed in trace.capacity.values()) <= LARGEST_PULSE * trace.largest
        half = trace.halves[min(bisect_left(half_ends, stop), len(half_ends) - 1)] if half_ends else None
        since_before = trace.time[stop - 1] - trace.time[start - 1]
        if half and half.is_sweep and has_long_steps and since_before >= WHOLE * half.seconds:
            continue
        if seconds <= PULSE_SECONDS:
            is_ramp = (after - amps) * amps > 0 and seconds < STEADY_SECONDS
            turns = any(other * amps < 0 and abs(other) > idle for other in (before, after))
            # Where a file holds nothing but pulses, they are its largest halves.
            is_pulse = seconds > 0 and not is_ramp and (is_small or not (has_long_steps or turns))
        else:
            is_at_limit = half and abs(trace.voltage[stop - 1] - half.end_volts) <= AT_LIMIT * abs(
                half.start_volts - half.end_volts
            )
            is_pulse = is_small and max(abs(before), abs(after)) <= idle and not is_at_limit
        if is_pulse:
            yield pulse


def _at(seconds: float, after_edge: Floats, resistance: Floats) -> float | None:
    """Between two records, if they are no farther apart than `seconds`. Nothing is made up beyond the records."""
    slack, later = 0.02 * seconds, int(np.searchsorted(after_edge, seconds))
    nearest = int(np.abs(after_edge - seconds).argmin())
    is_between = 0 < later < len(after_edge) and after_edge[later] - after_edge[later - 1] <= seconds
    if is_between:
        return float(np.interp(seconds, after_edge, resistance))
    return float(resistance[nearest]) if abs(after_edge[nearest] - seconds) <= slack else None


def table(trace: Trace, times: Sequence[float]) -> pl.DataFrame:
    gauge, rows = Gauge(trace), []
    for pulse in find(trace):
        before, amps = pulse.rows.start - 1, float(np.median(trace.current[pulse.rows]))
        change = trace.current[pulse.rows] - trace.current[before]
        is_up = np.abs(change) >= (1 - EDGE) * abs(amps - trace.current[before])
        if not change[is_up].all():
            continue
        after_edge = trace.time[pulse.rows][is_up] - pulse.edge
        resistance = (trace.voltage[pulse.rows][is_up] - trace.voltage[before]) / change[is_up]
        step = int(np.searchsorted(trace.starts, pulse.rows.start, side="right")) - 1
        below_full, full_at = gauge.below_full(before)
        rows.append(
            {
                "cycle_number": trace.steps["cycle_number"][step],
                "step_number": trace.steps["step_number"][step],
                "test_time__s": pulse.edge,
                "duration__s": after_edge[-1],
                "current__A": amps,
                "current_before__A": trace.current[before],
                "voltage_before__V": trace.voltage[before],
                "steady_before__s": pulse.steady_before,
                "net_charge__Ah": gauge.net[before],
                "below_full__Ah": below_full,
                "measured__Ah": gauge.capacity(before),
                "full_at": full_at,
                "first_record__s": after_edge[0],
                "first_resistance__Ohm": resistance[0],
            }
            | {resistance_column(seconds): _at(seconds, after_edge, resistance) for seconds in times}
        )
    found = pl.DataFrame(rows, PULSES | {resistance_column(seconds): pl.Float64() for seconds in times})
    ohms = pl.col("^.*__Ohm$")
    return found.with_columns(pl.when(ohms > 0).then(ohms).name.keep())  # a voltage that has not yet answered is none
