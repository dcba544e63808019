"""Which two periods the report compares, and what it calls a period."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from scripts.plant.model.local_time import local, when_clocks_show
from scripts.plant.model.timeline import Span
from scripts.reporting.prose import moment

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
SLACK = 0.01  # of a month, a week or a day that a record may lack, and still hold it
DAY = timedelta(days=1)
LONG = 3 * DAY


@dataclass(frozen=True)
class Compared:
    before: Span
    latest: Span
    length: str = "period"

    @property
    def spans(self) -> list[Span]:
        return [self.before, self.latest]


def candidates(reviewed: Span, is_period_set: bool, zone: str) -> Iterator[Compared]:
    """The `period` and the one before it. Then the review's last two whole months, weeks and days."""
    start, end = _walls(reviewed, zone)

    def spans(length: str, *edges: datetime) -> Compared:
        first, middle, last = (when_clocks_show(edge, zone) for edge in edges)
        return Compared(Span(first, middle), Span(middle, last), length)

    if is_period_set and start.year - (end.year - start.year) > 3:
        earlier = _months_before(start, _months(start, end)) if _months(start, end) else start - (end - start)
        yield Compared(Span(when_clocks_show(earlier, zone), reviewed.start_us), reviewed)
    for length, days in {"month": 31, "week": 7, "day": 1}.items() if end.year > 3 else ():
        day = datetime.combine(end + SLACK * days * DAY, time.min)
        last = {31: day.replace(day=1), 7: day - day.weekday() * DAY, 1: day}[days]
        edges = [_months_before(last, back) if days == 31 else last - back * days * DAY for back in (2, 1, 0)]
        if edges[0] + SLACK * days * DAY >= start:
            yield spans(length, *edges)


def name_of(span: Span, zone: str) -> str:
    """A long one goes by the days that it touches."""
    start, end = _walls(span, zone)
    if end - start < LONG and (start.time() != time.min or end.time() != time.min):
        is_fine = bool(start.second or end.second)
        return f"{moment(start, is_fine)} to {moment(end, is_fine).removeprefix(f'{start:%Y-%m-%d} ')}"
    last, months = end - timedelta.resolution, _months(start, end)
    if months == len(MONTHS) and start.month == 1:
        return str(start.year)
    opening, closing = ([str(day.day), MONTHS[day.month - 1], str(day.year)][bool(months) :] for day in (start, last))
    while opening and opening[-1] == closing[len(opening) - 1]:  # what both ends share is said once
        opening.pop()
    return ("–" if len(opening) == 1 else " to ").join(" ".join(words) for words in (opening, closing) if words)


def _walls(span: Span, zone: str) -> list[datetime]:
    return [local(edge, zone).replace(tzinfo=None) for edge in span]


def _months(start: datetime, end: datetime) -> int:
    """Zero unless both open a month."""
    are_whole = all(edge.day == 1 and edge.time() == time.min for edge in (start, end))
    return are_whole * ((end.year - start.year) * len(MONTHS) + end.month - start.month)


def _months_before(first: datetime, months: int) -> datetime:
    year, month = divmod(first.year * len(MONTHS) + first.month - 1 - months, len(MONTHS))
    return first.replace(year=year, month=month + 1)
