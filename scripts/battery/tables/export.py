"""One test's telemetry as its part of the Hive dataset, as Battery Data Format, and as a few curves to draw."""

import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_csv, write_parquet
from scripts.units import SECOND
from scripts.workflow.job import Job, run

MAX_NAME = 230
CURVE_CYCLES = 6
CURVE_POINTS = 150
VOLTAGE_BINS = 100


def path_part(name: str) -> str:
    """Percent-encoded, as Hive readers expect. No id can then leave its folder or hide as a dot file."""
    encoded = re.sub(r"^\.", "%2E", quote(name, safe=""))
    if len(encoded) > MAX_NAME:
        raise Refusal(f"the id `{name}` is too long for a folder's name. Give a shorter one in `battery_files`.")
    return encoded


def bdf(telemetry: pl.DataFrame) -> pl.DataFrame:
    """With the format's preferred labels. Its capacities and energies count from the start of the test."""
    time, step = pl.col("timestamp").dt.epoch("us"), pl.struct("cycle_number", "step_number").rle_id()
    totals = {
        f"{way.capitalize()}ing {quantity.capitalize()} / {unit}": pl.col(name)
        .diff()
        .fill_null(pl.col(name))
        .over(step)
        .cum_sum()
        .round_sig_figs(12)
        for quantity, unit in [("capacity", "Ah"), ("energy", "Wh")]
        for way in ("charg", "discharg")
        for name in [f"step_{quantity}_{way}ed__{unit}"]
    }
    entries = telemetry["auxiliary"].map.keys().explode().drop_nulls().unique(maintain_order=True)
    table = telemetry.select(
        ((time - time.first()) / SECOND).alias("Test Time / s"),
        pl.col("voltage__V").alias("Voltage / V"),
        pl.col("current__A").alias("Current / A"),
        (time / SECOND).alias("Unix Time / s"),
        pl.col("cycle_number").alias("Cycle Count / 1"),
        pl.col("step_number").alias("Step Count / 1"),
        pl.col("step_id").alias("Step ID"),
        pl.col("step_type").alias("Step Type"),
        pl.col("record_number").alias("Record Index / 1"),
        **totals,
    )
    return table.hstack(
        [telemetry["auxiliary"].map.get(name).alias(name) for name in entries if name not in table.columns]
    )


def curves(telemetry: pl.DataFrame) -> pl.DataFrame:
    """For a few cycles and each direction: voltage against capacity, and dQ/dV in bins of voltage, which tames its
    noise.
    """
    active = telemetry.filter(pl.col("capacity_charged__Ah") + pl.col("capacity_discharged__Ah") > 0)
    numbers = active["cycle_number"].unique().sort().to_numpy()
    chosen = numbers[np.unique(np.linspace(0, len(numbers) - 1, min(CURVE_CYCLES, len(numbers))).round().astype(int))]
    rows = []
    for cycle in chosen.tolist():
        for way, sign in {"charge": 1, "discharge": -1}.items():
            part = active.filter(
                pl.col("cycle_number") == cycle, pl.col(f"capacity_{way}d__Ah") > 0, pl.col("current__A") * sign > 0
            )
            if len(part) < 2:
                continue
            voltage, passed = part["voltage__V"].to_numpy(), part[f"capacity_{way}d__Ah"].cum_sum().to_numpy()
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


def main(job: Job) -> None:
    telemetry = pl.read_parquet(job.input.telemetry)
    device, test = (path_part(telemetry[name][0]) for name in ("device_id", "test_id"))
    months = telemetry.drop("device_id", "test_id").with_columns(month=pl.col("timestamp").dt.strftime("%Y-%m"))
    for (month,), part in months.partition_by("month", as_dict=True, include_key=False).items():
        folder = Path(job.output.files, "telemetry", f"device_id={device}", f"test_id={test}", f"month={month}")
        folder.mkdir(parents=True)
        write_parquet(part, folder / "part-0.parquet")
    (folder := Path(job.output.files, "bdf", device)).mkdir(parents=True)
    write_csv(bdf(telemetry), folder / f"{test}.bdf.csv")
    write_parquet(curves(telemetry), job.output.curves)


if __name__ == "__main__":
    run(main)
