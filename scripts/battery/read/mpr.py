"""BioLogic's .mpr. galvani finds its modules and knows most of its columns, but stops at one that it does not know.

A record is its columns, end to end, and the file gives each column's number and not its width. The width of a record
follows from the size of the data, and so a column can be found from either end of it, past any that are unknown.
"""

import io
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from scripts.battery.accounts import CellSizes
from scripts.errors import Refusal
from scripts.workflow.container import how_to_add

# Those that galvani 0.5 lacks and yadg 7 has.
NEWER_COLUMNS = {
    110: ("Energy ce/W.h", "<f8"),
    112: ("Energy we/W.h", "<f8"),
    115: ("Energy ce charge/W.h", "<f8"),
    116: ("Energy ce discharge/W.h", "<f8"),
    185: ("<Ece>/V", "<f4"),
    504: ("Rac/Ohm", "<f4"),
}
# From EC-Lab 11.50 on, only the low byte of a column's number is relied on. These stand for columns of two widths.
SHARED_LOW_BYTES = range(242, 247)
MODE_COLUMN, MODE_BITS, RESTING_MODE = 1, 3, 3
NEEDED = ("time/s", "Ewe/V", "Ece/V", "I/mA", "<I>/mA")
FLOW_COLUMNS = ("I/", "<I>", "control", "dq", "dQ", "(Q-Qo)", "Q ", "P/")
START_PLACES = (465, 469, 473, 585)  # in the log, where one version or another keeps the start
START_DAYS, DAY_ZERO = (30_000, 70_000), datetime(1899, 12, 30)
MASS_PLACE, AREA_PLACE = 263, 529  # in the settings
UNSET_SIZES = (0.001, 7000)  # what EC-Lab fills in

Module = Mapping[str, Any]


@dataclass(frozen=True)
class Mpr:
    table: pl.DataFrame
    started: str  # a date, with its time if the file has a log
    cell: CellSizes
    passed_over: list[int]  # the numbers of the columns that were not read


@dataclass(frozen=True)
class MprColumn:
    number: int
    name: str | None = None  # None where it is unknown
    kind: str = "V0"

    @property
    def width(self) -> int:
        return int(np.dtype(self.kind).itemsize)


def _layout(module: Module) -> tuple[list[int], int, bool]:
    """The columns' numbers, where the records start, and whether the numbers are only low bytes."""
    data, count = module["data"], module["data"][4]
    if module["version"] in (2, 3):
        return list(struct.unpack_from(f"<{count}H", data, 5)), 403 + int(module["version"]), False
    if module["version"] != 0:
        raise ValueError(f"data of version {module['version']}")
    return (list(data[5 : 5 + count]), 100, False) if data[5] else (list(data[6 : 6 + 2 * count : 2]), 1007, True)


def _columns(numbers: Sequence[int], low_bytes: bool) -> list[MprColumn]:
    """All the flags share one byte, which stands where the first of them does."""
    from galvani.BioLogic import VMPdata_colID_dtype_map, VMPdata_colID_flag_map

    known, columns = VMPdata_colID_dtype_map | NEWER_COLUMNS, list[MprColumn]()
    for number in numbers:
        if number in VMPdata_colID_flag_map:
            if not any(column.name == "flags" for column in columns):
                columns.append(MprColumn(number, "flags", "u1"))
        elif low_bytes and number in SHARED_LOW_BYTES:
            columns.append(MprColumn(number))
        else:
            columns.append(MprColumn(number, *(known.get(number) or (low_bytes and known.get(number + 256)) or ())))
    return columns


def _offsets(columns: Sequence[MprColumn], record_width: int) -> list[int | None]:
    """Where each column starts in a record. None for an unknown one, or one between unknown ones of unsure widths."""
    unknown = [column.name is None for column in columns]
    spare = record_width - sum(column.width for column in columns)
    if spare < sum(unknown) or spare > 8 * sum(unknown):
        raise ValueError("its columns do not fill its records")
    all_doubles, all_singles = spare == 8 * sum(unknown), spare == 4 * sum(unknown)
    offsets: list[int | None] = []
    for place in range(len(columns)):
        known_before, unknown_before = sum(column.width for column in columns[:place]), sum(unknown[:place])
        if unknown[place]:
            offsets.append(None)
        elif unknown_before in (0, sum(unknown)) or all_doubles or all_singles:
            offsets.append(known_before + spare * unknown_before // max(sum(unknown), 1))
        else:
            offsets.append(None)
    return offsets


def _table(module: Module) -> tuple[pl.DataFrame, list[int]]:
    numbers, start, low_bytes = _layout(module)
    [count], records = struct.unpack_from("<I", module["data"]), module["data"][start:]
    if not count:
        raise Refusal("it holds no records. Export it again once the test has run.")
    width, remainder = divmod(len(records), count)
    if remainder:
        raise ValueError("its records are cut short")
    columns, values, passed_over = _columns(numbers, low_bytes), dict[str, pl.Series](), []
    for column, offset in zip(columns, _offsets(columns, width), strict=True):
        if column.name is None or offset is None:
            passed_over.append(column.number)
        elif column.name not in values:
            values[column.name] = pl.Series(np.ndarray(count, column.kind, records, offset, (width,)).copy())
    lost = [column.name for column in columns if column.name in NEEDED and column.name not in values]
    if lost:
        raise Refusal(
            f"its `{lost[0]}` lies between columns of a newer EC-Lab, and cannot be found. Export it as text."
        )
    if MODE_COLUMN in numbers and "flags" in values:
        values["mode"] = values["flags"] & MODE_BITS
    elif not passed_over and not any(name.startswith(FLOW_COLUMNS) for name in values):
        values["mode"] = pl.repeat(RESTING_MODE, count, eager=True)  # only an open circuit records no flow
    return pl.DataFrame(values), passed_over


def _started(settings: Module, log: Module | None) -> str:
    from galvani.BioLogic import parse_BioLogic_date

    data = log["data"] if log else b""
    for [days] in (struct.unpack_from("<d", data, place) for place in START_PLACES if place + 8 <= len(data)):
        if START_DAYS[0] < days < START_DAYS[1]:
            return f"{DAY_ZERO + timedelta(milliseconds=round(timedelta(days).total_seconds() * 1000))}"
    return str(parse_BioLogic_date(settings["date"]))


def _cell(settings: bytes) -> CellSizes:
    def size(place: int) -> float | None:
        value = float(f"{struct.unpack_from('<f', settings, place)[0]:.6g}") if place + 4 <= len(settings) else 0
        return value if 1e-4 < value < 1e7 and value not in UNSET_SIZES else None

    return CellSizes(mass_mg=size(MASS_PLACE), area_cm2=size(AREA_PLACE))


def read_mpr(data: bytes) -> Mpr:
    try:
        from galvani.BioLogic import MPR_MAGIC, read_VMP_modules
    except ImportError:
        raise Refusal(
            "a BioLogic .mpr needs galvani, which is an extra because it is GPL. "
            f"{how_to_add('mpr', 'galvani')}, or export the file as text."
        ) from None
    modules = {module["shortname"].strip(): module for module in read_VMP_modules(io.BytesIO(data[len(MPR_MAGIC) :]))}
    table, passed_over = _table(modules[b"VMP data"])
    settings = modules[b"VMP Set"]
    return Mpr(table, _started(settings, modules.get(b"VMP LOG")), _cell(settings["data"]), passed_over)
