"""Build targets on two cores, and print what that cost."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import Cost, measure
from scripts.workflow.nested import snakemake_in

FIVE = [
    "processed/tidy.parquet",
    "processed/quarantine.parquet",
    "results/watermark.csv",
    "processed/grid.parquet",
    "results/windows.csv",
]
PAGE = "results/report.html"
BASELINES = Path(__file__).with_name("baselines")


def show(what: str, cost: Cost) -> None:
    print(f"{what}: {cost.seconds:.1f} s, {cost.cpu_seconds:.0f} CPU s, {cost.peak_mb:,.0f} MB", flush=True)


def build(folder: Path, what: str, *targets: str) -> None:
    show(what, measure([*snakemake_in(folder, 2), *targets]))


def search(folder: Path, settings: Sequence[str]) -> Path:
    """Build the table of episodes, without timing it."""
    target, config = "processed/disturbances.parquet", ["--config", *settings] if settings else []
    subprocess.run([*snakemake_in(folder, 2), target, *config], check=True, capture_output=True)
    return folder / target
