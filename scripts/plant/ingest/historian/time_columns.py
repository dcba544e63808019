"""Which of an export's columns give its times, and how their cells add up to one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from scripts.formats import dates, zones
from scripts.formats.date_fields import WORKBOOK_DATE, is_time_of_day, spelling_of_text
from scripts.formats.numerals import clock_seconds
from scripts.formats.sheets import name_key
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.cell_shapes import matching
from scripts.plant.ingest.historian.layout import Layout
from scripts.plant.ingest.historian.options import StatedLayout
from scripts.units import (
    DAY,
    HOUR,
    MILLISECOND,
    MINUTE,
    MINUTES_PER_HOUR,
    SECOND,
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    SECONDS_PER_MINUTE,
)

SAMPLE_ROWS, SAMPLE_CELLS = 200, 2**18  # whichever is less
JUDGED_CELLS = 15
# The columns that a time may be spread over.
PIECES = {
    "year": "year yr yy yyyy jahr année annee año ano anno jaar år rok 年 년",
    "month": "month mo mon mm mnth monat mois mes mês mese maand 月 월",
    "day": "day dd dy da tag jour día dia giorno dag 日 일",
    "day_of_year": "doy dayofyear julianday jday yday",
    "hour": "hour hr hh hours stunde he hourending heure hora ora uur godzina 时 時 시",
    "minute": "minute min mn mm mi minutes minuto 分 분",
    "second": "second sec ss seconds sekunde 秒",
    "hhmm": "hhmm hhmmss hourminute hrmn time",
}
FRACTIONS = {
    r"millitm|ms|msecs?|millis(?:ec(?:ond)?s?)?": MILLISECOND,
    r"[uµ]s|usecs?|micros(?:ec(?:ond)?s?)?": 1,
    r"ns|nsecs?|nanos(?:ec(?:ond)?s?)?": 1e-3,
}
ZONE_COLUMN = re.compile(r"tz|tzcd|(?:time)?zone|(?:utc|gmt|tz|timezone)offset\w*|offset")
ELAPSED = re.compile(r"(?i)time|elapsed|^x_?value$|^sec|zeit|^t\b")
DURATIONS = FRACTIONS | {r"s|secs?|seconds?": SECOND, r"min|minutes?": MINUTE, r"h|hrs?|hours?": HOUR, r"d|days?": DAY}
START_DATE = r"'?\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
START_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp][Mm])?(?:Z| ?(?:UTC|GMT)?[-+]\d\d?:?\d*| [A-Z]{3,4}\b)?"
CONVERTED_DATE = r"^(\d{4})-(\d\d)-(0\d|1[0-2])\b"
MIDNIGHT = r"(?i)[T ]+(?:0?0:00(?::00(?:\.0+)?)?(?: ?am)?|12:00(?::00)? ?am)$"
# A number is a count since 1970 only if that makes it of these years. 2603170800 is more likely a date.
COUNTED_YEARS = (1990, 2045)


@dataclass(frozen=True, eq=False)
class TimeColumns:
    """One clock. `stamp` gives each row's date and time as text, and `later` the microseconds to add to that."""

    columns: tuple[int, ...]
    stamp: pl.Expr
    later: pl.Expr | None = None
    rolls_over: bool = False  # the date is the first row's, and passes on whenever the time of day falls back
    start: str | None = None  # from the preamble or a setting

    def cells(self, body: pl.DataFrame) -> pl.Series:
        return body.select(pl.col("line"), stamp=self.stamp)["stamp"]


def text(column: int) -> pl.Expr:
    return pl.col(str(column)).cast(pl.String)


def date_text(column: int) -> pl.Expr:
    """A spreadsheet may have given a date the time of midnight, or have left it as a count of days."""
    days = text(column).str.extract(r"^(\d{5})(?:\.0+)?$").cast(pl.Int32) - dates.SPREADSHEET_DAYS.at_1970
    return pl.coalesce(days.cast(pl.Date).cast(pl.String), text(column).str.replace(MIDNIGHT, ""))


def time_text(column: int) -> pl.Expr:
    return text(column).str.replace(WORKBOOK_DATE.pattern, "").str.replace(r"^1900-01-01 00:00:00$", "24:00")


def in_a_workbook(date: pl.Expr, column: int) -> pl.Expr:
    """A time that was filled down past midnight shows as 01:00, and is stored as 25:00."""
    next_day = (date.str.to_date("%F", strict=False) + pl.duration(days=1)).cast(pl.String)
    return pl.coalesce(next_day + text(column).str.extract(r"^1900-01-01( .*)"), date + " " + time_text(column))


