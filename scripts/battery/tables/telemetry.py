"""One test's telemetry table. It is made anew each time, so a late record leaves no differential column wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from scripts.battery import fields
from scripts.battery.accounts import Counting, Cycling, Test
from scripts.battery.fields import COUNTERS, Repairs
from scripts.battery.repair.counters import with_throughput
from scripts.battery.repair.numbering import with_cycles, with_steps
from scripts.battery.repair.timeline import in_order, once, with_timestamps
from scripts.battery.schemas import checked
from scripts.battery.tables.stored import StoredRecords
from scripts.units import SECOND


@dataclass(frozen=True)
class Repaired:
    records: pl.DataFrame
    conflicts: pl.DataFrame  # the records that were quarantined
    steps: pl.DataFrame  # what the step table does not say of each, such as the vendor's cycle
    cycling: Cycling
    opening: dict[str, float]  # the counters in the first record


def repaired(records: pl.DataFrame, asked: Counting, repairs: Repairs) -> Repaired:
    """A field is let go after its last use."""
    counters = [*COUNTERS["capacity"], *COUNTERS["energy"]]
    records, conflicts = once(records, repairs)
    records = with_timestamps(in_order(records), repairs)
    records = with_steps(records, repairs).drop("time", "record")
    records = records.with_columns(power=pl.col("voltage") * pl.col("current"))
    opening = {name: abs(records[name][0] or 0.0) for name in counters}
    records = with_throughput(records, repairs).drop(counters)
    records, steps, cycling = with_cycles(records, asked, repairs)
    return Repaired(records.drop("file", "line", "cycle", "step_count", "running"), conflicts, steps, cycling, opening)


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


def with_marks(part: pl.DataFrame, test: Test, vendor_cycle: pl.Series | None) -> pl.DataFrame:
    """An export's `metadata` says if its times are no real dates, and the vendor's cycle if ours is another."""
    marks = [pl.col("metadata").str.strip_suffix("}")]
    if test.clock != "dated":
        marks.append(pl.lit(f'"clock": "{test.clock}"'))
    if vendor_cycle is not None:
        marks.append(pl.format('"vendor_cycle": {}', pl.lit(vendor_cycle)))
    if len(marks) == 1 or part["numbered"].any():  # a message's metadata is its sender's
        return part
    return part.with_columns(metadata=pl.concat_str(marks, separator=", ", ignore_nulls=True) + "}")


def telemetry(test: Test, repaired: Repaired, stored: StoredRecords) -> Iterator[pl.DataFrame]:
    """The table, some whole steps at a time."""
    records, steps = repaired.records, repaired.steps
    step_places = records["opens_step"].cum_sum() - 1
    for rows in whole_steps(records):
        before = min(rows.start, 1)  # the record from which a part's first changes are taken
        part = columns(records[rows.start - before : rows.stop])[before:]
        part = part.with_columns(device_id=pl.lit(test.device_id), test_id=pl.lit(test.test_id))
        vendor_cycle = steps["vendor_cycle"][step_places[rows]] if steps["recounted"][0] else None
        yield checked(with_marks(part.hstack(stored.details(part)), test, vendor_cycle), "telemetry")


def channels(records: pl.DataFrame, stored: StoredRecords) -> list[str]:
    """The names of the auxiliary channels, in the order in which they first come."""
    names: list[str] = []
    for rows in fields.slices(len(records)):
        keys = stored.details(records[rows])["auxiliary"].map.keys()
        names.extend(keys.explode().drop_nulls().unique(maintain_order=True))
    return list(dict.fromkeys(names))
