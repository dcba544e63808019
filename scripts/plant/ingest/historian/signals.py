"""Give an export's columns their roles: which hold values, and which give each its time, series, unit and quality.

What the user states comes first. The rest are given in the order in which they are surest.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.columns import Columns, nearest_to_left
from scripts.plant.ingest.historian.keys import Keys, find_keys, identifies, tag_column
from scripts.plant.ingest.historian.options import ExportOptions
from scripts.plant.ingest.historian.quality_columns import found_for_each, quality_columns, stated_for_each
from scripts.plant.ingest.historian.series_keys import FIRST_ROWS
from scripts.plant.ingest.historian.table import Table
from scripts.plant.ingest.historian.times import ExportClock


@dataclass(frozen=True)
class SignalColumns:
    name: str  # empty where the keys alone name its tags
    value: int
    clock: ExportClock
    qualities: tuple[int, ...]


@dataclass(frozen=True)
class ColumnRoles:
    """The numbers are columns."""

    signals: list[SignalColumns]
    keys: Keys
    unit: int | None
    description: int | None
    has_numbers: bool  # in some signal's column

    @property
    def clocks(self) -> list[ExportClock]:
        return list(dict.fromkeys(signal.clock for signal in self.signals))

    @property
    def qualities(self) -> list[int]:
        return sorted({column for signal in self.signals for column in signal.qualities})


def roles(table: Table, clocks: Sequence[ExportClock], options: ExportOptions) -> ColumnRoles:
    columns, stated = Columns(table, options.general.historian_ignore, options.described), options.stated
    columns.take(column for clock in clocks for column in clock.columns.columns)
    clocks = [each for each in clocks if not known.OTHER_TIME.search(columns.names[each.columns.columns[0]])] or clocks
    finest = _finest(table, clocks)
    stated_values, stated_keys, stated_qualities = map(columns.stated, (stated.values, stated.keys, stated.quality))
    columns.take([*stated_values, *stated_keys, *stated_qualities])
    columns.take(columns.beside_the_table())
    columns.take([column for column in columns.free if columns.holds_times(column) and not identifies(columns, column)])

    # A long export has one value in a row, in a column whose name says no more than that.
    generic = _generic_values(columns, stated_values)
    columns.take(generic)
    tag = tag_column(columns) if generic and stated.keys is None else None
    columns.take([tag, *filter(columns.numbers_rows, set(columns.free) - {tag})])
    one_in_a_row = bool(generic) and (tag is not None or not _has_other_values(columns))

    # What the tag table calls a state is no quality and no key, whatever it looks like.
    states = [] if one_in_a_row else [each for each in columns.free if columns.names[each].casefold() in options.states]
    columns.take(states)
    qualities = quality_columns(columns, one_in_a_row) if stated.quality is None else []
    columns.take(qualities)
    keys = Keys(stated_keys) if stated.keys is not None else find_keys(columns, tag, generic, finest)
    columns.take(keys.columns)
    unit, description = (columns.named(role) if generic else None for role in (known.UNIT, known.DESCRIPTION))
    columns.take([unit, description])

    is_long = one_in_a_row and bool(keys.columns)
    others = [] if is_long else [column for column in columns.free if not columns.holds_notes(column)]
    values = stated_values or sorted([*generic, *states, *others])
    last_key_is_a_tag = bool(keys.columns) and columns.keys[keys.columns[-1]] in known.TAG
    names = [""] * len(values) if is_long or (len(values) == 1 and last_key_is_a_tag) else _names(columns, values)
    of_each = found_for_each(columns, values, qualities) if qualities else stated_for_each(values, stated_qualities)
    signals = map(
        SignalColumns, names, values, _clock_of_each(columns, values, clocks) or [finest] * len(values), of_each
    )
    return ColumnRoles(list(signals), keys, unit, description, not columns.numeric.isdisjoint(values))


def _generic_values(columns: Columns, stated: Sequence[int]) -> list[int]:
    if stated:
        return list(stated) if len(stated) == 1 else []
    plain = columns.named(known.VALUE)
    if plain is None or (columns.keys[plain] == "state" and columns.named(known.TAG) is None):
        return [column for column in columns.free if known.TYPED_VALUE.fullmatch(columns.keys[column])]
    return [plain] if columns.keys.count(columns.keys[plain]) == 1 else []


def _has_other_values(columns: Columns) -> bool:
    numeric = (column for column in columns.free if column in columns.numeric)
    codes = (*known.QUALITY, *known.STATUS, *known.DOUBT, *known.FAULT)
    return any(columns.keys[column] not in codes and not identifies(columns, column) for column in numeric)


def _names(columns: Columns, values: Sequence[int]) -> list[str]:
    names, seen = [], Counter[str]()
    for column in values:
        name = columns.names[column] or f"column {column + 1}"
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return names


def _finest(table: Table, clocks: Sequence[ExportClock]) -> ExportClock:
    """Among equals, the first whose zone the file gives."""
    if len(clocks) == 1:
        return clocks[0]
    opening = table.opening.cells.head(FIRST_ROWS)
    return max(clocks, key=lambda clock: (clock.local(opening).n_unique(), clock.names_its_zone(opening)))


def _clock_of_each(columns: Columns, values: Sequence[int], clocks: Sequence[ExportClock]) -> list[ExportClock] | None:
    """Where several share the values: each is named after one, or they stand alike before their own.

    They do if each stands before as many as the others, or if they have one name, but for a number.
    """
    if len(clocks) == 1:
        return None
    by_place = dict(sorted((clock.columns.columns[0], clock) for clock in clocks))
    by_stem = {known.stem(columns.names[place]): clock for place, clock in by_place.items()}
    stems = [known.stem(columns.names[column]) for column in values]
    if len(by_stem) > 1 and set(stems) <= by_stem.keys():
        return [by_stem[stem] for stem in stems]
    places = list(by_place)
    to_left = {column: nearest_to_left(places, column) for column in values}
    shares = Counter(place for column, place in to_left.items() if columns.names[column] or len(columns.cells(column)))
    names = [re.sub(r"\d", "", columns.keys[place]) for place in shares if place is not None]
    if len(set(names)) < len(names) or (shares.keys() == by_place.keys() and len(set(shares.values())) == 1):
        return [by_place.get(place or 0, clocks[0]) for place in to_left.values()]
    return None
