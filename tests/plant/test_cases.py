"""The reference captures, each built whole under the default settings."""

import json
import shutil

import polars as pl
import pytest

from tests.plant.reports import sound_report

CASES = """bad-values clock-skew day dead-tags jitter late-birth new-epoch other-plant plant-restart resaved torn
two-sessions wild-timestamps"""


@pytest.mark.parametrize("name", CASES.split())
def test_case(name, reference, folder):
    case = reference / "plant/cases" / name
    for capture in (case / "raw").iterdir():
        shutil.copyfile(capture, folder / "raw" / capture.name)
    folder.build()
    expected = json.loads((case / "expected.json").read_text())
    assert expected["counts"].items() <= folder.read("results/counts.json").items()
    grid, tags = folder.read("processed/grid.parquet"), folder.read("processed/contract.json")["tags"]
    assert (grid["segment"].n_unique(), len(grid)) == (expected["segments"], expected["grid_rows"])
    empty = dict.fromkeys(["continuous", "analyser"], 0)
    for tag in tags:
        cells = grid.get_column(tag["name"] + "_filled").sum() + grid.get_column(tag["name"]).null_count()
        empty["analyser" if tag["analyser_interval_hours"] else "continuous"] += cells
    assert empty == expected["empty_before_fill"]
    watermark = folder.read("results/watermark.csv").cast({"allowance_plant_min": pl.String})
    for column in ("completeness_pct", "still_waiting"):
        assert expected.get(column, {}).items() <= dict(watermark.select("allowance_plant_min", column).rows()).items()
    sound_report(folder)
