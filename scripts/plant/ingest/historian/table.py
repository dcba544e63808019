"""The rows of one table of an export, each with the title of the block that it stands in.

Text between the rows may be a remark, the title of a block, or the header of another table, which ends this one.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import polars as pl

from scripts.formats.dates import SpeltColumn
from scripts.formats.long_sheets import LongSheet, Rows
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.cell_shapes import OPENS_WITH_DIGIT
from scripts.plant.ingest.historian.layout import Layout
from scripts.plant.ingest.historian.time_columns import start_in

TITLE = "title"  # the name of the column that is added after the file's own
SOME_VALUE = r"\d[-:./]\d"


@dataclass(frozen=True)
class TableRows:
    cells: pl.DataFrame  # as in Rows, and then the title
    faulty: pl.DataFrame
    remarks: pl.DataFrame  # the `line` and `text` of what stands between its rows


class Table:
    """`anchor` is a column that every row of data has a time in, unless that row is damaged.

    Where its times count from a start in its preamble, another start ends it too.
    """

    def __init__(self, sheet: LongSheet, layout: Layout, opening: Rows, anchor: int, has_start: bool) -> None:
        self._has_start = has_start
        self.sheet, self.layout, self._opening, self._anchor = sheet, layout, opening, str(anchor)
        self.title_column = layout.place.width
        self.first_title = title_among(layout.preamble)
        self.is_labelled = any(map(known.LABEL.match, layout.preamble))
        self.ends_at: int | None = None  # its last line, once another table has been met below it

    @cached_property
    def opening(self) -> TableRows:
        return next(self.parts())

    def parts(
        self, progress: Callable[[float], None] = lambda _: None, numbers: Collection[int] = ()
    ) -> Iterator[TableRows]:
        """The columns in `numbers` may come as such."""
        title, last_line = self.first_title, 0
        for rows in chain([self._opening], self.sheet.rest(self.layout.place, progress, numbers)):
            cells, faulty, remarks = self._sorted_out(rows)
            if (header := self._other_header(remarks)) is not None:
                above = cells["line"].filter(cells["line"] < header)
                self.ends_at = above[-1] if len(above) else last_line or header - 1
                cells, faulty, remarks = (
                    each.filter(pl.col("line") <= self.ends_at) for each in (cells, faulty, remarks)
                )
            labels = remarks.filter(pl.col("text").str.contains(known.LABEL.pattern))
            titles, title = _titles(cells["line"], labels if self.is_labelled else remarks, title)
            yield TableRows(cells.hstack([titles.alias(str(self.title_column))]), faulty, remarks)
            if header is not None:
                return
            last_line = cells["line"][-1] if len(cells) else last_line

    def cells(self) -> Iterator[pl.DataFrame]:
        """From the first row again, to look ahead for what the rows so far leave open."""
        return (part.cells for part in self.parts())

    def _sorted_out(self, rows: Rows) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """Into rows of data, faulty ones, and remarks. A remark has no time, and no number unless after a label."""
        separator, anchor = self.sheet.opening.separator or "\t", rows.cells[self._anchor]
        joint, text = " " if separator == " " else "\t", pl.col("text")
        is_prose = ~text.str.contains(SOME_VALUE) & pl.col("reason").str.contains("cells than")
        cells, remarks = (
            rows.cells,
            rows.faulty.filter(is_prose).select("line", text.str.replace_all(separator, joint, literal=True)),
        )
        if anchor.dtype == pl.String and not (is_timed := _may_be_times(anchor)).all():
            own = pl.exclude("line").cast(pl.String)
            timeless = cells.filter(~is_timed).select(
                "line",
                text=pl.concat_str(own, separator=joint, ignore_nulls=True),
                has_number=pl.any_horizontal(own.str.contains(OPENS_WITH_DIGIT).fill_null(False)),
            )
            is_marked = (
                text.str.contains(known.LABEL.pattern)
                | text.str.starts_with("#")
                | text.is_in(self.layout.under_header)
            )
            is_marked |= text.str.contains(r"(?i)^\W*(?:start|date|trigger)") & self._has_start
            found = timeless.filter(is_marked | ~pl.col("has_number")).drop("has_number")
            cells, remarks = cells.join(found, on="line", how="anti", maintain_order="left"), remarks.vstack(found)
        return cells, rows.faulty.filter(~is_prose), remarks.filter(~text.is_in(self.layout.under_header)).sort("line")

    def _other_header(self, remarks: pl.DataFrame) -> int | None:
        """The line of the first remark that names a column of times, and has other names than this header's."""
        time_name, own = self.layout.names[int(self._anchor)], list(filter(None, self.layout.names))
        for line, text in remarks.iter_rows():
            names = list(filter(None, map(str.strip, re.split("\t" if "\t" in text else " ", text))))
            is_alike = "\t" in text and len(names) == len(own) and any(map(known.TIME.search, names))
            is_header = (time_name in names or is_alike) and len(names) > 1 and names != own
            if is_header or (self._has_start and start_in([text])):
                return int(line)
        return None


def _may_be_times(cells: pl.Series) -> pl.Series:
    """Most open as a number does, though not as `20d`. Only the others are looked at closely."""
    may_be = cells.str.contains(r"^['-]?\d+(?:$|[^\w]|[^\W\d]\w)").fill_null(False)
    if may_be.all():
        return may_be
    others = (~may_be & cells.str.contains(r"\d\d")).fill_null(False).arg_true()
    return may_be.scatter(others, SpeltColumn(cells.gather(others)).are_spelt) if len(others) else may_be


def title_among(lines: Sequence[str]) -> str | None:
    """What a label names, or else the line nearest to the rows that is more than a rule."""
    labelled = [match["name"].strip() for line in lines if (match := known.LABEL.match(line))]
    worded = [line.replace("\t", " ").strip("# ") for line in lines if re.search(r"[^\W_]", line)]
    return next(reversed(labelled or worded), None)


def _titles(lines: pl.Series, remarks: pl.DataFrame, earlier: str | None) -> tuple[pl.Series, str | None]:
    """For each of these lines, and the title that is then in force."""
    if remarks.is_empty():
        return pl.repeat(earlier, len(lines), dtype=pl.String, eager=True), earlier
    runs = (
        remarks.filter(pl.col("text").str.contains(r"[^\W_]"))
        .group_by(row=lines.search_sorted(remarks["line"]), maintain_order=True)
        .agg("text")
    )
    titles = pl.Series([earlier, *(title_among(texts.to_list()) for texts in runs["text"])], dtype=pl.String)
    block = runs["row"].search_sorted(pl.int_range(len(lines), eager=True), side="right")
    return titles.gather(block), titles[-1]
