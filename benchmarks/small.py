"""Builds whose cost is mostly that of starting jobs: python -m benchmarks.small [CHECKOUT ...]

Each CHECKOUT is another version of the workflow, to measure in the same run.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import export_data
from benchmarks.builds import show
from benchmarks.export_data import Site
from benchmarks.measure import machine, measure
from scripts.workflow.folders import EXAMPLES, ROOT

SMALL_SITE = Site(tags=5, interval_seconds=600, days=30)


def write_inputs(scratch: Path) -> dict[str, Path]:
    (exports := scratch / "daily/raw/historian").mkdir(parents=True)
    export_data.write_daily(SMALL_SITE, exports)
    return {"examples/site": EXAMPLES / "site", "30 small daily files": scratch / "daily"}


def main(checkouts: list[Path]) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in write_inputs(Path(scratch)).items():
            for checkout in checkouts:
                folder = shutil.copytree(source, Path(tempfile.mkdtemp(dir=scratch), "work"))
                command = [
                    sys.executable,
                    "-m",
                    "snakemake",
                    "-s",
                    str(checkout / "Snakefile"),
                    "-d",
                    str(folder),
                    "-c2",
                ]
                show(f"{name}, {checkout.name}", measure(command, cwd=checkout))


if __name__ == "__main__":
    main([ROOT, *(Path(path).resolve() for path in sys.argv[1:])])
