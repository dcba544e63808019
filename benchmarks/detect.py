"""Run the workflow's detector on each run alone: python -m benchmarks.detect RUNS.parquet BIRTH.json [DETECTOR]

RUNS.parquet has `run`, `row` and a column per tag, whose cells may be null. Prints `run,start_row,end_row`.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from scripts.plant.detect import scan, window_score
from scripts.plant.detect.layout import Layout
from scripts.plant.detect.record import Record
from scripts.plant.detect.upsets import Upset
from scripts.plant.model.arrays import Floats
from scripts.plant.model.birth import Birth
from scripts.plant.model.local_time import EPOCH
from scripts.plant.model.segments import SegmentRow
from scripts.units import SECOND
from scripts.workflow.auto import OF_BIRTH_FORMAT
from scripts.workflow.settings import load


def cells(run: pl.DataFrame, birth: Birth) -> Floats:
    """Rows by tags, as the grid would hold them, where an analyser's repeat of its last result is no measurement."""
    rows = run["row"].to_numpy()
    values = np.full((rows.max() + 1, len(birth.tags)), np.nan)
    for index, tag in enumerate(birth.tags):
        if tag.name in run.columns:
            own = run.get_column(tag.name).alias("cells").cast(pl.Float64).fill_nan(None)
            repeat = (own == own.forward_fill().shift()).fill_null(False).to_numpy() & tag.analyser
            values[rows, index] = np.where(repeat, np.nan, own.to_numpy())
    return values


def record_of(values: Floats, interval_us: int) -> Record:
    """As one segment that begins in 1970."""
    layout = Layout.of([SegmentRow(0, 0, EPOCH, EPOCH, interval_us, len(values), 0)])
    return Record(layout, lambda rows: values[rows.start : rows.stop].T.copy(), values.shape[1])


def upsets_in(record: Record) -> list[Upset]:
    memory, upsets = scan.begin(record, record.layout.opening), []
    for block in scan.blocks_of(record.layout):
        found, memory = scan.judge(record, block, memory, strictness=1)
        upsets += found.upsets
    return sorted(upsets, key=lambda upset: upset.span)


def intervals(run: pl.DataFrame, birth: Birth, detector: str = "") -> list[tuple[int, int]]:
    record = record_of(cells(run, birth), interval_us := round(birth.sample_interval_seconds * SECOND))
    if detector == "window_score":
        is_continuous, defaults = np.array([not tag.analyser for tag in birth.tags]), load({})
        minutes, threshold = OF_BIRTH_FORMAT.window(defaults.window_minutes), defaults.window_score_threshold
        upsets = window_score.search(record, is_continuous, None, minutes, threshold).upsets
    else:
        upsets = upsets_in(record)
    return [(upset.span.start_us // interval_us, upset.span.end_us // interval_us) for upset in upsets]


def main(runs: str, birth: str, detector: str = "") -> None:
    plant = Birth.model_validate_json(Path(birth).read_bytes())
    print("run,start_row,end_row")
    for run in pl.read_parquet(runs).sort("run", "row").partition_by("run"):
        for start, end in intervals(run, plant, detector):
            print(f"{run['run'][0]},{start},{end}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
