"""Write tables as a workbook, the same bytes every time. Text is never taken for a formula, a link or a number."""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from scripts.formats.records import replace_bytes

MOST_ROWS = 2**20 - 1  # that Excel allows below a header
CREATED = datetime(2000, 1, 1)
FIRST_DATE = datetime(1900, 3, 1)  # before which spreadsheets count wrongly, or not at all
WIDTHS = (9, 100)  # of a column, in characters
NUMBER_WIDTH, DATE_WIDTH, FILTER_WIDTH = 14, 19, 3


@contextmanager
def new_workbook(path: str | Path) -> Iterator[Workbook]:
    content = io.BytesIO()
    # Each row goes to a scratch file as soon as it is complete, so a long sheet takes no more memory than a short one.
    with (
        tempfile.TemporaryDirectory() as scratch,
        Workbook(content, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        book.set_properties({"created": CREATED})
        yield book
    replace_bytes(content.getvalue(), Path(path))  # since `watch` may be serving it


def write_workbook(sheets: Mapping[str, pl.DataFrame], path: str | Path, decimals: int = 2) -> None:
    with new_workbook(path) as book:
        add_sheets(book, sheets, decimals)


def add_sheets(book: Workbook, sheets: Mapping[str, pl.DataFrame], decimals: int = 2) -> None:
    """Each has a frozen header with filters, and at most MOST_ROWS. Times have no zone."""
    for name, table in sheets.items():
        _add_sheet(book, name, table, decimals)


def write_text(sheet: Any, row: int, column: int, text: str, *look: object) -> None:
    if text.startswith("<r>"):  # which the writer would take for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *look)
    else:
        sheet.write_string(row, column, text, *look)


def _add_sheet(book: Workbook, name: str, table: pl.DataFrame, decimals: int) -> None:
    if len(table) > MOST_ROWS:  # the writer would drop the rest without a word
        raise ValueError(f"the sheet {name} has more rows than Excel allows")
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True, "bottom": 1})
    date = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    rounded = book.add_format({"num_format": "#,##0." + "0" * decimals})
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.width - 1)
    for place, column in enumerate(table):
        sheet.set_column(place, place, _width(column))
        sheet.write_string(0, place, column.name, bold)

    def number(row: int, place: int, value: float) -> None:
        sheet.write_number(row, place, value, rounded if abs(value) >= 1 else None)  # a small figure shows its digits

    def time(row: int, place: int, value: datetime) -> None:
        sheet.write_datetime(row, place, value, date) if value >= FIRST_DATE else text(row, place, value)

    def text(row: int, place: int, value: object) -> None:
        if value:
            write_text(sheet, row, place, str(value))

    def writer(kind: pl.DataType) -> Callable[[int, int, Any], object]:
        if kind.is_numeric():
            return number if kind.is_float() else sheet.write_number
        return sheet.write_boolean if kind == pl.Boolean else time if kind == pl.Datetime else text

    writers = list(enumerate(map(writer, table.dtypes)))
    for row, values in enumerate(table.iter_rows(), 1):
        for place, write in writers:
            if (value := values[place]) is not None:
                write(row, place, value)


def _width(column: pl.Series) -> int:
    if column.dtype == pl.String:
        content = int(column.str.len_chars().fill_null(0).to_numpy().max(initial=0)) + 1
    else:
        content = DATE_WIDTH if column.dtype.is_temporal() else NUMBER_WIDTH
    return min(max(content, len(column.name) + FILTER_WIDTH, WIDTHS[0]), WIDTHS[1])
