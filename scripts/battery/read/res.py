"""Arbin's res file, which is an Access database, as one table with its auxiliary channels."""

import logging
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scripts.battery.accounts import CellSizes
from scripts.errors import Refusal

KEY = ["Test_ID", "Data_Point"]
RECORDS, AUXILIARY, CHANNELS, TESTS = "Channel_Normal_Table", "Auxiliary_Table", "Aux_Global_Data_Table", "Global_Table"
AUXILIARY_TYPES = {0: "Voltage", 1: "Temperature", 2: "Pressure", 3: "pH", 4: "Flow_Rate"}
NUMBERS = {2: "u1", 3: "<i2", 4: "<i4", 6: "<f4", 7: "<f8"}  # by Access's codes
MILLIGRAMS = 1000  # in the gram that its mass is given in


@dataclass(frozen=True)
class ResFile:
    table: pl.DataFrame
    cell: CellSizes


def read_res(data: bytes) -> ResFile:
    from access_parser import AccessParser

    logging.getLogger("access_parser").disabled = True  # a row that it passes over shows in the count
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "export.res")).write_bytes(data)
        database = AccessParser(str(path))
    if RECORDS not in database.catalog:
        raise Refusal(f"it is an Access database without Arbin's {RECORDS}. Export its records as CSV.")
    records, auxiliary, channels, tests = (_table(database, name) for name in (RECORDS, AUXILIARY, CHANNELS, TESTS))
    if records.is_empty():
        raise Refusal("it is an Arbin res file with no records. Copy it again once the test has run.")
    for (kind, index), own in (
        auxiliary.group_by("Data_Type", "Auxiliary_Index", maintain_order=True) if len(auxiliary) else ()
    ):
        name = _channel_name(int(kind), int(index), channels)
        records = records.join(own.unique(KEY, keep="first").select(*KEY, pl.col("X").alias(name)), on=KEY, how="left")
    about = tests.row(0, named=True) if len(tests) == 1 else {}
    cell = CellSizes(mass_mg=MILLIGRAMS * (about.get("MASS") or 0) or None, nominal_Ah=about.get("Capacity") or None)
    return ResFile(records.sort(KEY), cell)


def _table(database: Any, name: str) -> pl.DataFrame:
    """Empty where the file lacks it."""
    table = database.get_table(name) if name in database.catalog else None
    if not table or not (stated := table.table_header.number_of_rows):
        return pl.DataFrame()
    is_numeric = all(each.type in NUMBERS and each.column_flags.fixed_length for each in table.columns.values())
    found = _numbers(table) if is_numeric and table.version > 3 else pl.DataFrame(dict(table.parse()), strict=False)
    if len(found) < stated:
        raise Refusal(
            f"only {len(found):,} of the {stated:,} rows of its {name} can be read. "
            "Copy it again while the test is not writing to it, or export it as xlsx."
        )
    return found


def _numbers(table: Any) -> pl.DataFrame:
    """The library finds the rows. Their cells are taken a column at a time, which is ten times as fast as its way.

    A row is a count of two bytes, its cells, and at its end a bit for each column that says if it has a value.
    """
    rows: list[bytes] = []
    table._parse_row = rows.append
    table.parse()
    if len({len(row) for row in rows}) != 1:
        del table._parse_row
        return pl.DataFrame(dict(table.parse()), strict=False)
    data = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    has_value = np.unpackbits(data[:, -math.ceil(table.table_header.column_count / 8) :], axis=1, bitorder="little")
    columns = []
    for column in table.columns.values():
        kind, start = np.dtype(NUMBERS[column.type]), 2 + column.fixed_offset
        values = pl.Series(column.col_name_str, data[:, start : start + kind.itemsize].copy().view(kind).ravel())
        columns.append(values.scatter(np.flatnonzero(has_value[:, column.column_id] == 0), None))
    return pl.DataFrame(columns)


def _channel_name(kind: int, index: int, channels: pl.DataFrame) -> str:
    """As Arbin's own exports name it, with any nickname."""
    described = channels.filter(Data_Type=kind, Auxiliary_Index=index).to_dicts() if len(channels) else []
    nickname, unit = (described[0].get(name) or "" if described else "" for name in ("Nickname", "Unit"))
    name = f"Aux_{AUXILIARY_TYPES.get(kind, f'Type{kind}')}_{index + 1}"
    return name + f" {nickname}" * bool(nickname) + f"({unit})" * bool(unit)
