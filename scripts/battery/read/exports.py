"""A recognised sheet's cells as records."""

import json
import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.battery.fields import AUXILIARY, INDICES, UNITS, Repairs, conform, slices
from scripts.battery.read.body import Body
from scripts.battery.read.options import Options
from scripts.battery.read.recognise import Match
from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.files import SET_ASIDE
from scripts.formats.numerals import SAMPLE, Numerals, clock_seconds
from scripts.formats.sheets import Sheet

# No time, voltage or counter comes near this. Instruments write such numbers for an overflow.
ABSURD = 1e10


@dataclass(frozen=True)
class Parsed:
    records: pl.DataFrame  # without `auxiliary`
    channels: dict[str, pl.Series]  # what goes into it: a value for each record
    quarantine: pl.DataFrame
    units: dict[str, str]  # the one that was stated for each measured field


def from_preamble(sheet: Sheet, match: Match, pattern: str | None) -> str | None:
    if not pattern:
        return None
    above = "\n".join(" ".join(cells) for cells in sheet.head[: match.row])
    found = re.search(pattern, above, re.IGNORECASE)
    return found[1] if found else None


def measured(cells: pl.Series, field: str, unit: str, name: str, numerals: Numerals) -> tuple[pl.Series, bool]:
    """A column in the field's own unit, and whether that unit was stated."""
    if field.endswith("time") and cells.drop_nulls().head(50).str.contains(r":|\.\d\d\.\d\d(\.\d+)?$").any():
        return pl.concat(clock_seconds(cells[rows]) for rows in slices(len(cells))), True
    if unit and unit not in UNITS[field]:
        raise Refusal(f"the unit of its column `{name}` is not known. State it under `units` in `battery_files`.")
    values = numerals.read(cells) * UNITS[field].get(unit, 1)
    return values.set(~(values.abs() < ABSURD).fill_null(True), None), bool(unit)


def wall_clock(cells: pl.Series, records: pl.DataFrame, match: Match, options: Options, repairs: Repairs) -> pl.Series:
    ways = dates.readings(cells, options.date_order)
    if len(ways) > 1:
        # Read the wrong way round, a midnight is a jump of a month.
        longest = {
            order: way.clock.drop_nulls().diff().dt.total_seconds().abs().max() or 0 for order, way in ways.items()
        }
        order = min(longest, key=longest.__getitem__)
        if len(set(longest.values())) == 1:
            order = "DMY" if match.dialect.dates == "DMY" else "MDY"
            detail = (
                f"`{cells.drop_nulls()[0]}` was read as {order}, as {match.vendor} writes it. "
                f"`date_order` overrides that."
            )
            repairs.note(records, "date order assumed", detail)
        ways = {order: ways[order]}
    return next(iter(ways.values())).utc(options.timezone)


def other_channels(body: Body, match: Match, numerals: Numerals) -> dict[str, pl.Series]:
    used = {index for index, _ in match.columns.values()}
    channels = {}
    for index, name in enumerate(match.names):
        if name and index not in used and not re.search(match.dialect.derived, name, re.IGNORECASE):
            channels[name if name not in channels else f"{name} ({index + 1})"] = numerals.read(body.column(index))
    return {name: values for name, values in channels.items() if values.count()}


def auxiliary(channels: dict[str, pl.Series], rows: slice) -> pl.Expr:
    """The column of these records."""
    entries = [pl.struct(key=pl.lit(name), value=pl.lit(values[rows])) for name, values in channels.items()]
    if not entries:
        return pl.lit(None, AUXILIARY)
    known = pl.concat_list(entries).list.filter(pl.element().struct["value"].is_finite())
    return pl.when(known.list.len() > 0).then(known).cast(AUXILIARY)


