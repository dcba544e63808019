"""Whether dates such as 01/02/03 have their day, their month or their year first."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from scripts.errors import Ambiguous
from scripts.formats.date_fields import ORDERS, Order
from scripts.formats.dates import SpeltColumn, is_plain_iso
from scripts.units import SECONDS_PER_DAY

A_DATE = re.compile(r"\b\d\d?[-/]\d\d?[-/]\d{4}\b")
HALF_A_DAY, NEARLY_A_YEAR = SECONDS_PER_DAY / 2, 360 * SECONDS_PER_DAY
LEAST_STEPS, BREAK_STEPS = 13, 4  # a record of so many steps has a break where one is so many times the usual


@dataclass(frozen=True)
class PossibleOrders:
    """The orders that a column leaves open."""

    orders: tuple[Order, ...] = ORDERS
    example: str = ""  # a cell on which they differ

    @property
    def are_in_doubt(self) -> bool:
        return len(self.orders) > 1 and bool(self.example)

    @property
    def only(self) -> Order:
        if self.are_in_doubt:
            raise Ambiguous(
                f"`{self.example}` could have its day, month and year in several orders. "
                f"Set `date_order` to {' or '.join(self.orders)}, for all files or for this one."
            )
        return self.likeliest

    @property
    def likeliest(self) -> Order:
        return self.orders[0]

    def as_in(self, preamble: str) -> Self:
        """The same program wrote the dates above the header, and one of them may have a day past the twelfth."""
        if not self.are_in_doubt:
            return self
        theirs = candidates([pl.Series(A_DATE.findall(preamble), dtype=pl.String)]).orders
        return replace(self, orders=tuple(order for order in self.orders if order in theirs) or self.orders)


def candidates(parts: Iterable[pl.Series]) -> PossibleOrders:
    """From as many of a column's parts as it takes. Custom decides only where the dates themselves do not."""
    left, unusual, example, last = list(ORDERS), set[Order](), "", pl.Series(dtype=pl.String)
    for part in parts:
        distinct = pl.concat([last, part]).drop_nulls().unique(maintain_order=True)
        last = distinct.tail(1)
        if is_plain_iso(distinct):
            break
        cells = SpeltColumn(distinct)
        if not (open_ones := [each for each in cells.spellings.values() if each.depends_on_order]):
            if cells.spellings:
                break
            continue
        unusual.update(frozenset.intersection(*(each.unusual for each in open_ones)))
        clocks = _fittest({order: cells.read(order).clock for order in left})
        left = list(clocks)
        if len(left) == 1:
            return PossibleOrders(tuple(left))
        usual = [clock for order, clock in clocks.items() if order not in unusual] or list(clocks.values())
        differs = pl.select(pl.any_horizontal(clock.ne_missing(usual[0]) for clock in usual)).to_series()
        example = example or next(iter(distinct.filter(differs)), "")
    likely = [order for order in left if order not in unusual] or left
    return PossibleOrders(tuple(likely), example)


def _fittest(clocks: Mapping[Order, pl.Series]) -> dict[Order, pl.Series]:
    """Those that read the most cells. Then each test, in turn, rules out those that fail it if another passes."""
    most = max(clock.count() for clock in clocks.values())
    left = {order: clock for order, clock in clocks.items() if clock.count() == most}
    for test in PLAUSIBLE:
        if len(left) > 1:
            left = {order: clock for order, clock in left.items() if test(clock.drop_nulls())} or left
    return left


def _steps(clock: pl.Series) -> pl.Series:
    return clock.diff().dt.total_seconds().drop_nulls().abs()


def _runs_over_midnight(clock: pl.Series) -> bool:
    """Samples within a day do so in only one order. In the others, each day stands alone."""
    return bool((_steps(clock.sort()) >= HALF_A_DAY).sum() < clock.dt.date().n_unique() - 1)


def _is_not_yearly(clock: pl.Series) -> bool:
    """With the day taken for the year, each new date is a year on."""
    steps = _steps(clock.dt.truncate("1d").unique(maintain_order=True))
    return bool(2 * (steps >= NEARLY_A_YEAR).sum() <= len(steps))


def _has_no_break(clock: pl.Series) -> bool:
    """The first of each month, for years, is a steady record. The first twelve days of each January are not."""
    steps = _steps(clock)
    return len(steps) >= LEAST_STEPS and bool((steps <= BREAK_STEPS * steps.sort()[len(steps) // 2]).all())


PLAUSIBLE: tuple[Callable[[pl.Series], bool], ...] = (_runs_over_midnight, _is_not_yearly, _has_no_break)
