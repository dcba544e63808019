"""Find a sheet's header, its vendor, and which column is which field."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl
import yaml

from scripts.battery.fields import UNITS
from scripts.formats.sheets import Sheet, name_key

DIALECTS = Path(__file__).parents[1] / "dialects.yaml"
UNIT = re.compile(r"(.+?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|/\s*([^/()]+))")
# What a nested export states once for a cycle or a step, and not in each record.
INHERITED = ("cycle", "step_id", "state")
INDENT = pl.col("cells").list.eval(pl.element() != "").list.arg_max()


@dataclass(frozen=True)
class Dialect:
    """An entry of dialects.yaml, which says what each field means."""

    least: int
    dates: str
    columns: dict[str, list[str]]
    start: str | None = None
    channel: str | None = None
    derived: str = "^$"


@dataclass(frozen=True)
class Match:
    vendor: str
    row: int
    names: list[str]
    columns: dict[str, tuple[int, str]]  # field: its column, and its unit where the header gives one

    @property
    def dialect(self) -> Dialect:
        return dialects()[self.vendor]


@cache
def dialects() -> dict[str, Dialect]:
    return msgspec.convert(yaml.safe_load(DIALECTS.read_bytes()), dict[str, Dialect])


@cache
def _spellings(name: str) -> list[tuple[str, str]]:
    """(name, unit): the whole text as the name, and the text less a trailing unit."""
    split = UNIT.fullmatch(unicodedata.normalize("NFKC", name))
    if not split:
        return [(name_key(name), "")]
    unit = re.sub(r"[ .·*-]", "", next(filter(None, split.groups()[1:]), "")).lower()
    if "/" in name:
        return [(name_key(split[1]), unit), (name_key(name), "")]
    return [(name_key(split[1]), unit)]


def columns(names: list[str], dialect: Dialect) -> dict[str, tuple[int, str]]:
    offered: dict[str, list[tuple[int, str]]] = {}
    for index, name in enumerate(names):
        for key, unit in _spellings(name):
            offered.setdefault(key, []).append((index, unit))
    found = {}
    for field, aliases in dialect.columns.items():
        for alias, _, implied in (alias.partition("=") for alias in aliases):
            candidates = offered.get(name_key(alias), [])
            # `Step` is an index and `Step (Sec)` a time; `Ah[Ah]` is a capacity and `Ah[Ah/kg]` is not.
            fitting = [
                (index, unit)
                for index, unit in candidates
                if unit in UNITS.get(field, ["", "1", "s"] if field == "wall" else ["", "1"])
            ]
            unitless = [
                (index, unit)
                for index, unit in candidates
                if not unit and not (field == "step_time" and name_key(alias) == "step")
            ]
            others = [
                (index, unit) for index, unit in candidates if unit and "/" not in unit and field in (*UNITS, "wall")
            ]
            if chosen := next(iter(fitting + unitless + others), None):
                found[field] = (chosen[0], chosen[1] or implied.lower())
                break
    return found


def with_units_row(names: list[str], below: list[str]) -> list[str]:
    """The names, each with its unit where a row of units stands under them."""
    units = [cell.strip("()[]") for cell in below] + [""] * len(names)
    if sum(any(unit.lower() in known for known in UNITS.values()) for unit in units) < 2:
        return names
    return [
        f"{name} ({unit})" if name and unit and not UNIT.fullmatch(name) else name
        for name, unit in zip(names, units, strict=False)
    ]


def recognise(sheet: Sheet) -> Match | None:
    head = sheet.head
    for row, names in enumerate(head):
        if len(names) < 3 or not any(letter.isalpha() and letter not in "eE" for letter in "".join(names)):
            continue
        names = with_units_row(names, head[row + 1] if row + 1 < len(head) else [])
        matches = [Match(vendor, row, names, columns(names, dialect)) for vendor, dialect in dialects().items()]
        usable = [
            match
            for match in matches
            if len(fields := match.columns.keys()) >= match.dialect.least
            and "voltage" in fields
            and fields & {"time", "step_time", "wall"}
            and fields & {"current", "power", "net_capacity"}
        ]
        if usable:
            return max(usable, key=lambda match: len(match.columns))
    return None


def nesting(sheet: Sheet, match: Match) -> int:
    """By how many cells a nested export's records are indented. Zero for any other sheet.

    Cycle, step and record rows have a header each, and are indented by none, one and two cells.
    """
    depth = next(index for index, name in enumerate(match.names) if name)
    if not 0 < depth <= match.row:
        return 0
    headers = sheet.head[match.row - depth : match.row]
    indents = [next(index for index, name in enumerate(names) if name) for names in headers]
    return depth if indents == list(range(depth)) else 0


def under_header(opening: Sheet, match: Match, later: Iterable[Sheet]) -> Iterator[Sheet]:
    """The parts of a long export, each flat and under the header that its opening has."""
    depth, above = nesting(opening, match), opening.rows[: match.row + 1]
    for part in chain([replace(opening, rows=opening.rows[match.row + 1 :])], later):
        yield flatten(replace(part, rows=pl.concat([above, part.rows])), match)[0]
        if depth:  # later records inherit from these cycle and step rows
            above = pl.concat([above, part.rows.filter(depth > INDENT)])


def flatten(sheet: Sheet, match: Match) -> tuple[Sheet, Match]:
    """A nested export's record rows, each given its cycle and step. Any other sheet is returned as it is."""
    if not (depth := nesting(sheet, match)):
        return sheet, match
    headers = sheet.head[match.row - depth : match.row]
    cells, level = pl.col("cells"), INDENT
    # The first step may stand on its cycle's row, after the cycle's own cells.
    glued = len(list(filter(None, headers[0]))) - 1
    inherited = {}
    for indent, names in enumerate(headers):
        for field, (index, _) in columns(names, match.dialect).items():
            if field in INHERITED and field not in match.columns:
                place = pl.when(level == indent).then(index).when((level == 0) & (indent == 1)).then(index + glued)
                inherited[names[index]] = cells.list.get(place, null_on_oob=True).replace("", None).forward_fill()
    names = [*inherited, *match.names[depth:]]
    rows = sheet.rows[match.row + 1 :].with_columns(whole=pl.concat_list(*inherited.values(), cells.list.slice(depth)))
    header = pl.DataFrame({"line": [sheet.rows["line"][match.row]], "cells": [names]})
    flat = header.vstack(rows.filter(level >= depth).select("line", cells="whole"))
    return Sheet(sheet.name, flat, sheet.separator, sheet.torn), Match(
        match.vendor, 0, names, columns(names, match.dialect)
    )
