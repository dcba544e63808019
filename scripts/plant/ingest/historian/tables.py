"""The tables in one export, each with its reader: a workbook's sheets, or one under another in a text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from scripts.errors import Refusal
from scripts.formats.long_sheets import LongSheet, Rows
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.cell_shapes import OPENS_WITH_DIGIT
from scripts.plant.ingest.historian.interval_columns import ADDED_TIME, Unpivoted, intervals_in
from scripts.plant.ingest.historian.layout import SAMPLE_ROWS, NoHeader, layout
from scripts.plant.ingest.historian.misreadings import (
    Misread,
    Tally,
    no_header,
    no_times,
    no_values,
    require_fitting_rows,
)
from scripts.plant.ingest.historian.naming import JOINT, require_few_tags
from scripts.plant.ingest.historian.options import ExportOptions
from scripts.plant.ingest.historian.sheet_reader import SheetReader
from scripts.plant.ingest.historian.signals import ColumnRoles, roles
from scripts.plant.ingest.historian.table import Table
from scripts.plant.ingest.historian.time_columns import time_columns
from scripts.plant.ingest.historian.times import ExportClock
from scripts.plant.model.headers import Header
from scripts.plant.model.read_as import SHEET
from scripts.plant.model.tag_table import TagTable
from scripts.reporting.prose import listed

COVER_ROWS = 20
SHOWN_SHEETS = 12
MAX_TABLES = 2000  # one under another


@dataclass(frozen=True)
class Understood:
    table: Table
    roles: ColumnRoles


def readers(
    sheets: Sequence[LongSheet], options: ExportOptions, tag_table: TagTable, header: Header
) -> Iterator[SheetReader]:
    """Read each to its end before taking the next, since only that shows whether another table follows it.

    The sheets that are not read are noted in `header`.
    """
    chosen = _as_stated(sheets, options)
    try:
        found = _with_readings(chosen, options)
        if not found and any(map(_is_only_a_header, chosen)) and not any(map(_has_numbers, chosen)):
            return  # as an export of a day on which nothing ran is
        if not found:
            raise _why_nothing_is_read(chosen, options)
        read = {each.table.sheet.opening.name for each in found}
        header.ignored_columns += [
            f"the sheet {sheet.opening.name}" for sheet in sheets if sheet.opening.name not in read
        ]
        by_sheet = any(_are_other_series(*pair) for pair in combinations(found, 2))
        for first in found:
            for each in _with_those_below(first, options):
                yield SheetReader(each.table, each.roles, options, _prefix(each.table, options, by_sheet), tag_table)
    except NoHeader:
        raise no_header() from None


def _why_nothing_is_read(sheets: Sequence[LongSheet], options: ExportOptions) -> Misread:
    sheet = max(sheets, key=lambda each: len(each.opening.rows), default=None)
    if sheet is None or not (placed := layout(sheet, options.stated)):
        return no_times([])
    rows, tally = Rows.of(sheet.opening, placed.place), Tally()
    tally.add_rows(len(rows.cells), rows.faulty)
    require_fitting_rows(tally, None)
    has_times = len(rows.cells) and time_columns(rows.cells, placed, options.stated)
    return no_values(placed.names) if has_times else no_times(placed.names)


def _as_stated(sheets: Sequence[LongSheet], options: ExportOptions) -> Sequence[LongSheet]:
    names = [sheet.opening.name for sheet in sheets]
    if not options.stated.sheets or not any(names):
        return sheets
    if absent := [name for name in options.stated.sheets if name not in names]:
        raise Refusal(f"`historian_files` names the sheet `{absent[0]}`, but it has {listed(names, SHOWN_SHEETS)}.")
    return [sheet for sheet in sheets if sheet.opening.name in options.stated.sheets]


def _with_readings(sheets: Sequence[LongSheet], options: ExportOptions) -> list[Understood]:
    """Beside sheets of numbers, one that has only text is a log of events or a page of notes."""
    found = [each for sheet in sheets if (each := _unless_a_cover(sheet, options, len(sheets)))]
    return found if options.stated.sheets else [each for each in found if each.roles.has_numbers] or found


def understood(sheet: LongSheet, options: ExportOptions) -> Understood | None:
    """None for a sheet without times."""
    if (found := layout(sheet, options.stated)) is None:
        return None
    require_few_tags(found.least_tags)
    first_rows = sheet.opening.head[found.place.first :][:SAMPLE_ROWS]
    if not options.stated.values and (intervals := intervals_in(found, first_rows)):
        stated = replace(options.stated, time=options.stated.time and [*options.stated.time, ADDED_TIME])
        return understood(Unpivoted(sheet, found, intervals), options.with_stated(stated))
    opening = Rows.of(sheet.opening, found.place)
    if opening.cells.is_empty() or not (times := time_columns(opening.cells, found, options.stated)):
        return None
    table = Table(sheet, found, opening, anchor=times[0].columns[0], has_start=times[0].start is not None)
    clocks = [ExportClock(columns, found, options, table.cells) for columns in times]
    given = roles(table, clocks, options)
    return Understood(table, given) if given.signals else None


def _is_only_a_header(sheet: LongSheet) -> bool:
    head = sheet.opening.head
    return 0 < len(head) <= COVER_ROWS and any(len(cells) > 1 and any(map(known.TIME.search, cells)) for cells in head)


def _has_numbers(sheet: LongSheet) -> bool:
    return any(re.match(OPENS_WITH_DIGIT, cell) for cells in sheet.opening.head for cell in cells)


def _unless_a_cover(sheet: LongSheet, options: ExportOptions, sheets: int) -> Understood | None:
    """A few lines on a workbook's first page may hold dates, and are no table."""
    try:
        return understood(sheet, options)
    except NoHeader:
        if sheets > 1 and len(sheet.opening.rows) <= COVER_ROWS:
            return None
        raise


