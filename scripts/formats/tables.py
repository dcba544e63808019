"""A result table's declaration, from which its writer, the workbook, the lakehouse and the docs take its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from scripts.formats.files import UTC_TIME, write_csv, write_parquet

TEXT, NUMBER, COUNT, FLAG, TIME = pl.String(), pl.Float64(), pl.Int64(), pl.Boolean(), UTC_TIME


class TableColumn(NamedTuple):
    type: pl.DataType
    meaning: str


@dataclass(frozen=True)
class ResultTable:
    name: str  # of its two files: Parquet under processed/ for the rules, and CSV under results/ for people
    row: str  # what each is
    columns: Mapping[str, TableColumn]

    @classmethod
    def of(cls, name: str, row: str, /, **columns: tuple[pl.DataType, str]) -> "ResultTable":
        return cls(name, row, {name: TableColumn(*column) for name, column in columns.items()})

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: column.type for name, column in self.columns.items()})

    def from_records(self, records: Iterable[Any]) -> pl.DataFrame:
        """They are dataclasses, with a field for each column."""
        rows = ([getattr(record, name) for name in self.columns] for record in records)
        return pl.DataFrame(rows, self.schema, orient="row")

    def write(self, table: pl.DataFrame, parquet: str, csv: str) -> None:
        if set(table.columns) != set(self.columns):
            raise ValueError(f"{self.name} and its declaration differ in {set(table.columns) ^ set(self.columns)}")
        write_result(table.select(self.schema.names()).cast(self.schema), parquet, csv)


def write_result(table: pl.DataFrame, parquet: str, csv: str) -> None:
    """As Parquet for the rules that read it, and as CSV for people."""
    write_parquet(table, parquet)
    write_csv(table, csv)
