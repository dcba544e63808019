"""A recognised sheet's cells as records."""

import json
import re
from dataclasses import dataclass, replace

import polars as pl

from scripts.battery.accounts import Clock
from scripts.battery.fields import AUXILIARY, COUNTERS, INDICES, UNITS, Repairs, conform, slices
from scripts.battery.read import any_table
from scripts.battery.read.body import Body
from scripts.battery.read.clocks import wall_clock
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.read.recognise import Match
from scripts.errors import Refusal
from scripts.formats.files import SET_ASIDE
from scripts.formats.numerals import SAMPLE, Numerals, clock_seconds
from scripts.formats.sheets import name_key

# No time, voltage or counter comes near this. Instruments write such numbers for an overflow.
ABSURD = 1e10
SPECIFIC_CAPACITY = re.compile(r"(?i)mAh\s*/\s*g[)\]]?$")


@dataclass(frozen=True)
class Parsed:
    records: pl.DataFrame  # without `auxiliary`
    channels: dict[str, pl.Series]  # what goes into it: a value for each record
    quarantine: pl.DataFrame
    units: dict[str, str]  # the one that was stated for each measured field
    clock: Clock  # of the wall column
    mass_mg: float | None


def measured(cells: pl.Series, field: str, unit: str, name: str, numerals: Numerals) -> tuple[pl.Series, bool]:
    """A column in the field's own unit, and whether that unit was stated."""
    if field.endswith("time") and cells.drop_nulls().head(50).str.contains(r":|\.\d\d\.\d\d(\.\d+)?$").any():
        return pl.concat(clock_seconds(cells[rows]) for rows in slices(len(cells))), True
    if unit and unit not in UNITS[field]:
        raise Refusal(f"the unit of its column `{name}` is not known. State it under `units` in `battery_files`.")
    values = numerals.read(cells) * UNITS[field].get(unit, 1)
    return values.set(~(values.abs() < ABSURD).fill_null(True), None), bool(unit)


def without_a_unit(column: str, quantity: str) -> Refusal:
    example = "A" if quantity == "current" else "s"
    return Refusal(
        f"its column `{column}` has no unit, and it is no known program's export. "
        f"State the unit in `battery_files`, as in `units: {{{quantity}: {example}}}`."
    )


def other_channels(body: Body, match: Match, numerals: Numerals) -> dict[str, pl.Series]:
    used = {index for field, (index, _) in match.columns.items() if field != "counter_voltage"}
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


def places(body: Body, match: Match) -> dict[str, int]:
    """Each field's column. BioLogic can write dates under `time/s`."""
    found = {field: index for field, (index, _) in match.columns.items()}
    if "time" in found and "wall" not in found:
        first_times = body.column(found["time"]).drop_nulls().head(5)
        if first_times.str.contains(r"^(\d+[-/.]){2}\d+[ T]\d+:").any():
            found["wall"] = found.pop("time")
    elif found.keys() & {"time", "step_time", "wall"} == {"wall"} and match.dialect.is_general:
        stamps, unit = body.column(found["wall"]), match.columns["wall"][1]
        if any_table.counts_from_the_start(stamps, unit):
            found["time"] = found.pop("wall")
    return dict(sorted(found.items(), key=lambda item: item[0] == "wall"))  # the test time helps to read the dates


