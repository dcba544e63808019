"""The key figures as the report shows them: a table with the change from the period before, and a few plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model.arithmetic import arc
from scripts.plant.model.contract import Column, Kind
from scripts.plant.report.comparing import Compared
from scripts.plant.report.key_figures import KeyFigure, Value
from scripts.reporting.document import Cell, Plot, decimals_for

WELL_COVERED = 95  # per cent
# Two periods are compared if the lesser share of the time with data is at least so much of the greater.
ALIKE_FOR_A_TOTAL, ALIKE_FOR_OTHERS = 0.9, 0.8
NOTICEABLE = 0.15  # per cent
PLOTS, LEAST_PLOTTED, MOST_DAYS, MOST_MONTHS = 2, 3, 93, 60
NOT_COMPARABLE, EQUAL_TIME = "not comparable", "for equal time"


@dataclass(frozen=True)
class FigureRow:
    name: str
    unit: str
    is_a_total: bool
    whole: Value
    compared: Sequence[Value] = ()  # the period before, and the latest
    angle: Column | None = None  # its tag, if it is one

    @property
    def decimals(self) -> int:
        return decimals_for(value.amount for value in self.compared or [self.whole])

    def cell(self, value: Value) -> Cell:
        if value.amount is None:
            return Cell("no data" if value.coverage_pct is not None else "stopped")
        remark = f" ({round(value.coverage_pct or 0) or '<1'}% data)" if value.is_under(WELL_COVERED) else ""
        return Cell(value.amount, min(self.decimals, decimals_for([value.amount])), remark)

    def change(self, periods: Compared) -> str:
        """A total's is a percentage, and any other's a difference, since a percentage of a temperature says nothing."""
        before, latest = self.compared
        if before.amount is None or latest.amount is None:
            return ""
        lesser, greater = sorted(each.counted_share for each in self.compared)
        if not lesser or lesser < (ALIKE_FOR_A_TOTAL if self.is_a_total else ALIKE_FOR_OTHERS) * greater:
            return NOT_COMPARABLE
        if not (self.is_a_total and before.amount > 0 and latest.amount >= 0):
            first, second = np.array([before.amount, latest.amount])
            difference = float(arc(self.angle, first, second) if self.angle else second - first)
            return _signed(difference, self.decimals, " points" if self.unit == "%" else f" {self.unit}")
        longer = periods.latest.length_us * latest.counted_share / (periods.before.length_us * before.counted_share)
        plain, equal = (100 * (latest.amount / before.amount / each - 1) for each in (1, longer))
        return _signed(plain, 1, "%") + f" ({_signed(equal, 1, '%')} {EQUAL_TIME})" * (abs(equal - plain) > NOTICEABLE)


def row_of(figure: KeyFigure, overall: pl.DataFrame, compared: Sequence[Value]) -> FigureRow:
    whole = figure.value(overall[figure.places])
    return FigureRow(
        figure.name,
        figure.unit,
        figure.function == "total",
        whole,
        compared,
        figure.tag if figure.tag.kind is Kind.ANGLE else None,
    )


def plots(
    figures: Sequence[KeyFigure], tags: Sequence[Column], summary: pl.LazyFrame, calendar: pl.DataFrame
) -> list[Plot]:
    """Of the first figures, by day or, in a long review, by month."""
    period = "day" if len(calendar.filter(period="day")) <= MOST_DAYS else "month"
    rows, found = calendar.filter(period=period).tail(MOST_DAYS if period == "day" else MOST_MONTHS), []
    names = rows["day"].dt.to_string("%Y-%m-%d" if period == "day" else "%Y-%m").to_list()
    is_cut = (100 * rows["hours"] < WELL_COVERED * rows["full_hours"]).to_list()
    for figure in figures[:PLOTS] if len(rows) >= LEAST_PLOTTED else ():
        own = summary.filter(pl.col("tag").is_in([tags[place].name for place in figure.places]), period=period)
        by_start = own.collect().partition_by("start", as_dict=True)
        values = [figure.value(by_start[start,]) for start in rows["start"]]
        is_partial = [cut or value.is_under(WELL_COVERED) for cut, value in zip(is_cut, values, strict=True)]
        if any(value.amount is not None for value in values):
            title = f"{figure.name}, by {period}" + (f", in {figure.unit}" if figure.unit else "")
            found.append(Plot(title, names, [value.amount for value in values], is_partial, figure.function == "total"))
    return found


def _signed(change: float, decimals: int, unit: str) -> str:
    return ("+" * (round(change, decimals) > 0) + Cell(change, decimals, unit).text).strip()
