"""The settings `period`, `shifts` and `notes`, from the ways in which people and YAML write them."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import ValidationInfo

from scripts.units import MINUTES_PER_DAY, MINUTES_PER_HOUR

HOURS_PER_DAY = MINUTES_PER_DAY // MINUTES_PER_HOUR
MAX_YEARS, MAX_SHIFTS = 100, 48
NAMED_PERIOD = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")
HOW_TO_WRITE = "Write dates as 2026-03, 2026-03-17 or 2026-03-17 08:00. A period is one of those, or [start, end]"


def bounds(given: object) -> tuple[datetime, datetime]:
    """A year, a month or a day; or a start and an end."""
    if isinstance(given, Mapping) and given.keys() == {"start", "end"}:
        given = [given["start"], given["end"]]
    ends = given if isinstance(given, list | tuple) else re.split(r"\s*(?:,|/|\.\.| to )\s*", str(given).strip())
    try:
        if len(ends) == 1 and (whole := _named(ends[0])):
            return whole
        start, end = (whole[0] if (whole := _named(each)) else _instant(str(each)) for each in ends)
    except (ValueError, OverflowError):
        raise ValueError(HOW_TO_WRITE) from None
    return start, end


def in_utc(period: tuple[datetime, datetime], info: ValidationInfo) -> tuple[datetime, datetime]:
    """A time with no offset is the site's."""
    zone = ZoneInfo(info.data.get("timezone", "UTC"))
    if (
        not 1 < period[0].year <= period[1].year + 1 <= period[0].year + MAX_YEARS + 1
        or period[1].year >= date.max.year
    ):
        raise ValueError(f"The start comes first, and a period has at most {MAX_YEARS} years")
    start, end = (time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC) for time in period)
    if start >= end:
        raise ValueError("The end is left out, so it must be after the start")
    return start, end


def note(given: object, info: ValidationInfo) -> tuple[datetime, datetime, str]:
    """A day as its `to` is part of it: a note says what was seen on which days."""
    if isinstance(given, Mapping) and given.keys() == {"from", "to", "label"}:
        given = (given["from"], given["to"], given["label"])
    if (
        not isinstance(given, list | tuple)
        or len(given) != 3
        or type(given[2]) not in (str, int)
        or not str(given[2]).strip()
    ):
        raise ValueError("Write each as {from: 2026-03-17 08:00, to: 2026-03-17 11:30, label: 'filter change'}")
    start, end, label = given
    try:
        span = bounds([start, bounds(end)[1] if NAMED_PERIOD.fullmatch(str(end).strip()) else end])
    except ValueError:
        raise ValueError("Write `from` and `to` each as 2026-03-17 or 2026-03-17 08:00") from None
    return (*in_utc(span, info), str(label).strip())


def time_of_day(given: object) -> str:
    """As `HH:MM`. YAML reads 14:00 without quotes as 840, its minutes."""
    if type(given) is int and given >= MINUTES_PER_HOUR and given % 5 == 0:
        given = f"{given // MINUTES_PER_HOUR}:{given % MINUTES_PER_HOUR:02}"
    match = re.fullmatch(r"(\d\d?)(?::([0-5]\d)(?::00)?)?", str(given).strip())
    if not match or int(match[1]) >= HOURS_PER_DAY:
        raise ValueError('Write the time at which it starts in quotes, such as "06:00"')
    return f"{int(match[1]):02}:{match[2] or '00'}"


def in_turn(shifts: dict[str, str]) -> dict[str, str]:
    if len(set(shifts.values())) < len(shifts) or len(shifts) > MAX_SHIFTS:
        raise ValueError(f"Each shift starts at a time of its own, and there are at most {MAX_SHIFTS}")
    return dict(sorted(shifts.items(), key=lambda item: item[1]))


def _instant(text: str) -> datetime:
    """People leave the zero off 8:00, and end a day at 24:00."""
    text, is_midnight = re.subn(r"(?<=[ T])24:00", "00:00", re.sub(r"(?<=[ T])(?=\d:)", "0", text.strip()))
    return datetime.fromisoformat(text) + timedelta(days=is_midnight)


def _named(given: object) -> tuple[datetime, datetime] | None:
    if not (match := NAMED_PERIOD.fullmatch(str(given).strip())):
        return None
    year, month, day = match.groups()
    start = datetime(int(year), int(month or 1), int(day or 1))
    if day:
        return start, start + timedelta(days=1)
    return start, (start + timedelta(days=31 if month else 366)).replace(day=1)
