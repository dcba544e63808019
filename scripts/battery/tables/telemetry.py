"""One test's telemetry table. It is made anew each time, so a late record leaves no differential column wrong."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from scripts.battery import fields
from scripts.battery.accounts import Test
from scripts.battery.fields import COUNTERS, Repairs
from scripts.battery.repair.counters import with_throughput
from scripts.battery.repair.numbering import with_cycles, with_steps
from scripts.battery.repair.timeline import in_order, once, with_timestamps
from scripts.battery.schemas import checked
from scripts.battery.tables.stored import Stored
from scripts.units import SECOND


def repaired(records: pl.DataFrame, repairs: Repairs) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The test's records, and those quarantined as conflicts. A field is let go after its last use."""
    records, conflicts = once(records)
    records = in_order(records)
    records = with_timestamps(records, repairs).drop("wall")
    records = with_steps(records, repairs).drop("time", "record", "step_count")
    records = records.with_columns(power=pl.col("voltage") * pl.col("current"))
    records = with_throughput(records, repairs).drop("running", "step_time", *COUNTERS["capacity"], *COUNTERS["energy"])
    return with_cycles(records, repairs).drop("file", "line", "cycle", "state"), conflicts


def whole_steps(records: pl.DataFrame) -> list[slice]:
    """The records in parts, each cut at the first start of a step after it has PART_ROWS of them."""
    cuts = [0]
    for start in records["opens_step"].arg_true():
        # No part is a lone record, whose quotients Polars would round differently.
        if cuts[-1] + fields.PART_ROWS <= start < len(records) - 1:
            cuts.append(start)
    return [slice(start, stop) for start, stop in pairwise([*cuts, len(records)])]


def columns(records: pl.DataFrame) -> pl.DataFrame:
    def change(name: str) -> pl.Expr:
        return pl.col(name).diff().fill_null(0)

    def so_far(values: pl.Expr) -> pl.Expr:
        return values.cum_sum().over("cycle_number", "step_number")

    rise = change("voltage").replace(0, None)
    seconds = (pl.col("timestamp").diff().dt.total_microseconds() / SECOND).clip(0).fill_null(0)
    return records.with_columns(duration__s=seconds).with_columns(
        voltage__V="voltage",
        current__A="current",
        power__W="power",
        voltage_delta__V=change("voltage"),
        current_delta__A=change("current"),
        power_delta__W=change("power"),
        capacity_charged__Ah="capacity_in",
        capacity_discharged__Ah="capacity_out",
        differential_capacity_charged__Ah_V=pl.col("capacity_in") / rise,
        differential_capacity_discharged__Ah_V=pl.col("capacity_out") / rise,
        step_duration__s=so_far(pl.col("duration__s")),
        step_capacity_charged__Ah=so_far(pl.col("capacity_in")),
        step_capacity_discharged__Ah=so_far(pl.col("capacity_out")),
        step_energy_charged__Wh=so_far(pl.col("energy_in")),
        step_energy_discharged__Wh=so_far(pl.col("energy_out")),
        update_ts=pl.col("update_ts").fill_null(pl.col("timestamp")),
    )


def telemetry(test: Test, records: pl.DataFrame, stored: Stored) -> Iterator[pl.DataFrame]:
    """The table, some whole steps at a time."""
    for rows in whole_steps(records):
        before = min(rows.start, 1)  # the record from which a part's first changes are taken
        part = columns(records[rows.start - before : rows.stop])[before:]
        part = part.with_columns(device_id=pl.lit(test.device_id), test_id=pl.lit(test.test_id))
        yield checked(part.hstack(stored.details(part)), "telemetry")


def channels(records: pl.DataFrame, stored: Stored) -> list[str]:
    """The names of the auxiliary channels, in the order in which they first come."""
    names: list[str] = []
    for rows in fields.slices(len(records)):
        keys = stored.details(records[rows])["auxiliary"].map.keys()
        names.extend(keys.explode().drop_nulls().unique(maintain_order=True))
    return list(dict.fromkeys(names))
