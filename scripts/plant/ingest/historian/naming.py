"""Name an export's tags from its keys and its columns, and note what the file says of each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from scripts.errors import Refusal
from scripts.plant.ingest.historian.signals import ColumnRoles
from scripts.plant.ingest.historian.table import Table
from scripts.plant.model.arrays import Ints
from scripts.plant.model.birth import MAX_TAGS
from scripts.plant.model.readings import TEXT

JOINT = "/"  # between the parts of a tag's name


@dataclass(frozen=True)
class TagDescription:
    """What an export says of a tag."""

    description: str = ""
    unit: str = ""


Declared = dict[str, TagDescription]


def require_few_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise Refusal(
            f"it has {count:,} tags or more, and the limit is {MAX_TAGS:,}. "
            "Check which column names them, or share them between folders."
        )


class Naming:
    """A row's series is its keys as one name. `prefix` goes before each tag's, and `ignored` is the setting."""

    def __init__(self, table: Table, roles: ColumnRoles, prefix: str, ignored: list[str]) -> None:
        self._layout, self._roles, self.prefix, self._ignored = table.layout, roles, prefix, ignored
        self.left_out: dict[str, str] = {}  # by tag: the name under which it was left out
        # A key that most rows leave empty is a merged cell, and holds for those below. Each has its last entry.
        opening = table.opening.cells
        merged = (key for key in roles.keys.columns if 2 * opening[str(key)].count() < len(opening))
        self._merged: dict[int, str | None] = dict.fromkeys(merged)

    @cached_property
    def column_tags(self) -> list[str]:
        """Each signal's, in a table that has no keys."""
        return [self._tag(None, signal.name) for signal in self._roles.signals]

    def series(self, cells: pl.DataFrame) -> pl.Series | None:
        """Give it each part in turn."""
        keys = {key: cells[str(key)].cast(pl.String) for key in self._roles.keys.columns}
        for key, above in self._merged.items():
            filled = pl.Series(str(key), [above], pl.String).append(keys[key]).forward_fill()
            keys[key], self._merged[key] = filled[1:], filled[-1]
        if not keys:
            return None
        joined, *more = keys.values()
        if more or joined.has_nulls():
            joined = pl.select(pl.concat_str(joined, *more, separator=JOINT, ignore_nulls=True)).to_series()
        # A row with no key is of the columns' own tags, unless keys alone name them.
        return joined if all(signal.name for signal in self._roles.signals) else joined.replace("", None)

    def declare(self, cells: pl.DataFrame, series: pl.Series | None, declared: Declared) -> None:
        layout = self._layout
        # A column with no name is a tag only if it holds something.
        signals = [each for each in self._roles.signals if layout.names[each.value] or cells[str(each.value)].count()]
        for name, description in self._descriptions(cells, series).items():
            is_unwanted = name and (name in self._ignored or re.fullmatch(layout.product.bookkeeping, name))
            for signal in signals:
                tag = self._tag(name, signal.name)
                if is_unwanted or tag in self._ignored:
                    self.left_out[tag] = name if name and is_unwanted else tag
                elif (known := declared.get(tag)) is None or (description and not known.description):
                    declared[tag] = TagDescription(
                        description or layout.descriptions[signal.value], layout.units[signal.value]
                    )
            require_few_tags(len(declared))

    def tags(self, series: pl.Series | None, row: Ints, signal: Ints) -> pl.Series:
        """For the readings in these rows and of these signals."""
        names = [each.name for each in self._roles.signals]
        if series is None:
            return pl.Series(self.column_tags, dtype=TEXT).gather(signal)
        if not any(names) and not self.prefix:
            return series.cast(TEXT).gather(row)
        distinct = series.unique().drop_nulls()
        tags = pl.Series([self._tag(own, name) for own in distinct for name in names], dtype=TEXT)
        first_tag = series.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64) * len(names)
        return tags.gather(first_tag.gather(row) + signal)

    def _tag(self, series: str | None, signal: str) -> str:
        return self.prefix + JOINT.join(filter(None, [series, signal]))

    def _descriptions(self, cells: pl.DataFrame, series: pl.Series | None) -> Mapping[str | None, str | None]:
        """For each series in these rows."""
        if series is None:
            return {None: None}
        if self._roles.description is None:
            return dict.fromkeys(series.unique(maintain_order=True).drop_nulls())
        rows = pl.DataFrame({"series": series, "text": cells[str(self._roles.description)].cast(pl.String)})
        by_series = rows.drop_nulls("series").group_by("series", maintain_order=True)
        return dict(by_series.agg(pl.col("text").first(ignore_nulls=True)).iter_rows())
