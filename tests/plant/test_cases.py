"""The reference captures under the default settings. Those whose reports differ most are built whole."""

import json
import shutil

import polars as pl
import pytest

from scripts.formats.files import read_csv
from scripts.plant.steps import watermark
from tests.plant.made import process
from tests.plant.reports import valid_report

CASES = """bad-values clock-skew day dead-tags jitter late-birth new-epoch other-plant plant-restart resaved torn
two-sessions wild-timestamps"""
FULLY_FILLED = ("day", "jitter", "late-birth", "other-plant", "plant-restart", "resaved", "torn")


@pytest.mark.parametrize("name", CASES.split())
def test_case(name, reference):
    case = reference / "plant/cases" / name
    result = process(*(capture.read_bytes() for capture in sorted((case / "raw").iterdir())))
    expected, grid = json.loads((case / "expected.json").read_text()), result.grid
    assert expected["counts"].items() <= result.counts.items()
    assert (grid["segment"].n_unique(), len(grid)) == (expected["segments"], expected["grid_rows"])
    empty = dict.fromkeys(["continuous", "analyser"], 0)
    for tag in result.plant.tags:
        empty[tag.fill_group] += grid.get_column(tag.filled_column).sum() + grid.get_column(tag.name).null_count()
    assert empty == expected["empty_before_fill"]
    assert name not in FULLY_FILLED or result.summary["left_empty"] == 0
    table = read_csv(result.run(watermark).table).cast({"allowance_plant_min": pl.String})
    for column in ("completeness_pct", "still_waiting"):
        assert expected.get(column, {}).items() <= dict(table.select("allowance_plant_min", column).rows()).items()


@pytest.mark.parametrize("name", ["dead-tags", "new-epoch", "two-sessions"])
def test_its_report(name, reference, folder):
    shutil.copytree(reference / "plant/cases" / name / "raw", folder / "raw", dirs_exist_ok=True)
    folder.build("REPORT.md")
    assert ("**dead**" in valid_report(folder)) == (name == "dead-tags")
