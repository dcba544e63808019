"""Telemetry to steps and cycles, beside pulse-telemetry: python -m benchmarks.battery PULSE_PYTHON

PULSE_PYTHON is the interpreter of an environment with pulse-telemetry 0.1.1. It needs Java 17.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from scripts.battery.tables.summarise import summarise

TESTS, RECORDS = 10, 200_000
WARM_ROUNDS = 3
HIVE = pl.Schema(dict.fromkeys(["device_id", "test_id", "month"], pl.String()))


def ours(folder: Path, rounds: int) -> None:
    for _ in range(rounds):
        started = time.perf_counter()
        tables = [summarise([pl.scan_parquet(path)]) for path in sorted((folder / "telemetry").iterdir())]
        for index, name in enumerate(["steps", "cycles"]):
            pl.concat(pair[index] for pair in tables).write_parquet(folder / f"our_{name}.parquet")
        print(f"round {time.perf_counter() - started}")


def export(records: int, seed: int) -> str:
    """A test as a Battery Data Format file, with a record each 5 s."""
    from itertools import islice

    from scripts.simulator.cycler import channel
    from scripts.simulator.saving import EPOCH

    table = pl.DataFrame(islice(channel(1, seed, EPOCH, 5), records)).unnest("auxiliary")
    names = {
        "voltage__V": "Voltage / V",
        "current__A": "Current / A",
        "cycle_number": "Cycle Count / 1",
        "step_id": "Step ID",
    }
    seconds = pl.col("record_number") * 5
    times = {"Test Time / s": seconds, "Unix Time / s": seconds + EPOCH.timestamp()}
    return table.rename(names).select(*names.values(), "temperature__C", **times).write_csv()


def disagreements(folder: Path, name: str) -> list[str]:
    key = ["device_id", "test_id", "cycle_number", *(["step_number"] if name == "steps" else [])]
    theirs = pl.read_parquet(folder / f"their_{name}/*.parquet").sort(key)
    mine = pl.read_parquet(folder / f"our_{name}.parquet").sort(key)
    differing = []
    for column in theirs.drop("update_ts"):  # theirs is the time of the run
        own = mine[column.name]
        if column.dtype.is_float():
            same = ((own - column).abs() <= 1e-9 * own.abs().clip(1)).fill_null(own.is_null() & column.is_null()).all()
        elif column.dtype.is_temporal():
            same = own.dt.epoch("us").equals(column.dt.epoch("us"))
        else:
            same = own.to_list() == column.to_list()
        if not same:
            differing.append(column.name)
    return differing


def main(pulse_python: str) -> None:
    from benchmarks.measure import machine, measure
    from scripts.workflow.nested import snakemake_in

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "raw/battery").mkdir(parents=True)
        text = export(RECORDS, 1)
        for tests in (1, TESTS):
            for number in range(tests):
                (folder / f"raw/battery/{number}.csv").write_text(text)
            cost = measure([*snakemake_in(folder, 1), "--forceall"])
            print(
                f"the whole pipeline, -c1, {tests * RECORDS:,} records in {tests}: {cost.seconds:.1f} s, "
                f"{cost.peak_mb:.0f} MB"
            )
        (folder / "telemetry").mkdir()
        dataset = pl.read_parquet(folder / "processed/battery/telemetry", hive_schema=HIVE).drop("month")
        for (test,), table in dataset.partition_by("test_id", as_dict=True).items():
            table.write_parquet(folder / f"telemetry/{test}.parquet")
        peer = Path(__file__).with_name("battery_peer.py")
        commands = {
            "tagmill": [sys.executable, "-m", "benchmarks.battery", "--ours"],
            "pulse-telemetry": [pulse_python, str(peer)],
        }
        for name, command in commands.items():
            launch = measure([*command, scratch, "1"]).seconds
            rounds = re.findall(r"round (\S+)", measure([*command, scratch, str(1 + WARM_ROUNDS)]).output)
            print(f"{name}: {launch:.2f} s from launch, {min(map(float, rounds[1:])):.2f} s warm")
        for name in ("steps", "cycles"):
            print(f"{name}: columns that differ: {disagreements(folder, name) or 'none'}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--ours", where, repeats]:
            ours(Path(where), int(repeats))
        case [interpreter]:
            main(interpreter)
        case _:
            sys.exit(__doc__)
