"""A table's columns while they are being given their roles: what each holds, and which are still free."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import polars as pl

from scripts.formats.sheets import name_key
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.cell_shapes import A_NUMBER, OPENS_WITH_DIGIT, matching
from scripts.plant.ingest.historian.table import TITLE, Table

SAMPLE_ROWS, SAMPLE_CELLS = 32, 2**13  # whichever is more
LEAST_ROWS = 10  # that a column must count before it is taken to do only that
A_VALUE = rf"{A_NUMBER}|(?i:^(?:true|false|nan)$)"
A_PHRASE = r"\pL\S* +\S*\pL"


class Columns:
    """They go by their numbers. The last is the title of each row's block."""

    def __init__(self, table: Table, left_out: Collection[str]) -> None:
        self.table, self.names = table, [*table.layout.names, TITLE]
        self.keys = [name_key(name) for name in self.names]
        bookkeeping = re.compile(table.layout.product.bookkeeping)
        self._taken = {table.title_column} | {
            column for column, name in enumerate(self.names) if name in left_out or bookkeeping.fullmatch(name or " ")
        }

    @property
    def free(self) -> list[int]:
        return [column for column in range(len(self.names)) if column not in self._taken]

    def take(self, columns: Iterable[int | None]) -> None:
        self._taken.update(column for column in columns if column is not None)

    def named(self, wanted: Sequence[str]) -> int | None:
        """The free column with the earliest of these names."""
        return known.first_named(self.keys, wanted, self.free)

    def stated(self, names: Sequence[str] | None) -> list[int]:
        """Those that the user means."""
        layout = self.table.layout
        return [
            self.table.title_column if name == TITLE and name not in layout.names else layout.column(name)
            for name in names or []
        ]

    def cells(self, column: int) -> pl.Series:
        """The filled ones in the table's opening."""
        return self.table.opening.cells[str(column)].cast(pl.String).drop_nulls()

    @cached_property
    def numeric(self) -> set[int]:
        """Those that have numbers in most of their filled cells."""
        opening = self.table.opening.cells
        sample = opening.gather_every(len(opening) // max(SAMPLE_ROWS, SAMPLE_CELLS // opening.width) + 1)
        columns = [sample[str(index)] for index in range(self.table.title_column)]
        numbers = matching(columns, lambda cells: cells.str.contains(A_VALUE))
        return {index for index, cells in enumerate(columns) if 2 * numbers[index] >= cells.count() > 0}

    def whole_numbers(self, column: int) -> pl.Series | None:
        """Its cells, if that is what they all are."""
        numbers = self.cells(column).cast(pl.Float64, strict=False)
        return numbers if len(numbers) and not numbers.has_nulls() and (numbers % 1 == 0).all() else None

    def numbers_rows(self, column: int) -> bool:
        """By its name and its cells. The first column needs only one of the two: no name, or a count from 0 or 1."""
        if not self.names[column]:
            return column == 0
        is_named = known.ROW_NUMBER.fullmatch(self.keys[column])
        if not (is_named or column == 0) or (numbers := self.whole_numbers(column)) is None:
            return False
        by_one = int((numbers.diff().abs() == 1).sum())
        if is_named:
            return 2 * numbers.n_unique() > len(numbers) and 2 * by_one >= len(numbers) - 1
        return (
            len(numbers) > LEAST_ROWS
            and numbers[0] in (0, 1)
            and by_one == len(numbers) - 1 == numbers[-1] - numbers[0]
        )

    def holds_states(self, column: int) -> bool:
        """Perhaps after their codes, as in `1 - Running`."""
        return self.cells(column).str.to_lowercase().str.replace(r"^\W*\d+\W+", "").is_in(known.STATE_WORDS).any()

    def holds_notes(self, column: int) -> bool:
        """Words that keep to a few, such as RUN and STOP or `I/O Timeout`, are a signal's."""
        if column in self.numeric:
            return False
        if known.NOTES.fullmatch(self.keys[column]):
            return True
        texts = self.cells(column)
        phrases = texts.filter(texts.str.contains(A_PHRASE))
        if 2 * len(phrases) <= len(texts) or 2 * phrases.n_unique() <= len(phrases):
            return False
        numbers = (
            cells[str(column)].cast(pl.String).str.contains(rf"{OPENS_WITH_DIGIT}[\d.,]*$")
            for cells in self.table.cells()
        )
        return not any(each.any() for each in numbers)
