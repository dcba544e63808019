"""One sheet of an export to readings, a part at a time. Its first part decides which column is what."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.ahead import ahead
from scripts.formats.files import SET_ASIDE
from scripts.formats.long_numerals import LongNumerals
from scripts.formats.long_sheets import Body, LongSheet
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.layout import Layout, TimeColumn
from scripts.plant.ingest.quality import Scale, scales_of
from scripts.plant.ingest.signals import signals
from scripts.plant.ingest.tag_table import Described
from scripts.plant.ingest.times import Clock, date_order_of
from scripts.plant.model.arrays import Ints
from scripts.plant.model.birth import MAX_TAGS
from scripts.plant.model.headers import Header
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.workflow import journal

SWITCH = {"true": 1.0, "false": 0.0}
LONG_ROLES = ("tag", "unit", "description")
Declared = dict[str, Described]


@dataclass(frozen=True)
class ExportSettings:
    timezone: str
    date_order: str | None
    decimal_mark: str | None
    historian_sentinels: list[float]
    historian_good_quality: list[str]
    historian_ignore: list[str]


def require_few_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise Refusal(
            f"it has {count:,} tags or more, and the limit is {MAX_TAGS:,}. "
            "Check which column names them, or share them between folders."
        )


class SheetReader:
    def __init__(
        self, sheet: LongSheet, layout: Layout, opening: Body, times: dict[int, TimeColumn], settings: ExportSettings
    ) -> None:
        self._sheet, self._layout, self._opening, self._times, self._settings = sheet, layout, opening, times, settings
        self._left_out = (*layout.bookkeeping, *settings.historian_ignore)
        clocks = {index: column.cells(opening.cells) for index, column in times.items()}
        self._signals = signals(self._cells(), layout, clocks, self._left_out)
        self._tag_column = self._signals[0].tag if self._signals else None  # in a long export
        self._clocks = {index: self._clock(times[index]) for index in {signal.time for signal in self._signals}}
        self._qualities = sorted({signal.quality for signal in self._signals if signal.quality is not None})

    def read(self, header: Header, declared: Declared) -> Iterator[Block]:
        """The tags' units and descriptions are added to `declared`, and the sheet's counts to `header`."""
        header.ignored_columns += self._ignored_columns()
        for body in ahead(self._bodies(journal.progress)):
            self._declare(body.cells, header, declared)
            header.rows += len(body.cells)
            unknown = (
                pl.lit(None, kind).alias(name) for name, kind in MESSAGES.items() if name not in ("file", "line")
            )
            messages = body.cells.select("line", file=pl.lit(header.file, TEXT)).with_columns(unknown)
            rejected = body.faulty.with_columns(file=pl.lit(header.file)).select(SET_ASIDE.names())
            readings = self._readings(body, header) if self._signals and len(body.cells) else READINGS.to_frame()
            yield Block(messages, readings, rejected)

    def _bodies(self, progress: Callable[[float], None] = lambda _: None) -> Iterator[Body]:
        yield self._opening
        yield from self._sheet.rest(self._layout.header, self._layout.first, self._opening, progress)

    def _clock(self, column: TimeColumn) -> Clock:
        order = self._settings.date_order or date_order_of(map(column.cells, self._cells()))
        return Clock(order, self._settings.timezone)

    def _cells(self) -> Iterator[pl.DataFrame]:
        """From the first row again, to look ahead for what the rows so far leave open."""
        return (body.cells for body in self._bodies())

    def _values(self, cells: pl.DataFrame) -> list[pl.Series]:
        return [cells[str(signal.value)] for signal in self._signals]

    @cached_property
    def _numerals(self) -> LongNumerals:
        typed = {index for index, signal in enumerate(self._signals) if signal.value in self._sheet.numeric}
        separator, stated = self._sheet.opening.separator, self._settings.decimal_mark
        return LongNumerals(lambda: map(self._values, self._cells()), typed, separator, stated)

    @cached_property
    def _scales(self) -> dict[int, Scale]:
        return scales_of(self._cells(), self._qualities, self._settings.historian_good_quality)

    def _statuses(self, cells: pl.DataFrame, column: int) -> pl.Series:
        """Words speak for themselves. What a code means depends on the column's other codes."""
        entries = _text(cells, column)
        has_codes = entries.cast(pl.Float64, strict=False).count()
        return (self._scales[column] if has_codes else Scale(self._settings.historian_good_quality)).statuses(entries)

    def _ignored_columns(self) -> list[str]:
        used = {*self._clocks, *self._qualities, *(signal.value for signal in self._signals)}
        used |= {index for index, column in self._times.items() if column.joined}
        if self._tag_column is not None:
            used |= {index for index in map(self._layout.role, LONG_ROLES) if index is not None}
        return [name for index, name in enumerate(self._layout.names) if name and index not in used]

    def _declare(self, cells: pl.DataFrame, header: Header, declared: Declared) -> None:
        layout = self._layout
        if self._tag_column is None:
            for signal in self._signals:
                # A column with no name is a tag only if it holds something.
                if signal.name not in declared and (layout.names[signal.value] or cells[str(signal.value)].count()):
                    declared[signal.name] = Described(layout.descriptions[signal.value], layout.units[signal.value])
            return
        roles = {role: _text(cells, column) for role in LONG_ROLES if (column := layout.role(role)) is not None}
        named = pl.DataFrame(roles).drop_nulls("tag").group_by("tag", maintain_order=True)
        for row in named.agg(pl.all().first(ignore_nulls=True)).iter_rows(named=True):
            if row["tag"] not in self._left_out:
                known = declared.get(row["tag"], Described())
                description, unit = known.description or row.get("description"), known.unit or row.get("unit")
                declared[row["tag"]] = Described(description or "", unit or "")
            elif row["tag"] not in header.ignored_columns:
                header.ignored_columns.append(row["tag"])
        require_few_tags(len(declared))

    def _readings(self, body: Body, header: Header) -> pl.DataFrame:
        """A reading for each cell that is not empty, row by row.

        A part may have thousands of columns, so they are stacked into one and worked on together. A cell's `place` in
        that stack is its signal's number times the rows, plus its row.
        """
        cells, rows = body.cells, len(body.cells)
        columns = self._values(cells)
        stacked = _stack(columns)
        series = None if self._tag_column is None else _text(cells, self._tag_column)

        present = stacked.is_not_null().to_numpy().reshape(len(columns), rows).T
        wanted = np.ones(rows, bool) if series is None else ~series.is_in(self._left_out).fill_null(False).to_numpy()
        header.empty_cells += int((~present[wanted]).sum())
        row, signal = np.nonzero(present & wanted[:, None])
        place = signal * rows + row

        def of_signal(by_column: dict[int | None, pl.Series], own: Sequence[int | None]) -> pl.Series:
            """For each reading, the entry in its row of the column that its signal owns."""
            first_places = np.array([list(by_column).index(column) * rows for column in own])
            return pl.concat(by_column.values(), rechunk=True).gather(first_places[signal] + row)

        time_texts = {index: self._times[index].cells(cells) for index in self._clocks}
        times: dict[int | None, pl.Series] = {
            index: clock.read(time_texts[index], series) for index, clock in self._clocks.items()
        }
        unread: dict[int | None, pl.Series] = {
            index: _where_null(times[index], text) for index, text in time_texts.items()
        }
        statuses = {None: pl.repeat("Good", rows, dtype=TEXT, eager=True)} | {
            index: self._statuses(cells, index) for index in self._qualities
        }
        value, time_columns = self._numbers(columns, stacked), [each.time for each in self._signals]
        names = pl.Series([each.name for each in self._signals], dtype=TEXT)
        sentinel = pl.col("value").is_in(self._settings.historian_sentinels)
        return pl.DataFrame(
            {
                "message": row,
                "tag": names.gather(signal) if series is None else series.cast(TEXT).gather(row),
                "value": value.gather(place),
                "status": of_signal(statuses, [each.quality for each in self._signals]),
                "event_time": of_signal(times, time_columns),
                "value_text": _where_null(value, stacked).gather(place),
                "time_text": of_signal(unread, time_columns),
            }
        ).with_columns(fault=pl.when(sentinel).then(pl.lit("sentinel", TEXT)))

    def _numbers(self, columns: Sequence[pl.Series], stacked: pl.Series) -> pl.Series:
        """Null where a cell is no finite number."""
        number = self._numerals.read(columns)
        if number.null_count() > stacked.null_count():
            words = _unread(number, stacked)
            switches = (
                stacked.gather(words).str.to_lowercase().replace_strict(SWITCH, default=None, return_dtype=pl.Float64)
            )
            number = number.clone().scatter(words, switches)
        return number if number.is_finite().all() else number.set(~number.is_finite().fill_null(True), None)


def _text(cells: pl.DataFrame, column: int) -> pl.Series:
    return cells[str(column)].cast(pl.String)


def _stack(columns: Sequence[pl.Series]) -> pl.Series:
    if any(column.dtype == pl.String for column in columns):
        columns = [column.cast(pl.String) for column in columns]
    return pl.concat(columns, rechunk=True).alias("cell")


def _unread(read: pl.Series, cells: pl.Series) -> Ints:
    return (read.is_null() & cells.is_not_null()).arg_true().to_numpy()


def _where_null(read: pl.Series, cells: pl.Series) -> pl.Series:
    """The text of the cells that could not be read, and null elsewhere."""
    unread = _unread(read, cells)
    return pl.repeat(None, len(cells), dtype=TEXT, eager=True).scatter(
        unread, cells.gather(unread).cast(pl.String).cast(TEXT)
    )
