"""One table of an export to readings, a part at a time, and the checks that it was not misread."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from scripts.formats import zones
from scripts.formats.files import SET_ASIDE
from scripts.formats.long_numerals import LongNumerals
from scripts.formats.numerals import unit_of, without_unit
from scripts.formats.prefetch import ahead
from scripts.formats.sheets import WESTERN
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.misreadings import (
    Tally,
    doubtful_key,
    require_legible,
    require_read_whole,
    unsettled_quality,
)
from scripts.plant.ingest.historian.naming import Declared, Naming, TagDescription
from scripts.plant.ingest.historian.options import ExportOptions
from scripts.plant.ingest.historian.quality import Qualities, Unsettled
from scripts.plant.ingest.historian.signals import ColumnRoles
from scripts.plant.ingest.historian.survey import Days, TagLevels
from scripts.plant.ingest.historian.table import TITLE, Table, TableRows
from scripts.plant.ingest.historian.units import Units
from scripts.plant.model.arrays import Ints
from scripts.plant.model.coverage import TableCoverage
from scripts.plant.model.headers import Header
from scripts.plant.model.quality import GOOD, SWITCH
from scripts.plant.model.read_as import ReadAs
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.plant.model.tag_table import TagTable
from scripts.workflow import journal

T = TypeVar("T")


class SheetReader:
    """`prefix` goes before the name of each of its tags."""

    def __init__(
        self, table: Table, roles: ColumnRoles, options: ExportOptions, prefix: str, tag_table: TagTable
    ) -> None:
        self._table, self._roles, self._options, self._tag_table = table, roles, options, tag_table
        self._layout, self._names = table.layout, [*table.layout.names, TITLE]
        self._naming = Naming(table, roles, prefix, options.general.historian_ignore)
        good = options.good_quality or table.layout.product.good_quality
        names = {each: self._names[each] for each in roles.qualities}
        self._qualities = Qualities(names, good, options.general.historian_sentinels, table.cells)
        self._days, self._levels = Days(), TagLevels()
        self._units, self._tally, self._cells_have_units = Units(), Tally(), False

    @property
    def sheet_name(self) -> str:
        return self._table.sheet.opening.name

    def read(self, header: Header, declared: Declared, only_opening: bool = False) -> Iterator[Block]:
        """The tags' units and descriptions are added to `declared`, and the table's counts to `header`."""
        if (keys := self._roles.keys).doubtful is not None:
            raise doubtful_key(self._names[keys.doubtful], keys.is_likelier_a_state, self._read_as())
        try:
            for part in [self._table.opening] if only_opening else ahead(self._parts()):
                yield self._block(part, header, declared)
            self._qualities.require_known_words()
        except Unsettled as column:
            raise unsettled_quality(
                self._names[column.column], column.entries, self._options.file, self._read_as()
            ) from None
        if self._table.sheet.encoding == WESTERN and not self._options.stated.encoding:
            require_legible(declared)
        require_read_whole(self._tally, self._options.file, self._read_as())
        for tag, unit in self._units.by_tag.items():
            declared[tag] = TagDescription(declared[tag].description, unit or declared[tag].unit)
        header.read_as.append(self._read_as())
        header.ignored_columns += [*self._ignored_columns(), *self._naming.left_out.values()]
        if period := self._days.period():
            device = known.DEVICE.search("\n".join([*self._layout.preamble, *self._layout.names[:3]]))
            sheet, levels = self.sheet_name, self._levels.by_tag()
            header.coverage.append(TableCoverage(sheet, device["name"].strip() if device else "", period, levels))

    def _parts(self) -> Iterator[TableRows]:
        signals = self._roles.signals
        return self._table.parts(journal.progress, {signals[index].value for index in self._numerals.with_point()})

    def _block(self, part: TableRows, header: Header, declared: Declared) -> Block:
        cells = part.cells
        unknown = (pl.lit(None, kind).alias(name) for name, kind in MESSAGES.items() if name not in ("file", "line"))
        messages = cells.select("line", file=pl.lit(header.file, TEXT)).with_columns(unknown)
        rejected = part.faulty
        if self._table.title_column not in self._roles.keys.columns:
            remarks = part.remarks.select("line", reason=pl.lit("text between the rows"), text="text")
            rejected = rejected.vstack(remarks).sort("line")
        header.rows += len(cells)
        self._tally.add_rows(len(cells), part.faulty)
        series = self._naming.series(cells)
        self._naming.declare(cells, series, declared)
        readings = self._readings(cells, series, header, declared) if len(cells) else READINGS.to_frame()
        self._days.add(readings)
        self._levels.add(readings)
        return Block(messages, readings, rejected.with_columns(file=pl.lit(header.file)).select(SET_ASIDE.names()))

    def _read_as(self) -> ReadAs:
        def names(columns: Sequence[int]) -> list[str]:
            return [self._names[column] or f"column {column + 1}" for column in columns]

        clocks = self._roles.clocks
        times = [name for clock in clocks for name in names(clock.columns.columns)]
        zoned = next((clock for clock in clocks if clock.needed_zone), None)
        return ReadAs(
            time=times + [f"the start {clock.columns.start}" for clock in clocks if clock.columns.start],
            zone=zones.spelt(zoned.zone) if zoned else "each time's own zone",
            zone_source=zoned.zone_source if zoned else "file",
            has_working_days=any(clock.has_working_days for clock in clocks),
            keys=names(self._roles.keys.columns),
            values=names([signal.value for signal in self._roles.signals]),
            quality=names(self._roles.qualities),
            quality_codes=self._qualities.schemes if self._roles.qualities else [],
            prefix=self._naming.prefix,
            keys_stated=self._options.stated.keys is not None,
            encoding=self._table.sheet.encoding,
        )

    def _ignored_columns(self) -> list[str]:
        roles = self._roles
        used = {
            *roles.keys.columns,
            *roles.qualities,
            roles.unit,
            roles.description,
            *(each.value for each in roles.signals),
        }
        used |= {column for clock in roles.clocks for column in clock.columns.columns}
        unused = (name for index, name in enumerate(self._layout.names) if index not in used)
        return list(filter(None, [*unused, *self._table.sheet.left_out]))

    def _readings(
        self, cells: pl.DataFrame, series: pl.Series | None, header: Header, declared: Declared
    ) -> pl.DataFrame:
        """A reading for each cell that is not empty, row by row.

        A part may have thousands of columns, so they are stacked into one and worked on together. A cell's `place` in
        that stack is its signal's number times the rows, plus its row.
        """
        signals, rows, columns = self._roles.signals, len(cells), self._values(cells)
        texts = _texts(columns)
        present = (
            pl.concat([column.is_not_null() for column in columns]).to_numpy().reshape(len(columns), rows).T.copy()
        )
        qualities = [each.qualities for each in signals]
        statuses = {own: self._qualities.statuses(cells, own) for own in dict.fromkeys(qualities)}
        # An empty cell whose own quality is not good is a reading that failed, and no hole.
        sharing = Counter(qualities)
        for index, own in enumerate(qualities):
            if own and sharing[own] == 1 and columns[index].has_nulls():
                present[:, index] |= (statuses[own] != GOOD).to_numpy()
        wanted = np.ones_like(present)
        if self._naming.left_out:
            tags = self._naming.tags(series, *np.nonzero(wanted))
            wanted = ~tags.is_in(list(self._naming.left_out)).fill_null(False).to_numpy().reshape(wanted.shape)
        row, signal = (np.broadcast_to(each, present.shape)[present & wanted] for each in _places(present.shape))
        header.empty_cells += int(np.count_nonzero(wanted)) - len(row)
        place, row_index = pl.Series(signal * rows + row), pl.Series(row)

        def of_signal(by_source: Mapping[T, pl.Series], own: Sequence[T]) -> pl.Series:
            """For each reading, the entry in its row of the column that its signal takes it from."""
            joined = pl.concat(by_source.values(), rechunk=True)
            if not joined.count():
                return joined.clear(len(row))
            if len(by_source) == 1:
                return joined.gather(row_index)
            first_places = {source: index * rows for index, source in enumerate(by_source)}
            return joined.gather(np.array([first_places[source] for source in own])[signal] + row)

        stamps = {clock: clock.columns.cells(cells) for clock in self._roles.clocks}
        times = {clock: clock.read(cells, own, series) for clock, own in stamps.items()}
        unread = {clock: _where_null(times[clock], own) for clock, own in stamps.items()}
        clocks = [each.clock for each in signals]
        value, units = self._numbers(columns, texts)
        sentinel = pl.col("value").is_in(self._options.general.historian_sentinels)
        readings = pl.DataFrame(
            {
                "message": row.astype(np.int64),
                "tag": self._naming.tags(series, row, signal),
                "value": value.gather(place),
                "status": of_signal(statuses, qualities),
                "event_time": of_signal(times, clocks),
                "value_text": _where_null(value, texts).gather(place) if len(_unread(value, texts)) else None,
                "time_text": of_signal(unread, clocks),
            },
            schema_overrides={name: READINGS[name] for name in ("value", "event_time", "value_text")},
        ).with_columns(fault=pl.when(sentinel).then(pl.lit("sentinel", TEXT)))
        if (own_units := self._own_units(cells, units, place, row_index)) is not None:
            readings = self._units.aligned(readings, own_units, lambda tag: self._declared_unit(tag, declared))
        self._tally.add_readings(readings)
        return readings

    def _own_units(
        self, cells: pl.DataFrame, in_cells: pl.Series | None, place: pl.Series, row: pl.Series
    ) -> pl.Series | None:
        """Each reading's: from its cell, or else its row. Empty for a bare number among others that have one."""
        self._cells_have_units |= in_cells is not None
        if not self._cells_have_units and self._roles.unit is None:
            return None
        own = pl.repeat(None, len(row), dtype=pl.String, eager=True) if in_cells is None else in_cells.gather(place)
        if self._roles.unit is not None and len({signal.name for signal in self._roles.signals}) == 1:
            return own.fill_null(cells[str(self._roles.unit)].cast(pl.String).gather(row))
        return own.fill_null("") if self._cells_have_units else None

    def _declared_unit(self, tag: str, declared: Declared) -> str:
        return self._tag_table.unit_of(tag) or declared.get(tag, TagDescription()).unit

    def _values(self, cells: pl.DataFrame) -> list[pl.Series]:
        return [cells[str(signal.value)] for signal in self._roles.signals]

    @cached_property
    def _numerals(self) -> LongNumerals:
        sheet = self._table.sheet
        typed = {index for index, signal in enumerate(self._roles.signals) if signal.value in sheet.numeric}
        parts = self._table.cells
        return LongNumerals(
            lambda: map(self._values, parts()), typed, sheet.opening.separator, self._options.decimal_mark
        )

    def _numbers(self, columns: Sequence[pl.Series], texts: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """Null where a cell is no finite number. With them each cell's unit, if any has one."""
        number, units = self._numerals.read(columns), None
        if len(unread := _unread(number, texts)):
            if unit_of(texts.gather(unread)).count():
                units = unit_of(texts)
                number = self._numerals.read([without_unit(column.cast(pl.String).alias("cell")) for column in columns])
            words = _unread(number, texts)
            switches = (
                texts.gather(words).str.to_lowercase().replace_strict(SWITCH, default=None, return_dtype=pl.Float64)
            )
            number = number.clone().scatter(words, switches)
        return number if number.is_finite().all() else number.set(~number.is_finite().fill_null(True), None), units


def _texts(columns: Sequence[pl.Series]) -> pl.Series:
    """One column after another, with null in those that came as numbers."""
    nothing = pl.repeat(None, len(columns[0]), dtype=pl.String, eager=True)
    return pl.concat([column if column.dtype == pl.String else nothing for column in columns]).alias("cell")


def _places(shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Each cell's row and column, as arrays that broadcast to the table."""
    return np.indices(shape, np.uint32, sparse=True)


def _unread(read: pl.Series, cells: pl.Series) -> Ints:
    return (read.is_null() & cells.is_not_null()).arg_true().to_numpy()


def _where_null(read: pl.Series, cells: pl.Series) -> pl.Series:
    """The text of the cells that could not be read, and null elsewhere."""
    unread = _unread(read, cells)
    return pl.repeat(None, len(cells), dtype=TEXT, eager=True).scatter(
        unread, cells.gather(unread).cast(pl.String).cast(TEXT)
    )
