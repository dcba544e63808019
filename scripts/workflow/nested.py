"""Run this workflow again, in another folder."""

import sys
from pathlib import Path

from scripts.workflow.guards import ROOT


def snakemake_in(folder: Path, cores: int) -> list[str]:
    return [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "-d", str(folder), f"-c{cores}"]
