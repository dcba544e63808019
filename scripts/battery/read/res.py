"""Arbin's res file, which is an Access database, as one table with its auxiliary channels."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from scripts.battery.accounts import CellSizes
from scripts.errors import Refusal

KEY = ["Test_ID", "Data_Point"]
RECORDS, AUXILIARY, CHANNELS, TESTS = "Channel_Normal_Table", "Auxiliary_Table", "Aux_Global_Data_Table", "Global_Table"
AUXILIARY_TYPES = {0: "Voltage", 1: "Temperature", 2: "Pressure", 3: "pH", 4: "Flow_Rate"}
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
        records = records.join(own.unique(KEY).select(*KEY, pl.col("X").alias(name)), on=KEY, how="left")
    about = tests.row(0, named=True) if len(tests) == 1 else {}
    cell = CellSizes(mass_mg=MILLIGRAMS * (about.get("MASS") or 0) or None, nominal_Ah=about.get("Capacity") or None)
    return ResFile(records.sort(KEY), cell)


def _table(database: Any, name: str) -> pl.DataFrame:
    """Empty where the file lacks it."""
    table = database.get_table(name) if name in database.catalog else None
    if not table or not (stated := table.table_header.number_of_rows):
        return pl.DataFrame()
    found = pl.DataFrame({column: values or [] for column, values in table.parse().items()}, strict=False)
    if len(found) < stated:
        raise Refusal(
            f"only {len(found):,} of the {stated:,} rows of its {name} can be read. "
            "Copy it again while the test is not writing to it, or export it as xlsx."
        )
    return pl.DataFrame(map(_as_logged, found))


def _as_logged(column: pl.Series) -> pl.Series:
    """The library widens 32-bit numbers, which would give 3.88 ten digits that it never had."""
    is_single = column.dtype == pl.Float64 and column.cast(pl.Float32).cast(pl.Float64).equals(column)
    return column.cast(pl.Float32) if is_single and not (column == column.round()).all() else column


def _channel_name(kind: int, index: int, channels: pl.DataFrame) -> str:
    """As Arbin's own exports name it, with any nickname."""
    described = channels.filter(Data_Type=kind, Auxiliary_Index=index).to_dicts() if len(channels) else []
    nickname, unit = (described[0].get(name) or "" if described else "" for name in ("Nickname", "Unit"))
    name = f"Aux_{AUXILIARY_TYPES.get(kind, f'Type{kind}')}_{index + 1}"
    return name + f" {nickname}" * bool(nickname) + f"({unit})" * bool(unit)
