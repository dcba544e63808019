"""What each stage costs, in time and on disk: python -m benchmarks.stages long | wide"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.builds import build
from benchmarks.export_data import START, Site, write_parquet
from benchmarks.measure import machine

SITE = Site(tags=200, interval_seconds=60, days=100)
WIDE_TAGS, WIDE_SECONDS = 5_000, 3_600
TARGETS = {
    "decode and validate": "processed/captures/historian/wide.parquet/pieces.json",
    "the tidy partitions": "tidy_join",
    "the grid's partitions": "grid_join",
    "the review": "review",
    "the single files": "deduplicate grid windows",
}
STORED = ["raw", *(f"processed/{name}" for name in ("captures", "partitions", "tidy.parquet", "grid.parquet"))]


def stage_by_stage(folder: Path, readings: int, targets: dict[str, str]) -> None:
    """Each figure includes Snakemake's start, and that of each job."""
    print(f"{readings:,} readings")
    for stage, own in targets.items():
        build(folder, f"  {stage}", *own.split())
    for name in (name for name in [*STORED, "results/lakehouse"] if (folder / name).exists()):
        size = sum(path.stat().st_size for path in [folder / name, *(folder / name).rglob("*")] if path.is_file())
        print(f"{name}: {size / readings:.1f} bytes a reading")


def long(folder: Path) -> None:
    write_parquet(SITE, folder / "raw/historian")
    more = {"the detector": "disturbances", "the lakehouse": "lakehouse", "the lakehouse again": "lakehouse"}
    stage_by_stage(folder, SITE.readings, TARGETS | more)


def wide(folder: Path) -> None:
    time = pl.datetime_range(START, START + timedelta(seconds=WIDE_SECONDS), "1s", closed="left", eager=True)
    values = np.random.default_rng(0).normal(50, 1, (WIDE_SECONDS, WIDE_TAGS)).round(4)
    table = pl.DataFrame(values, orient="row").insert_column(0, time.alias("Timestamp"))
    table.write_parquet(folder / "raw/historian/wide.parquet")
    stage_by_stage(folder, values.size, TARGETS)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "raw/historian").mkdir(parents=True)
        {"long": long, "wide": wide}[sys.argv[1]](Path(temporary))
