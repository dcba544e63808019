"""The one parser of timestamps, for exports, messages, cycler files and labelled runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import polars as pl

from scripts.errors import Refusal
from scripts.formats import clock_changes, zones
from scripts.formats.date_fields import A_NUMBER, LONGEST_STAMP, ORDERS, Order, StampFields, spelling_of
from scripts.formats.files import UTC_TIME
from scripts.units import DAY, HOUR, MILLISECOND, MINUTE, SECOND

ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ])\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?(Z?)")
# The most cells that are taken apart at a time. The fields of a stamp take many times the room of its time.
PART_CELLS = 2**17
YEARS, YEARS_WITHOUT_MARKS = (1000, 9999), (1900, 2099)
FIRST_OF_1900S = 69  # among years of two digits, as in POSIX
BUDDHIST_YEARS, BUDDHIST_ERA = (2480, 2640), 543  # as Thailand counts them
JUDGED_ROWS = 1000
END_OR_OFFSET = r"^-\d\d?:\d\d$"
A_WESTERN_OFFSET = r"^-(?:(?:0?\d|1[01]):00|0?[239]:30)$"  # that some place has
SAMPLED_COUNTS = 500
INSTANT = timedelta(microseconds=1)
SPANS = ("year", "month", "day", "hour", "minute", "second", "fraction", "zone")


@dataclass(frozen=True)
class Count:
    """A way to write a time as one number, known by the range that today's dates fall in."""

    lowest: float
    highest: float
    unit_us: float
    at_1970: int = 0
    is_utc: bool = True
    finest_us: int = 1


# A float holds these to about a microsecond, and files keep fewer digits than that.
SPREADSHEET_DAYS = Count(25_569, 80_000, DAY, at_1970=25_569, is_utc=False, finest_us=MILLISECOND)
# The first that fits counts.
COUNTS = [
    SPREADSHEET_DAYS,
    Count(1.2e17, 1.5e17, 0.1, at_1970=116_444_736 * 10**9, finest_us=10),  # Windows' FILETIME
    Count(6.25e17, 6.5e17, 0.1, at_1970=621_355_968 * 10**9, is_utc=False, finest_us=100),  # .NET's ticks
    Count(1e8, 1e10, SECOND),  # Unix time, at five scales
    Count(1e11, 1e13, MILLISECOND),
    Count(1e14, 5e15, 1),
    Count(5e15, 1e17, 0.1),
    Count(1e17, 1e19, 1e-3),
]


@dataclass(frozen=True)
class Stamps:
    """Some cells as times. Each is null where a cell does not give it."""

    clock: pl.Series  # what they say, with no zone
    offset: pl.Series  # minutes east of UTC
    zone: pl.Series  # the name of one that is no fixed offset

    @classmethod
    def of(cls, table: pl.DataFrame) -> Self:
        return cls(table["clock"], table["offset"], table["zone"])

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame({"clock": self.clock, "offset": self.offset, "zone": self.zone})

    @property
    def is_local(self) -> pl.Series:
        """Which are times that name no zone."""
        return self.clock.is_not_null() & self.offset.is_null() & self.zone.is_null()

    @property
    def unclear_zones(self) -> list[str]:
        """Such as CST, which several countries use."""
        return [name for name in self.zone.unique(maintain_order=True).drop_nulls() if zones.zone_in(name) is None]

    def instants(self, zone: zones.Zone) -> tuple[pl.Series, pl.Series]:
        """In UTC: the earliest and the latest that each can mean, which differ in the hour that a zone repeats.

        `zone` is for those that name none. A time that its zone skips is null, and so is one in an unclear zone.
        """
        clock, offset = pl.col("clock"), pl.col("offset")
        by_name = {name: zones.zone_in(name) for name in self.zone.unique().drop_nulls()}

        def in_utc(own: zones.Zone | pl.Expr, of_two: str) -> pl.Expr:
            if isinstance(own, str):
                local = clock.dt.replace_time_zone(own, ambiguous=pl.lit(of_two), non_existent="null")
                return local.dt.convert_time_zone("UTC")
            return (clock - pl.duration(minutes=own)).dt.replace_time_zone("UTC")

        def chosen(of_two: str) -> pl.Expr:
            named = (pl.when(zone=name).then(in_utc(own, of_two)) for name, own in by_name.items() if own is not None)
            unnamed = pl.when(pl.col("zone").is_null()).then(in_utc(zone, of_two))
            return pl.coalesce(in_utc(offset, of_two), *named, unnamed).cast(UTC_TIME)

        early, late = self.table.select(early=chosen("earliest"), late=chosen("latest"))
        return early, late

    def utc(self, zone: zones.Zone, series: pl.Series | None = None) -> pl.Series:
        """For stamps in the order of their rows. `series` names each row's, where several share the column."""
        early, late = self.instants(zone)
        if not self.are_at_a_change(early, late).any():
            return early
        rows = pl.DataFrame({"clock": self.clock, "series": 0 if series is None else series})
        just_before = replace(self, clock=self.clock - INSTANT).instants(zone)
        is_end = clock_changes.ends_an_interval(
            rows.with_columns(
                closes_repeated=(early == late) & (just_before[0] != just_before[1]),
                opens_skipped=early.is_null() & just_before[0].is_not_null(),
            )
        )
        early, late = (
            (before + INSTANT).zip_with(is_end, own) for before, own in zip(just_before, (early, late), strict=True)
        )
        return late.zip_with(
            clock_changes.second_pass(rows.with_columns(is_repeated=(early != late).fill_null(False))), early
        )

    def are_at_a_change(self, early: pl.Series, late: pl.Series) -> pl.Series:
        """Given their instants: which are in an hour that their zone repeats or skips."""
        return (early != late).fill_null(self.clock.is_not_null() & self.zone.is_null())


