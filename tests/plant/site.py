"""A site's export written from columns, and the rows of its review."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tests.plant.made import process, review_of

MARCH = datetime(2026, 3, 1, tzinfo=UTC)
DAY = 144  # rows, at ten minutes each


def export(start=MARCH, minutes=10, without=(), **columns):
    """None is an empty cell, and `without` are rows that are left out."""
    rows = len(next(iter(columns.values())))
    times = [f"{start + timedelta(minutes=minutes * row):%FT%TZ}" for row in range(rows)]
    cells = {name: ["" if cell is None else str(cell) for cell in column] for name, column in columns.items()}
    table = pl.DataFrame({"time": times} | cells).filter(~pl.int_range(pl.len()).is_in(list(without)))
    return table.write_csv(quote_style="never")


def noise(rows, level=50):
    return [level + (row * 37 % 101 - 50) / 100 for row in range(rows)]


def on_change(values):
    return [value if not row or value != values[row - 1] else None for row, value in enumerate(values)]


def built(*exports, table=None, **changes):
    return process(exports=exports, tag_table=table, **{"max_gap_minutes": "auto"} | changes)


def reviewed(*exports, table=None, **changes):
    return review_of(built(*exports, table=table, **changes))


def column(review, tag, name, period="day"):
    return review.summary.filter(tag=tag, period=period)[name].to_list()


def hours_in_states(review, tag, period="month"):
    rows = review.states.filter(tag=tag, period=period).select("state", "hours", "entries").rows()
    return {state: (round(hours, 6), entries) for state, hours, entries in rows}
