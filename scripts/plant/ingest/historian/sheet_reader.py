"""One table of an export to readings, a part at a time, and the checks that it was not misread."""

from collections.abc import Iterator, Sequence

import polars as pl

from scripts.formats import zones
from scripts.formats.files import SET_ASIDE
from scripts.formats.prefetch import ahead
from scripts.formats.sheets import WESTERN
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.historian import names as known
from scripts.plant.ingest.historian.melting import Melter
from scripts.plant.ingest.historian.misreadings import (
    Tally,
    doubtful_key,
    require_legible,
    require_read_whole,
    unsettled_quality,
)
from scripts.plant.ingest.historian.naming import Declared, Naming, TagDescription
from scripts.plant.ingest.historian.options import ExportOptions
from scripts.plant.ingest.historian.quality import Unsettled
from scripts.plant.ingest.historian.signals import ColumnRoles
from scripts.plant.ingest.historian.survey import Days, TagLevels
from scripts.plant.ingest.historian.table import TITLE, Table, TableRows
from scripts.plant.model.coverage import TableCoverage
from scripts.plant.model.headers import Header
from scripts.plant.model.read_as import ReadAs
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.plant.model.tag_table import TagTable
from scripts.workflow import journal


class SheetReader:
    """`prefix` goes before the name of each of its tags."""

    def __init__(
        self, table: Table, roles: ColumnRoles, options: ExportOptions, prefix: str, tag_table: TagTable
    ) -> None:
        self._table, self._roles, self._options = table, roles, options
        self._layout, self._names = table.layout, [*table.layout.names, TITLE]
        self._naming = Naming(table, roles, prefix, options.general.historian_ignore)
        self._melter = Melter(table, roles, self._naming, options, tag_table)
        self._days, self._levels, self._tally = Days(), TagLevels(), Tally()

    @property
    def sheet_name(self) -> str:
        return self._table.sheet.opening.name

    def read(self, header: Header, declared: Declared, only_opening: bool = False) -> Iterator[Block]:
        """The tags' units and descriptions are added to `declared`, and the table's counts to `header`."""
        if (keys := self._roles.keys).doubtful is not None:
            raise doubtful_key(self._names[keys.doubtful], keys.is_likelier_a_state, self._read_as())
        try:
            for part in [self._table.opening] if only_opening else self._parts():
                yield self._block(part, header, declared)
            self._melter.qualities.require_known_words()
        except Unsettled as column:
            raise unsettled_quality(
                self._names[column.column], column.entries, self._options.file, self._read_as()
            ) from None
        if self._table.sheet.encoding == WESTERN and not self._options.stated.encoding:
            require_legible(declared)
        require_read_whole(self._tally, self._options.file, self._read_as())
        for tag, unit in self._melter.units.by_tag.items():
            declared[tag] = TagDescription(declared[tag].description, unit or declared[tag].unit)
        header.read_as.append(self._read_as())
        header.ignored_columns += [*self._ignored_columns(), *self._naming.left_out.values()]
        if period := self._days.period():
            device = known.DEVICE.search("\n".join([*self._layout.preamble, *self._layout.names[:3]]))
            sheet, levels = self.sheet_name, self._levels.by_tag()
            header.coverage.append(TableCoverage(sheet, device["name"].strip() if device else "", period, levels))

    def _parts(self) -> Iterator[TableRows]:
        return ahead(self._table.parts(journal.progress, self._melter.columns_of_numbers()))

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
        rejected = rejected.with_columns(file=pl.lit(header.file)).select(SET_ASIDE.names())
        if not len(cells):
            return Block(messages, READINGS.to_frame(), rejected)
        readings, wide = self._melter.readings(cells, series, header, declared)
        self._tally.add_readings(readings, wide)
        self._days.add(readings, wide)
        self._levels.add(readings, wide)
        return Block(messages, readings, rejected, wide)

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
            quality_codes=self._melter.qualities.schemes if self._roles.qualities else [],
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
