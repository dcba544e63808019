"""Where an export keeps its title, its names and units, and its first row of data."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby, zip_longest

import polars as pl

from scripts.errors import Refusal
from scripts.formats.date_fields import is_time_of_day, spelling_of_text
from scripts.formats.long_sheets import LongSheet, TablePosition
from scripts.formats.sheets import Sheet, name_key
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.cell_shapes import A_NUMBER
from scripts.plant.ingest.historian.options import StatedLayout
from scripts.plant.ingest.historian.products import Product, product_of

FIELD_WIDTH = re.compile(r"\d+[sdn]")  # in an RDB file a row of these stands under the names
SAMPLE_ROWS, SAMPLE_COLUMNS = 30, 24
NEAR_ROWS = 4  # units and descriptions stand between the names and the data
SETTING_CELLS = 2  # a name and a value
GENERIC = {*known.VALUE, "time", "timestamp", "datetime", "date"}
Head = Sequence[Sequence[str]]


class CellKind(Enum):
    TIME, NUMBER, WORD, EMPTY = range(4)


@dataclass(frozen=True)
class Layout:
    place: TablePosition
    names: list[str]
    units: list[str]
    descriptions: list[str]
    preamble: list[str]  # the lines above the header, with tabs between their cells
    under_header: list[str]  # likewise, those between it and the data
    product: Product

    @property
    def least_tags(self) -> int:
        """How many tags the header alone shows there to be. Repeated names of times or qualities are not counted."""
        names = {name for name in self.names if name and not known.TIME.search(name)}
        return sum(not known.as_quality(name)[1] for name in names)

    def column(self, name: str) -> int:
        """The one that the user means by its name, or by its number from 1."""
        keys = [name_key(each) for each in self.names]
        if name in self.names:
            return self.names.index(name)
        if name.isdigit() and 0 < int(name) <= len(keys):
            return int(name) - 1
        if name_key(name) and name_key(name) in keys:
            return keys.index(name_key(name))
        shown = ", ".join(self.names[:12]) + (", …" if len(keys) > 12 else "")
        raise Refusal(f"`historian_files` names the column `{name}`, but its header has {shown}. Spell it as there.")


def layout(sheet: LongSheet, stated: StatedLayout) -> Layout | None:
    """None if it has no data. A sheet that has no header is given one."""
    head: Head = sheet.opening.head
    if (found := _stated_rows(sheet, stated) or _found_rows(head, sheet.opening.separator)) is None:
        return None
    header, first = found
    data_width = max(map(_filled_width, head[first : first + SAMPLE_ROWS]))
    if header is None:
        sheet.add_header(first, _made_up_names(head, first, stated))
        head, header, first = sheet.opening.head, first, first + 1
    joint = " " if sheet.opening.separator == " " else "\t"
    lines = [joint.join(filter(None, cells)) for cells in head[:first]]
    product = product_of("\n".join(lines))
    header = header if product.header_row is None else min(product.header_row, first - 1)

    data, is_spaced = head[first : first + SAMPLE_ROWS], sheet.opening.separator == " "
    head = [*head[:header], *(_over_columns(cells, data, is_spaced) for cells in head[header:first]), *head[first:]]
    if header + 1 < first and _filled_width(head[header]) < data_width == _filled_width(head[header + 1]):
        # Its cells are merged over the names in the next row.
        upper, header = head[header], header + 1
        head = [
            *head[:header],
            [name or above for name, above in zip_longest(head[header], upper, fillvalue="")],
            *head[header + 1 :],
        ]
    if is_spaced and not stated.header_line and _filled_width(head[header]) > data_width:
        raise NoHeader  # its names hold spaces, so nothing shows which is whose
    names = _names(head, header, head[first], data_width)
    names = _with_words_above(names, sheet.opening, header)
    below = [[*cells, *[""] * len(names)] for cells in head[header + 1 : first] if not FIELD_WIDTH.fullmatch(cells[-1])]
    described = [cells for cells in below if cells[0].lower().startswith("desc")]
    units = [cells for cells in below if "unit" in cells[0].lower()] + [row for row in below if row not in described]
    units += [[*cells, *[""] * len(names)] for cells in head[:header] if re.match(r"(?i)(y_)?units?(_|$)", cells[0])]
    blank = [""] * len(names)
    return Layout(
        place=TablePosition(header, first, len(names), _is_padded(head[first:], len(names))),
        names=names,
        units=[re.sub(r"^[(\[](.*)[)\]]$|^-$", r"\1", unit) for unit in (units or [blank])[0]],
        descriptions=(described or [blank])[0],
        preamble=lines[:header],
        under_header=lines[header + 1 : first],
        product=product,
    )


def kind_of(cells: Sequence[str], column: int) -> CellKind:
    if column >= len(cells) or not (cell := cells[column]):
        return CellKind.EMPTY
    if spelling_of_text(cell) or is_time_of_day(cell):
        return CellKind.TIME
    return CellKind.NUMBER if re.match(A_NUMBER, cell) else CellKind.WORD


def _filled_width(cells: Sequence[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def _is_padded(rows: Head, width: int) -> bool:
    """Most rows write out an empty last cell, though its column is for numbers and not for a remark now and then."""
    last_cells = [cells[width - 1] for cells in rows if len(cells) >= width > 0]
    return 2 * last_cells.count("") > len(rows) and any(re.match(A_NUMBER, cell) for cell in last_cells)


def _stated_rows(sheet: LongSheet, stated: StatedLayout) -> tuple[int | None, int] | None:
    """The header that the user gave, or that has the time columns which they named, and the first row of data."""
    head, wanted = sheet.opening.head, set(map(name_key, stated.time or []))
    if stated.header_line == 0:
        return (None, _first_data_row(head) or 0) if head else None
    if stated.header_line:
        header = int((sheet.opening.rows["line"] < stated.header_line).sum())
    else:
        having = [row for row, cells in enumerate(head) if wanted and wanted <= set(map(name_key, cells))]
        if not having or any(map(str.isdigit, wanted)):
            return None
        first = _first_data_row(head) or 0
        header = max((row for row in having if row < first), default=having[0])
    with_digits = (row for row in range(header + 1, len(head)) if any(cell[:1].isdigit() for cell in head[row]))
    return next(((header, row) for row in with_digits), None)


def _over_columns(cells: Sequence[str], data: Head, is_spaced: bool) -> Sequence[str]:
    """A row of the header, with each cell over its column.

    It is one short if the rows have names, as R writes them, or if a space parts a date from its time of day.
    """
    widths = set(map(_filled_width, data))
    if is_spaced and len(cells) > max(widths):
        cells = re.findall(r"[^\s(\[]*(?: ?[(\[][^)\]]*[)\]])+\S*|\S+", " ".join(cells).lstrip("#% "))
    if widths != {len(cells) + 1}:
        return cells
    times = [column for column in range(len(cells) + 1) if kind_of(data[0], column) is CellKind.TIME]
    named = [column for column, name in enumerate(cells) if known.TIME.search(name)]
    if is_spaced and len(times) > 1 and times[1] == times[0] + 1 and times[1] not in named:
        return [*cells[: times[1]], "", *cells[times[1] :]]
    has_row_names = times[:1] == [named[0] + 1] if named else times[:1] == [0]
    return ["", *cells] if has_row_names else cells


def _found_rows(head: Head, separator: str) -> tuple[int | None, int] | None:
    """The header is the row with the most distinct names above the data. Prose wider than the data gains nothing."""
    if (anchor := _anchor(head)) is None:
        return None
    first = _first_data_row(head) or 0
    width = max(map(_filled_width, head[first : first + SAMPLE_ROWS]))

    def names_the_time(row: int) -> bool:
        names = head[row][max(anchor[0] - 1, 0) : anchor[0] + 1]
        return any(known.TIME.search(name) and "zone" not in name.lower() for name in names) or "year" in map(
            name_key, names
        )

    def fitness(row: int) -> tuple[int, bool, bool, int]:
        """Among equals, the top one of the rows just above the data: units and descriptions stand under the names."""
        words = {
            cell
            for column, cell in enumerate(head[row])
            if cell and (column > anchor[0] + 2 or kind_of(head[row], column) is not CellKind.TIME)
        }
        names = min(len(words) + (head[row][0] == "") + (len(head[row]) == width - 1 and row == first - 1), width)
        return names, first - row < NEAR_ROWS, names_the_time(row), -row

    def is_a_setting(row: int) -> bool:
        """A name and its value, in the preamble of a table that is no wider."""
        cells = head[row]
        return width <= SETTING_CELLS and (
            cells[0].endswith((":", "="))
            or kind_of(cells, width - 1) in (CellKind.NUMBER, CellKind.TIME)
            or bool(known.LABEL.match("\t".join(cells)))
            or any(kind_of(each, 1) is CellKind.NUMBER for each in head[row:first])
        )

    def may_be_header(row: int) -> bool:
        cells, is_timed = head[row], any(map(known.TIME.search, head[row])) or names_the_time(row)
        is_label = re.search("[:=]", line := " ".join(cells)) and known.LABEL.match(line.strip())
        if is_label or any(re.fullmatch(r"[:=]|=.*" if separator == " " else "[:=]", cell) for cell in cells):
            return False
        if cells[0] and not any(
            kind_of(cells, column) is CellKind.WORD for column in range(len(cells))
        ):  # damaged data
            return False
        is_near = first - row < NEAR_ROWS or all(_filled_width(each) >= width - 1 for each in head[row:first])
        if separator == " " and (len(cells) > 2 * width or (row and not is_timed) or not is_near):  # a sentence
            return False
        return (names_the_time(row) or (is_near and not is_a_setting(row))) and (width == 1 or any(cells[1:]))

    return max(filter(may_be_header, range(first)), key=fitness, default=None), first


def _first_data_row(head: Head) -> int | None:
    """Rows of data have a time, or else a number, in one same column. So may lines of a title, but few in a row."""
    if (anchor := _anchor(head)) is None:
        return None
    column, kind = anchor
    others = [index for index in range(SAMPLE_COLUMNS) if index != column]
    runs = [
        list(rows) for fits, rows in groupby(range(len(head)), lambda row: kind_of(head[row], column) is kind) if fits
    ]
    longest = max(runs, key=len)

    def kinds(row: int) -> list[CellKind]:
        return [kind_of(head[row], index) for index in others]

    def holds_data(run: list[int]) -> bool:
        if len(run) == 1:
            return run[0] > 0 and CellKind.NUMBER in kinds(run[0]) and kinds(run[0]) == kinds(longest[0])
        return run is longest or len(run) > SAMPLE_ROWS or any(CellKind.NUMBER in kinds(row) for row in run)

    top, *below = next(filter(holds_data, runs), longest)
    # A header may have the date of the times of day under it.
    is_dated = below and is_time_of_day(head[below[0]][column]) and not is_time_of_day(head[top][column])
    return below[0] if is_dated and CellKind.NUMBER not in kinds(top) else top


def _anchor(head: Head) -> tuple[int, CellKind] | None:
    sample = head[len(head) // 2 :][-SAMPLE_ROWS:]
    for kind in (CellKind.TIME, CellKind.NUMBER):
        columns = range(max(map(len, sample), default=0))
        looked_at = dict.fromkeys([*columns[:SAMPLE_COLUMNS], *columns[-2:]])
        rows = Counter(column for cells in sample for column in looked_at if kind_of(cells, column) is kind)
        if rows and 3 * max(rows.values()) >= len(sample):
            return min(rows, key=lambda column: (-rows[column], column)), kind
    return None


def _made_up_names(head: Head, first: int, stated: StatedLayout) -> list[str]:
    """Times and one column of values need no header, if a line above them names the series."""
    width = max(map(len, head[first : first + SAMPLE_ROWS]))
    kinds = [kind_of(head[first], column) for column in range(_filled_width(head[first]))]
    is_labelled = any(known.LABEL.match(" ".join(cells)) for cells in head[:first])
    if stated.header_line is None and is_labelled and kinds[:-1] in ([CellKind.TIME], [CellKind.TIME] * 2):
        return ["time", "value"] if len(kinds) == 2 else ["date", "time", "value"]
    if stated.header_line is None:
        raise NoHeader
    return [f"column {number}" for number in range(1, width + 1)]


class NoHeader(Exception):
    """Nothing above a sheet's data names its columns."""


