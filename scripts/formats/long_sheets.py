"""An export of any length as tables of cells, a bounded number of rows at a time.

Its first part is a Sheet, from which a reader learns the layout. The rest are read under that layout.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from scripts.errors import Refusal
from scripts.formats.delimited import split, split_plain
from scripts.formats.lines import opened
from scripts.formats.long_text import OPENING_LINES, LongText, Progress, TextPart, part_size
from scripts.formats.numerals import are_finite
from scripts.formats.sheets import (
    ROWS,
    START_BYTES,
    WORKBOOKS,
    Sheet,
    content,
    flat_parquet,
    from_table,
    from_workbook,
    is_torn,
    readable,
    require_content,
)

# The first part goes the slow way, which copes with anything. A file up to this size is only a first part.
FIRST_CELLS, PART_CELLS = 2**16, 2**20
ARROW_ERRORS = (pa.ArrowException, OSError)
FAULTY = pl.Schema({"line": pl.Int64(), "reason": pl.String(), "text": pl.String()})


@dataclass(frozen=True)
class TablePosition:
    """Where a table stands among the rows of a sheet's opening."""

    header: int
    first: int  # its first row of data
    width: int
    is_padded: bool = False  # its rows write out the empty cells at their ends


@dataclass(frozen=True)
class Rows:
    """Some rows under a header."""

    cells: pl.DataFrame  # `line`, and a column `0`, `1`, … for each name: stripped text, or numbers
    faulty: pl.DataFrame  # the `line`, `reason` and `text` of rows that do not fit the header

    @classmethod
    def of(cls, sheet: Sheet, place: TablePosition) -> "Rows":
        rows = sheet.body(place.header, place.first, place.width, place.is_padded)
        faulty = rows.drop_nulls("fault")
        set_aside = faulty.select("line", reason="fault", text=sheet.text(faulty["line"]))
        return cls(rows.filter(pl.col("fault").is_null()).drop("fault"), set_aside)


class LongSheet:
    """A sheet as its opening and the rest. This class has no rest, as in a workbook, and those below it may."""

    encoding = ""  # of a text
    left_out: Sequence[str] = ()  # the names of the file's columns that it lacks

    def __init__(self, opening: Sheet, numeric: Collection[int] = ()) -> None:
        self.opening = opening
        self.numeric = numeric  # the columns that were stored as numbers

    def rest(self, place: TablePosition, progress: Progress, numbers: Collection[int] = ()) -> Iterator[Rows]:
        """What follows the opening. Each call reads the file again.

        The columns in `numbers` are known to have a decimal point, and may come as numbers.
        """
        return iter(())

    def after(self, line: int) -> "LongSheet":
        """What stands below this line, as a sheet of its own."""
        return LongSheet(replace(self.opening, rows=self.opening.rows.filter(pl.col("line") > line)), self.numeric)

    def add_header(self, row: int, names: list[str]) -> None:
        """Before that row of the opening, in a file that has none."""
        rows, header = self.opening.rows, pl.DataFrame([(0, names)], ROWS, orient="row")
        self.opening = replace(self.opening, rows=pl.concat([rows[:row], header, rows[row:]]))


class LongDelimited(LongSheet):
    """Its first part decides the separator, unless one is given."""

    def __init__(self, text: LongText, separator: str = "") -> None:
        self._text, self.encoding = text, text.encoding
        super().__init__(next(text.parts()).sheet(separator))

    def rest(self, place: TablePosition, progress: Progress, numbers: Collection[int] = ()) -> Iterator[Rows]:
        mark, above = self.opening.separator, self.opening.rows[: place.first]
        for part in islice(self._text.parts(progress), 1, None):
            if (cells := self._ordinary_cells(part, place, numbers)) is not None:
                yield Rows(cells, FAULTY.to_frame())
            else:
                own = part.sheet(mark)
                yield Rows.of(replace(own, rows=above.vstack(own.rows)), place)

    def _ordinary_cells(self, part: TextPart, place: TablePosition, numbers: Collection[int]) -> pl.DataFrame | None:
        """What a Sheet's body would be, in a tenth of the time. None unless every row is an ordinary one."""
        mark, header = self.opening.separator, self.opening.head[place.header]
        if is_torn(part.text):
            return None
        plain = split_plain(part.text, mark, part.first_line, numbers) if mark != " " else None
        tables = split(part.text, mark, part.first_line) if plain is None else [plain]
        return _stripped(tables[0], header, place.width) if len(tables) == 1 else None

    def after(self, line: int) -> LongSheet:
        return LongDelimited(self._text.after(line), self.opening.separator)


