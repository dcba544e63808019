"""The config that would settle a misreading. It is printed only if the file's opening can be read with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict
from functools import cache
from itertools import chain
from pathlib import Path

import polars as pl

from scripts.errors import Ambiguous, Refusal
from scripts.formats.long_sheets import LongSheet, long_sheets
from scripts.plant.ingest.historian.misreadings import Misread, Remedy
from scripts.plant.ingest.historian.options import ExportOptions, StatedLayout
from scripts.plant.ingest.historian.tables import readers
from scripts.plant.model.conflicts import are_too_many
from scripts.plant.model.headers import Header
from scripts.plant.model.read_as import misread, settled_by
from scripts.plant.model.readings import READINGS
from scripts.plant.model.tag_table import TagTable
from scripts.workflow.job import typed

LAYOUT_OPTIONS = ("time_format", "time", "header_line", "separator", "date_order")
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
TIME_COLUMNS, MOST_SHEETS = 3, 40  # the first so many are tried
START_IN_NAME = re.compile(r"(20\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-2]\d|3[01])")
ANY_START = "2000-01-01"


def with_remedy(found: Misread, path: Path, options: ExportOptions, tag_table: TagTable) -> Refusal:
    trial = Trial(path, options, tag_table)
    # Where the opening can be read as it is, it shows nothing of another layout.
    layouts = [] if found.remedies or trial.passes({}) else _other_layouts(options)
    lines = [found.advice]
    # Another layout would hold for every sheet, and spoil those that can be read as they are.
    remedies = chain(found.remedies, _fewer_sheets(trial), layouts)
    if remedy := next((each for each in remedies if trial.passes(each.entry)), None):
        stated = {
            name: value for name, value in asdict(options.stated).items() if value != getattr(StatedLayout(), name)
        }
        lines.append(settled_by(remedy.condition, {options.file: stated | dict(remedy.entry)}))
    return misread(found.cause, {options.file: found.read_as.sentence} if found.read_as else {}, *lines)


def _other_layouts(options: ExportOptions) -> Iterator[Remedy]:
    """The likeliest come first."""
    for name in LAYOUT_OPTIONS:
        if getattr(options.stated, name) is not None:
            yield Remedy(f"To leave its `{name}` to be found", {name: None})
    for mark, name in SEPARATORS.items():
        yield Remedy(f"If {name} part its cells", {"separator": mark})
    for column in range(1, TIME_COLUMNS + 1):
        yield Remedy(f"If column {column} has its times", {"time": [str(column)]})
    yield Remedy("To read its columns by their numbers", {"header_line": 0})
    date = "-".join(named.groups()) if (named := START_IN_NAME.search(options.file)) else ANY_START
    start, condition = {"start": f"{date} 00:00"}, "With the true date and time that its times count from"
    yield Remedy(condition, start)
    yield Remedy(f"If column 1 has the times. {condition}", {"time": ["1"], **start})
    yield Remedy(f"If column 1 has the times. {condition}", {"header_line": 0, "time": ["1"], **start})


def _fewer_sheets(trial: "Trial") -> Iterator[Remedy]:
    names = trial.sheet_names
    readable = [name for name in names[:MOST_SHEETS] if len(names) > 1 and trial.passes({"sheets": [name]})]
    if 0 < len(readable) < len(names):
        yield Remedy("If its other sheets are not wanted", {"sheets": readable})


class Trial:
    def __init__(self, path: Path, options: ExportOptions, tag_table: TagTable) -> None:
        self._options, self._tag_table = options, tag_table
        self._sheets = cache(lambda separator: long_sheets(path, separator, options.stated.encoding))

    @property
    def sheet_names(self) -> list[str]:
        return [sheet.opening.name for sheet in self._sheets("")]

    def passes(self, entry: Mapping[str, object]) -> bool:
        """It also does if all that is left is a question, such as the order of day and month."""
        stated = typed(StatedLayout, asdict(self._options.stated) | dict(entry))
        options = self._options.with_stated(stated)
        try:
            readings = self._opening(list(map(copy, self._opened(stated.separator or ""))), options)
        except Ambiguous:
            return True
        except Refusal:
            return False
        distinct = readings.drop_nulls("event_time").unique(["tag", "event_time", "value", "value_text"])
        conflicts = distinct.filter(~pl.struct("tag", "event_time").is_first_distinct())
        is_misread = are_too_many(len(conflicts), conflicts["event_time"].n_unique(), len(readings))
        return distinct.drop_nulls("value")["event_time"].n_unique() > 1 and (stated.same_tags or not is_misread)

    def _opened(self, separator: str) -> Sequence[LongSheet]:
        """A workbook has no separator, and is loaded once."""
        sheets = self._sheets("")
        return self._sheets(separator) if any(sheet.opening.separator for sheet in sheets) else sheets

    def _opening(self, sheets: Sequence[LongSheet], options: ExportOptions) -> pl.DataFrame:
        """The first rows of each sheet."""
        header, first_tables = Header(file=options.file), dict[str, pl.DataFrame]()
        for reader in readers(sheets, options, self._tag_table, header):
            [block] = reader.read(header, {}, only_opening=True)
            first_tables.setdefault(reader.sheet_name, pl.concat([block.readings.cast(READINGS), block.wide.long()]))
        return pl.concat([READINGS.to_frame(), *first_tables.values()])
