"""A short report as a record, so that its Markdown, its printed page and its sheet all say the same.

Its text is plain. templates/document.md.j2, templates/document.html.j2 and document_sheet.py each write it out.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Self

DIGITS, MOST_DECIMALS = 4, 9
PARETO_ROWS = 5


@dataclass(frozen=True)
class Cell:
    value: float | str | None
    decimals: int = 0
    suffix: str = ""  # of a number

    @property
    def text(self) -> str:
        if self.value is None or isinstance(self.value, str):
            return self.value or ""
        return f"{round(self.value, self.decimals) + 0.0:,.{self.decimals}f}".replace("-", "−") + self.suffix


def decimals_for(values: Iterable[float | None], digits: int = DIGITS) -> int:
    """That give the largest so many digits."""
    largest = max((abs(value) for value in values if value), default=0)
    return min(max(digits - 1 - math.floor(math.log10(largest)), 0), MOST_DECIMALS) if largest else 0


class Cause(NamedTuple):
    name: str
    hours: float
    times: int


@dataclass(frozen=True)
class DocumentTable:
    heads: list[str]
    rows: list[list[Cell]]
    is_pareto: bool = False  # its columns are those that `pareto` gives

    @classmethod
    def pareto(cls, title: str, causes: Sequence[Cause]) -> Self:
        """The most hours first. Those that it has no room for share the last row."""
        shown = sorted(causes, key=lambda cause: (-cause.hours, cause.name))
        if len(rest := shown[PARETO_ROWS:]) > 1:
            others = Cause(f"{len(rest):,} others", sum(each.hours for each in rest), sum(each.times for each in rest))
            shown = [*shown[:PARETO_ROWS], others]
        whole = sum(cause.hours for cause in shown)
        shares, decimals = [100 * cause.hours / whole for cause in shown], decimals_for([shown[0].hours], digits=3)
        rows = [
            [Cell(name), Cell(hours, decimals), Cell(times), Cell(share, 0, "%"), Cell(so_far, 0, "%")]
            for (name, hours, times), share, so_far in zip(shown, shares, accumulate(shares), strict=True)
        ]
        return cls([title, "Hours", "Begun", "Share", "So far"], rows, is_pareto=True)


@dataclass(frozen=True)
class Plot:
    """A figure by day or by month."""

    title: str
    names: list[str]
    values: list[float | None]
    is_partial: list[bool]
    has_bars: bool  # or else a line

    @property
    def scale(self) -> list[Cell]:
        """Its lowest and highest value. Bars start at zero."""
        known = [value for value in self.values if value is not None] + [0.0] * self.has_bars
        decimals = decimals_for([max(known) - min(known) or max(known)], digits=3)
        return [Cell(min(known), decimals), Cell(max(known), decimals)]


@dataclass(frozen=True)
class DocumentSection:
    """Its parts stand in this order."""

    heading: str
    text: str
    items: list[str] = field(default_factory=list)
    tables: list[DocumentTable] = field(default_factory=list)
    note: str = ""
    plots: list[Plot] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    lead: str
    sections: list[DocumentSection]
    footer: str
