"""Score the sensors' health against the rivers' labelled faults: python -m benchmarks.health SOURCE FOLDER

SOURCE has records/river-*.parquet and events.csv. FOLDER gets a working folder for each.
"""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars as pl

from scripts.formats.files import read_csv
from scripts.workflow.nested import snakemake_in

SENTINELS = "historian_sentinels=[-9999,7999]"  # as the build asks for
FLAT_ROWS = 20  # a labelled fault with so many alike in a row is one that health could see


def built(record: Path, folder: Path) -> Path:
    (exports := folder / "raw/historian").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(record, exports / record.name)
    targets = ["results/health.csv", "results/disturbances.csv"]
    subprocess.run([*snakemake_in(folder, 2), *targets, "--config", SENTINELS], check=True, capture_output=True)
    return folder


def score(folder: Path, events: pl.DataFrame) -> Counter[str]:
    tidy, listed = pl.read_parquet(folder / "processed/tidy.parquet"), read_csv(folder / "results/health.csv")["tag"]
    movers = pl.read_parquet(folder / "processed/disturbance_tags.parquet").filter(change="stuck")
    stuck = movers.join(pl.read_parquet(folder / "processed/disturbances.parquet"), on="episode").select(
        "tag", "start", "end"
    )
    counts, at_fault = Counter[str](), set[str]()
    for start, end, tags in events.filter("needed").select("start", "end", "tags").iter_rows():
        at_fault.update(tags.split("|"))
        for tag in tags.split("|"):
            values = tidy.filter(pl.col("event_time").is_between(start, end), tag=tag)["value"]
            is_flat = (values.rle().struct.field("len") >= FLAT_ROWS).any()
            is_found = len(stuck.filter(pl.col("start") < end, pl.col("end") > start, tag=tag)) > 0
            counts.update({"faults": 1, "flat faults": is_flat, "flat faults found": is_flat and is_found})
    for _, start, end in stuck.iter_rows():
        is_labelled = len(events.filter(pl.col("start") < end, pl.col("end") > start)) > 0
        counts.update({"stuck stretches": 1, "stuck stretches in a labelled event": is_labelled})
    counts.update({"sensors listed": len(listed), "listed with a labelled fault": len(at_fault & set(listed))})
    return counts


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, total = Path(sys.argv[1]), Counter[str]()
    labels = pl.read_csv(source / "events.csv", try_parse_dates=True)
    labels = labels.with_columns(pl.col("start", "end").dt.replace_time_zone("UTC"))
    for path in sorted(source.glob("records/river-*.parquet")):
        total.update(score(built(path, Path(sys.argv[2], path.stem)), labels.filter(record=path.stem)))
    for name, number in total.items():
        print(f"{name}: {number}")
