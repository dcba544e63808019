"""One test's telemetry table. It is made whole each time, so a late record leaves no differential column wrong."""

import polars as pl

from scripts.battery.accounts import Test, TestSummary
from scripts.battery.fields import Repairs
from scripts.battery.repair.counters import with_throughput
from scripts.battery.repair.numbering import with_cycles, with_steps
from scripts.battery.repair.timeline import in_order, once, with_timestamps
from scripts.battery.schemas import checked
from scripts.formats.files import write_parquet
from scripts.formats.records import write_json
from scripts.units import SECOND
from scripts.workflow.job import Job, run, typed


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


def telemetry(records: pl.DataFrame, repairs: Repairs) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table, and the records quarantined as conflicts."""
    records, conflicts = once(records)
    records = with_timestamps(in_order(records), repairs).with_columns(power=pl.col("voltage") * pl.col("current"))
    records = with_cycles(with_throughput(with_steps(records, repairs), repairs), repairs)
    return checked(columns(records), "telemetry"), conflicts


def main(job: Job) -> None:
    test = typed(Test, job.params.test)
    records = pl.concat(
        pl.scan_parquet(path, glob=False).filter(device_id=part.device_id, test_id=part.test_id).collect()
        for path, part in zip(job.input.records, test.parts, strict=True)
    )
    repairs = Repairs()
    table, conflicts = telemetry(
        records.with_columns(device_id=pl.lit(test.device_id), test_id=pl.lit(test.test_id)), repairs
    )
    write_parquet(table, job.output.telemetry)
    write_parquet(conflicts, job.output.quarantine)
    duplicates = len(records) - len(table) - len(conflicts)
    write_json(TestSummary(test, len(table), duplicates, len(conflicts), repairs.rows), job.output.summary)


if __name__ == "__main__":
    run(main)
