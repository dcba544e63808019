"""Where a historian's or logger's export keeps its names, units, times and values."""

import re
from dataclasses import dataclass

import polars as pl

from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.sheets import Sheet, name_key

NUMBER = re.compile(r"[-+−(]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?\)?")
DATE = re.compile(dates.STAMP.replace("(?<", "(?P<"))
TIME_NAME = re.compile(r"time|date|stamp|epoch|zeit|^ts?$", re.IGNORECASE)
TIME_OF_DAY = r"(?i)^(?:1899-12-3[01] )?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?)$"
OWN_QUALITY = re.compile(r"(.+?)[\W_]+(?:quality|status|qual|qc|q)\W*", re.IGNORECASE)
# The columns of a long export, by their names in lower case without punctuation, best first.
ROLES = {
    "tag": (
        "tag tagname tagpath tagid point pointname signal variable sensor channel metric parameter item itemid name id"
    ),
    "value": "value val reading measurement floatvalue numericvalue",
    "quality": "quality status statuscode opcquality dataquality qualitycode qual",
    "unit": "unit units uom engunits engineeringunits",
    "description": "description descriptor",
}


@dataclass(frozen=True)
class Layout:
    header: int
    first: int
    names: list[str]
    units: list[str]
    descriptions: list[str]
    bookkeeping: tuple[str, ...]

    @property
    def least_tags(self) -> int:
        """How many tags the header alone shows there to be. Repeated names of times or qualities are not counted."""
        names = {name for name in self.names if name and not TIME_NAME.search(name)}
        return sum(not ((match := OWN_QUALITY.fullmatch(name)) and match[1] in names) for name in names)

    def role(self, role: str) -> int | None:
        keys = [name_key(name) for name in self.names]
        return next((keys.index(key) for key in ROLES[role].split() if key in keys), None)


def _is_data(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    if any(DATE.match(cell) for cell in filled[:6] + filled[-2:]):
        return True
    # A header may name its tags by number. It still has a word over the times.
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) >= len(filled) and not TIME_NAME.search(cells[0])


def _first_data_row(head: list[list[str]]) -> int | None:
    """The first of a run. A line of the title may hold a date too, but stands alone."""
    data = [*map(_is_data, head), True, True]
    return next(
        (row for row in range(len(head)) if data[row] and data[row + 1] and sum(data[row : row + 5]) >= 3), None
    )


def layout(sheet: Sheet) -> Layout | None:
    """The header is the row with the most distinct names above the data. None if there are no data."""
    head = sheet.head
    if (first := _first_data_row(head)) is None:
        return None
    if first == 0:
        raise Refusal("it has no header above its data. Add a row that names the columns.")

    def fitness(row: int) -> tuple[int, bool, int]:
        """Among equals, the top one of the rows just above the data: units and descriptions stand under the names."""
        return len(set(head[row]) - {""}) + (head[row][0] == ""), first - row < 4, -row

    toa5 = head[0][0] == "TOA5"
    header = 1 if toa5 else max(range(first), key=fitness)
    names, below = head[header], [cells + [""] * len(head[header]) for cells in head[header + 1 : first]]
    described = [cells for cells in below if cells[0].lower().startswith("desc")]
    units = [cells for cells in below if "unit" in cells[0].lower()] + [
        cells for cells in below if cells not in described
    ]
    blank = [""] * len(names)
    found = [re.sub(r"^[(\[](.*)[)\]]$|^-$", r"\1", unit) for unit in (units or [blank])[0]]
    return Layout(header, first, names, found, (described or [blank])[0], ("RECORD",) if toa5 else ())


@dataclass(frozen=True)
class TimeColumn:
    index: int
    time_of_day: int | None = None  # the next column, where that completes this one's dates
    joined: bool = False  # this is such a next column

    def cells(self, body: pl.DataFrame) -> pl.Series:
        own = body[str(self.index)].cast(pl.String)
        if self.time_of_day is None:
            return own.clear() if self.joined else own
        return own.str.strip_suffix(" 00:00:00") + " " + body[str(self.time_of_day)].str.extract(TIME_OF_DAY)


def time_columns(body: pl.DataFrame, names: list[str]) -> dict[int, TimeColumn]:
    sample, found = body.head(200), dict[int, TimeColumn]()
    rows, columns = len(sample), [sample[str(index)] for index in range(body.width - 1)]
    # Each pattern is compiled once for all the columns.
    stacked = pl.concat(columns)
    of_day, stamps = (
        stacked.str.contains(pattern).fill_null(False).to_numpy().reshape(len(columns), rows).sum(axis=1)
        for pattern in (TIME_OF_DAY, dates.STAMP)
    )
    for index, (name, cells) in enumerate(zip(names, map(pl.Series.drop_nulls, columns), strict=False)):
        may_count_time = not found and (TIME_NAME.search(name) or not index)
        if of_day[index] > 0.8 * len(cells) and index - 1 in found:
            found[index - 1], found[index] = TimeColumn(index - 1, time_of_day=index), TimeColumn(index, joined=True)
        elif stamps[index] > 0.5 * len(cells) or (
            may_count_time and next(iter(dates.readings(cells, None).values())).clock.count() > 0.5 * len(cells)
        ):
            found[index] = TimeColumn(index)
    return found
