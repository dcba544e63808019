"""The numbers of a table that is read a part at a time, each column under one decimal mark throughout.

The first rows mostly show a column's mark. The whole table is searched only if a cell such as `1.234` turns up in a
column that has shown none.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from scripts.formats.numerals import DECIMAL, UNSURE, Numerals, bare, unsettled_mark, without_unit

Columns = Sequence[pl.Series]
OPENING_CELLS = 2**13
PLAIN = r"^[+-]?[\d.,]+$"


class LongNumerals:
    """`parts` gives the same columns of each part, from the first. Those in `typed` were stored as numbers."""

    def __init__(
        self, parts: Callable[[], Iterator[Columns]], typed: Collection[int], separator: str, stated: str | None
    ) -> None:
        opening = next(parts())
        self._parts, self._typed, self._separator, self._stated = parts, typed, separator, stated
        self._lead = np.zeros(len(opening), np.int64)  # for each column: its sure points, less its sure commas
        self._searched = stated is not None
        if not self._searched:
            rows = max(OPENING_CELLS // len(opening), 1)
            self._weigh([column.head(rows) for column in opening], range(len(opening)))

    def with_point(self) -> list[int]:
        """The columns that are known to have a decimal point, once the first part has been read."""
        self._search_if_unsure(next(self._parts()))
        is_settled = (self._lead != 0) | self._searched
        return [index for index, mark in enumerate(self._marks()) if mark == "point" and is_settled[index]]

    def read(self, columns: Columns) -> pl.Series:
        """One column after another, with null where a cell is no number. A column may hold numbers already."""
        self._search_if_unsure(columns)
        read, rows, marks = list(columns), len(columns[0]), self._marks()
        if texts := [index for index, column in enumerate(columns) if column.dtype != pl.Float64]:
            cells = pl.concat([columns[index].cast(pl.String) for index in texts])
            numbers = cells.cast(pl.Float64, strict=False)
            if self._searched and None in marks:
                _require_no_thousands(column for column, mark in zip(columns, marks, strict=True) if mark is None)
            with_unread = set(((numbers.is_null() & cells.is_not_null()).arg_true() // rows).unique())
            for place, index in enumerate(texts):
                if place in with_unread or marks[index] == "comma":
                    read[index] = Numerals([], self._separator, marks[index]).read(cells.slice(place * rows, rows))
                else:
                    read[index] = numbers.slice(place * rows, rows)
        return pl.concat(read, rechunk=True)

    def _search_if_unsure(self, columns: Columns) -> None:
        if not self._searched and _marked(columns, self._undecided())["cell"].str.contains(UNSURE).any():
            self._search()

    def _marks(self) -> list[str | None]:
        table = _mark(int(self._lead.sum()))
        own = (self._stated or _mark(lead) or table for lead in self._lead.tolist())
        return ["point" if index in self._typed else mark for index, mark in enumerate(own)]

    def _undecided(self) -> list[int]:
        return [index for index in np.flatnonzero(self._lead == 0).tolist() if index not in self._typed]

    def _search(self) -> None:
        for columns in self._parts():
            if not (undecided := self._undecided()):
                break
            self._weigh(columns, undecided)
        self._searched = True

    def _weigh(self, columns: Columns, chosen: Sequence[int]) -> None:
        cell = pl.col("cell")
        lead = cell.str.contains(DECIMAL["."]).cast(pl.Int64) - cell.str.contains(DECIMAL[","]).cast(pl.Int64)
        sure = _marked(columns, chosen).filter(~cell.str.contains(UNSURE))
        for index, its_lead in sure.group_by("column").agg(lead=lead.sum()).iter_rows():
            self._lead[index] += its_lead


def _require_no_thousands(columns: Iterable[pl.Series]) -> None:
    """Where nothing else shows the decimal mark, `1.000` or `1,000` after `999` may well be the next number."""
    cells = pl.concat([column.cast(pl.String).alias("cell") for column in columns], rechunk=True)
    if len(unsure := cells.filter(cells.str.contains(UNSURE))) and cells.str.contains(r"^-?\d{3}$").any():
        raise unsettled_mark(unsure[0])


def _mark(lead: int) -> str | None:
    return "point" if lead > 0 else "comma" if lead < 0 else None


def _marked(columns: Columns, chosen: Sequence[int]) -> pl.DataFrame:
    """Each `cell` of those columns that has a point or a comma, without its ornaments, and its `column`."""
    cells = pl.concat([pl.Series(dtype=pl.String), *(columns[index].cast(pl.String) for index in chosen)], rechunk=True)
    table = pl.DataFrame({"cell": cells, "column": np.repeat(np.array(chosen, np.int64), len(columns[0]))})
    table = table.filter(pl.col("cell").str.contains("[.,．，]"))  # noqa: RUF001 (the full-width marks)
    is_plain = table["cell"].str.contains(PLAIN)
    ornate = table.filter(~is_plain)
    return table.filter(is_plain).vstack(ornate.with_columns(cell=bare(without_unit(ornate["cell"]))))
