"""A recognised sheet's cells as records."""

import json
import re
from datetime import datetime

import polars as pl

from scripts.battery.fields import AUXILIARY, INDICES, UNITS, Repairs, conform
from scripts.battery.read.options import Options
from scripts.battery.read.recognise import Match
from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.files import SET_ASIDE
from scripts.formats.numerals import Numerals, clock_seconds
from scripts.formats.sheets import Sheet

# No time, voltage or counter comes near this. Instruments write such numbers for an overflow.
ABSURD = 1e10


def from_preamble(sheet: Sheet, match: Match, pattern: str | None) -> str | None:
    above = "\n".join(" ".join(cells) for cells in sheet.head[: match.row])
    found = re.search(pattern, above, re.IGNORECASE) if pattern else None
    return found[1] if found else None


def measured(cells: pl.Series, field: str, unit: str, name: str, numerals: Numerals) -> tuple[pl.Series, bool]:
    """A column in the field's own unit, and whether that unit was stated."""
    if field.endswith("time") and cells.drop_nulls().head(50).str.contains(r":|\.\d\d\.\d\d(\.\d+)?$").any():
        return clock_seconds(cells), True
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


def auxiliary(body: pl.DataFrame, match: Match, numerals: Numerals) -> pl.Series:
    used = {index for index, _ in match.columns.values()}
    channels = {}
    for index, name in enumerate(match.names):
        if name and index not in used and not re.search(match.dialect.derived, name, re.IGNORECASE):
            channels[name if name not in channels else f"{name} ({index + 1})"] = numerals.read(body[str(index)])
    entries = [pl.struct(key=pl.lit(name), value=pl.lit(values)) for name, values in channels.items() if values.count()]
    if not entries:
        return pl.repeat(None, len(body), dtype=AUXILIARY, eager=True)
    known = pl.concat_list(entries).list.filter(pl.element().struct["value"].is_finite())
    return pl.select(pl.when(known.list.len() > 0).then(known).cast(AUXILIARY)).to_series()


def started(sheet: Sheet, match: Match, records: pl.DataFrame, options: Options, repairs: Repairs) -> datetime | None:
    """When the test time was zero, for a file that has no wall clock."""
    text = options.start or from_preamble(sheet, match, match.dialect.start)
    start: datetime | None = wall_clock(pl.Series([text]), records, match, options, repairs)[0] if text else None
    if options.start and start is None:
        raise Refusal(
            f"its `start` in `battery_files`, `{text}`, is not a date and time. Write it as 2026-03-01 14:30."
        )
    return start


def parse(
    sheet: Sheet, match: Match, file: str, options: Options, repairs: Repairs
) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, str]]:
    """The records, the quarantined rows, and the unit that was stated for each measured field."""
    body = sheet.body(match.row)
    if body.is_empty():
        raise Refusal(f"it has {match.vendor}'s header and no records. Export it again once the test has run.")
    cells = {field: body[str(index)] for field, (index, _) in match.columns.items()}
    # BioLogic can write dates under `time/s`.
    if (
        "time" in cells
        and cells["time"].drop_nulls().head(5).str.contains(r"^(\d+[-/.]){2}\d+[ T]\d+:").any()
        and "wall" not in cells
    ):
        cells["wall"] = cells.pop("time")
    numerals = Numerals(
        [column for field, column in cells.items() if field in UNITS], sheet.separator, options.decimal_mark
    )
    records, units = body.select("line", "fault", file=pl.lit(file)), dict[str, str]()
    for field, column in cells.items():
        index, unit = match.columns.get(field, (0, ""))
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
        records = records.with_columns(column.alias(field))
    records = records.with_columns(auxiliary=auxiliary(body, match, numerals))
    clock = next(field for field in ("time", "step_time", "wall") if field in cells)
    reason = pl.col("fault")
    for field in (clock, "voltage", "current"):
        if field in cells:
            reason = reason.fill_null(
                pl.when(pl.col(field).is_null()).then(pl.lit(f"no usable {field.replace('_', ' ')}"))
            )
    records = records.with_columns(reason=reason)
    refused = records.drop_nulls("reason")
    quarantine = refused.with_columns(text=sheet.text(refused["line"])).select(SET_ASIDE.names())
    if len(refused) == len(records):
        raise Refusal(
            f"none of its rows is a record (line {refused['line'][0]}: {refused['reason'][0]}). Export it again."
        )
    about = json.dumps({"vendor": match.vendor})
    return conform(records.filter(pl.col("reason").is_null()).with_columns(metadata=pl.lit(about))), quarantine, units
