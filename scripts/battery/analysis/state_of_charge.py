"""How full a cell was at a pulse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from scripts.battery.analysis.pairs import is_round
from scripts.battery.analysis.trace import Floats, Trace
from scripts.battery.repair.halves import CHARGE, DISCHARGE, PULSE_SECONDS, Half

WHOLE_RANGE = 0.8  # a half whose lower voltage is under this share of its upper went through the whole cell
FULL_WITHIN = 0.02  # of the highest voltage that a charge ended at
FULL_AT_REST = (4.095, 4.5)  # volts, of a lithium-ion cell


def _spans_cell(half: Half) -> bool:
    low, high = sorted(map(abs, (half.start_volts, half.end_volts)))
    return half.seconds > PULSE_SECONDS and low < WHOLE_RANGE * high


@dataclass(frozen=True)
class Gauge:
    """Counts charge from where the cell was last full: at the end of a charge to the test's highest voltage."""

    trace: Trace

    @cached_property
    def net(self) -> Floats:
        return np.asarray((self.trace.capacity[CHARGE] - self.trace.capacity[DISCHARGE]).cumsum())

    @cached_property
    def full_rows(self) -> list[int]:
        """A charge that was stopped by time may have stopped anywhere, so it must show a sign of a limit."""
        charges = [each for each in self.trace.halves if each.direction == CHARGE and each.seconds > PULSE_SECONDS]
        top = max((half.end_volts for half in charges), default=0)
        rows = []
        for half in charges:
            amps = self.trace.current[self.trace.rows(half)]
            was_held = amps[amps > 0][-1:].sum() < amps.max() / 2
            met_a_limit = was_held or top > FULL_AT_REST[0] or (_spans_cell(half) and is_round(half.end_volts))
            if met_a_limit and half.end_volts >= top - FULL_WITHIN * abs(top):
                rows.append(self.trace.rows(half).stop - 1)
        return rows

    @cached_property
    def whole_halves(self) -> list[Half]:
        return [half for half in self.trace.halves if _spans_cell(half)]

    def below_full(self, row: int) -> tuple[float | None, str | None]:
        """In Ah, and where the count starts."""
        place = int(np.searchsorted(self.full_rows, row, side="right"))
        if place:
            return float(self.net[self.full_rows[place - 1]] - self.net[row]), "the last full charge"
        if self.full_rows:
            return float(self.net[self.full_rows[0]] - self.net[row]), "the next full charge"
        if self.trace.steps["resting"][0] and FULL_AT_REST[0] <= self.trace.voltage[0] <= FULL_AT_REST[1]:
            return float(-self.net[row]), "the start, taken as full"
        return None, None

    def capacity(self, row: int) -> float | None:
        """The largest of the whole halves nearest to this row."""
        place = int(np.searchsorted([self.trace.starts[half.first] for half in self.whole_halves], row))
        return max((half.size for half in self.whole_halves[max(place - 2, 0) : place + 1]), default=None)


def with_state_of_charge(pulses: pl.DataFrame, nominal: float | None, at_start: float | None) -> pl.DataFrame:
    """From what a Gauge said of each pulse, and what is stated of the cell."""
    capacity = pl.coalesce(pl.lit(nominal, pl.Float64), "measured__Ah")
    state, origin = 100 - 100 * pl.col("below_full__Ah") / capacity, pl.col("full_at")
    if at_start is not None:
        state, origin = at_start + 100 * pl.col("net_charge__Ah") / capacity, pl.lit("the stated start")
    return pulses.with_columns(
        state_of_charge__pct=state,
        soc_counted_from=pl.when(state.is_not_null()).then(origin),
        soc_capacity__Ah=pl.when(state.is_not_null()).then(capacity),
    )
