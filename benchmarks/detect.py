"""Run the workflow's detector on each run alone: python -m benchmarks.detect RUNS.parquet BIRTH.json [DETECTOR]

RUNS.parquet has `run`, `row` and a column per tag, whose cells may be null. Prints `run,start_row,end_row`.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from scripts.plant.detect.base import Segment
from scripts.plant.detect.detectors import detect
from scripts.plant.detect.options import Search
from scripts.plant.model.birth import Birth
from scripts.units import SECOND
from scripts.workflow.auto import OF_BIRTH_FORMAT
from scripts.workflow.job import typed
from scripts.workflow.settings import load


def segment(run: pl.DataFrame, birth: Birth) -> Segment:
    """The run as the grid would hold it, where an analyser's repeat of its last result is no measurement."""
    rows = run["row"].to_numpy()
    values = np.full((rows.max() + 1, len(birth.tags)), np.nan)
    for index, tag in enumerate(birth.tags):
        if tag.name in run.columns:
            cells = run.get_column(tag.name).alias("cells").cast(pl.Float64).fill_nan(None)
            repeat = (cells == cells.forward_fill().shift()).fill_null(False).to_numpy() & tag.analyser
            values[rows, index] = np.where(repeat, np.nan, cells.to_numpy())
    interval = round(birth.sample_interval_seconds * SECOND)
    return Segment(values, np.array([tag.analyser for tag in birth.tags]), 0, interval)


def main(runs: str, birth: str, detector: str = "") -> None:
    plant = Birth.model_validate_json(Path(birth).read_bytes())
    settings = typed(Search, dict(load({"detector": detector} if detector else {})))
    print("run,start_row,end_row")
    for run in pl.read_parquet(runs).sort("run", "row").partition_by("run"):
        found = detect(segment(run, plant), settings, OF_BIRTH_FORMAT)
        for episode in found.episodes if found else []:
            print(f"{run['run'][0]},{episode.start},{episode.end}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