def started(sheet: Sheet, match: Match, records: pl.DataFrame, options: Options, repairs: Repairs) -> datetime | None:
    """When the test time was zero, for a file that has no wall clock."""
    text = options.start or from_preamble(sheet, match, match.dialect.start)
    start: datetime | None = wall_clock(pl.Series([text]), records, match, options, repairs)[0] if text else None
    if options.start and start is None:
        raise Refusal(
            f"its `start` in `battery_files`, `{text}`, is not a date and time. Write it as 2026-03-01 14:30."
        )
    return start


def places(body: Body, match: Match) -> dict[str, int]:
    """Each field's column. BioLogic can write dates under `time/s`."""
    found = {field: index for field, (index, _) in match.columns.items()}
    if "time" in found and "wall" not in found:
        first_times = body.column(found["time"]).drop_nulls().head(5)
        if first_times.str.contains(r"^(\d+[-/.]){2}\d+[ T]\d+:").any():
            found["wall"] = found.pop("time")
    return found


def numerals_of(body: Body, columns: list[int], options: Options) -> Numerals:
    """Judged by the cells that it would sample from the whole columns, which are never held together."""
    samples = []
    for index in columns:
        cells = body.column(index)
        # Copied through a list, since gathered cells would keep the whole column's text alive.
        sample = pl.Series(cells.gather_every(len(cells) // SAMPLE + 1).to_list(), dtype=pl.String)
        samples += [sample[:1], sample[1:]]  # each too short to be thinned again
    return Numerals(samples, body.separator, options.decimal_mark)


def parse(body: Body, match: Match, file: str, options: Options, repairs: Repairs) -> Parsed:
    records, units = body.cells.select("line").collect().with_columns(file=pl.lit(file)), dict[str, str]()
    if records.is_empty():
        raise Refusal(f"it has {match.vendor}'s header and no records. Export it again once the test has run.")
    cells = places(body, match)
    numerals = numerals_of(body, [index for field, index in cells.items() if field in UNITS], options)
    for field, index in cells.items():
        column, (_, unit) = body.column(index), match.columns.get(field, (index, ""))
        if field in UNITS:
            unit = options.units.get(field.removeprefix("step_").split("_")[-1], unit).lower()
            column, stated = measured(column, field, unit, match.names[index], numerals)
            if stated:
                units[field] = unit or "s"
        elif field in INDICES:
            values = numerals.read(column)
            column = values.set((values != values.round()).fill_null(False), None).cast(
                pl.Int32 if field != "record" else pl.Int64, strict=False
            )
        elif field == "wall":
            column = wall_clock(column, records, match, options, repairs)
        records = records.with_columns(column.rechunk().alias(field))
    channels = other_channels(body, match, numerals)
    clock = next(field for field in ("time", "step_time", "wall") if field in cells)
    needed = [field for field in (clock, "voltage", "current") if field in cells]
    lacks = (pl.when(pl.col(field).is_null()).then(pl.lit(f"no usable {field.replace('_', ' ')}")) for field in needed)
    fault = body.cells.select(pl.col("fault").cast(pl.Categorical)).collect().to_series()
    is_sound = fault.is_null() & records.select(pl.all_horizontal(pl.col(needed).is_not_null())).to_series()
    refused = records.filter(~is_sound).select(
        "file", "line", reason=pl.coalesce(fault.filter(~is_sound).cast(pl.String), *lacks)
    )
    quarantine = refused.with_columns(text=body.text(refused["line"])).select(SET_ASIDE.names())
    if len(refused) == len(records):
        raise Refusal(
            f"none of its rows is a record (line {refused['line'][0]}: {refused['reason'][0]}). Export it again."
        )
    if len(refused):
        # A column at a time, so that the records are never held twice.
        records = pl.DataFrame([records.drop_in_place(name).filter(is_sound) for name in records.columns])
        channels = {name: channels.pop(name).filter(is_sound) for name in list(channels)}
    about = json.dumps({"vendor": match.vendor})
    return Parsed(conform(records.with_columns(metadata=pl.lit(about))), channels, quarantine, units)
