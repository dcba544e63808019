"""A few of a test's curves, for the report to draw."""

import numpy as np
import polars as pl

CURVE_CYCLES = 6
CURVE_POINTS = 150
VOLTAGE_BINS = 100


def curves(records: pl.DataFrame) -> pl.DataFrame:
    """For a few cycles and each direction: voltage against capacity, and dQ/dV in bins of voltage, which tames its
    noise.
    """
    is_active = pl.col("capacity_in") + pl.col("capacity_out") > 0
    numbers = records.select(pl.col("cycle_number").filter(is_active).unique().sort()).to_series().to_numpy()
    chosen = numbers[np.unique(np.linspace(0, len(numbers) - 1, min(CURVE_CYCLES, len(numbers))).round().astype(int))]
    rows = []
    for cycle in chosen.tolist():
        active = records.select("cycle_number", "voltage", "current", "capacity_in", "capacity_out").filter(
            is_active, cycle_number=cycle
        )
        for way, capacity, sign in [("charge", "capacity_in", 1), ("discharge", "capacity_out", -1)]:
            part = active.filter(pl.col(capacity) > 0, pl.col("current") * sign > 0)
            if len(part) < 2:
                continue
            voltage, passed = part["voltage"].to_numpy(), part[capacity].cum_sum().to_numpy()
            kept = np.unique(
                np.r_[0, np.searchsorted(passed, np.linspace(0, passed[-1], CURVE_POINTS)).clip(0, len(part) - 1)]
            )
            rows.append((cycle, way, "voltage", passed[kept].tolist(), voltage[kept].tolist()))
            reached = np.maximum.accumulate(sign * voltage)
            if reached[-1] > reached[0]:
                # The last bin is left out: a hold at constant voltage would make it a spike.
                edges = np.linspace(reached[0], reached[-1], min(VOLTAGE_BINS, len(part) // 2) + 2)[:-1]
                slope = sign * np.diff(np.interp(edges, reached, passed)) / np.diff(edges)
                rows.append((cycle, way, "dQ/dV", (sign * (edges[1:] + edges[:-1]) / 2).tolist(), slope.tolist()))
    schema = {
        "cycle": pl.Int64(),
        "way": pl.String(),
        "curve": pl.String(),
        "x": pl.List(pl.Float64),
        "y": pl.List(pl.Float64),
    }
    return pl.DataFrame(rows, schema, orient="row")
