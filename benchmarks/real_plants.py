"""Build the labelled records of real plants: python -m benchmarks.real_plants SOURCE FOLDER [SETTING=VALUE ...]

SOURCE has records/*.parquet. FOLDER gets a working folder for each, which SOURCE/score.py scores.
"""

import shutil
import sys
from pathlib import Path

import polars as pl

from benchmarks.builds import search

REFERENCE_ROWS = 400  # of a pump, as in its published protocol


def build(record: Path, folder: Path, settings: list[str]) -> None:
    (exports := folder / "raw/historian").mkdir(parents=True, exist_ok=True)
    if not (exports / record.name).exists():
        shutil.copyfile(record, exports / record.name)
    if record.name.startswith("pump"):
        start, end = pl.read_parquet(record)["time"].gather([0, REFERENCE_ROWS])
        settings = [*settings, f"quiet_period={start.isoformat()},{end.isoformat()}"]
    search(folder, settings)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in sorted(Path(sys.argv[1], "records").glob("*.parquet")):
        build(path, Path(sys.argv[2], path.stem), sys.argv[3:])
