"""The `tagmill` command, and `tagmill.load` for a notebook."""

import sys
from pathlib import Path

from tagmill.notebook import load

__all__ = ["load", "main"]


def main() -> None:
    """Snakemake, pointed at the workflow that was installed with it."""
    from snakemake.cli import main as snakemake

    package = Path(__file__).resolve().parent
    # A wheel carries the workflow inside the package; an editable install leaves it in the checkout.
    workflow = package / "workflow" if (package / "workflow").is_dir() else package.parents[1]
    snakemake(["--snakefile", str(workflow / "Snakefile"), *sys.argv[1:]])
