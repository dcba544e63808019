"""Find a sheet's header, its vendor, and which column is which field."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl
import yaml

from scripts.battery.fields import COUNTERS, UNITS
from scripts.formats.date_fields import Order
from scripts.formats.sheets import Sheet, name_key

DIALECTS = Path(__file__).parents[1] / "dialects.yaml"
UNIT = re.compile(r"(.+?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|[/#]\s*([^/#()]+))")
UNIT_AS_A_WORD = re.compile(r"(.+?)(?:[_ ,]+in)?[_ ,]+([^_ ,]+)")
ALL_UNITS = {unit for units in UNITS.values() for unit in units}
NUMBER = re.compile(r"[-+]?[\d.,:/ -]*\d(?:[eE][-+]?\d+)?")
FLOWS = {"current", "power", "net_capacity"}
# The user's words for fields, in `columns`.
STATED_FIELDS = {"timestamp": "wall", "step": "step_id"}
# What a nested export states once for a cycle or a step, and not in each record.
INHERITED = ("cycle", "step_id", "state")
# What a file may name as another vendor does: any of a group, if its own vendor's names find none of them.
BORROWED = [["wall"], ["cycle"], ["step_id", "step_count", "step_position"], ["state"], *COUNTERS.values()]
ALL_COUNTERS = {name for names in COUNTERS.values() for name in names}
COUNTER_UNITS = UNITS["capacity"] | UNITS["energy"]  # some PEC exports call both `Capacity`
INDENT = pl.col("cells").list.eval(pl.element() != "").list.arg_max()
Columns = dict[str, tuple[int, str]]  # field: its column, and its unit where the header gives one
Offered = dict[str, list[tuple[int, str]]]  # a spelling: the columns that have it, with their units


@dataclass(frozen=True)
class Dialect:
    """An entry of dialects.yaml, which says what each field means."""

    least: int
    columns: dict[str, list[str]]
    signature: str | None = None
    dates: Order | None = None
    start: str | None = None
    channel: str | None = None
    resting: str | None = None
    states: dict[str, str] = field(default_factory=dict)
    cell: dict[str, str] = field(default_factory=dict)
    derived: str = "^$"
    is_general: bool = False


@dataclass(frozen=True)
class Match:
    vendor: str
    row: int
    names: list[str]
    columns: Columns

    @property
    def dialect(self) -> Dialect:
        return dialects()[self.vendor]


@cache
def dialects() -> dict[str, Dialect]:
    return msgspec.convert(yaml.safe_load(DIALECTS.read_bytes()), dict[str, Dialect])


@cache
def _spellings(name: str, is_general: bool) -> list[tuple[str, str]]:
    """(name, unit): the whole text as the name, and the text less a trailing unit."""
    if name.startswith("|"):  # an amplitude, such as BioLogic's |I|/A
        return []
    split = UNIT.fullmatch(unicodedata.normalize("NFKC", name))
    stem, *in_brackets = split.groups() if split else [name]
    unit = re.sub(r"[ .·*-]", "", next(filter(None, in_brackets), "")).lower()
    spellings = [(name_key(stem), unit)]
    worded = UNIT_AS_A_WORD.fullmatch(stem) if is_general else None
    if worded and (word := worded[2].lower()) in ALL_UNITS and unit in ("", word):
        spellings.insert(0, (name_key(worded[1]), word))
    return [*spellings, (name_key(name), "")] if split and ("/" in name or "#" in name) else spellings


_key_of = cache(name_key)  # of an alias


def _column_for(name: str, aliases: list[str], offered: Offered) -> tuple[int, str] | None:
    """The first column that an alias of this field names."""
    units = UNITS.get(name, ["", "1", "s"] if name == "wall" else ["", "1"])
    for alias, _, implied in (alias.partition("=") for alias in aliases):
        candidates = offered.get(_key_of(alias))
        if not candidates:
            continue
        # `Step` is an index and `Step (Sec)` a time; `Ah[Ah]` is a capacity and `Ah[Ah/kg]` is not.
        may_lack_unit = not (name == "step_time" and name_key(alias) == "step")
        fitting = [(index, unit) for index, unit in candidates if unit in units]
        unitless = [(index, unit) for index, unit in candidates if not unit and may_lack_unit]
        unknown = [
            (index, unit) for index, unit in candidates if unit and "/" not in unit and unit not in COUNTER_UNITS
        ]
        others = unknown if name in (*UNITS, "wall") else []
        if chosen := next(iter(fitting + unitless + others), None):
            return chosen[0], chosen[1] or implied.lower()
    return None


def columns(names: list[str], dialect: Dialect) -> Columns:
    offered: Offered = {}
    for index, name in enumerate(names):
        for key, unit in _spellings(name, dialect.is_general):
            offered.setdefault(key, []).append((index, unit))
    chosen = {name: _column_for(name, aliases, offered) for name, aliases in dialect.columns.items()}
    # Nothing says what an unknown program's bare `Capacity` counts, and a `Capacity (%)` is no counter.
    needs_a_unit = ALL_COUNTERS if dialect.is_general else set()
    return {name: own for name, own in chosen.items() if own and (name not in needs_a_unit or own[1] in UNITS[name])}


def _untaken(names: list[str], taken: Iterable[tuple[int, str]]) -> list[str]:
    """With those of the taken columns blank, so that the others keep their places."""
    places = {index for index, _ in taken}
    return ["" if index in places else name for index, name in enumerate(names)]


def _has_voltage_and_time(found: Columns) -> bool:
    return "voltage" in found and not found.keys().isdisjoint(["time", "step_time", "wall"])


def rivals(match: Match) -> dict[str, str]:
    """For the voltage and the current, the name of a column that would have been taken but for the chosen one."""
    spare = columns(_untaken(match.names, match.columns.values()), match.dialect)
    return {field: match.names[spare[field][0]] for field in ("voltage", "current") if field in spare}


def with_borrowed(match: Match) -> Match:
    """So that an export which is only like its vendor's keeps its clock, its cycles and its counters."""
    found = dict(match.columns)
    for other in (each for each in dialects().values() if not each.is_general):
        spare = columns(_untaken(match.names, found.values()), other)
        for group in BORROWED:
            if found.keys().isdisjoint(group):
                found |= {
                    name: spare[name]
                    for name in group
                    if name in spare and (name not in UNITS or spare[name][1] in UNITS[name])
                }
    return replace(match, columns=found)


