"""Delimited text to cells, for every pipeline. Arrow's CSV parser splits whatever is not plain.

A quoted cell may hold line breaks. The parser would let a quote that is never closed swallow the rest of the file,
so such a line is first made into one cell, and costs only its own row.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from scripts.formats.files import as_bytes
from scripts.formats.numerals import are_finite

ENDING_LINES = 200  # among which the separator is judged
JUDGED_CHARACTERS = 1000  # of a line, which is searched for a time
CELL_LINES = 40  # the most that one quoted cell may run over
QUOTED = r'"(?:[^"]|"")*"'


def separator(lines: Sequence[str]) -> str:
    """Judged from the last lines, which are data. Commas may be decimal, so a mark half as common beats them."""
    last = [line for line in lines[-ENDING_LINES:] if line.strip()][-15:] or [""]
    last = [re.sub(r'"[^"]*"', "", line) for line in (map(_unwrapped, last) if _are_wrapped(last) else last)]
    usual = {mark: statistics.median_high(line.count(mark) for line in last) for mark in "\t;|,"}
    best = max("\t;|", key=usual.__getitem__)
    # In `ns=2;s=Flow,2026-03-17 08:00,5` the commas that stand around a time are not decimal.
    holds_a_row = (
        any(re.search(r"\d:\d\d.*,[^\d\s]|,.*\d:\d\d.*,", cell) for cell in last[-1][:JUDGED_CHARACTERS].split(best))
        and usual[best] < usual[","]
    )
    return best if usual[best] and 2 * usual[best] + 1 >= usual[","] and not holds_a_row else "," if usual[","] else " "


def _are_wrapped(lines: Sequence[str]) -> bool:
    """The rows are each in quotes, as a spreadsheet saves a file that it opened under another separator.

    A title has nothing to protect, and so stays bare.
    """
    rows = [line for line in lines if re.search(r"[\t;|,]", line)] or lines
    return 2 * sum(bool(re.fullmatch(QUOTED, row)) for row in rows) > len(rows)


def _unwrapped(line: str) -> str:
    return line[1:-1].replace('""', '"') if re.fullmatch(QUOTED, line) else line


def count_of(mark: str, data: bytes) -> int:
    """Several times quicker than `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


def last_lines(text: str) -> list[str]:
    return text.rsplit("\n", ENDING_LINES)[-ENDING_LINES:]


def split(text: str, mark: str, first_line: int = 1) -> list[pl.DataFrame]:
    """A table for each number of cells that rows have: their `line`, and columns `0`, `1`, … of text."""
    if not text:
        return []
    if _are_wrapped([line for line in last_lines(text) if line.strip()] or [""]):
        text = "\n".join(map(_unwrapped, text.split("\n")))
    ending = [re.sub(QUOTED, "", line) for line in last_lines(text)[-15:] if line.strip()] or [""]
    usual_marks = statistics.median_high(len(line.split()) - 1 if mark == " " else line.count(mark) for line in ending)
    if mark != " " and '"' not in text:
        return _parse(text.encode(), None, mark, usual_marks + 1, first_line)
    rows = _whole_rows(_lines(text, mark), mark, usual_marks)
    return _parse(as_bytes(rows["text"]), rows["line"], mark, usual_marks + 1, first_line)


def split_plain(text: str, mark: str, first_line: int, numbers: Collection[int]) -> pl.DataFrame | None:
    """What `split` gives, in a third of the time, and with the columns in `numbers` read as such.

    None unless each line has as many cells as the first, quotes enclose only plain cells, and all `numbers` are finite.
    """
    data, width = text.encode(), text.count(mark, 0, text.find("\n")) + 1
    schema = {str(index): pl.Float64 if index in numbers else pl.String for index in range(width)}
    try:  # A line with too many cells is an error, and so one with too few shows in the count of marks.
        table = pl.read_csv(data, has_header=False, separator=mark, quote_char=None, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    if len(table) != (lines := count_of("\n", data)) or count_of(mark, data) != lines * (width - 1):
        return None
    is_quoted = b'"' in data
    columns = [_unquoted(column) if is_quoted and column.dtype == pl.String else column for column in table]
    if is_quoted and any(
        column.str.contains('"', literal=True).any() for column in columns if column.dtype == pl.String
    ):
        return None
    if not are_finite(columns):
        return None
    return pl.DataFrame([pl.int_range(first_line, first_line + lines, eager=True).alias("line"), *columns])


def _unquoted(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r'^"([^"]*)"$', "$1")


def _lines(text: str, mark: str) -> pl.Series:
    lines = pl.scan_lines(text.encode(), name="text").collect().to_series()
    if mark == " ":
        return lines.str.strip_chars().str.replace_all(r"\s+", " ")
    return lines.str.replace_all(rf'(^|[{mark}]) +"([^{mark}])', '$1"$2')  # the parser knows a quote only at the start


def _whole_rows(lines: pl.Series, mark: str, usual_marks: int) -> pl.DataFrame:
    """The `text` of each row and its `line`, counted from zero. No quote is left open."""
    bare = rf'[^"{mark}][^{mark}]*'
    lenient, strict = rf"(?:{QUOTED})?(?:{bare})?", rf"(?:{QUOTED} *|{bare})?"
    closed, well_closed = (rf"^{cell}(?:[{mark}]{cell})*$" for cell in (lenient, strict))

    def is_a_row_itself(line: str) -> bool:
        return line.count(mark) >= usual_marks and any(map(str.isdigit, line))

    mended, continuing = dict[int, str](), set[int]()
    for number in (~lines.str.contains(closed)).arg_true():
        if number in continuing:
            continue
        opening, *later = lines.slice(number, CELL_LINES)
        mended[number] = '"' + opening.replace('"', '""') + '"'
        for count, line in enumerate(later, 1):
            if is_a_row_itself(opening) and is_a_row_itself(line):
                break
            if '"' in line and re.match(well_closed, row := "\n".join([opening, *later[:count]])):
                mended[number] = row
                continuing.update(range(number + 1, number + count + 1))
                break
    rows = pl.DataFrame({"line": np.arange(len(lines)), "text": lines.scatter(list(mended), list(mended.values()))})
    return rows.filter(~pl.col("line").is_in(continuing)) if continuing else rows


def _parse(data: bytes, lines: pl.Series | None, mark: str, width: int, first_line: int) -> list[pl.DataFrame]:
    """The parser wants one number of cells. The rows that have another are parsed again, with their like."""
    misfits: dict[int, dict[int, str]] = defaultdict(dict)

    def put_aside(row: csv.InvalidRow) -> str:
        misfits[row.actual_columns][row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    table = pl.DataFrame(
        csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=mark, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=put_aside
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    )
    others = [place for rows in misfits.values() for place in rows]
    lines = pl.int_range(len(table) + len(others), eager=True) if lines is None else lines
    own = lines.gather(np.delete(np.arange(len(lines)), others)) if others else lines
    tables = [table.insert_column(0, (own + first_line).alias("line"))] if len(table) else []
    for other_width, rows in misfits.items():
        text = "".join(f"{row}\n" for row in rows.values())
        tables += _parse(text.encode(), lines.gather(list(rows)), mark, other_width, first_line)
    return tables
