"""The report's tables of events and stops, with their Pareto: the causes, the most time first."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.formula import running_condition
from scripts.plant.report.own_events import NamedEvents
from scripts.reporting.document import Cause, Cell, DocumentTable, decimals_for
from scripts.reporting.prose import shortened

MOST_NAMES, MOST_PARETOS, LONGEST_NAME = 6, 4, 26


def tables(
    events: Sequence[NamedEvents], running_when: str | None, tags: Sequence[Column], states: str
) -> list[DocumentTable]:
    causes = [*_of_stops(running_when, tags, states), *(each for own in events for each in _of_events(own))]
    paretos = [DocumentTable.pareto(title, _with_short_names(own)) for title, own in causes if len(own) > 1][
        :MOST_PARETOS
    ]
    heads = ["Event", "Begun", "Hours", "Mean length, h", "Mean time between, h"]
    return [DocumentTable(heads, list(map(_row, events[:MOST_NAMES]))), *paretos] if events else paretos


def _row(own: NamedEvents) -> list[Cell]:
    whole, name = own.whole, Cell(own.notes.name)
    if not (whole["hours"] or whole["hours_between"]):
        return [name, Cell("no data"), *[Cell(None)] * 3]
    hours = (whole[figure] for figure in ("hours", "mttr_hours", "mtbf_hours"))
    return [name, Cell(whole["count"]), *(Cell(each, decimals_for([each], digits=3)) for each in hours)]


def _of_events(own: NamedEvents) -> Iterator[tuple[str, list[Cause]]]:
    for key, rows in [("label", own.by_label), ("asset", own.by_asset)]:
        causes = [Cause(row[key] or "no label", row["hours"], row["count"]) for row in rows if row["hours"]]
        yield f"{own.notes.name}, by {key}", causes


def _of_stops(running_when: str | None, tags: Sequence[Column], states: str) -> Iterator[tuple[str, list[Cause]]]:
    """Where one state tells whether the plant runs, its other states tell why it stood."""
    condition = running_condition(running_when, tags)
    if not condition or len(condition.inputs) > 1 or (tag := tags[condition.inputs[0]]).kind is not Kind.STATE:
        return
    months = pl.scan_parquet(states, glob=False).filter(period="month", tag=tag.name)
    sums = months.group_by("state").agg(pl.col("hours", "entries").sum()).collect()
    codes = np.array([tag.words.index(state) if tag.words else float(state) for state in sums["state"]], np.float64)
    yield "Stops, by state", [Cause(*row) for row in sums.filter(condition([codes]) == 0).rows()]


def _with_short_names(causes: Sequence[Cause]) -> list[Cause]:
    names = shortened([cause.name for cause in causes], LONGEST_NAME)
    return [cause._replace(name=name) for cause, name in zip(causes, names, strict=True)]
