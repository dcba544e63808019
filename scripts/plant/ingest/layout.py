"""Where a historian's or logger's export keeps its names, units, times and values."""

import re
from dataclasses import dataclass

import polars as pl

from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.sheets import Sheet, name_key
from scripts.units import SECONDS_PER_DAY

NUMBER = re.compile(r"[-+−(]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?\)?")
DATE = re.compile(dates.STAMP.replace("(?<", "(?P<"))
TIME_NAME = re.compile(r"time|date|stamp|epoch|zeit|^ts?$", re.IGNORECASE)
TIME_OF_DAY = r"(?i)^(?:1899-12-3[01] )?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?)$"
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


def time_columns(body: pl.DataFrame, names: list[str]) -> dict[int, pl.Series]:
    """Each column of times as text. A column of times of day joins the dates before it."""
    sample, found = body.head(200), dict[int, pl.Series]()
    for index, name in enumerate(names[: body.width - 2]):
        cells = sample[str(index)].drop_nulls()
        named = TIME_NAME.search(name) or not index
        if cells.str.contains(TIME_OF_DAY).sum() > 0.8 * len(cells) and index - 1 in found:
            day = found[index - 1].str.strip_suffix(" 00:00:00")
            found[index - 1], found[index] = day + " " + body[str(index)].str.extract(TIME_OF_DAY), day.clear()
        elif cells.str.contains(dates.STAMP).sum() > 0.5 * len(cells) or (
            named and not found and next(iter(dates.readings(cells, None).values())).clock.count() > 0.5 * len(cells)
        ):
            found[index] = body[str(index)]
    return found


def instants(cells: pl.Series, series: pl.Series | None, date_order: str | None, timezone: str) -> pl.Series:
    distinct = cells.unique(maintain_order=True)
    ways = dates.readings(distinct, date_order)
    if len(ways) > 1:
        # Samples within a day run on over midnight in only one of the two readings.
        steps = {
            order: way.clock.drop_nulls().sort().diff().dt.total_seconds().drop_nulls() for order, way in ways.items()
        }
        crossing = [
            order
            for order, way in ways.items()
            if (steps[order] < SECONDS_PER_DAY / 2).sum()
            > len(steps[order]) - way.clock.dt.date().drop_nulls().n_unique() + 1
        ]
        if len(crossing) != 1:
            raise Refusal(
                f"`{distinct.drop_nulls()[0]}` could be day first or month first. Set `date_order` to DMY or MDY."
            )
        ways = {crossing[0]: ways[crossing[0]]}
    [way] = ways.values()
    numbered = distinct.to_frame("cell").with_row_index()
    rows = cells.to_frame("cell").join(numbered, on="cell", how="left", maintain_order="left")["index"]
    return dates.Stamps(way.clock.gather(rows), way.offset.gather(rows)).utc(timezone, series)
