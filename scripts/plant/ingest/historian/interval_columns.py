"""A table with a column for each interval of the day, or for each date, as a sheet with a row for each."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from scripts.formats import dates
from scripts.formats.date_fields import WORKBOOK_DATE, is_time_of_day, spelling_of_text
from scripts.formats.long_sheets import LongSheet, Rows, TablePosition
from scripts.formats.long_text import Progress
from scripts.formats.sheets import ROWS
from scripts.plant.ingest.historian.layout import SAMPLE_COLUMNS, CellKind, Head, Layout, kind_of

LEAST_INTERVALS, LEAST_HOURS = 4, 23
AN_HOUR = re.compile(r"(?i)(?:h|hr|he|hour|hora|ora|heure|stunde|uur)[ _]?(\d\d?)|(\d\d?) ?(?:h|时|時|시)")
START_OF_INTERVAL = re.compile(r"(\d\d?:\d\d(?::\d\d)?)\s*(?:[-–~]|to)\s*\d")
ADDED_TIME, ADDED_VALUE = "the time over each column", "value"


def intervals_in(layout: Layout, rows: Head) -> dict[int, str]:
    """The time of each column that is named after one, if enough are and the `rows` lack that part of their times."""
    cells = (cell for row in rows for cell in row[:SAMPLE_COLUMNS] if kind_of([cell], 0) is CellKind.TIME)
    if not (stamps := list(cells)):
        return _dates(layout.names)
    clock = dates.parse(pl.Series(stamps)).clock
    has_time_of_day = (
        any(":" in cell and is_time_of_day(cell) for cell in stamps) or (clock != clock.dt.truncate("1d")).any()
    )
    return {} if has_time_of_day else _times_of_day(layout.names) or _hours(layout.names)


def _dates(names: Sequence[str]) -> dict[int, str]:
    dated = {
        column: name for column, name in enumerate(names) if spelling_of_text(name) and not WORKBOOK_DATE.match(name)
    }
    return dated if len(dated) >= LEAST_INTERVALS and 2 * len(dated) > len(names) else {}


def _times_of_day(names: Sequence[str]) -> dict[int, str]:
    """An interval goes by its start. A workbook has 24:00 as the second day of its calendar."""
    times = {
        column: start[1] if (start := START_OF_INTERVAL.match(name)) else WORKBOOK_DATE.sub("", name)
        for column, name in enumerate(names)
        if is_time_of_day(name) and not spelling_of_text(WORKBOOK_DATE.sub("", name))
    }
    ends_the_day = (column for column, name in enumerate(names) if name == "1900-01-01 00:00:00")
    return times | dict.fromkeys(ends_the_day, "24:00") if len(times) >= LEAST_INTERVALS else {}


def _hours(names: Sequence[str]) -> dict[int, str]:
    hours = {column: int(hour[1] or hour[2]) for column, name in enumerate(names) if (hour := AN_HOUR.fullmatch(name))}
    bare = {column: int(name) for column, name in enumerate(names) if name.isascii() and name.isdigit()}
    hours = hours or (bare if list(bare.values()) in (list(range(24)), list(range(1, 25))) else {})
    are_hours = len(hours) >= LEAST_HOURS and max(hours.values()) <= 24
    return {column: f"{hour}:00" for column, hour in hours.items()} if are_hours else {}


class Unpivoted(LongSheet):
    """A number after the intervals, such as the day's total, is `left_out`. The other columns go with each interval."""

    def __init__(self, sheet: LongSheet, layout: Layout, intervals: Mapping[int, str]) -> None:
        self._sheet, self._place, self._intervals, self.encoding = sheet, layout.place, intervals, sheet.encoding
        first_row = sheet.opening.head[layout.place.first]
        others = [column for column, name in enumerate(layout.names) if column not in intervals]
        self._kept = [each for each in others if each < max(intervals) or kind_of(first_row, each) is CellKind.WORD]
        self.left_out = [layout.names[column] for column in others if column not in self._kept]
        rows, names = sheet.opening.rows, [layout.names[column] for column in self._kept] + [ADDED_TIME, ADDED_VALUE]
        body = self._unpivoted(Rows.of(sheet.opening, layout.place))
        self._faulty = body.faulty
        header = pl.DataFrame([(rows["line"][layout.place.header], names)], ROWS, orient="row")
        cells = body.cells.select("line", cells=pl.concat_list(pl.exclude("line").fill_null("")))
        opening = replace(sheet.opening, rows=pl.concat([rows[: layout.place.header], header, cells]), torn=False)
        super().__init__(opening, {len(names) - 1} if set(intervals) <= set(sheet.numeric) else ())

    def rest(self, place: TablePosition, progress: Progress, numbers: Collection[int] = ()) -> Iterator[Rows]:
        if len(self._faulty):
            yield Rows(Rows.of(self.opening, place).cells.clear(), self._faulty)
        yield from map(self._unpivoted, self._sheet.rest(self._place, progress))

    def _unpivoted(self, rows: Rows) -> Rows:
        kept, times = [str(column) for column in self._kept], {str(key): time for key, time in self._intervals.items()}
        cells = rows.cells.select("line", pl.col(*kept, *times).cast(pl.String))
        long = cells.unpivot(list(times), index=["line", *kept]).sort("line", maintain_order=True)
        long = long.with_columns(pl.col("variable").replace_strict(times))
        long.columns = ["line", *map(str, range(long.width - 1))]
        return Rows(long, rows.faulty)
