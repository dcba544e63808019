"""The workflow beside two hand-written scripts, and under strain: python -m benchmarks.scale [PART ...]

The parts are 1, 100 and 1000 (plant days), extra-key, wide and small. All of them need 7 GB of scratch space.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks import plant_data
from benchmarks.builds import BASELINES, FIVE, PAGE, build, show
from benchmarks.measure import machine, measure
from scripts.tools.checksums import checksum


def agree(folder: Path, name: str) -> bool:
    """The same readings, watermark, measured cells and means. Each baseline has its own way with a segment's edge."""
    theirs = {Path(path).stem: folder / f"{name}_{Path(path).name}" for path in FIVE}
    ours = {Path(path).stem: folder / path for path in FIVE}
    checks = []
    for table in ("tidy", "quarantine"):
        digest = pl.struct("tag", "value", "seq", pl.col("event_time").dt.epoch("us")).hash().bitwise_xor()
        checks.append(
            len({pl.scan_parquet(side[table]).select(pl.len(), digest).collect().row(0) for side in (ours, theirs)})
            == 1
        )
    checks.append(pl.read_csv(ours["watermark"]).rows() == pl.read_csv(theirs["watermark"]).rows())
    for table, read, edge in [("grid", pl.read_parquet, 10), ("windows", pl.read_csv, 1)]:
        other = read(theirs[table]).drop("event_time", "window_start", strict=False).cast(pl.Float64)  # type: ignore[operator]
        own = read(ours[table]).select(other.columns).cast(pl.Float64)  # type: ignore[operator]
        checks.append(own.shape == other.shape and abs((own - other)[edge:-edge].to_numpy()).max() < 1e-9)
    return all(checks)


def days(folder: Path, count: int) -> None:
    plant_data.write_days(folder, count, min(count, 10))
    build(folder, f"{count} days, the five files", *FIVE)
    for name in ("duckdb", "pandas"):
        show(f"{count} days, {name}", measure([sys.executable, BASELINES / f"with_{name}.py", folder]))
        print(f"    the results agree: {agree(folder, name)}")
    build(folder, f"{count} days, everything else", "all")
    if count < 1000:
        return
    plant_data.write(folder / "raw/stream-new.ndjson", count * plant_data.DAY_ROWS, plant_data.DAY_ROWS)
    build(folder, "one more day, to the page", PAGE)
    build(folder, "and to the rest of the five files", *FIVE)
    (single := folder / "one/raw/stream-all.ndjson").parent.mkdir(parents=True)
    with single.open("wb") as whole:
        for path in sorted((folder / "raw").iterdir()):
            with path.open("rb") as part:
                shutil.copyfileobj(part, whole)
    grown = [checksum(folder / path) for path in FIVE]
    build(folder, "the same from nothing", *FIVE, "--forceall")
    print(f"    the same bytes: {grown == [checksum(folder / path) for path in FIVE]}")
    build(folder / "one", f"one file of {single.stat().st_size / 1e9:.1f} GB", *FIVE)
    decoded = "processed/captures/stream-0000.ndjson/readings.packed"
    build(folder, "decoding one of the ten files", decoded, "--force")
    with (folder / "raw/stream-0000.ndjson").open("r+b") as file:
        file.seek(10**8)
        file.write(b'\n{"receivedAt')
    build(folder, "the same with a torn line", decoded, "--force")


def main(parts: list[str]) -> None:
    print(machine())
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if part == "wide":
                plant_data.write(folder / "raw/stream-wide.ndjson", 0, 3600, plant_data.WIDE)
            elif part == "extra-key":
                plant_data.write_days(folder, 1000, 10, extra_key=True)
                build(folder, f"{part}, the five files", *FIVE)
                continue
            elif part == "small":
                plant_data.write_days(folder, 365, 365)
            else:
                days(folder, int(part))
                continue
            build(folder, f"{part}, the five files", *FIVE)
            build(folder, f"{part}, everything else", "all")


if __name__ == "__main__":
    main(sys.argv[1:] or ["1", "100", "1000", "extra-key", "wide", "small"])
