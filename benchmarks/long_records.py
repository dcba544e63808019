"""Tennessee Eastman as one long record, through the whole workflow.

python -m benchmarks.long_records month FOLDER SEED [SETTING=VALUE ...]   30 simulated days; an odd seed has no faults
python -m benchmarks.long_records labels DAYS FOLDER                      one noted example of each fault

DAYS is a folder of benchmarks.labelled_days. Each of its days becomes a segment of one export.
"""

import json
import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.builds import search
from benchmarks.detect import cells
from benchmarks.labelled_days import ROWS
from scripts.plant.model.birth import Birth
from scripts.simulator.process import SAMPLE_SECONDS, operate, schedule, tags

START, STEP = datetime(2026, 1, 5, tzinfo=UTC), timedelta(seconds=SAMPLE_SECONDS)
EARLY = timedelta(minutes=30)
MONTH_ROWS, DAY_APART_ROWS = 30 * ROWS, 2 * ROWS


class Fault(NamedTuple):
    number: int
    onset: datetime
    clear: datetime

    def first_of(self, episodes: pl.DataFrame) -> pl.DataFrame:
        return episodes.filter(pl.col("start").is_between(self.onset - EARLY, self.clear)).head(1)


def build(folder: Path, settings: Sequence[str] = ()) -> pl.DataFrame:
    return pl.read_parquet(search(folder, settings))


def export(folder: Path, rows: Sequence[int], values: np.ndarray, birth_tags: Sequence[str]) -> None:
    (folder / "raw/historian").mkdir(parents=True, exist_ok=True)
    table = pl.DataFrame(values, birth_tags, orient="row", nan_to_null=True)
    table.insert_column(0, pl.Series("time", [START + row * STEP for row in rows])).write_parquet(
        folder / "raw/historian/plant.parquet"
    )


def month(folder: Path, seed: int, settings: Sequence[str]) -> None:
    planned = [] if seed % 2 else schedule(MONTH_ROWS, np.random.default_rng(seed))
    if not (folder / "raw").exists():
        export(folder, range(MONTH_ROWS), operate(MONTH_ROWS, planned, seed), [tag.name for tag in tags()])
    faults = [Fault(each.fault, START + each.onset_row * STEP, START + each.clear_row * STEP) for each in planned]
    episodes = build(folder, settings)
    errors = [abs(found["start"][0] - fault.onset) for fault in faults if len(found := fault.first_of(episodes))]
    late = f", a median of {median(errors)} out" if errors else ""
    print(f"{len(episodes)} episodes; {len(errors)} of {len(faults)} faults found{late}")


def labels(days: Path, folder: Path) -> None:
    birth, planned = Birth.model_validate_json((days / "birth.json").read_bytes()), pl.read_csv(days / "episodes.csv")
    runs = (
        pl.read_parquet(days / "runs.parquet").filter(pl.col("run").is_in(planned["run"].implode())).sort("run", "row")
    )
    values = np.vstack([cells(run, birth) for run in runs.partition_by("run")])
    export(
        folder,
        (runs["run"].cast(pl.Int64) * DAY_APART_ROWS + runs["row"]).to_list(),
        values,
        [tag.name for tag in birth.tags],
    )
    (folder / "raw/tags.csv").write_text(
        "tag,analyser\n" + "".join(f"{tag.name},yes\n" for tag in birth.tags if tag.analyser)
    )
    faults = [
        Fault(number, *(START + (run * DAY_APART_ROWS + row) * STEP for row in (onset, clear)))
        for run, number, onset, clear in planned.filter(pl.col("onset_row") >= 0)
        .select("run", "fault", "onset_row", "clear_row")
        .rows()
    ]
    (folder / "config.yaml").write_text("{}")
    episodes, examples = build(folder), dict[int, Fault]()
    for fault in faults:
        if len(fault.first_of(episodes)):
            examples.setdefault(fault.number, fault)
    notes = [
        {"from": str(each.onset), "to": str(each.clear), "label": f"IDV {number}"} for number, each in examples.items()
    ]
    (folder / "config.yaml").write_text(json.dumps({"notes": notes}))
    episodes = build(folder)
    later = (
        (fault, fault.first_of(episodes))
        for fault in faults
        if fault.number in examples and fault.onset > examples[fault.number].onset
    )
    offered = [(found["suggested_label"][0], f"IDV {fault.number}") for fault, found in later if len(found)]
    right, none = sum(label == true for label, true in offered), sum(label is None for label, _ in offered)
    print(f"{len(examples)} notes; of {len(offered)} later episodes, {right} got the right label, and {none} got none")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["month", folder, seed, *settings]:
            month(Path(folder), int(seed), settings)
        case ["labels", days, folder]:
            labels(Path(days), Path(folder))
        case _:
            sys.exit(__doc__)
