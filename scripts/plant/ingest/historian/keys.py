"""Which columns tell an export's series apart. Some say so by their names, and series_keys.py finds the rest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian import series_keys
from scripts.plant.ingest.historian.columns import LEAST_ROWS, Columns
from scripts.plant.ingest.historian.series_keys import KeyCandidates, recurs
from scripts.plant.ingest.historian.times import ExportClock

AT_EACH_END = 32  # of a wide table's columns. One in its middle is a key only if its name says so.


@dataclass(frozen=True)
class Keys:
    columns: list[int]  # in the order in which they make a tag's name
    doubtful: int | None = None  # may be another, or a state
    is_likelier_a_state: bool = False


def tag_column(columns: Columns) -> int | None:
    """In a long export. A column called `id` may also be a measurement: tags are words, or whole numbers that recur."""
    for column in map(columns.named, ([name] for name in (*known.TAG, *known.FIELD))):
        if column is None or not len(cells := columns.cells(column)):
            continue
        if column not in columns.numeric or (columns.whole_numbers(column) is not None and recurs(cells)):
            return column
    return None


def identifies(columns: Columns, column: int) -> bool:
    """Its name and its cells say which thing each row is of. A bare `Turbine` may be that thing's state or power."""
    thing, key = known.THING.fullmatch(columns.keys[column]), columns.keys[column]
    if not (thing or key in known.TAG) or not len(cells := columns.cells(column)):
        return False
    is_explicit = bool(not thing or thing["suffix"])
    if not is_explicit and columns.is_described(column):
        return False
    if column in columns.numeric:
        return (is_explicit or key in known.NUMBERED_THINGS) and columns.whole_numbers(column) is not None
    return is_explicit or (cells.str.contains(r"\d").all() and not columns.holds_states(column))


def find_keys(columns: Columns, tag: int | None, generic: Sequence[int], clock: ExportClock) -> Keys:
    """`generic` are the columns of values that have no name of their own. Any that identifies a thing is taken."""
    table, free, title = columns.table, columns.free, columns.table.title_column
    identifiers = [column for column in free if identifies(columns, column)]
    stands_alone = tag is not None and columns.keys[tag] in known.TAG
    named = _by_name(columns, [] if stands_alone else identifiers) + ([] if tag is None else [tag])
    if table.is_labelled and generic and not named:
        named.append(title)
    columns.take([*named, *identifiers])

    candidates = _candidates(columns, [column for column in free if column not in named], identifiers, generic)
    watched = [*candidates.texts, *(column for column in candidates.numbers if column in candidates.likely)]
    if title not in named and (table.first_title is not None or len(table.opening.remarks)):
        watched.append(title)
    sample = series_keys.sample_of(table.cells(), watched)
    texts = [column for column in watched if column not in candidates.numbers]

    def is_key_by_its_name(column: int) -> bool:
        """Now that all of its values are known."""
        cells = sample[str(column)]
        values = cells.drop_nulls().n_unique()
        if column == title:
            return table.is_labelled and values > 1 and tag is None
        if column in identifiers:  # whose merged cell stood alone in the opening
            return values > 1 and 2 * cells.count() < len(cells) and not stands_alone
        is_only_thing = column in candidates.likely and values == 1 and recurs(cells)
        return is_only_thing and tag is None and not known.MACHINE.fullmatch(columns.keys[column])

    named += filter(is_key_by_its_name, texts)
    texts = [column for column in texts if column not in named]
    sample = sample.with_columns(clock.local(sample).alias(series_keys.TIME))
    found = series_keys.find(sample, named, replace(candidates, texts=texts))
    return Keys(
        columns=sorted(found.keys, key=lambda column: (column == tag, column != title, column)),
        doubtful=found.doubtful,
        is_likelier_a_state=found.is_likelier_a_state
        or (found.doubtful is not None and bool(known.MACHINE.fullmatch(columns.keys[found.doubtful]))),
    )


def _by_name(columns: Columns, identifiers: Iterable[int]) -> list[int]:
    """These are keys even where they never change, since the next file may be of another thing."""
    of_product = re.compile(columns.table.layout.product.keys)
    named = [column for column in columns.free if columns.names[column] and of_product.fullmatch(columns.names[column])]
    by_thing: dict[str, int] = {}  # of `site_no` and `site_name`, the first
    for column in identifiers:
        cells, rows = columns.cells(column), len(columns.table.opening.cells)
        is_filled_once = cells.n_unique() == 1 and 2 * len(cells) < rows
        is_of_each_part = len(cells) > LEAST_ROWS and cells.n_unique() == rows
        if column not in named and not is_filled_once and not is_of_each_part:
            by_thing.setdefault(re.sub(rf"s?(?:{known.IDENTIFIER})$", "", columns.keys[column]), column)
    return [*named, *by_thing.values()]


def _candidates(
    columns: Columns, free: Sequence[int], identifiers: Sequence[int], generic: Sequence[int]
) -> KeyCandidates:
    likely = {
        column
        for column in free
        if (known.THING.fullmatch(columns.keys[column]) or columns.keys[column] in known.FIELD)
        and not (columns.holds_states(column) or (columns.is_described(column) and column not in identifiers))
    }
    looked_at = sorted({*free[:AT_EACH_END], *free[-AT_EACH_END:], *likely, *identifiers} & set(free))
    numbers = [column for column in looked_at if column in columns.numeric and column not in identifiers]
    texts = [
        column
        for column in looked_at
        if column not in numbers
        and len(columns.cells(column))
        and (columns.keys[column] in known.DESCRIPTION or not known.NOTES.fullmatch(columns.keys[column]))
    ]
    return KeyCandidates(texts, numbers, generic, likely)
