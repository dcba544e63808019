"""Build the labelled records of real plants: python -m benchmarks.real_plants SOURCE FOLDER [SETTING=VALUE ...]

SOURCE has records/*.parquet. FOLDER gets a working folder for each, which SOURCE/score.py scores.
"""

import shutil
import sys
from pathlib import Path

import polars as pl

from benchmarks.builds import search
from scripts.plant.model.timeline import Period

REFERENCE_ROWS = 400  # of a pump, as in its published protocol


def quiet_period(record: Path) -> Period | None:
    if not record.name.startswith("pump"):
        return None
    start, end = pl.read_parquet(record)["time"].dt.replace_time_zone("UTC").gather([0, REFERENCE_ROWS])
    return start, end


def build(record: Path, folder: Path, settings: list[str]) -> None:
    (exports := folder / "raw/historian").mkdir(parents=True, exist_ok=True)
    if not (exports / record.name).exists():
        shutil.copyfile(record, exports / record.name)
    if period := quiet_period(record):
        settings = [*settings, f"quiet_period={period[0]:%FT%T},{period[1]:%FT%T}"]
    search(folder, settings)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in sorted(Path(sys.argv[1], "records").glob("*.parquet")):
        build(path, Path(sys.argv[2], path.stem), sys.argv[3:])
