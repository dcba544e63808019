"""The two engines on labelled runs, and one comparison done three ways: python -m benchmarks.conditions"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import machine, measure
from scripts.conditions.engines import engine
from scripts.conditions.sources import SourceSettings
from scripts.conditions.steps.conditions_load import load
from scripts.workflow.job import typed
from scripts.workflow.settings import load as load_settings

SIZES = (500_000, 5_000_000)
SENSORS, SAMPLES, CONDITIONS = 52, 500, 20


def generate(rows: int, path: Path) -> None:
    """In the order and precision of the published files. One sensor is stuck, one loses 40% and ten lose 2%."""
    rng, row = np.random.default_rng(0), np.arange(rows)
    columns = {
        "faultNumber": row // SAMPLES % CONDITIONS,
        "simulationRun": row // (SAMPLES * CONDITIONS),
        "sample": row % SAMPLES,
    }
    order = np.lexsort([columns[name] for name in reversed(columns)])
    table = pl.DataFrame({name: values[order] for name, values in columns.items()})
    for index in range(SENSORS):
        values = (50 + rng.normal(size=rows) * (0 if index == 1 else 1)).round(3)
        values[rng.random(rows) < (0.4 if index == 0 else 0.02 if 1 < index < 12 else 0)] = np.nan
        table = table.with_columns(pl.Series(f"sensor_{index}", values, nan_to_null=True))
    table.write_parquet(path)


def stages(name: str, folder: Path) -> None:
    """As the workflow runs them: each reads the file that the one before wrote."""
    tools = engine(name)
    load(
        [folder / "runs.parquet"],
        folder / "loaded",
        typed(SourceSettings, dict(load_settings({"conditions_engine": name}))),
    )
    tools.write(tools.drop(tools.read(folder / "loaded"), {0: 21}, 0.5)[0], folder / "kept")
    tools.write(tools.fill(tools.read(folder / "kept"), "interpolate"), folder / "filled")
    tools.write(tools.aggregate(tools.read(folder / "filled")), folder / name)


def comparisons(path: Path) -> None:
    table = pl.read_parquet(path, columns=["sensor_20", "sensor_21"]).to_pandas()
    ways = {
        "whole columns": lambda: (table["sensor_20"] > table["sensor_21"]).sum(),
        "a loop": lambda: sum(one > other for one, other in zip(table["sensor_20"], table["sensor_21"], strict=True)),
        "iterrows": lambda: sum(row["sensor_20"] > row["sensor_21"] for _, row in table.iterrows()),
    }
    for name, way in ways.items():
        started, count = time.perf_counter(), way()  # type: ignore[no-untyped-call]
        print(
            f"comparing {len(table):,} rows by {name}: {1000 * (time.perf_counter() - started):,.1f} ms, {count:,} true"
        )


def main() -> None:
    print(machine())
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            generate(rows, folder / "runs.parquet")
            for name in ("polars", "pandas"):
                cost = measure([sys.executable, "-m", "benchmarks.conditions", name, folder])
                print(f"{rows:,} rows, {name}: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB")
            one, other = (pl.read_parquet(folder / name)["mean"] for name in ("polars", "pandas"))
            print(f"largest difference between their means: {float(abs(one - other).sort()[-1]):.1e}")
            if rows == SIZES[0]:
                comparisons(folder / "runs.parquet")


if __name__ == "__main__":
    stages(sys.argv[1], Path(sys.argv[2])) if len(sys.argv) == 3 else main()