def with_units_row(names: list[str], below: list[str]) -> list[str]:
    """The names, each with its unit where a row of units stands under them."""
    units = [cell.strip("()[]") for cell in below] + [""] * len(names)
    if sum(any(unit.lower() in known for known in UNITS.values()) for unit in units) < 2:
        return names
    return [
        f"{name} ({unit})" if name and unit and not UNIT.fullmatch(name) else name
        for name, unit in zip(names, units, strict=False)
    ]


def text_above(sheet: Sheet, row: int) -> str:
    return "\n".join(" ".join(cells) for cells in sheet.head[:row])


def _is_signed(sheet: Sheet, row: int, dialect: Dialect) -> bool:
    return bool(dialect.signature and re.search(dialect.signature, text_above(sheet, row + 1)))


def _best(sheet: Sheet, row: int, names: list[str], is_general: bool) -> Match | None:
    """The vendor that has signed the file, or else the one whose names fit most of this row."""
    ranked = []
    for vendor, dialect in dialects().items():
        found = columns(names, dialect) if dialect.is_general == is_general else {}
        if not _has_voltage_and_time(found):
            continue
        is_signed = _is_signed(sheet, row, dialect)
        if is_signed or len(found) >= dialect.least:
            ranked.append(((not FLOWS.isdisjoint(found), is_signed, len(found)), Match(vendor, row, names, found)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _headers(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """Each row that could be one, with its place."""
    head = sheet.head
    for row, names in enumerate(head):
        if sum(bool(name) and not NUMBER.fullmatch(name) for name in names) >= max(sum(map(bool, names)) / 2, 2):
            yield row, with_units_row(names, head[row + 1] if row + 1 < len(head) else [])


def recognise(sheet: Sheet, stated: Mapping[str, str | None]) -> Match | None:
    """The first header that names a current, a vendor's before any other. Or else a vendor's last that has none."""
    if stated:
        return _as_stated(sheet, {STATED_FIELDS.get(name, name): column for name, column in stated.items()})
    without_current = None
    for is_general in (False, True):
        for match in filter(None, (_best(sheet, row, names, is_general) for row, names in _headers(sheet))):
            if not FLOWS.isdisjoint(match.columns):
                return with_borrowed(_or_general(sheet, match))
            without_current = without_current if is_general else match
    return without_current and with_borrowed(without_current)


def _or_general(sheet: Sheet, match: Match) -> Match:
    """A table is not a vendor's just because some of its plain names are that vendor's too."""
    general = None if _is_signed(sheet, match.row, match.dialect) else _best(sheet, match.row, match.names, True)
    if not general:
        return match
    has_units = all(general.columns.get(name, (0, ""))[1] for name in ("time", "current"))
    is_all_plain = {index for index, _ in match.columns.values()} <= {index for index, _ in general.columns.values()}
    fits_better = len(general.columns) > len(match.columns) or (is_all_plain and "time" not in match.columns)
    needs_a_unit = is_all_plain and not general.columns.get("current", (0, ""))[1]
    return general if needs_a_unit or (has_units and fits_better) else match


def _as_stated(sheet: Sheet, stated: Mapping[str, str | None]) -> Match | None:
    """The first header that has all the columns which the user names. Its other columns are known as ever."""
    general = next(vendor for vendor, dialect in dialects().items() if dialect.is_general)
    for row, names in _headers(sheet):
        named = {field: column_named(column, field, names) for field, column in stated.items() if column}
        if None in named.values():
            continue
        taken = {column[0] for column in named.values() if column}
        others = _untaken(names, filter(None, named.values()))
        known = _best(sheet, row, names, is_general=False) or Match(
            general, row, names, columns(others, dialects()[general])
        )
        kept = {
            field: own
            for field, own in with_borrowed(known).columns.items()
            if field not in stated and own[0] not in taken
        }
        found = kept | {field: column for field, column in named.items() if column}
        if _has_voltage_and_time(found):
            return replace(known, columns=found)
    return None


def column_named(column: str, field: str, names: list[str]) -> tuple[int, str] | None:
    """By its whole name, or else by that without its unit."""
    spelt = [_spellings(name, True) if name else [] for name in names]
    whole = [index for index, name in enumerate(names) if name and name_key(name) == name_key(column)]
    fitting = whole or [index for index, own in enumerate(spelt) if name_key(column) in dict(own)]
    if not fitting:
        return None
    index = next((index for index in fitting if names[index] == column), fitting[0])
    units = [unit for _, unit in spelt[index] if unit and field in UNITS]
    return index, max(units, key=lambda unit: unit in UNITS[field], default="")


def likely_header(sheet: Sheet) -> list[str]:
    """For a refusal: the widest row of words that has none such under it."""
    rows = dict(_headers(sheet))
    is_over_data = [row for row in rows if row + 1 not in rows]
    return max((rows[row] for row in is_over_data), key=lambda names: sum(map(bool, names)), default=[])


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
        for name, (index, _) in columns(names, match.dialect).items():
            if name in INHERITED and name not in match.columns:
                place = pl.when(level == indent).then(index).when((level == 0) & (indent == 1)).then(index + glued)
                inherited[names[index]] = cells.list.get(place, null_on_oob=True).replace("", None).forward_fill()
    names = [*inherited, *match.names[depth:]]
    rows = sheet.rows[match.row + 1 :].with_columns(whole=pl.concat_list(*inherited.values(), cells.list.slice(depth)))
    header = pl.DataFrame({"line": [sheet.rows["line"][match.row]], "cells": [names]})
    flat = header.vstack(rows.filter(level >= depth).select("line", cells="whole"))
    flat_match = with_borrowed(Match(match.vendor, 0, names, columns(names, match.dialect)))
    return Sheet(sheet.name, flat, sheet.separator, sheet.torn), flat_match
