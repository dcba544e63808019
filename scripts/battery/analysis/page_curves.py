"""Some of a test's curves, thinned for the page."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scripts.battery.analysis.pairs import Cycle
from scripts.battery.analysis.trace import Trace
from scripts.battery.repair.halves import WAYS
from scripts.reporting.thinning import extremes

CURVE_CYCLES = 12
CURVE_POINTS = 120
CURVES = pl.Schema(
    {"cycle_number": pl.Int32(), "direction": pl.String(), "curve": pl.String()}
    | dict.fromkeys("xy", pl.List(pl.Float64()))
)


def spread(count: int, most: int) -> list[int]:
    """At most so many places among `count`, evenly, with the first and the last."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(most, count))})


def curves(trace: Trace, cycles: Sequence[Cycle], differential: pl.DataFrame) -> pl.DataFrame:
    active = [cycle for cycle in cycles if cycle.sides]
    rows = []
    for cycle in (active[place] for place in spread(len(active), CURVE_CYCLES)):
        for way, side in cycle.sides.items():
            records = trace.rows(side.half)
            flowing = trace.current[records] * way > 0
            passed, volts = trace.gains(side.half, trace.capacity).cumsum()[flowing], trace.voltage[records][flowing]
            if len(passed) < 2:
                continue
            # Evenly along the line as it is drawn, so that its steep ends keep their shape.
            moves = [np.abs(np.diff(each, prepend=each[0])) / (np.ptp(each) or 1) for each in (passed, volts)]
            along = np.sum(moves, axis=0).cumsum()
            kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], CURVE_POINTS)).clip(0, len(along) - 1))
            rows.append((cycle.number, WAYS[way], "voltage", passed[kept].tolist(), volts[kept].tolist()))
            own = differential.filter(cycle_number=cycle.number, direction=WAYS[way])[1:-1].filter(~pl.col("held"))
            own = own[extremes(own["dQ_dV__Ah_V"].to_numpy(), 4 * CURVE_POINTS)]
            for curve, x, y in [("dQ/dV", "voltage__V", "dQ_dV__Ah_V"), ("dV/dQ", "capacity__Ah", "dV_dQ__V_Ah")]:
                rows.append((cycle.number, WAYS[way], curve, own[x].to_list(), own[y].to_list()))
    return pl.DataFrame(rows, CURVES, orient="row")