def _with_those_below(first: Understood, options: ExportOptions) -> Iterator[Understood]:
    each = first
    for _ in range(MAX_TABLES):
        yield each
        if (line := each.table.ends_at) is None:
            return
        if (below := understood(each.table.sheet.after(line), options)) is None:
            raise Refusal(
                f"another table starts below line {line}, and has no readings with times. Save the first one by itself."
            )
        each = below
    raise Refusal(f"it has over {MAX_TABLES:,} tables, one under another. Export it as one, or in several files.")


def _prefix(table: Table, options: ExportOptions, by_sheet: bool) -> str:
    prefix, pattern = options.stated.prefix, table.layout.product.prefix
    if prefix is None:
        found = pattern and re.search(pattern, "\n".join(table.layout.preamble))
        prefix = found[1].strip() + JOINT if found else ""
    if by_sheet and SHEET not in prefix:
        prefix += SHEET + JOINT
    return prefix.replace(SHEET, table.sheet.opening.name)


def _are_other_series(one: Understood, other: Understood) -> bool:
    """Two sheets have the same columns and keys for mostly the same period, but not the same rows."""
    names = [{signal.name for signal in each.roles.signals} for each in (one, other)]
    if names[0].isdisjoint(names[1]) or _series(one).isdisjoint(_series(other)):
        return False
    cells = [each.table.opening.cells for each in (one, other)]
    times = [each.roles.clocks[0].local(own).drop_nulls().sort() for each, own in zip((one, other), cells, strict=True)]
    shorter, longer = sorted(times, key=len)
    if len(shorter) < 2 or 2 * shorter.is_between(longer[0], longer[-1]).sum() <= len(shorter):
        return False
    rows = [set(own.drop("line", own.columns[-1]).iter_rows()) for own in cells]
    return 2 * len(rows[0] & rows[1]) < min(map(len, rows))


def _series(sheet: Understood) -> set[tuple[str, ...]]:
    keys = list(map(str, sheet.roles.keys.columns))
    return set(sheet.table.opening.cells.select(keys).unique().iter_rows()) if keys else {()}
