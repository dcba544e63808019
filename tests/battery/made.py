"""Exports written for a test, and the pipeline's stages run on them without Snakemake."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl

from scripts.battery import accounts
from scripts.battery.analysis.trace import Trace
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.schemas import checked
from scripts.battery.steps import battery_read as read
from scripts.battery.steps import battery_tables
from scripts.battery.steps.battery_analyse import AnalysisSettings, analyse
from scripts.battery.steps.battery_performance import StatedCell, performance
from scripts.battery.tables.export import partition_folder

START = datetime(2026, 3, 14, 9)


def cell(cycles=2, start=START):
    """A record a minute: each cycle charges 1 Ah at 1 A, rests 10 minutes, and discharges 0.9 Ah at 2 A."""
    rows = [{"cycle": 1, "step": 2, "state": "R", "amps": 0.0, "volts": 3.0, "step_time": 0, "ah": 0.0}]
    for cycle in range(1, cycles + 1):
        for step, state, amps, minutes in [(1, "C", 1.0, 60), (2, "R", 0.0, 10), (3, "D", -2.0, 27)]:
            for minute in range(1, minutes + 1):
                volts = {"C": 3.1 + minute / 60, "R": 4.05, "D": 3.9 - minute / 30}[state]
                facts = {
                    "amps": amps,
                    "volts": round(volts, 4),
                    "step_time": minute * 60,
                    "ah": abs(amps) * minute / 60,
                }
                rows.append({"cycle": cycle, "step": step, "state": state} | facts)
    return pl.DataFrame(rows).with_columns(
        record=pl.int_range(1, pl.len() + 1),
        time=pl.int_range(pl.len()) * 60,
        wall=start + pl.int_range(pl.len()) * timedelta(minutes=1),
        charged=(pl.col("amps").clip(0) / 60).cum_sum(),
        discharged=((-pl.col("amps")).clip(0) / 60).cum_sum(),
    )


def export(table, columns, preamble="", **options):
    """`columns` maps each header to a column's name or an expression."""
    return preamble + table.select(**columns).write_csv(**({"datetime_format": "%Y-%m-%d %H:%M:%S"} | options))


ARBIN = {
    "Data_Point": "record",
    "Test_Time(s)": "time",
    "Date_Time": "wall",
    "Step_Time(s)": "step_time",
    "Step_Index": "step",
    "Cycle_Index": "cycle",
    "Current(A)": "amps",
    "Voltage(V)": "volts",
    "Charge_Capacity(Ah)": "charged",
    "Discharge_Capacity(Ah)": "discharged",
}
BDF = {"Test Time / s": "time", "Voltage / V": "volts", "Current / A": "amps"}


def process(folder, *contents, cycles="auto", **options):
    """Each content is one file of the same test."""
    reading, parts, path_of_records = (
        read.FileReader("", CyclerFileOptions(**options)),
        [],
        str(folder / "records.parquet"),
    )
    with read.records_writer(path_of_records) as writer:
        for index, content in enumerate(contents):
            path = folder / f"{index}.dat"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            reading.file = f"battery/{path.name}"
            parts += read.write_records(path, reading, writer)
    test = accounts.Test("d", "t", parts)
    output = Path(tempfile.mkdtemp(dir=folder))
    built = battery_tables.build(test, {part.file: path_of_records for part in parts}, output, cycles)
    return SimpleNamespace(
        vendor=reading.source.vendor,
        built=built,
        folder=output,
        telemetry=checked(pl.read_parquet(output / "telemetry"), "telemetry"),
        bdf=(output / "bdf/d/t.bdf.csv").read_bytes(),
        steps=checked(built.steps, "steps"),
        cycles=checked(built.cycles, "cycles"),
        quarantine=pl.concat([*reading.quarantine, built.conflicts]),
        repairs={row.repair: row for row in [*reading.repairs.rows, *built.summary.repairs]},
        totals=(built.steps["charge_capacity__Ah"].sum(), built.steps["discharge_capacity__Ah"].sum()),
    )


def analysed(result, seconds=(1, 10), smoothing=None, **stated):
    """The analysis of what `process` gave. `stated` is as in `battery_files`."""
    summary, folder = result.built.summary, result.folder
    trace = Trace.read(partition_folder(folder / "telemetry", summary.test), result.built.steps)
    tables = analyse(summary, trace, AnalysisSettings(list(seconds), smoothing), folder)
    figures = performance(summary, StatedCell(**stated), tables["pairs"], tables["pulses"])
    return SimpleNamespace(
        cycles=figures.cycles,
        cell=figures.cell.row(0, named=True),
        pulses=figures.pulses,
        differential=pl.read_parquet(folder / "differential/d/t.parquet"),
        profile=np.loadtxt(folder / "pybamm/d/t.csv", delimiter=",", ndmin=2),
    )
