"""A delimited text file or a workbook as rows of text cells, before anything is known of its header."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import chardet
import fastexcel
import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.delimited import last_lines, separator, split
from scripts.formats.lines import UNREADABLE, opened
from scripts.formats.stray_cells import require_no_stray_cell

MAX_BYTES = 2 * 2**30
START_BYTES = 4096
ENCODING_BYTES = 2**24  # from which a text's encoding is found
WESTERN = "windows-1252"
USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
UNDECODABLE = "backslashreplace"  # so that two names which differ in such a byte stay two
MARKUP = re.compile(rb"(?i)[^\w<]*<(?:\?xml|!doctype|html|table|meta|head)\b")
HEAD_ROWS = 1000
NOT_BLANK = r"[^\s\x00\x1a]"
ODS = b"opendocument.spreadsheet"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ROWS = pl.Schema({"line": pl.Int64(), "cells": pl.List(pl.String)})


@dataclass(frozen=True)
class Sheet:
    name: str  # in a workbook
    rows: pl.DataFrame  # `line` and `cells`; none is blank
    separator: str = ""
    torn: bool = False  # the last line has no line end
    first_lines: tuple[str, ...] = ()  # as they stand, from line 1, if spaces part its cells

    @cached_property
    def head(self) -> list[list[str]]:
        return [[cell.strip() for cell in cells] for cells in self.rows["cells"].head(HEAD_ROWS).to_list()]

    def body(
        self, header: int, first: int | None = None, width: int | None = None, is_padded: bool = False
    ) -> pl.DataFrame:
        """The rows under a header, less its repeats: `line`, a text column `0`, `1`, … per name, and any `fault`.

        A short row mostly lacks its last cells. Between spaces, or where empty ones are written out, it may lack any.
        """
        width = width or max(index for index, name in enumerate(self.head[header]) if name) + 1
        rows, cells = self.rows[header + 1 if first is None else first :], pl.col("cells")
        names = self.rows["cells"][header]
        if (rows["cells"].list.first() == names[0]).any():  # the checks of whole rows are slow, and seldom needed
            rows = rows.filter(cells != names.implode().first())
        shortest, longest = (
            rows.select(shortest=cells.list.len().min(), longest=cells.list.len().max()).fill_null(0).row(0)
        )
        usual = width if is_padded else min(width, rows["cells"].list.len().mode().max() or 0)
        cut = self.torn & (pl.col("line") == self.rows["line"][-1]) & (cells.list.len() < usual)
        overflows = cells.list.slice(width).list.join("").str.strip_chars() != "" if longest > width else pl.lit(False)
        unclosed = (
            (cells.list.len() == 1) & cells.list.first().str.contains('"') if shortest == 1 < width else pl.lit(False)
        )
        fault = (
            pl.when(unclosed)
            .then(pl.lit("a quote is not closed"))
            .when(cut)
            .then(pl.lit("the last line is cut short"))
            .when((cells.list.len() < usual) & (is_padded or self.separator == " "))
            .then(pl.lit("fewer cells than the other rows"))
            .when(overflows)
            .then(pl.lit("more cells than the header"))
        )
        return pl.DataFrame([rows["line"], *_columns(rows["cells"], width), rows.select(fault=fault).to_series()])

    def text(self, lines: pl.Series) -> pl.Series:
        """These lines as they stand in the file, for a quarantine."""
        chosen = lines.to_frame("line").join(self.rows, on="line", maintain_order="left")
        return chosen["cells"].list.join(self.separator or "\t")


def _columns(rows: pl.Series, width: int) -> list[pl.Series]:
    """All cells are worked on together, since a table may have thousands of columns."""
    lengths, column = rows.list.len().to_numpy().astype(np.int64), np.arange(width)[:, None]
    cells, places = rows.explode().alias("cell"), lengths.cumsum() - lengths + column
    if lengths.min(initial=width) < width:
        cells, places = cells.extend_constant(None, 1), np.where(column < lengths, places, len(cells))
    stacked = cells.gather(places.ravel()).str.strip_chars()
    stacked = stacked.replace("", None) if (stacked.str.len_bytes() == 0).any() else stacked
    return [stacked.slice(index * len(rows), len(rows)).alias(str(index)) for index in range(width)]


def name_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise Refusal(f"it cannot be read ({error}). Copy it again from its source.") from None


def content(path: Path) -> bytes:
    with readable(), opened(path) as file:
        data = b"" if path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
    if max(path.stat().st_size, len(data)) > MAX_BYTES:
        raise Refusal(f"it is larger than {MAX_BYTES >> 30} GB. Export it in parts.")
    return data


def encoding_of(data: bytes) -> str:
    """Among more than these, a few letters in a table of numbers are mostly guessed wrongly."""
    found = chardet.detect(data, max_bytes=ENCODING_BYTES, include_encodings=USUAL_ENCODINGS)
    return (found["encoding"] or "utf-8").lower()


def require_content(start: bytes) -> None:
    """From the first bytes of a file, or all of a short one."""
    if not start.strip() and len(start) < START_BYTES:
        raise Refusal("it is empty. Export it again, or take it out of raw/.")
    if MARKUP.match(start):
        raise Refusal("it is XML or HTML, as some programs write under the name .xls. Open it, and save it as .xlsx.")


def _sheet(name: str, rows: pl.DataFrame, mark: str = "", torn: bool = False) -> Sheet:
    if not rows["cells"].list.first().str.contains(NOT_BLANK).fill_null(False).all():
        rows = rows.filter(pl.col("cells").list.join("").str.contains(NOT_BLANK))
    return Sheet(name, rows, mark, torn)


def from_text(data: bytes, mark: str = "", encoding: str | None = None) -> Sheet:
    return from_decoded(io.TextIOWrapper(io.BytesIO(data), encoding or encoding_of(data), UNDECODABLE).read(), mark)


def from_decoded(text: str, mark: str = "", first_line: int = 1) -> Sheet:
    """The separator, `mark`, is found if it is not given."""
    mark = mark or separator(last_lines(text))
    sheet = from_split(split(text.removeprefix("\ufeff"), mark, first_line), mark, is_torn(text))
    is_aligned = mark == " " and first_line == 1
    return replace(sheet, first_lines=tuple(text.split("\n", HEAD_ROWS)[:HEAD_ROWS])) if is_aligned else sheet


def is_torn(text: str) -> bool:
    return bool(text[text.rfind("\n") + 1 :].strip())


def from_split(tables: list[pl.DataFrame], mark: str, torn: bool) -> Sheet:
    rows = [_as_rows(table["line"], table.get_columns()[1:]) for table in tables]
    return _sheet("", rows[0] if len(rows) == 1 else pl.concat([ROWS.to_frame(), *rows]).sort("line"), mark, torn)


def _as_rows(lines: pl.Series, columns: list[pl.Series]) -> pl.DataFrame:
    row_by_row = np.arange(len(columns) * len(lines)).reshape(len(columns), -1).T.ravel()
    cells = pl.concat(columns, rechunk=True).gather(row_by_row).reshape((len(lines), len(columns)))
    return pl.DataFrame({"line": lines, "cells": cells.arr.to_list()})


def from_workbook(data: bytes) -> list[Sheet]:
    require_no_stray_cell(data)
    try:
        book = fastexcel.read_excel(data)
        tables = {name: _cells_of(book, name, is_ods=ODS in data[:START_BYTES]) for name in book.sheet_names}
    except fastexcel.FastExcelError:
        raise Refusal("it is not a workbook that can be opened. Save it again as .xlsx or CSV.") from None
    return [
        _sheet(name, _as_rows(pl.int_range(1, len(table) + 1, eager=True), table.fill_null("").get_columns()))
        for name, table in tables.items()
        if table.width
    ]


def _cells_of(book: fastexcel.ExcelReader, sheet: str, is_ods: bool) -> pl.DataFrame:
    """As text. An ods file's times of day come only as durations, and are spelt as an xlsx file's are."""
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    if not is_ods:
        return texts
    durations = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()
    return pl.DataFrame(
        text.fill_null((own + datetime(1899, 12, 31)).dt.to_string("%F %T%.f"))
        for text, own in zip(texts, durations, strict=True)
    )


def from_table(table: pl.DataFrame, preamble: str = "") -> Sheet:
    """Lines count its rows. As text, a 32-bit 3.88 stays 3.88 and does not become 3.880000114."""
    top = pl.DataFrame([(-1, [preamble or "-"]), (0, table.columns)], ROWS, orient="row")
    cells = pl.concat_list(pl.all().cast(pl.String).fill_null(""))
    return Sheet("", top.vstack(table.select(line=pl.int_range(1, pl.len() + 1), cells=cells)))


@contextmanager
def flat_parquet(*other_errors: type[Exception]) -> Iterator[None]:
    """Around the reading of a user's Parquet file, and the turning of its columns into text."""
    errors: tuple[type[Exception], ...] = (pl.exceptions.PolarsError, *other_errors)
    try:
        yield
    except errors as error:
        raise Refusal(f"it is not a flat Parquet table ({str(error).splitlines()[0]}). Export it again.") from None


def sheets(data: bytes, mark: str = "", encoding: str | None = None) -> list[Sheet]:
    require_content(data[:START_BYTES])
    return from_workbook(data) if data.startswith(WORKBOOKS) else [from_text(data, mark, encoding)]