def parse(cells: pl.Series, order: Order = "DMY") -> Stamps:
    """`order` is for the dates that do not show their own. date_order.py finds it."""
    return _plain_iso(cells) or _plain_counts(cells) or SpeltColumn(cells).read(order)


def in_every_order(cells: pl.Series) -> list[Stamps]:
    """One, unless the order of day, month and year matters."""
    if plain := _plain_iso(cells):
        return [plain]
    spelt = SpeltColumn(cells)
    depends = any(spelling.depends_on_order for spelling in spelt.spellings.values())
    return [spelt.read(order) for order in (ORDERS if depends else ORDERS[:1])]


def by_format(cells: pl.Series, form: str) -> Stamps:
    """Under a strftime format that the user gave."""
    form = form.replace(".%f", "%.f")  # Python's way to write a fraction of a second
    if re.search("%[HI]", form) and "%M" not in form:  # Polars wants no hour without its minute
        cells, form = cells + " 0", form + " %M"
    try:
        times = cells.str.to_datetime(form, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise Refusal(f"`{form}` is not a format of dates and times. Write one like `%d/%m/%Y %H:%M`.") from None
    times = times.set((times.dt.year() < YEARS[0]).fill_null(False), None)  # %Y takes two digits for the year 26
    return without_zones(times.dt.replace_time_zone(None), is_utc="%s" in form or times.dtype != pl.Datetime("us"))


def from_counts(numbers: pl.Series) -> Stamps:
    """Each by its own size, since one topic may count seconds and the next milliseconds."""
    number, lowest, highest = pl.col("number"), numbers.min(), numbers.max()
    times, offsets = [pl.lit(None, pl.Float64)], [pl.lit(None, pl.Int64)]
    for count in COUNTS:
        if (
            isinstance(lowest, float)
            and isinstance(highest, float)
            and (highest < count.lowest or lowest > count.highest)
        ):
            continue
        fits, elapsed = number.is_between(count.lowest, count.highest), (number - count.at_1970) * count.unit_us
        times.append(pl.when(fits).then((elapsed / count.finest_us).round() * count.finest_us))
        offsets.append(pl.when(fits).then(int(count.is_utc)))
    table = numbers.to_frame("number").with_columns(
        clock=pl.coalesce(times).cast(pl.Int64).cast(pl.Datetime("us")),
        offset=pl.when(pl.coalesce(offsets) == 1).then(pl.lit(0, pl.Int64)),
        zone=pl.lit(None, pl.String),
    )
    return Stamps.of(table)


def is_plain_iso(cells: pl.Series) -> bool:
    return bool(cells.count()) and cells.str.contains(f"^{ISO.pattern}$").all()


def _plain_iso(cells: pl.Series) -> Stamps | None:
    """A column that is all in one form of ISO 8601 has a quicker way."""
    if not is_plain_iso(cells) or not (form := ISO.fullmatch(cells.drop_nulls()[0])):
        return None
    clock = cells.str.to_datetime(f"%Y-%m-%d{form[1]}%H:%M:%S%.f{form[2]}", time_unit="us", strict=False)
    if clock.null_count() > cells.null_count():
        return None
    return without_zones(clock.dt.replace_time_zone(None), is_utc=bool(form[2]))


def _plain_counts(cells: pl.Series) -> Stamps | None:
    """A quicker way for a long column of numbers, none of which opens with a year as 2026031708 does."""
    if len(cells) <= SAMPLED_COUNTS or cells.dtype != pl.String:
        return None
    if cells.head(SAMPLED_COUNTS).cast(pl.Float64, strict=False).has_nulls():
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() or not (numbers > 0).all():
        return None
    sample, opening = cells.gather_every(len(cells) // SAMPLED_COUNTS), cells.str.head(4).cast(pl.Int16, strict=False)
    opens_with_a_year = any(opening.is_between(*years).any() for years in (YEARS_WITHOUT_MARKS, BUDDHIST_YEARS))
    may_be_dates = opens_with_a_year or any(each.depends_on_order for each in SpeltColumn(sample).spellings.values())
    return None if may_be_dates else from_counts(numbers)


def without_zones(clock: pl.Series, is_utc: bool = False) -> Stamps:
    offset = pl.repeat(0 if is_utc else None, len(clock), dtype=pl.Int64, eager=True)
    return Stamps(clock, offset, pl.repeat(None, len(clock), dtype=pl.String, eager=True))


class SpeltColumn:
    """A column with the spelling of each of its shapes, to read in any order of day, month and year."""

    def __init__(self, cells: pl.Series) -> None:
        text = cells.alias("text").cast(pl.String).str.head(LONGEST_STAMP + 1).str.strip_chars()
        if (text.str.len_bytes() != text.str.len_chars()).any():
            text = text.str.normalize("NFKC")
        if text.str.starts_with("/").any():
            text = text.str.replace(r"^/Date\((\d+)[-+\d]*\)/$", "$1")  # .NET's JSON
        shape = text.str.replace_many(list("123456789"), ["0"] * 9)
        self._table = pl.DataFrame({"text": text, "shape": shape})
        shapes = shape.unique(maintain_order=True).drop_nulls().to_list()
        self.spellings = {each: spelling for each in shapes if (spelling := spelling_of(each))}
        self._numeric = list(filter(A_NUMBER.fullmatch, shapes))

    @property
    def are_spelt(self) -> pl.Series:
        """Which have the fields of a date, be it one that exists or not."""
        return self._table["shape"].is_in(list(self.spellings))

    def read(self, order: Order) -> Stamps:
        places = _places({shape: each.by_order.get(order) for shape, each in self.spellings.items()})
        starts = range(0, max(len(self._table), 1), PART_CELLS)
        parts = (self._table.slice(start, PART_CELLS) for start in starts)
        table = pl.concat(
            _assembled(part.join(places, on="shape", how="left", maintain_order="left")) for part in parts
        )
        table = _with_offsets(table)
        return Stamps.of(self._with_counts(table) if self._numeric else table)

    def _with_counts(self, table: pl.DataFrame) -> pl.DataFrame:
        """Numbers of one length are dates, such as 2026031708, if most of them can be. Otherwise they are counts."""
        can_be_date = table["clock"].dt.year().is_between(*YEARS_WITHOUT_MARKS).fill_null(False)
        is_number = pl.col("shape").is_in(self._numeric).fill_null(False)
        cells = self._table.with_columns(can_be_date=can_be_date).select(
            number=pl.when(is_number).then("text").str.replace(",", ".").cast(pl.Float64, strict=False),
            is_count=is_number & (pl.col("can_be_date").mean().over("shape") <= 0.5),
            is_wild=is_number & ~pl.col("can_be_date"),
        )
        dated = table.with_columns(table["clock"].set(cells["is_wild"], None))
        counted = from_counts(cells["number"]).table
        return pl.DataFrame(counted[name].zip_with(cells["is_count"], dated[name]) for name in counted.columns)


def _places(by_shape: Mapping[str, StampFields | None]) -> pl.DataFrame:
    schema = {"shape": pl.String, "named_month": pl.Int32, "afternoon": pl.Boolean}
    schema |= {f"{name} {what}": pl.Int32 for name in SPANS for what in ("start", "length")}
    rows = [
        (shape, own.named_month, own.afternoon, *(number for name in SPANS for number in getattr(own, name)))
        for shape, own in by_shape.items()
        if own
    ]
    return pl.DataFrame(rows, schema, orient="row")


def _assembled(cells: pl.DataFrame) -> pl.DataFrame:
    """The `clock`, and the text of the `zone`."""

    def text(name: str) -> pl.Expr:
        return pl.col("text").str.slice(pl.col(f"{name} start"), pl.col(f"{name} length").fill_null(0))

    def whole(name: str) -> pl.Expr:
        has_any = (cells[f"{name} length"] > 0).any()
        return text(name).cast(pl.Int64, strict=False) if has_any else pl.lit(None, pl.Int64)

    year, month, day, hour, minute, second = map(pl.col, SPANS[:6])
    era = pl.when(year.is_between(*BUDDHIST_YEARS)).then(-BUDDHIST_ERA).otherwise(0)
    century = pl.when(pl.col("year length") > 2).then(era).when(year < FIRST_OF_1900S).then(2000).otherwise(1900)
    on_12_hours = pl.col("afternoon").is_not_null() & (hour <= 12)
    fields = cells.with_columns(**{name: whole(name) for name in SPANS[:6]}).with_columns(
        year=year + century,
        month=month.fill_null(pl.col("named_month")),
        day=day.fill_null(1),
        hour=pl.when(on_12_hours).then(hour % 12 + 12 * pl.col("afternoon")).otherwise(hour).fill_null(0),
        minute=minute.fill_null(0),
        second=second.fill_null(0),
    )
    has_fraction = (cells["fraction length"] > 0).any()
    fraction = text("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64) if has_fraction else pl.lit(0)
    since_midnight = hour * HOUR + minute * MINUTE + second * SECOND + fraction
    is_valid = year.is_between(*YEARS) & month.is_between(1, 12) & (day >= 1) & (minute < 60) & (second <= 60)
    first_of_month = pl.date(pl.when(is_valid).then(year), pl.when(is_valid).then(month), 1)
    fields = fields.with_columns(date=first_of_month + pl.duration(days=day - 1))
    date, counts_the_year = pl.col("date").dt, pl.col("day length") == 3
    exists = (
        (date.year() == year) & (counts_the_year | (date.month() == month)) & (hour * HOUR + minute * MINUTE <= DAY)
    )
    clock = pl.when(exists).then(pl.col("date").cast(pl.Datetime("us")) + pl.duration(microseconds=since_midnight))
    has_zone = (cells["zone length"] > 0).any()
    zone = pl.when(exists & (pl.col("zone length") > 0)).then(text("zone")) if has_zone else pl.lit(None, pl.String)
    return fields.with_columns(clock=clock, zone=zone).select("clock", "zone")


def _with_offsets(table: pl.DataFrame) -> pl.DataFrame:
    """A zone that is a fixed offset goes to `offset`."""
    if _are_intervals(table):
        table = table.with_columns(zone=pl.when(~pl.col("zone").str.contains(END_OR_OFFSET)).then("zone"))
    names = table["zone"].unique().drop_nulls().to_list()
    fixed = {name: zone for name in names if isinstance(zone := zones.zone_after_a_time(name), int)}
    offset = pl.col("zone").replace_strict(fixed, default=None, return_dtype=pl.Int64)
    return table.select("clock", offset=offset, zone=pl.when(offset.is_null()).then("zone"))


def _are_intervals(table: pl.DataFrame) -> bool:
    """`08:00-09:00` is one if some such end is nobody's offset, or if most are where the next row starts."""
    rows = table.filter(pl.col("zone").str.contains(END_OR_OFFSET))
    if rows["zone"].n_unique() < 2:
        return not rows["zone"].str.contains(A_WESTERN_OFFSET).all()
    rows = rows.head(JUDGED_ROWS)
    start, end = pl.col("clock").dt.to_string("%H:%M"), pl.col("zone").str.strip_prefix("-").str.zfill(5)
    adjoin = ((end == start.shift(-1)) | (end == start.shift())).fill_null(False)
    is_no_offset = (~pl.col("zone").str.contains(A_WESTERN_OFFSET)).any()
    return bool(rows.select(is_no_offset | ((adjoin.mean() >= 0.5) & (end.n_unique() > 1))).item())
