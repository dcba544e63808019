"""The columns of pulse-telemetry 0.1.1's three tables, and the checks that ours must pass."""

import polars as pl

from scripts.battery.fields import AUXILIARY
from scripts.formats.files import UTC_TIME

KEY = ["device_id", "test_id", "cycle_number", "step_number", "record_number"]
TYPES = {
    **dict.fromkeys(["device_id", "test_id", "step_type", "metadata"], pl.String()),
    **dict.fromkeys(["cycle_number", "step_id"], pl.Int32()),
    **dict.fromkeys(["step_number", "record_number", "num_records"], pl.Int64()),
    **dict.fromkeys(["timestamp", "start_time", "end_time", "update_ts"], UTC_TIME),
    "auxiliary": AUXILIARY,
}
TELEMETRY = """
device_id test_id cycle_number step_number step_type step_id record_number timestamp voltage__V current__A power__W
duration__s voltage_delta__V current_delta__A power_delta__W capacity_charged__Ah capacity_discharged__Ah
differential_capacity_charged__Ah_V differential_capacity_discharged__Ah_V step_duration__s step_capacity_charged__Ah
step_capacity_discharged__Ah step_energy_charged__Wh step_energy_discharged__Wh auxiliary metadata update_ts
"""
STEPS = """
device_id test_id cycle_number step_number step_type step_id start_time end_time duration__s start_voltage__V
end_voltage__V min_voltage__V max_voltage__V time_averaged_voltage__V start_current__A end_current__A
min_charge_current__A min_discharge_current__A max_charge_current__A max_discharge_current__A time_averaged_current__A
start_power__W end_power__W min_charge_power__W min_discharge_power__W max_charge_power__W max_discharge_power__W
time_averaged_power__W charge_capacity__Ah discharge_capacity__Ah charge_energy__Wh discharge_energy__Wh
max_voltage_delta__V max_current_delta__A max_power_delta__W max_duration__s num_records auxiliary metadata update_ts
"""
COLUMNS = {
    "telemetry": TELEMETRY.split(),
    "steps": STEPS.split(),
    "cycles": [name for name in STEPS.split() if not name.startswith("step_")],
}
OPTIONAL = (
    "step_type",
    "step_id",
    "auxiliary",
    "metadata",
    "differential_",
    "min_charge",
    "min_dis",
    "max_charge",
    "max_dis",
)


def schema_of(kind: str) -> pl.Schema:
    return pl.Schema({name: TYPES.get(name, pl.Float64()) for name in COLUMNS[kind]})


def _rules(kind: str) -> dict[str, pl.Expr]:
    """Each is true of a sound table."""
    names, rules = COLUMNS[kind], {}
    for name in names:
        if not name.startswith(OPTIONAL):
            rules[f"{name} is never null"] = pl.col(name).null_count() == 0
        if name not in TYPES:
            rules[f"{name} is finite"] = pl.col(name).is_finite().all()
        if name.endswith(("__Ah", "__Wh")) or name in ("step_duration__s", "max_duration__s"):
            rules[f"{name} is not negative"] = (pl.col(name) >= 0).all()
    key = KEY[2:] if kind == "telemetry" else [name for name in KEY if name in names]  # telemetry is one test's
    return rules | {"its key is unique": pl.struct(key).n_unique() == pl.len()}


def checked(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The table in its schema's order and types. A failure is a bug: bad input was set aside before.

    One query checks every rule, since pandera's one for each would cost more than making a test's table.
    """
    table = table.select(pl.col(name).cast(dtype) for name, dtype in schema_of(kind).items())
    if broken := [rule for rule, holds in table.select(**_rules(kind)).row(0, named=True).items() if not holds]:
        raise ValueError(f"the {kind} table breaks these rules: {'; '.join(broken)}")
    return table