class LongParquet(LongSheet):
    def __init__(self, source: Path | bytes) -> None:
        self._source = source
        with flat_parquet(*ARROW_ERRORS), self._file() as file:
            opening = next(self._tables(FIRST_CELLS, OPENING_LINES), pl.DataFrame(schema=file.schema_arrow.names))
            numeric = {index for index, kind in enumerate(opening.dtypes) if kind.is_numeric()}
            super().__init__(from_table(opening), numeric)
            self._opening_rows, self._rows, self._width = len(opening), file.metadata.num_rows, opening.width

    def rest(self, place: TablePosition, progress: Progress, numbers: Collection[int] = ()) -> Iterator[Rows]:
        done, line = self._opening_rows, 1
        if done == self._rows:
            return
        for table in self._tables(part_size(PART_CELLS, self._width), 1):
            with flat_parquet(*ARROW_ERRORS):
                columns = _as_cells([column.alias(str(index)) for index, column in enumerate(table)])
            cells = pl.DataFrame(columns[: place.width])
            cells.insert_column(0, pl.int_range(line, line + len(table)).alias("line"))
            cells = cells.filter(pl.col("line") > done) if line <= done else cells
            line += len(table)
            if len(cells):
                yield Rows(cells, FAULTY.to_frame())
            progress(line / self._rows)

    def _file(self) -> pq.ParquetFile:
        source = self._source if isinstance(self._source, Path) else pa.BufferReader(self._source)
        return pq.ParquetFile(source, buffer_size=2**16, pre_buffer=False)

    def _tables(self, cells: int, least_rows: int) -> Iterator[pl.DataFrame]:
        with flat_parquet(*ARROW_ERRORS), self._file() as file:
            for batch in file.iter_batches(max(cells // max(len(file.schema_arrow), 1), least_rows), use_threads=False):
                table = pl.DataFrame(batch)
                if any(kind.is_nested() for kind in table.dtypes):
                    raise Refusal("it is not a flat Parquet table: a column holds lists or records. Export it again.")
                yield table


def long_sheets(path: Path, separator: str = "", encoding: str | None = None) -> list[LongSheet]:
    with readable(), opened(path) as file:
        start = file.read(START_BYTES)
    if start.startswith(b"PAR1"):
        return [LongParquet(content(path) if path.suffix.lower() == ".gz" else path)]
    if start.startswith(WORKBOOKS):
        return [LongSheet(sheet, _without_commas(sheet)) for sheet in from_workbook(content(path))]
    require_content(start)
    return [LongDelimited(LongText(path, encoding), separator)]


def _without_commas(sheet: Sheet) -> set[int]:
    """A workbook's numbers come as text with a point. A column that has no comma in a number holds only such."""
    cells = sheet.rows.select("cells", column=pl.int_ranges(pl.col("cells").list.len())).explode("cells", "column")
    return set(cells["column"].unique()) - set(
        cells.filter(pl.col("cells").str.contains(r"^[^\pL]*\d,\d"))["column"].unique()
    )


def _stripped(table: pl.DataFrame, header: list[str], width: int) -> pl.DataFrame | None:
    """None if the rows do not fit the header, or if one is blank or repeats it."""
    if not 2 <= width < table.width:
        return None
    lines, *columns = table.get_columns()
    texts = [index for index, column in enumerate(columns) if column.dtype == pl.String]
    stacked = pl.concat([pl.Series("cell", [], pl.String), *(columns[index] for index in texts)])
    stacked = stacked.str.strip_chars().replace("", None)
    for place, index in enumerate(texts):
        columns[index] = stacked.slice(place * len(lines), len(lines)).alias(str(index))
    if any(column.count() for column in columns[width:]):
        return None
    cells, named = pl.DataFrame(columns[:width]), next(index for index, name in enumerate(header) if name)
    repeats_header = named in texts and (columns[named] == header[named]).any()
    is_blank = columns[named].has_nulls() and cells.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    return None if repeats_header or is_blank else cells.insert_column(0, lines)


def _as_cells(columns: list[pl.Series]) -> list[pl.Series]:
    """A finite number that text would give back unchanged stays a number. As text, a 32-bit 3.88 stays 3.88."""
    all_finite = are_finite(columns)
    return [
        column
        if column.dtype == pl.Float64 and (all_finite or are_finite([column]))
        else column.cast(pl.String).str.strip_chars().replace("", None)
        for column in columns
    ]
