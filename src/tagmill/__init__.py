"""The `tagmill` command: Snakemake, pointed at the workflow that was installed with it."""

import sys
from pathlib import Path

from snakemake.cli import main as snakemake


def main() -> None:
    package = Path(__file__).resolve().parent
    # A wheel carries the workflow inside the package; an editable install leaves it in the checkout.
    workflow = package / "workflow" if (package / "workflow").is_dir() else package.parents[1]
    snakemake(["--snakefile", str(workflow / "Snakefile"), *sys.argv[1:]])