def _names(head: Head, header: int, first_row: Sequence[str], data_width: int) -> list[str]:
    """Where times and values stand in pairs, a tag's name may be over its times, or in the row above."""
    names = list(head[header])
    width = _filled_width(names)
    if width < min(len(names), data_width) and kind_of(first_row, width - 1) is CellKind.TIME and width % 2:
        width += 1
    names = names[:width]
    above = [*(head[header - 1] if header else []), *[""] * width]
    pairs = [column for column in range(1, width) if kind_of(first_row, column - 1) is CellKind.TIME]
    if len(pairs) > 1 and all(name_key(names[column]) in (*known.VALUE, "") for column in pairs):
        for column in pairs:
            offered = (names[column - 1], above[column], above[column - 1])
            names[column] = next((name for name in offered if name and name_key(name) not in GENERIC), names[column])
    return _told_apart(names, head[max(header - NEAR_ROWS, 0) : header])


def _with_words_above(names: list[str], sheet: Sheet, header: int) -> list[str]:
    """Names that recur in a table aligned with spaces are the lower halves of names on two lines."""
    line = sheet.rows["line"][header]
    if len(set(names)) == len(names) or not 2 <= line <= len(sheet.first_lines):
        return names
    upper, lower = (list(re.finditer(r"\S+", text)) for text in sheet.first_lines[line - 2 : line])
    if len(lower) != len(names):
        return names
    above: list[list[str]] = [[] for _ in lower]
    for word in upper:
        column = next((column for column, own in enumerate(lower) if own.end() > word.start()), -1)
        above[column].append(word[0])
    return [" ".join([*words, own[0]]) for words, own in zip(above, lower, strict=True)]


def _told_apart(names: list[str], above: Head) -> list[str]:
    """Names that recur for each of several devices get the device's from the nearest rows above that differ for them.

    Those rows may have merged cells.
    """
    roles = (*known.QUALITY, *known.STATUS, *known.UNIT, "")
    own = [column for column, name in enumerate(names) if name_key(name) not in roles and not known.TIME.search(name)]
    whole = list(names)

    def are_distinct() -> bool:
        return len({whole[column] for column in own}) == len(own)

    for cells in reversed(above):
        if are_distinct():
            break
        devices = pl.Series([*cells, *[""] * len(names)]).replace("", None).forward_fill().to_list()
        namesakes = defaultdict[str, list[int]](list)
        for column in own:
            namesakes[whole[column]].append(column)
        for columns in namesakes.values():
            if len(theirs := {devices[column] for column in columns}) > 1 and None not in theirs:
                for column in columns:
                    whole[column] = f"{devices[column]}/{whole[column]}"
    return whole if are_distinct() else names
