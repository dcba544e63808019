"""Working tables that have a row for each reading, at the price of only what varies in them.

Of a wide export's readings, that is their values and a byte for their tags. The other columns are empty, constant or
change once a row of the export. Parquet would store them as small, but it encodes every cell, which takes ten times
as long.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.formats.categories import renumbered
from scripts.formats.packed import PackedRecords, append_record
from scripts.formats.parts import Parts

SHORTEST_RUNS = 4  # on average, to be worth their lengths


class RunLengths(NamedTuple):
    values: NDArray[Any]
    lengths: NDArray[np.uint32]  # empty where each value stands once

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        bits = values.view(f"u{values.itemsize}")  # by which NaN equals itself, and -0.0 differs from 0.0
        changes = bits[1:] != bits[:-1]
        if SHORTEST_RUNS * (np.count_nonzero(changes) + 1) > len(values):
            return cls(values, np.zeros(0, np.uint32))
        starts = np.append(0, np.flatnonzero(changes) + 1)
        return cls(values[starts], np.diff(starts, append=len(values)).astype(np.uint32))

    def whole(self) -> NDArray[Any]:
        return np.repeat(self.values, self.lengths) if len(self.lengths) else self.values


@dataclass(frozen=True)
class PackedColumn:
    """`cells` are those that are not null: floats as they are, text as places in `words`, and the rest as steps."""

    cells: RunLengths
    words: list[str]
    is_known: RunLengths | None  # for each row, unless all of them are or none is

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        known = column.drop_nulls() if column.count() else column.clear()
        is_known = RunLengths.of(column.is_not_null().to_numpy()) if 0 < len(known) < len(column) else None
        if column.dtype == pl.String:  # as a categorical, free text would stay in memory for the rest of the job
            distinct = known.unique().sort()
            return cls(
                RunLengths.of(known.cast(pl.Enum(distinct)).to_physical().to_numpy()), distinct.to_list(), is_known
            )
        if column.dtype == pl.Categorical:
            codes = RunLengths.of(known.to_physical().to_numpy())
            places, words = renumbered(codes.values)
            return cls(RunLengths(places, codes.lengths), words, is_known)
        if column.dtype.is_float():
            return cls(RunLengths.of(known.to_numpy()), [], is_known)
        whole_numbers = known.to_physical().cast(pl.Int64).to_numpy()
        return cls(RunLengths.of(np.ediff1d(whole_numbers, to_begin=whole_numbers[:1])), [], is_known)

    def series(self, kind: pl.DataType, rows: int) -> pl.Series:
        if kind in (pl.String, pl.Categorical):
            words = pl.Series(self.words, dtype=kind)
            known = words.gather(self.cells.whole()) if len(words) != 1 else self._throughout(words)
        else:
            known = pl.Series(self.cells.whole() if kind.is_float() else self.cells.whole().cumsum()).cast(kind)
        if self.is_known:
            return known.clear(rows).scatter(np.flatnonzero(self.is_known.whole()), known)
        return known if len(known) else known.clear(rows)

    def _throughout(self, word: pl.Series) -> pl.Series:
        return word.new_from_index(0, int(self.cells.lengths.sum()) or len(self.cells.values))


@dataclass(frozen=True)
class PackedTable:
    rows: int
    columns: list[PackedColumn]

    @classmethod
    def of(cls, table: pl.DataFrame, schema: pl.Schema) -> Self:
        return cls(len(table), [PackedColumn.of(table[name].cast(kind)) for name, kind in schema.items()])

    def table(self, schema: pl.Schema, names: Sequence[str] | None = None) -> pl.DataFrame:
        """`schema` is the one that it was made with."""
        packed = dict(zip(schema, self.columns, strict=True))
        return pl.DataFrame({name: packed[name].series(schema[name], self.rows) for name in names or schema})


def append_table(table: pl.DataFrame, schema: pl.Schema, file: IO[bytes]) -> None:
    """As one row group. It must have the schema's columns."""
    if len(table):
        append_record(PackedTable.of(table, schema), len(table), file)


@contextmanager
def packed_to(path: str | Path, schema: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Gives a function that appends a table."""
    with Path(path).open("wb") as file:
        yield partial(append_table, schema=schema, file=file)


class PackedParts(Parts):
    def __init__(self, path: str | Path, schema: pl.Schema) -> None:
        self._records, self._schema = PackedRecords(path), schema
        super().__init__(self._records.rows, len(schema))

    def read(self, groups: Sequence[int], columns: Sequence[str] | None = None) -> pl.DataFrame:
        tables = [self._records.read(group, PackedTable).table(self._schema, columns) for group in groups]
        return pl.concat(tables, rechunk=True)