def number(column: int) -> pl.Expr:
    return text(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def time_columns(body: pl.DataFrame, layout: Layout, stated: StatedLayout) -> list[TimeColumns]:
    """Every clock that its rows have, from left to right."""
    if stated.time and stated.time_format:
        columns = tuple(map(layout.column, stated.time))
        return [TimeColumns(columns, pl.concat_str(map(text, columns), separator=" "))]
    among = list(map(layout.column, stated.time)) if stated.time else list(range(layout.place.width))
    finder = Finder(
        body.head(min(SAMPLE_ROWS, SAMPLE_CELLS // body.width + 1)), layout, among, is_stated=bool(stated.time)
    )
    clocks = list(finder.stamps()) or list(
        finder.in_pieces()
        or finder.since_its_heading()
        or finder.since(stated.start or start_in(layout.preamble), is_sure=bool(stated.start))
    )
    clocks += finder.counts(clocks)
    return [_unswapped(finder.completed(clock), body) for clock in clocks]


def _most_read(cells: pl.Series) -> pl.Series:
    """Their clocks, in the order of day and month that reads the most."""
    return max((way.clock for way in dates.in_every_order(cells)), key=pl.Series.count)


def _unswapped(clock: TimeColumns, body: pl.DataFrame) -> TimeColumns:
    """A spreadsheet that expects the other order takes 01/03 for 3 January, and leaves 13/03 as text."""
    cells = clock.cells(body).drop_nulls()
    is_converted, is_iso = cells.str.contains(CONVERTED_DATE), cells.str.contains(r"^\d{4}-")
    if (
        not is_converted.any()
        or not is_converted.equals(is_iso)
        or not dates.SpeltColumn(cells.filter(~is_iso)).spellings
    ):
        return clock
    swapped = replace(clock, stamp=clock.stamp.str.replace(CONVERTED_DATE, "$1-$3-$2"))

    def days_travelled(own: TimeColumns) -> float:
        return float(_most_read(own.cells(body)).drop_nulls().diff().dt.total_days().abs().sum())

    return min(clock, swapped, key=days_travelled)


def start_in(preamble: Sequence[str]) -> str | None:
    """A start that the lines above the header give: in one line, or as a date and a time.

    Of several starts the first counts. Of several bare dates the last does, since the first is the file's own.
    """
    for label, takes_the_first in ((r"start|begin|trigger|first", True), (r"^\W*(?:date|time|datum|zeit|\W)+$", False)):
        date = time = ""
        for line in reversed(preamble) if takes_the_first else preamble:
            if re.search(label, re.split(r"\d", line)[0], re.IGNORECASE):
                date = next(iter(re.findall(START_DATE, line)), date)
                time = next(iter(re.findall(START_TIME, line)), time)
        if date:
            return f"{date} {time}".strip()
    return None


class Finder:
    """Looks among some columns of the first rows."""

    def __init__(self, sample: pl.DataFrame, layout: Layout, among: list[int], is_stated: bool) -> None:
        self._sample, self._layout, self._among, self._is_stated = sample, layout, among, is_stated
        self._keys = [name_key(re.sub(r"[(\[].*", "", name)) for name in layout.names]
        # Digits alone could be any number, so such a column must be the first or be named as a time.
        cells = [sample[str(index)] for index in among]
        texts = matching(cells, lambda own: own.is_not_null() & own.cast(pl.Float64, strict=False).is_null())
        worded = [index for index, count, own in zip(among, texts, cells, strict=True) if 2 * count > own.count()]
        self._of_day = [index for index in worded if self._opens_with(index, is_time_of_day)]
        self._dated = [index for index in worded if self._opens_with(index, spelling_of_text)]
        self._dated += (index for index in sorted(set(among) - set(worded)) if self._is_compact(index))
        self._part_dates_from_times()

    def _opens_with(self, column: int, test: Callable[[str], object]) -> bool:
        """Most of its first cells pass."""
        cells = self._sample[str(column)].drop_nulls().head(JUDGED_CELLS)
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)

    def _is_stored_time(self, column: int) -> bool:
        return self._sample[str(column)].str.contains(WORKBOOK_DATE.pattern).any()

    def _clocks(self, stamps: pl.Expr) -> pl.Series:
        return _most_read(self._sample.select(stamps).to_series().drop_nulls())

    def _part_dates_from_times(self) -> None:
        """`08.10.20` may be either. It is a time beside a date, if its name says so or some cells are no dates."""
        of_day, dated = [index for index in self._of_day if index not in self._dated], list[int]()
        for index in sorted(self._dated):
            clocks, name = self._clocks(text(index)), self._layout.names[index]
            if index in self._of_day and (
                self._is_stored_time(index)
                or (len(self._dated) > 1 and (clocks.has_nulls() or (dated and known.TIME_OF_DAY.search(name))))
            ):
                of_day.append(index)
            elif 2 * clocks.count() > len(clocks):
                dated.append(index)
        self._of_day, self._dated = sorted(of_day), dated

    def stamps(self) -> Iterator[TimeColumns]:
        """Columns of dates and times, and columns of dates with the time of day beside them."""
        names = self._layout.names
        free = [index for index in self._of_day if not known.OTHER_TIME.search(names[index])]
        if not free and any(known.OTHER_TIME.search(names[index]) for index in self._dated):
            free = list(self._of_day)
        for index in self._dated:
            clocks, date = self._clocks(text(index)), date_text(index)
            if 2 * self._sample[str(index)].count() < len(self._sample):  # it is merged over the rows of its day
                date = date.forward_fill()
            is_date_only = (clocks == clocks.dt.truncate("1d")).all()
            if is_date_only and free:
                free.remove(beside := min(free, key=lambda other: (abs(other - index), other < index)))
                stamp = in_a_workbook(date, beside) if self._is_stored_time(beside) else date + " " + time_text(beside)
                yield TimeColumns((index, beside), stamp)
            elif is_date_only and (time := self._time_of_day(after=index)):
                yield TimeColumns((index, *time.columns), date + " " + time.stamp)
            else:
                yield TimeColumns((index,), text(index))

    def in_pieces(self) -> list[TimeColumns]:
        """A year, then a month and a day or the day of the year, then perhaps the time of day."""
        if (year := self._piece("year", after=-1)) is None:
            return []
        years = number(year) + pl.when(number(year) < 70).then(2000).when(number(year) < 100).then(1900).otherwise(0)
        month, day = self._month(), self._piece("day", after=-1)
        ordinal = self._piece("day_of_year", after=-1)
        columns: tuple[int, ...]
        if month is not None and (day is not None or ordinal is None):
            months = pl.coalesce(_whole(number(month)).cast(pl.String), text(month))
            date = pl.format("{}-{}-{}", _whole(years), months, pl.lit(1) if day is None else _whole(number(day)))
            columns = (year, month) if day is None else (year, month, day)
        elif (ordinal := day if ordinal is None else ordinal) is not None:
            # The midnight that ends a year may be given as the day after its last.
            new_year = pl.format("{}-1-1", _whole(years)).str.to_date("%Y-%m-%d", strict=False)
            days = pl.when(number(ordinal).is_between(1, 367)).then(_whole(number(ordinal)) - 1)
            columns, date = (year, ordinal), (new_year + pl.duration(days=days)).cast(pl.String)
        else:
            return []
        if self._of_day:
            return [TimeColumns((*columns, self._of_day[0]), date + " " + time_text(self._of_day[0]))]
        time = self._time_of_day(after=max(columns))
        return [TimeColumns((*columns, *time.columns), date + " " + time.stamp) if time else TimeColumns(columns, date)]

    def _month(self) -> int | None:
        """As its number or its name."""
        return next((index for index in self._among if self._keys[index] in PIECES["month"].split()), None)

    def since_its_heading(self) -> list[TimeColumns]:
        """Such as `hours since 2026-03-17 08:00`, or a date over times of day."""
        for index in self._among:
            if index in self._of_day and spelling_of_text(date := re.sub(MIDNIGHT, "", self._layout.names[index])):
                return [TimeColumns((index,), date + " " + time_text(index), rolls_over=True, start=date)]
            heading = f"{self._layout.names[index]} {self._layout.units[index]}"
            start = start_in(["start" + heading.partition(" since ")[2]])
            if start and (unit := self._duration_unit(index)):
                return [TimeColumns((index,), pl.lit(start), number(index) * unit, start=start)]
        return []

    def since(self, start: str | None, is_sure: bool) -> list[TimeColumns]:
        """The time since a start that is given elsewhere, or the time of day on its date."""
        if start is None:
            return []
        date, has_time = re.sub(rf"[T\s]*{START_TIME}.*", "", start), re.search(START_TIME, start)
        for index in self._among:
            cells = self._sample[str(index)].drop_nulls()
            if index in self._of_day and has_time and not clock_seconds(cells.head(1)).sum():
                later = text(index).map_batches(clock_seconds, pl.Float64) * SECOND
                return [TimeColumns((index,), pl.lit(start), later, start=start)]
            if index in self._of_day:
                return [TimeColumns((index,), date + " " + time_text(index), rolls_over=True, start=date)]
            if (self._is_stated or ELAPSED.search(self._layout.names[index])) and (has_time or is_sure):
                unit, has_brackets = self._duration_unit(index), re.search(r"[(\[]", self._layout.names[index])
                is_absolute = not is_sure and self._counted(index).head(1).count()
                runs_on = self._sample.select((number(index).diff() >= 0).mean() > 0.9).item()
                if runs_on and not is_absolute and (unit or not has_brackets):
                    return [TimeColumns((index,), pl.lit(start), number(index) * (unit or SECOND), start=start)]
        return []

    def counts(self, found: Sequence[TimeColumns]) -> list[TimeColumns]:
        """Unix times and a spreadsheet's days. Beside another clock, only those that tell about the same time."""
        clocks, taken = list(found), {index for clock in found for index in clock.columns}
        for index in self._among:
            is_named = self._is_stated or known.TIME.search(self._layout.names[index])
            is_first = not index and not known.ROW_NUMBER.fullmatch(self._keys[0] or "x")
            if index in taken or not (
                is_named or (is_first and not clocks and not known.THING.fullmatch(self._keys[0]))
            ):
                continue
            own, filled = self._counted(index), self._sample[str(index)].count()
            if 2 * own.count() > filled and (not clocks or self._agree(own, clocks[0])):
                clocks.append(TimeColumns((index,), text(index)))
        return clocks[len(found) :]

    def completed(self, clock: TimeColumns) -> TimeColumns:
        """With the columns after it of AM and PM or of milliseconds, and its column of zones or offsets."""
        for index in range(max(clock.columns) + 1, min(max(clock.columns) + 3, self._layout.place.width)):
            cells, name = self._sample[str(index)].drop_nulls(), self._layout.names[index].lower()
            if index not in self._among or not len(cells):
                continue
            unit = next((unit for names, unit in FRACTIONS.items() if re.fullmatch(names, name)), None)
            if cells.str.contains("(?i)^[ap]m$").all():
                clock = replace(clock, columns=(*clock.columns, index), stamp=clock.stamp + " " + text(index))
            elif unit and cells.str.contains(r"^\d+$").all() and (cells.cast(pl.Float64) * unit < SECOND).all():
                has_fraction = clock.cells(self._sample).str.contains(r":\d\d[.,]\d*[1-9]").any()
                later = clock.later if has_fraction else number(index).fill_null(0) * unit
                clock = replace(clock, columns=(*clock.columns, index), later=later)
        for index in self._among:
            if ZONE_COLUMN.fullmatch(self._keys[index]) and (zone := self._zone_in(index)) is not None:
                stamp = clock.stamp + (" [" + zone + "]").fill_null("")
                return replace(clock, columns=(*clock.columns, index), stamp=stamp)
        return clock

    def _zone_in(self, column: int) -> pl.Expr | None:
        """As text that `zones.zone_in` reads. A bare number is hours, minutes or seconds, as its size shows."""
        cells, key = self._sample[str(column)].drop_nulls(), self._keys[column]
        if 2 * sum(zones.zone_in(cell) is not None or zones.hints_at_a_zone(cell) for cell in cells) > len(cells):
            is_vague = key in ("offset", "zone") and cells.str.contains(r"^(?:[-+]?[\d.,]+|WEST|WET)$").any()
            return None if is_vague else text(column)
        sizes = self._sample.select(number(column).abs()).to_series()
        if key in ("offset", "zone") or not sizes.count():
            return None
        size = number(column).abs()
        minutes = pl.when(size <= 14).then(size * MINUTES_PER_HOUR).when(size <= 840).then(size).otherwise(size / 60)
        sign = pl.when(number(column) < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
        return sign + _hours_and_minutes(minutes // MINUTES_PER_HOUR, minutes % MINUTES_PER_HOUR)

    def _time_of_day(self, after: int) -> TimeColumns | None:
        """From columns of hours, minutes and seconds, or from one number. That may be named after its zone."""
        hour = self._piece("hour", after)
        if hour is not None and self._sample.select(number(hour).max() <= 24).item():
            minute = self._piece("minute", hour)
            if minute is not None and self._keys[minute] == "min" and "max" in self._keys:
                minute = None
            second = None if minute is None else self._piece("second", minute)
            minutes = number(hour) % 1 * MINUTES_PER_HOUR if minute is None else number(minute)
            seconds = (number(hour).floor() * MINUTES_PER_HOUR + minutes.round()) * SECONDS_PER_MINUTE
            columns = tuple(index for index in (hour, minute, second) if index is not None)
            return TimeColumns(columns, _as_time(seconds if second is None else seconds + number(second)))
        if (index := after + 1) not in self._among:
            return None
        name, cells = self._layout.names[index], number(index)
        is_named = index in (hour, self._piece("hhmm", after)) or known.TIME_OF_DAY.search(name)
        if not (self._is_stated or is_named or zones.hints_at_a_zone(name)):
            return None
        for fits, seconds in _as_seconds_of_day(cells, self._keys[index]):
            if self._sample.select(fits.fill_null(False).mean() > 0.9).item():
                return TimeColumns((index,), _as_time(seconds))
        return None

    def _piece(self, piece: str, after: int) -> int | None:
        named = (index for index in self._among if index > after and self._keys[index] in PIECES[piece].split())
        return next((index for index in named if self._sample.select(number(index).count()).item()), None)

    def _is_compact(self, column: int) -> bool:
        """Such as `202603140900`, or a spreadsheet's whole days under the name of a date."""
        name = self._layout.names[column]
        if column and not self._is_stated and not known.TIME.search(name):
            return False
        cells = self._sample[str(column)].drop_nulls()
        if known.DATE.search(name) and cells.str.contains(r"^[34]\d{4}(?:\.0+)?$").all():
            return len(cells) > 0
        stamps = dates.parse(cells.filter(cells.str.len_chars() >= len("YYYYMMDD")))
        return 2 * stamps.is_local.sum() > len(cells) and not cells.str.contains(r"^\d{5}[.,]").any()

    def _duration_unit(self, column: int) -> float | None:
        words = re.findall(
            r"[a-zµ]+", f"{self._layout.names[column]} {self._layout.units[column]}".lower().replace("μ", "µ")
        )
        return next((unit for word in words for names, unit in DURATIONS.items() if re.fullmatch(names, word)), None)

    def _counted(self, column: int) -> pl.Series:
        """Seconds that have elapsed may happen to be in the range of a spreadsheet's days."""
        values = self._sample.select(number(column)).to_series()
        stamps = dates.from_counts(values)
        is_duration = self._duration_unit(column) and not stamps.offset.count()
        years = stamps.clock.dt.year()
        is_unlikely = (
            not years.is_between(*COUNTED_YEARS).any() if stamps.offset.count() else (years > COUNTED_YEARS[1]).any()
        )
        return stamps.clock.clear() if is_duration or is_unlikely else stamps.clock

    def _agree(self, times: pl.Series, clock: TimeColumns) -> bool:
        ways = dates.in_every_order(clock.cells(self._sample))
        return any(((way.clock - times).dt.total_microseconds().abs() < DAY).any() for way in ways)


def _as_seconds_of_day(cells: pl.Expr, key: str) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """The ways to write a time of day as one number: the test that its cells pass, and their seconds."""
    is_whole, highest, hundreds = cells % 1 == 0, cells.max(), cells // 100
    with_seconds = hundreds // 100 * SECONDS_PER_HOUR + hundreds % 100 * SECONDS_PER_MINUTE + cells % 100
    without = hundreds * SECONDS_PER_HOUR + cells % 100 * SECONDS_PER_MINUTE
    is_clock = is_whole & (cells >= 0) & (cells % 100 < 60)
    yield is_clock & (hundreds % 100 < 60) & (cells <= 240000) & ((highest > 2400) | (key == "hhmmss")), with_seconds
    yield is_clock & (cells <= 2400) & ((highest >= 100) | (key in ("hhmm", "hrmn"))), without
    yield cells.is_between(0, 1) & (~is_whole).any(), (cells * SECONDS_PER_DAY).round()  # a spreadsheet's
    yield cells.is_between(0, 24) & is_whole, cells * SECONDS_PER_HOUR


def _as_time(seconds: pl.Expr) -> pl.Expr:
    rest = (seconds % SECONDS_PER_MINUTE).round(6).cast(pl.String).str.replace(r"^(\d\.)", "0$1")
    return (
        _hours_and_minutes(seconds // SECONDS_PER_HOUR, seconds // SECONDS_PER_MINUTE % MINUTES_PER_HOUR) + ":" + rest
    )


def _whole(value: pl.Expr) -> pl.Expr:
    return value.cast(pl.Int64, strict=False)


def _hours_and_minutes(hours: pl.Expr, minutes: pl.Expr) -> pl.Expr:
    return pl.format("{}:{}", *(_whole(each).cast(pl.String).str.zfill(2) for each in (hours, minutes)))
