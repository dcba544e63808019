"""How many of the review's rows its workbook has."""

from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest

from scripts.formats import workbooks
from scripts.plant.steps import workbook


def summary(tags, days):
    starts = [datetime(2025, 1, 1) + timedelta(hours=8 * shift) for shift in range(3 * days)]
    months = [start for start in starts[::3] if start.day == 1]
    lengths = {"shift": starts, "day": starts[::3], "month": months}
    rows = [(period, start) for period, own in lengths.items() for start in own]
    return pl.DataFrame(rows, ["period", "start"], orient="row").join(pl.DataFrame({"tag": range(tags)}), how="cross")


def test_an_ordinary_year_is_whole():
    sheet = workbook.fitted(year := summary(tags=200, days=365), "summary.csv")
    assert (len(sheet.table), sheet.note) == (len(year), None)


def test_beyond_excels_limit_the_months_and_the_newest_stay_and_that_is_said():
    sheet = workbook.fitted(summary(tags=1000, days=365), "summary.csv")
    assert workbooks.MOST_ROWS - 2000 <= len(sheet.table) <= workbooks.MOST_ROWS
    assert len(sheet.table.filter(period="month")) == 12_000
    assert sheet.table["start"].max() == datetime(2025, 12, 31, 16)
    assert f"only {len(sheet.table):,} of 1,472,000 rows" in sheet.note


def test_the_writer_keeps_text_as_it_is_and_drops_no_row_in_silence(tmp_path):
    texts = ["<r>T</r>", "=1+1", " a & b ", "007"]
    for name in "ab":
        workbooks.write_workbook({"S": pl.DataFrame({"text": texts, "n": range(4)})}, tmp_path / f"{name}.xlsx")
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx")["S"].values)[1:] == list(zip(texts, range(4), strict=True))
    with pytest.raises(ValueError, match="more rows than Excel allows"):
        workbooks.write_workbook({"S": pl.select(n=pl.int_range(2**20))}, tmp_path / "c.xlsx")
