"""Each half's voltage against its capacity, thinned for the page."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scripts.battery.analysis.pairs import Cycle
from scripts.battery.analysis.trace import Floats, Trace
from scripts.battery.repair.halves import WAYS, Half

CURVE_POINTS = 100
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
    # Evenly along the line as it is drawn, so that its steep ends keep their shape.
    sizes = np.ptp(points, axis=1, keepdims=True)
    along = np.append(0, (np.abs(np.diff(points)) / np.where(sizes > 0, sizes, 1)).sum(axis=0).cumsum())
    kept = np.searchsorted(along, np.arange(CURVE_POINTS) * (along[-1] / (CURVE_POINTS - 1)))
    return points[:, np.unique(kept.clip(0, len(along) - 1))]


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
