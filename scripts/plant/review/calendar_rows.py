"""The shifts, days and months that a review has rows for, on the site's calendar."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from scripts.plant.model.arrays import Floats, Ints
from scripts.plant.model.by_tag import ranges
from scripts.plant.model.local_time import local, when_clocks_show
from scripts.plant.model.timeline import Span

DAY = timedelta(days=1)
Length = Literal["shift", "day", "month", "whole"]


class CalendarPeriod(NamedTuple):
    period: Length
    shift: str | None
    start_us: int  # by which it is named
    span: Span  # the part of it that is reviewed
    full: Span


@dataclass(frozen=True)
class Calendar:
    zone: str
    shifts: Mapping[str, str]  # in the order of the day, each with its start as HH:MM

    def rows(self, first_us: int, last_us: int) -> list[CalendarPeriod]:
        """All that hold any moment from the first to the last: the shifts, then the days, then the months."""
        first, last = (local(each, self.zone).date() for each in (first_us, last_us))
        days = [first + number * DAY for number in range(-1, (last - first).days + 3)]
        months = sorted({day.replace(day=1) for day in [*days, last.replace(day=1) + 31 * DAY]})
        shifts = [(name, day, time.fromisoformat(start)) for day in days for name, start in self.shifts.items()]
        rows = [
            *self._between("shift", shifts),
            *self._between("day", [(None, day, time.min) for day in days]),
            *self._between("month", [(None, month, time.min) for month in months]),
        ]
        return [row for row in rows if max(row.span.start_us, first_us) < min(row.span.end_us, last_us + 1)]

    def rows_within(self, reviewed: Span) -> list[CalendarPeriod]:
        """Those at its edges are cut to it, so that the shifts, the days and the months all add up to the same."""
        first, end = reviewed
        return [
            row._replace(span=Span(max(row.span.start_us, first), min(row.span.end_us, end)))
            for row in self.rows(first, end - 1)
        ]

    def end_of_day(self, time_us: int) -> int:
        return next(row.span.end_us for row in self.rows(time_us, time_us) if row.period == "day")

    def _between(self, length: Length, starts: Sequence[tuple[str | None, date, time]]) -> Iterator[CalendarPeriod]:
        edges = [when_clocks_show(datetime.combine(day, clock), self.zone) for _, day, clock in starts]
        # A start that the clocks skip may fall after the next one.
        in_order = np.minimum.accumulate(np.array(edges[::-1], np.int64))[::-1].tolist()
        for (name, _, _), (start, end) in zip(starts, pairwise(in_order), strict=False):
            yield CalendarPeriod(length, name, start, Span(start, end), Span(start, end))


class Bins:
    """The stretches between all the edges of some spans. Each span is a run of them, so they are tallied only once."""

    def __init__(self, edges: Ints) -> None:
        self.edges = edges
        self.whole = Span(int(self.edges[0]), int(self.edges[-1]))

    @classmethod
    def of_spans(cls, spans: Sequence[Span]) -> "Bins":
        return cls(np.unique(np.array(spans, np.int64)))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def of(self, time_us: Ints | int) -> Ints:
        return np.asarray(np.searchsorted(self.edges, time_us, side="right") - 1)

    def gathered(self, by_bin: Floats, spans: Sequence[Span], how: np.ufunc = np.add) -> Floats:
        """The last axis is the bins, and becomes the spans."""
        firsts_and_stops = np.searchsorted(self.edges, np.ravel(spans))
        with_spare = np.concatenate([by_bin, by_bin[..., :1]], axis=-1)
        return np.asarray(how.reduceat(with_spare, firsts_and_stops, axis=-1)[..., ::2])

    def within(self, spans: Sequence[Span]) -> tuple[Ints, Ints]:
        """Each span's bins after another's, and how many each has."""
        firsts, stops = np.searchsorted(self.edges, np.ravel(spans)).reshape(-1, 2).T
        return ranges(firsts, stops - firsts), stops - firsts
