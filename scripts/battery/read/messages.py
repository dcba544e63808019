"""Records that arrive as JSON in pulse-telemetry's field names, in the collector's envelope or bare."""

import json
from typing import Annotated, Any

import msgspec
import polars as pl

from scripts.battery.fields import AUXILIARY, conform
from scripts.formats import dates
from scripts.formats.captures import LineKind, kind_of
from scripts.formats.files import SET_ASIDE
from scripts.units import SECOND

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Name = Annotated[str, msgspec.Meta(min_length=1)]
FIELDS = {
    "cycle_number": "cycle",
    "step_number": "step_count",
    "record_number": "record",
    "step_type": "state",
    "voltage__V": "voltage",
    "current__A": "current",
    "power__W": "power",
    "step_duration__s": "step_time",
    "step_capacity_charged__Ah": "charge_capacity",
    "step_capacity_discharged__Ah": "discharge_capacity",
    "step_energy_charged__Wh": "charge_energy",
    "step_energy_discharged__Wh": "discharge_energy",
}


class JsonRecord(msgspec.Struct, rename={short: long for long, short in FIELDS.items()}):
    """The changes since the previous record are not read: a late record would leave them wrong."""

    device_id: Name | int
    test_id: Name | int
    cycle: Index
    step_count: Count
    record: Count
    timestamp: str | float
    voltage: float
    current: float
    step_id: Index | None = None
    state: str | None = None
    power: float | None = None
    step_time: float | None = None
    charge_capacity: float | None = None
    discharge_capacity: float | None = None
    charge_energy: float | None = None
    discharge_energy: float | None = None
    auxiliary: dict[str, float | None] | None = None
    metadata: Any = None
    update_ts: str | float | None = None


class RecordEnvelope(msgspec.Struct):
    payload: JsonRecord


ENVELOPE, BARE = msgspec.json.Decoder(RecordEnvelope, strict=False), msgspec.json.Decoder(JsonRecord, strict=False)
TYPES: dict[str, pl.DataType] = dict.fromkeys(["cycle", "step_count", "record", "step_id"], pl.Int64())
TYPES |= dict.fromkeys(["device_id", "test_id", "timestamp", "update_ts", "state", "metadata"], pl.String())
TYPES["auxiliary"] = AUXILIARY


def decode(lines: list[str], first_line: int, file: str, zone: str, shared: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records in these lines, and the lines quarantined. In a `shared` capture, the plant accounts for its own."""
    found, numbers, quarantined = [], [], []
    for number, line in enumerate(lines, first_line):
        text = line.lstrip("\ufeff").strip()
        if not text or (shared and kind_of(text) not in (LineKind.BATTERY, LineKind.UNKNOWN)):
            continue
        try:
            record = ENVELOPE.decode(text).payload if '"payload"' in text else BARE.decode(text)
        except (ValueError, RecursionError) as error:
            quarantined.append((file, number, f"not a record: {error}", line))
            continue
        if not isinstance(record.metadata, str | None):
            record.metadata = json.dumps(record.metadata)
        found.append(record)
        numbers.append(number)
    columns = {
        name: pl.Series([getattr(record, name) for record in found], dtype=TYPES.get(name, pl.Float64), strict=False)
        for name in JsonRecord.__struct_fields__
    }
    wall, updated = (dates.parse(columns[name], "YMD").utc(zone) for name in ("timestamp", "update_ts"))
    table = pl.DataFrame(columns).with_columns(
        line=pl.Series(numbers, dtype=pl.Int64), file=pl.lit(file), wall=wall, update_ts=updated
    )
    valid = pl.col("wall").is_not_null() & pl.col("voltage").is_finite() & pl.col("current").is_finite()
    quarantined += [
        (file, number, "no usable timestamp, voltage or current", lines[number - first_line])
        for number in table.filter(~valid)["line"]
    ]
    records = table.filter(valid).with_columns(numbered=True, time=pl.col("wall").dt.epoch("us") / SECOND)
    return conform(records), pl.DataFrame(quarantined, SET_ASIDE, orient="row").sort("line")
