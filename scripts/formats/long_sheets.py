"""An export of any length as tables of cells, a bounded number of rows at a time.

Its first part is a Sheet, from which a reader learns the layout. The rest are read under that layout.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from scripts.errors import Refusal
from scripts.formats.lines import opened
from scripts.formats.long_text import OPENING_LINES, LongText, Progress
from scripts.formats.sheets import (
    WORKBOOKS,
    Sheet,
    content,
    flat_parquet,
    from_parquet,
    from_table,
    from_workbook,
    readable,
    refuse_empty,
)

# The first part goes the slow way, which copes with anything. A file up to this size is only a first part.
FIRST_CELLS, PART_CELLS = 2**18, 2**20
ARROW_ERRORS = (pa.ArrowException, OSError)


@dataclass(frozen=True)
class Body:
    """Some rows under a header."""

    cells: pl.DataFrame  # `line`, and a column `0`, `1`, … for each name: stripped text, or numbers from Parquet
    faulty: pl.DataFrame  # the `line`, `reason` and `text` of rows that do not fit the header

    @classmethod
    def of(cls, sheet: Sheet, header: int, first: int) -> "Body":
        rows = sheet.body(header, first)
        faulty = rows.drop_nulls("fault")
        set_aside = faulty.select("line", reason="fault", text=sheet.text(faulty["line"]))
        return cls(rows.filter(pl.col("fault").is_null()).drop("fault"), set_aside)


class LongSheet:
    """A sheet as its opening and the rest. This class has no rest, as in a workbook, and those below it may."""

    def __init__(self, opening: Sheet, numeric: Collection[int] = ()) -> None:
        self.opening = opening
        self.numeric = numeric  # the columns that were stored as numbers

    def rest(self, header: int, first: int, like: Body, progress: Progress) -> Iterator[Body]:
        """The bodies after the first, which is `like`. Each call reads the file again."""
        return iter(())


class LongDelimited(LongSheet):
    """Its first part decides the separator."""

    def __init__(self, path: Path) -> None:
        self._text = LongText(path)
        super().__init__(next(self._text.parts()).sheet())

    def rest(self, header: int, first: int, like: Body, progress: Progress) -> Iterator[Body]:
        separator, names = self.opening.separator, self.opening.head[header][: like.cells.width - 1]
        for part in islice(self._text.parts(progress), 1, None):
            cells = _plain_cells(part.text, part.line_ends, separator, names)
            if cells is None:
                own = part.sheet(separator)
                yield Body.of(replace(own, rows=self.opening.rows[:first].vstack(own.rows)), header, first)
            else:
                lines = pl.int_range(part.first_line, part.first_line + part.line_ends)
                yield Body(cells.insert_column(0, lines.alias("line")), like.faulty.clear())


class LongParquet(LongSheet):
    def __init__(self, path: Path) -> None:
        self._path = path
        with flat_parquet(*ARROW_ERRORS):
            opening = next(self._tables(FIRST_CELLS, OPENING_LINES), None)
            opening = pl.DataFrame(schema=pq.read_schema(path).names) if opening is None else opening
            numeric = {index for index, kind in enumerate(opening.dtypes) if kind.is_numeric()}
            super().__init__(from_table(opening), numeric)
        self._opening_rows = len(opening)

    def rest(self, header: int, first: int, like: Body, progress: Progress) -> Iterator[Body]:
        done, line, total = self._opening_rows, 1, pq.read_metadata(self._path).num_rows
        if done == total:
            return
        for table in self._tables(PART_CELLS, 1):
            with flat_parquet(*ARROW_ERRORS):
                columns = [_as_cells(column.alias(str(index))) for index, column in enumerate(table)]
            cells = pl.DataFrame(columns[: like.cells.width - 1])
            cells.insert_column(0, pl.int_range(line, line + len(table)).alias("line"))
            cells = cells.filter(pl.col("line") > done) if line <= done else cells
            line += len(table)
            if len(cells):
                yield Body(cells, like.faulty.clear())
            progress(line / total)

    def _tables(self, cells: int, least_rows: int) -> Iterator[pl.DataFrame]:
        with flat_parquet(*ARROW_ERRORS), pq.ParquetFile(self._path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(max(cells // max(len(file.schema_arrow), 1), least_rows), use_threads=False):
                table = pl.DataFrame(batch)
                if any(kind.is_nested() for kind in table.dtypes):
                    raise Refusal("it is not a flat Parquet table: a column holds lists or records. Export it again.")
                yield table


def long_sheets(path: Path) -> list[LongSheet]:
    with readable(), opened(path) as file:
        start = file.read(4096)
    if start.startswith(b"PAR1"):
        return [LongSheet(from_parquet(content(path))) if path.suffix.lower() == ".gz" else LongParquet(path)]
    if start.startswith(WORKBOOKS):
        return list(map(LongSheet, from_workbook(content(path))))
    if len(start) < 4096:
        refuse_empty(start)
    return [LongDelimited(path)]


def _plain_cells(text: str, lines: int, separator: str, header: list[str]) -> pl.DataFrame | None:
    """Rows that Polars' CSV reader splits as a Sheet would, in a tenth of the time. None if any might differ."""
    if separator == " " or not text.endswith("\n") or "\0" in text or "\x1a" in text:
        return None
    names = [str(index) for index in range(len(header) + 1)]  # one more, for a separator that ends each line
    try:
        table = pl.read_csv(
            text.encode(),
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(names, pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    stacked = pl.concat(table.get_columns()).alias("cell")
    if len(table) != lines or ('"' in text and stacked.str.contains('["\n]').any()):
        return None
    stacked = stacked.str.strip_chars().replace("", None)
    table = pl.DataFrame([stacked.slice(index * lines, lines).alias(name) for index, name in enumerate(names)])
    named = next(index for index, name in enumerate(header) if name)
    repeats_header, overflows = (table[names[named]] == header[named]).any(), table[names[-1]].count()
    is_blank = table[names[named]].has_nulls() and table.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    return None if repeats_header or overflows or is_blank else table.drop(names[-1])


def _as_cells(column: pl.Series) -> pl.Series:
    """A number that text would give back unchanged stays a number. As text, a 32-bit 3.88 stays 3.88."""
    if column.dtype == pl.Float64:
        return column
    return column.cast(pl.String).str.strip_chars().replace("", None)
