"""Which of an export's columns hold values, and which give each one its time, its tag and its quality."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from scripts.plant.ingest.layout import NUMBER, OWN_QUALITY, Layout

GOOD = r"(?i)^(good|ok$|192(\.0)?$)"


@dataclass(frozen=True)
class Signal:
    """The fields that are numbers are columns."""

    name: str
    value: int
    time: int
    quality: int | None
    tag: int | None = None  # in a long export


def _names_tags(cells: pl.Series) -> bool:
    """A column called `id` may also be a measurement. Tags are words, or else they recur."""
    first = cells.drop_nulls().head(1).to_list()
    return not all(map(NUMBER.fullmatch, first)) or 2 * cells.n_unique() <= len(cells)


def _qualities_among(candidates: set[int], bodies: Iterable[pl.DataFrame]) -> set[int]:
    """A pump's status is a signal. A status that says Good, or 192, anywhere in the file is a quality."""
    undecided, parts = set(candidates), iter(bodies)
    while undecided and (cells := next(parts, None)) is not None:
        undecided -= {index for index in undecided if cells[str(index)].cast(pl.String).str.contains(GOOD).any()}
    return candidates - undecided


def signals(
    bodies: Iterator[pl.DataFrame], found: Layout, clocks: dict[int, pl.Series], left_out: Collection[str]
) -> list[Signal]:
    """The first of the bodies mostly decides. `clocks` are its columns of times."""
    body = next(bodies)
    names = found.names[: body.width - 1]
    finest = max(clocks, key=lambda index: clocks[index].n_unique())
    tag, value, quality = map(found.role, ("tag", "value", "quality"))
    if tag is not None and value is not None and _names_tags(body[str(tag)]):
        return [Signal(names[value], value, finest, quality, tag)]

    known = set(names)
    suffixed = {
        index: match[1]
        for index, name in enumerate(names)
        if (match := OWN_QUALITY.fullmatch(name)) and match[1] in known
    }
    candidates = {index for index in (*suffixed, quality) if index is not None}
    named = {index for index in candidates if "qual" in names[index].lower()}
    qualities = named | _qualities_among(candidates - named, chain([body], bodies))
    quality = quality if quality in qualities else None
    own = {name: index for index, name in suffixed.items() if index in qualities}
    paired = list(clocks) == list(range(0, len(names), 2))  # time, value, time, value
    no_values = {*clocks, quality, *own.values()}
    result, seen = [], Counter[str]()
    for index, name in enumerate(names):
        # A first column with no name, beside a column of times, only numbers the rows.
        numbers_rows = not name and not index
        if not (numbers_rows or name in left_out or index in no_values):
            name = name or f"column {index + 1}"
            seen[name] += 1
            distinct = f"{name} ({seen[name]})" if seen[name] > 1 else name
            result.append(Signal(distinct, index, index - 1 if paired else finest, own.get(name, quality)))
    return result
