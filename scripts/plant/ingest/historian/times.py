"""One clock of an export, read a part at a time as it would be whole."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from scripts.formats import dates, zones
from scripts.formats.date_fields import Order
from scripts.formats.date_order import PossibleOrders, candidates
from scripts.formats.dates import Stamps
from scripts.formats.zones import Zone
from scripts.plant.ingest.historian.layout import Layout
from scripts.plant.ingest.historian.midnight import OneDate, WorkingDays
from scripts.plant.ingest.historian.misreadings import require_24_hours, unclear_zone
from scripts.plant.ingest.historian.options import ExportOptions
from scripts.plant.ingest.historian.time_columns import TimeColumns
from scripts.plant.model.read_as import ZoneSource

ZONE_LINE = re.compile(
    r"(?i)(?:time ?zone|zeitzone|\btz|(?:utc|gmt)[ _]offset(?: ?\(\w+\))?)\s*[:=\t]"
    r"|times?(?:tamps)? (?:are )?in (?-i:[A-Z])"
)
# Rows of one part that the next needs, each with the `series` that it is of
CARRIED = pl.Schema({"clock": pl.Datetime("us"), "offset": pl.Int64(), "zone": pl.String(), "series": pl.String()})


def zone_of(columns: TimeColumns, layout: Layout, options: ExportOptions) -> tuple[Zone, ZoneSource]:
    """Of the times that don't carry their own: as stated for this file, as it says, as set for all files, or UTC."""
    if options.stated.timezone:
        return options.stated.timezone, "setting"
    for text in (*_headings(columns, layout), *_zone_lines(layout)):
        if (zone := zones.zone_in(text)) is not None:
            return zone, "file"
    return (options.timezone, "setting") if options.timezone else ("UTC", "assumed")


def words_for_a_zone(columns: TimeColumns, layout: Layout) -> str | None:
    """Words that name a zone in a way that could not be read."""
    lines = [line.replace("\t", " ") for line in _zone_lines(layout) if re.search(r"\w", ZONE_LINE.sub("", line))]
    return next(iter([*filter(zones.hints_at_a_zone, _headings(columns, layout)), *lines]), None)


def _headings(columns: TimeColumns, layout: Layout) -> list[str]:
    """A column of offsets is named after UTC, but does not say that the times are in it."""
    texts = [text for index in columns.columns for text in (layout.names[index], layout.units[index])]
    return [text for text in texts if "offset" not in text.lower()]


def _zone_lines(layout: Layout) -> list[str]:
    return [line[found.start() :] for line in layout.preamble if (found := ZONE_LINE.search(line))]


class ExportClock:
    """`parts` gives the table's cells from its first row, in case that is needed to settle the order of its dates."""

    def __init__(
        self, columns: TimeColumns, layout: Layout, options: ExportOptions, parts: Callable[[], Iterable[pl.DataFrame]]
    ) -> None:
        self.columns, self._options, self._parts = columns, options, parts
        self._preamble = "\n".join(layout.preamble)
        self.zone, self.zone_source = zone_of(columns, layout, options)
        self._unclear_zone = words_for_a_zone(columns, layout) if self.zone_source == "assumed" else None
        self._days = OneDate() if columns.rolls_over else WorkingDays()
        self._repeated = CARRIED.to_frame()  # those so far in an hour that the zone repeats or skips
        self.needed_zone = False  # some time has come without one

    @property
    def has_working_days(self) -> bool:
        """Some rows were dated a day later than they say."""
        return isinstance(self._days, WorkingDays) and self._days.night_ends is not None

    def names_its_zone(self, body: pl.DataFrame) -> bool:
        return self.zone_source == "file" or bool(
            self._stamps(self.columns.cells(body), self._orders.likeliest).offset.count()
        )

    @cached_property
    def _orders(self) -> PossibleOrders:
        if self._options.date_order or self._options.stated.time_format:
            return PossibleOrders((self._options.date_order or "DMY",))
        return candidates(map(self.columns.cells, self._parts())).as_in(self._preamble)

    def local(self, body: pl.DataFrame) -> pl.Series:
        """Good enough to compare rows with one another, and for any rows in any order."""
        cells = self.columns.cells(body)
        distinct = cells.unique(maintain_order=True)
        known = self._stamps(distinct, self._orders.likeliest).table.select(
            cell=distinct, time=pl.col("clock") - pl.duration(minutes=pl.col("offset").fill_null(0))
        )
        return self._later(_looked_up(cells, known)["time"], body)

    def read(self, body: pl.DataFrame, cells: pl.Series, series: pl.Series | None) -> pl.Series:
        """In UTC. `cells` are the body's stamps, and `series` names each row's, where keys tell several apart."""
        distinct = cells.unique(maintain_order=True)
        # Where the first dates need no order, later ones in another spelling may.
        is_open = len(self._orders.orders) > 1 and not self._orders.are_in_doubt
        stamps = self._stamps(distinct, (candidates([distinct]) if is_open else self._orders).only)
        if self.needed_zone and self._unclear_zone:
            raise unclear_zone(self._unclear_zone)
        require_24_hours(stamps.clock)
        early, late = stamps.instants(self.zone)
        rows = _looked_up(cells, stamps.table.with_columns(cell=distinct, early=early, late=late))
        rows = rows.with_columns(series=pl.lit("") if series is None else series.cast(pl.String))
        dated = self._days.dated(rows)
        if not dated.equals(rows["clock"]):
            rows = rows.with_columns(clock=dated)
            early, late = Stamps.of(rows).instants(self.zone)
            rows = rows.with_columns(early=early, late=late)
        if not (is_repeated := Stamps.of(rows).are_at_a_change(rows["early"], rows["late"])).any():
            return self._later(rows["early"], body)
        own = rows.select(CARRIED.names())
        earlier, self._repeated = self._repeated, self._repeated.vstack(own.filter(is_repeated))
        both = earlier.vstack(own)
        return self._later(Stamps.of(both).utc(self.zone, both["series"])[len(earlier) :], body)

    def _stamps(self, distinct: pl.Series, order: Order) -> Stamps:
        """A setting settles a zone that is named unclearly."""
        form = self._options.stated.time_format
        stamps = dates.by_format(distinct, form) if form else dates.parse(distinct, order)
        if unclear := stamps.unclear_zones:
            if not self._options.timezone:
                raise unclear_zone(unclear[0])
            stamps = replace(stamps, zone=stamps.zone.replace(unclear, None))
        self.needed_zone |= stamps.is_local.any()
        return stamps

    def _later(self, times: pl.Series, body: pl.DataFrame) -> pl.Series:
        if self.columns.later is None:
            return times
        elapsed = body.select(self.columns.later.round().cast(pl.Int64, strict=False)).to_series()
        return times + elapsed.cast(pl.Duration("us"))


def _looked_up(cells: pl.Series, known: pl.DataFrame) -> pl.DataFrame:
    """A long export repeats each time for every tag, so only where it changes is it looked up."""
    runs = cells.alias("cell").rle().struct.unnest()
    rows = runs.join(known, left_on="value", right_on="cell", how="left", maintain_order="left").drop("value", "len")
    return rows if len(runs) == len(cells) else rows[np.repeat(np.arange(len(runs)), runs["len"])]
