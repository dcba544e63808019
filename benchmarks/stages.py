"""What each stage costs, and how much of it `period_jobs` spreads: python -m benchmarks.stages shares | wide"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.builds import build
from benchmarks.elsewhere import results
from benchmarks.export_data import START, Site, write_parquet
from benchmarks.measure import machine

SITE = Site(tags=200, interval_seconds=60, days=100)
WIDE_TAGS, WIDE_SECONDS = 5_000, 3_600
JOBS = 4


def stage_by_stage(folder: Path, rules: str, jobs: int = 1) -> None:
    """Each figure includes Snakemake's start, and that of each job."""
    for rule in rules.split():
        targets = ["lakehouse"] if rule == "lakehouse" else ["--until", rule]
        build(folder, f"  {rule}", *targets, "--notemp", "--config", f"period_jobs={jobs}")


def shares(scratch: Path) -> None:
    for jobs, rules in {
        1: "validate kinds grid disturbances",
        JOBS: "validate kinds grid_share grid fit_share disturbances",
    }.items():
        (exports := scratch / f"{jobs}/raw/historian").mkdir(parents=True)
        write_parquet(SITE, exports)
        print(f"period_jobs={jobs}")
        stage_by_stage(scratch / str(jobs), rules, jobs)
    print(f"the same bytes: {results(scratch / '1') == results(scratch / str(JOBS))}")
    stage_by_stage(scratch / "1", "review lakehouse")
    build(scratch / "1", "  lakehouse again", "lakehouse")
    print_sizes(scratch / "1", SITE.readings)


def wide(folder: Path) -> None:
    (exports := folder / "raw/historian").mkdir(parents=True)
    time = pl.datetime_range(START, START + timedelta(seconds=WIDE_SECONDS), "1s", closed="left", eager=True)
    values = np.random.default_rng(0).normal(50, 1, (WIDE_SECONDS, WIDE_TAGS)).round(4)
    pl.DataFrame(values, orient="row").insert_column(0, time.alias("Timestamp")).write_parquet(exports / "wide.parquet")
    stage_by_stage(folder, "validate kinds grid review")
    print_sizes(folder, values.size)


def print_sizes(folder: Path, readings: int) -> None:
    for name in ("raw", "processed/captures", "processed/tidy.parquet", "processed/grid.parquet", "results/lakehouse"):
        size = sum(path.stat().st_size for path in [folder / name, *(folder / name).rglob("*")] if path.is_file())
        print(f"{name}: {size / readings:.1f} bytes a reading")


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        {"shares": shares, "wide": wide}[sys.argv[1]](Path(temporary))
