"""A long text and a long column of dates are read in parts, and come out as they would whole."""

import polars as pl
import pytest

from scripts.formats import dates, long_text, parquet
from scripts.formats.date_order import candidates
from scripts.formats.long_sheets import Rows, TablePosition, long_sheets
from scripts.formats.sheets import from_text

ROWS = "time,level,flow\n" + "10:00,1.5,2.5\n" * 20


def small_parts(monkeypatch, characters):
    monkeypatch.setattr(long_text, "FIRST_CHARACTERS", characters)
    monkeypatch.setattr(long_text, "OPENING_LINES", 1)
    monkeypatch.setattr(long_text, "PART_CHARACTERS", characters)
    monkeypatch.setattr(long_text, "WIDE_PART_FACTOR", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_sheets_of_a_long_text_hold_the_rows_of_the_whole(tmp_path, monkeypatch, encoding, line_end):
    text = "a;b;c;d\n" * 30 + ROWS + "\nGerät geöffnet\n" + ROWS + "10:01,1"
    (path := tmp_path / "export").write_bytes(text.replace("\n", line_end).encode(encoding))
    whole = from_text(path.read_bytes())
    small_parts(monkeypatch, 100)
    sheets = list(long_text.LongText(path).sheets())
    assert pl.concat(sheet.rows for sheet in sheets).equals(whole.rows)
    assert [sheet.torn for sheet in sheets] == [False] * (len(sheets) - 1) + [True]


@pytest.mark.parametrize("characters", range(30, 300, 14))
def test_a_last_line_cut_short_is_set_aside_wherever_the_parts_end(tmp_path, monkeypatch, characters):
    (path := tmp_path / "export").write_text(ROWS + "10:01,1")
    small_parts(monkeypatch, characters)
    [sheet] = long_sheets(path)
    place = TablePosition(header=0, first=1, width=3)
    bodies = [Rows.of(sheet.opening, place), *sheet.rest(place, lambda _: None)]
    assert pl.concat(body.faulty for body in bodies).rows() == [(22, "the last line is cut short", "10:01,1")]


@pytest.mark.parametrize("stated", [None, "MDY"])
@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2026 10:00"] * 50,
        ["01/02/2026 10:00"] * 50 + ["13/02/2026 10:00"],
        ["01/13/2026 10:00"] * 30 + ["13/01/2026 10:00"] * 29,
        ["01/02/2026 10:00"] * 50 + ["01.02.2026 10:00"],
        ["1767225605"] * 30 + ["2026-01-01T00:00:00+01:00"] * 31,
        ["1767225605,5"] * 31 + ["2026-01-01"] * 30,
        [None] * 30 + ["20260314090000", "20260314", "soon"] * 10,
        ["2026-03-14 10:00"] * 30 + ["03/15/2026 10:00"],
        ["01/01/2026 10:00"] * 50,
    ],
    ids=range(9),
)
def test_all_of_a_long_column_decides_how_its_dates_are_read(monkeypatch, cells, stated):
    def times():
        orders = [stated] if stated else candidates([pl.Series(cells)]).orders
        return {order: dates.parse(pl.Series(cells), order).utc("Europe/Oslo").to_list() for order in orders}

    whole = times()
    monkeypatch.setattr(dates, "PART_CELLS", 23)
    assert times() == whole


@pytest.mark.parametrize(("width", "lengths"), [(2, [20, 10]), (40, [5] * 6)])
def test_a_wide_parquet_file_is_read_fewer_rows_at_a_time(tmp_path, monkeypatch, width, lengths):
    monkeypatch.setattr("scripts.formats.parts.PART_ROWS", 10)
    table = pl.DataFrame({f"tag {index}": range(30) for index in range(width)})
    with parquet.parts_to(tmp_path / "table", table.schema) as append:
        for rows in table.iter_slices(5):
            append(rows)
    parts = list(parquet.ParquetParts(tmp_path / "table").each())
    assert list(map(len, parts)) == lengths and pl.concat(parts).equals(table)