def numerals_of(body: Body, columns: list[int], options: CyclerFileOptions) -> Numerals:
    """Judged by the cells that it would sample from the whole columns, which are never held together."""
    samples = []
    for index in columns:
        cells = body.column(index)
        # Copied through a list, since gathered cells would keep the whole column's text alive.
        sample = pl.Series(cells.gather_every(len(cells) // SAMPLE + 1).to_list(), dtype=pl.String)
        samples += [sample[:1], sample[1:]]  # each too short to be thinned again
    return Numerals(samples, body.separator, options.decimal_mark)


def whole_numbers(values: pl.Series, field: str) -> pl.Series:
    fractional = (values != values.round()).fill_null(False)
    return values.set(fractional, None).cast(pl.Int64 if field == "record" else pl.Int32, strict=False)


def with_step_marks(records: pl.DataFrame) -> pl.DataFrame:
    """The format's `Step Index` counts the records of a step. Many files hold the schedule's step there instead."""
    if "step_position" not in records.columns:
        return records
    position = pl.col("step_position")
    counts_records = records.select((position.diff() == 1).mean().fill_null(0) > 0.5).item()
    if counts_records and "step_count" not in records.columns:
        records = records.with_columns(step_count=(position.diff() <= 0).fill_null(True).cum_sum())
    elif not counts_records and "step_id" not in records.columns:
        records = records.with_columns(step_id=position)
    return records.drop("step_position")


def across_the_cell(records: pl.DataFrame, match: Match, repairs: Repairs) -> pl.DataFrame:
    """With a reference electrode, `Ewe` is one electrode's potential, and the energy counters are that electrode's."""
    if "counter_voltage" not in records.columns or not records["counter_voltage"].abs().sum():
        return records
    if name_key(match.names[match.columns["voltage"][0]].partition("/")[0]) == "ewe":
        repairs.note(records, "three electrodes", "The cell's voltage is Ewe less Ece. Both are auxiliary channels.")
        records = records.with_columns(pl.col("voltage") - pl.col("counter_voltage"))
    return records.drop(COUNTERS["energy"], strict=False)


def implied_mass(body: Body, records: pl.DataFrame, match: Match, numerals: Numerals) -> float | None:
    """In mg, where a column gives the capacity by mass."""
    index = next((index for index, name in enumerate(match.names) if SPECIFIC_CAPACITY.search(name)), None)
    counters = [name for name in COUNTERS["capacity"] if name in records.columns]
    if index is None or not counters:
        return None
    specific = numerals.read(body.column(index)).abs()
    if (row := specific.arg_max()) is None or not specific[row]:
        return None
    # Of a pair of counters, it follows the one that is moving.
    is_discharging = "current" in records.columns and (records["current"][row] or 0) < 0
    preferred = ["capacity", "discharge_capacity" if is_discharging else "charge_capacity", *counters]
    amp_hours = records[next(name for name in preferred if name in counters)][row]
    return float(f"{1e6 * abs(amp_hours) / specific[row]:.4g}") if amp_hours else None


def parse(body: Body, match: Match, above: str, file: str, options: CyclerFileOptions, repairs: Repairs) -> Parsed:
    """`above` is the text above the header."""
    records, units = body.cells.select("line").collect().with_columns(file=pl.lit(file)), dict[str, str]()
    if records.is_empty():
        raise Refusal("it has a header and no records. Export it again once the test has run.")
    cells, is_general = places(body, match), match.dialect.is_general
    time_of_day = cells.pop("time") if is_general and any_table.is_time_of_day(body, cells) else None
    numerals = numerals_of(body, [index for field, index in cells.items() if field in UNITS], options)
    dated: Clock = "undated"
    for field, index in cells.items():
        column, unit = body.column(index), dict(match.columns.values()).get(index, "")
        if field in UNITS:
            unit = options.units.get(field.split("_")[-1], unit).lower()
            column, stated = measured(column, field, unit, match.names[index], numerals)
            if stated:
                units[field] = unit or "s"
        elif field == "cell":
            column = column.str.replace(r"^(\d+)\.0+$", "$1")
        elif field in INDICES:
            column = whole_numbers(numerals.read(column), field)
        elif field == "state":
            column = column.replace(match.dialect.states)
        elif field == "wall":
            column = column if time_of_day is None else column + " " + body.column(time_of_day)
            column, dated = wall_clock(column, records, above, match, options, repairs)
        records = records.with_columns(column.rechunk().alias(field))
    if is_general and dated == "dated" and "time" in cells and not any_table.keeps_time(records):
        repairs.note(records, "time from the dates", f"`{match.names[cells['time']]}` does not keep time with them.")
        others = {field: column for field, column in match.columns.items() if field != "time"}
        return parse(body, replace(match, columns=others), above, file, options, repairs)
    for field in ["current"] if dated == "dated" else ["time", "step_time", "current"]:
        if is_general and field in cells and field not in units:
            raise without_a_unit(match.names[cells[field]], field.split("_")[-1])
    channels, mass = other_channels(body, match, numerals), implied_mass(body, records, match, numerals)
    if "counter_voltage" in cells and match.names[cells["counter_voltage"]] in channels:
        channels.setdefault(match.names[cells["voltage"]], numerals.read(body.column(cells["voltage"])))
    records = across_the_cell(with_step_marks(records), match, repairs)
    clock = next(field for field in ("time", "step_time", "wall") if field in cells)
    needed = [field for field in (clock, "voltage", "current") if field in cells]
    lacks = (pl.when(pl.col(field).is_null()).then(pl.lit(f"no usable {field.replace('_', ' ')}")) for field in needed)
    fault = body.cells.select(pl.col("fault").cast(pl.Categorical)).collect().to_series()
    is_valid = fault.is_null() & records.select(pl.all_horizontal(pl.col(needed).is_not_null())).to_series()
    quarantined = records.filter(~is_valid).select(
        "file", "line", reason=pl.coalesce(fault.filter(~is_valid).cast(pl.String), *lacks)
    )
    quarantine = quarantined.with_columns(text=body.text(quarantined["line"])).select(SET_ASIDE.names())
    if len(quarantined) == len(records):
        line, reason = quarantined.select("line", "reason").row(0)
        raise Refusal(f"none of its rows is a record (line {line}: {reason}). Export it again.")
    if len(quarantined):
        # A column at a time, so that the records are never held twice.
        records = pl.DataFrame([records.drop_in_place(name).filter(is_valid) for name in records.columns])
        channels = {name: channels.pop(name).filter(is_valid) for name in list(channels)}
    about = json.dumps({"vendor": match.vendor})
    return Parsed(conform(records.with_columns(metadata=pl.lit(about))), channels, quarantine, units, dated, mass)
