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
LENGTHS = {"month": 31 * DAY, "week": 7 * DAY, "day": DAY}
FIRST_YEAR = 4  # before which there is no calendar left to count back in


@dataclass(frozen=True)
class Compared:
    before: Span
    latest: Span
    length: str = "period"

    @property
    def spans(self) -> list[Span]:
        return [self.before, self.latest]


def period_before(period: Span, zone: str) -> Compared | None:
    start, end = _walls(period, zone)
    if start.year - (end.year - start.year) < FIRST_YEAR:
        return None
    earlier = _months_before(start, _months(start, end)) if _months(start, end) else start - (end - start)
    return Compared(Span(when_clocks_show(earlier, zone), period.start_us), period)


def last_two(span: Span, zone: str) -> Iterator[Compared]:
    """Its last two whole months, weeks and days."""
    start, end = _walls(span, zone)
    for length, usual in LENGTHS.items() if end.year >= FIRST_YEAR else ():
        day = datetime.combine(end + SLACK * usual, time.min)
        last = {"month": day.replace(day=1), "week": day - day.weekday() * DAY, "day": day}[length]
        edges = [_months_before(last, back) if length == "month" else last - back * usual for back in (2, 1, 0)]
        if edges[0] + SLACK * usual >= start:
            first, middle, stop = (when_clocks_show(edge, zone) for edge in edges)
            yield Compared(Span(first, middle), Span(middle, stop), length)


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
