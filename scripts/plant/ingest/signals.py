"""Which of an export's columns hold values, and which give each one its time, its tag and its quality."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from scripts.plant.ingest.layout import NUMBER, OWN_QUALITY, Layout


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


def _reads_as_quality(cells: pl.Series) -> bool:
    """A pump's status is a signal. A status that says Good, or 192, is a quality."""
    return bool(cells.str.contains(r"(?i)^(good|ok$|192$)").any())


def signals(body: pl.DataFrame, found: Layout, clocks: dict[int, pl.Series], left_out: Collection[str]) -> list[Signal]:
    names = found.names[: body.width - 1]
    finest = max(clocks, key=lambda index: clocks[index].n_unique())
    tag, value, quality = map(found.role, ("tag", "value", "quality"))
    if tag is not None and value is not None and _names_tags(body[str(tag)]):
        return [Signal(names[value], value, finest, quality, tag)]

    def is_quality(index: int) -> bool:
        return "qual" in names[index].lower() or _reads_as_quality(body[str(index)])

    quality = quality if quality is not None and is_quality(quality) else None
    known = set(names)
    suffixed = ((OWN_QUALITY.fullmatch(name), index) for index, name in enumerate(names))
    own = {match[1]: index for match, index in suffixed if match and match[1] in known and is_quality(index)}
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
