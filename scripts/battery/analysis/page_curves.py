"""Each half's voltage against its capacity, thinned for the page."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scripts.battery.analysis.pairs import Cycle
from scripts.battery.analysis.trace import Floats, Trace
from scripts.battery.repair.halves import WAYS, Half

CURVE_POINTS = 100
SHARES = np.linspace(0, 1, CURVE_POINTS)[1:-1]
CURVES = pl.Schema(
    {"cycle_number": pl.Int32(), "direction": pl.String()} | dict.fromkeys(["capacity__Ah", "voltage__V"], pl.Float32())
)


def spread(count: int, most: int) -> list[int]:
    """At most so many places among `count`, evenly, with the first and the last."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(most, count))})


def _curve(trace: Trace, half: Half) -> Floats | None:
    records = trace.rows(half)
    flowing = trace.current[records] * half.direction > 0
    points = np.array([trace.gains(half, trace.capacity).cumsum()[flowing], trace.voltage[records][flowing]])
    if points.shape[1] < 2:
        return None
    if points.shape[1] <= CURVE_POINTS:
        return points
    # Evenly along the line as it is drawn, so that its steep ends keep their shape.
    sizes = np.maximum(points.max(axis=1) - points.min(axis=1), 1e-30)
    along = ((1 / sizes) @ np.abs(points[:, 1:] - points[:, :-1])).cumsum()
    is_kept = np.zeros(len(along) + 1, bool)
    is_kept[0] = is_kept[-1] = is_kept[along.searchsorted(SHARES * along[-1]) + 1] = True
    return np.asarray(points[:, is_kept])


def curves(trace: Trace, cycles: Sequence[Cycle]) -> pl.DataFrame:
    halves = (
        (cycle.number, WAYS[way], _curve(trace, side.half)) for cycle in cycles for way, side in cycle.sides.items()
    )
    found = {(number, way): points for number, way, points in halves if points is not None}
    if not found:
        return CURVES.to_frame()
    names = pl.DataFrame(list(found), CURVES.names()[:2], orient="row")
    of_point = np.repeat(np.arange(len(found)), [points.shape[1] for points in found.values()])
    return (
        names[of_point].hstack(list(map(pl.Series, CURVES.names()[2:], np.hstack(list(found.values()))))).cast(CURVES)
    )
