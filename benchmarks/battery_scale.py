"""The whole battery pipeline from CSV, with -c1: python -m benchmarks.battery_scale many [TESTS] | long [RECORDS]

`many` is 200 tests of 50,000 records, and `long` is one test of 5 million.
"""

import math
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.battery import export
from benchmarks.measure import machine, measure
from scripts.workflow.nested import snakemake_in

MANY_TESTS, SHORT_RECORDS, LONG_RECORDS = 200, 50_000, 5_000_000
CYCLE, TIMES = "Cycle Count / 1", ["Test Time / s", "Unix Time / s"]


def write_test(short: pl.DataFrame, records: int, path: Path) -> None:
    """The short test over and over, with its clocks and its cycles counting on."""
    seconds, cycles = short[TIMES[0]][-1], short[CYCLE][-1]
    with path.open("wb") as file:
        for lap in range(math.ceil(records / len(short))):
            later = short.with_columns(pl.col(TIMES) + lap * seconds, pl.col(CYCLE) + lap * cycles)
            later.head(records - lap * len(short)).write_csv(file, include_header=lap == 0)


def main(tests: int, records: int) -> None:
    print(machine())
    short = pl.read_csv(export(SHORT_RECORDS, 1).encode())
    with tempfile.TemporaryDirectory() as scratch:
        (raw := Path(scratch, "raw/battery")).mkdir(parents=True)
        for number in range(tests):
            write_test(short, records, raw / f"cell-{number:03}.csv")
        cost = measure([*snakemake_in(Path(scratch), 1), "battery", "--config", "mqtt_url=mqtt://127.0.0.1:1"])
        jobs = len(list(Path(scratch, "processed/logs").rglob("*.log")))
    print(
        f"{tests:,} × {records:,} records: {jobs} jobs, {cost.seconds:.1f} s, "
        f"{cost.cpu_seconds:.1f} CPU s, {cost.peak_mb:.0f} MB"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["many", *size]:
            main(int(size[0]) if size else MANY_TESTS, SHORT_RECORDS)
        case ["long", *size]:
            main(1, int(size[0]) if size else LONG_RECORDS)
        case _:
            sys.exit(__doc__)
