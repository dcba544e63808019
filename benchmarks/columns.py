"""An export with very many columns, on one core: taskset -c 0 python -m benchmarks.columns"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.builds import FIVE, show
from benchmarks.measure import machine, measure
from scripts.plant.model.birth import MAX_TAGS
from scripts.workflow.nested import snakemake_in


def write_export(folder: Path, columns: int, rows: int) -> None:
    (exports := folder / "raw/historian").mkdir(parents=True)
    values = np.random.default_rng(1).normal(50, 3, (rows, columns))
    with (exports / "wide.csv").open("w", encoding="ascii") as file:
        print("Time", *(f"T{column}" for column in range(columns)), sep=",", file=file)
        for minute, row in enumerate(values):
            print(
                f"2026-03-17 {minute // 60:02}:{minute % 60:02}:00",
                *(f"{value:.2f}" for value in row),
                sep=",",
                file=file,
            )


def run(columns: int, rows: int, folder: Path) -> None:
    write_export(folder, columns, rows)
    command, what = snakemake_in(folder, 1), f"{columns:,} columns and {rows} rows"
    if columns <= MAX_TAGS:
        show(f"{what}, the five files", measure([*command, *FIVE]))
        show(f"{what}, the rest of all", measure(command))
        return
    started = time.perf_counter()
    refusal = subprocess.run([*command, *FIVE], capture_output=True, text=True, check=False).stderr.splitlines()[-1]
    print(f"{what}: {time.perf_counter() - started:.1f} s to `{refusal}`")


if __name__ == "__main__":
    print(machine())
    for size in [(5000, 200), (12_500, 20), (25_000, 20), (MAX_TAGS, 20), (25_000, 200), (MAX_TAGS + 1, 20)]:
        with tempfile.TemporaryDirectory() as scratch:
            run(*size, Path(scratch))
