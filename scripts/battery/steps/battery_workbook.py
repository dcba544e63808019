"""Cells, cycles, steps and pulses as one workbook."""

import polars as pl

from scripts.battery.accounts import IDS
from scripts.formats.workbooks import write_workbook
from scripts.workflow.job import Job, run

MOST_ROWS = 100_000  # of a sheet. More would take minutes to write, and to open
STEP_COLUMNS = """
cycle_number step_number step_id step_type start_time duration__s start_voltage__V end_voltage__V min_voltage__V
max_voltage__V time_averaged_voltage__V start_current__A end_current__A time_averaged_current__A charge_capacity__Ah
discharge_capacity__Ah charge_energy__Wh discharge_energy__Wh num_records
"""


def with_real_times(steps: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """A test whose times are no real dates has only the hours since its start."""
    hours = (pl.col("start_time") - pl.col("start_time").first().over(IDS)).dt.total_hours(fractional=True)
    steps = steps.join(cells.select(*IDS, "clock"), on=IDS, maintain_order="left").with_columns(since_start__h=hours)
    return steps.with_columns(start_time=pl.when(clock="dated").then("start_time")).drop("clock")


def for_a_sheet(table: pl.DataFrame) -> pl.DataFrame:
    """Without its empty columns. A spreadsheet's times have no zone, so the header says it."""
    table = table.select(column for column in table if column.count() or table.is_empty()).with_columns(
        pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}, return_dtype=pl.String),
        pl.selectors.datetime().dt.replace_time_zone(None),
    )
    return table.rename({"start_time": "start_time__UTC"}, strict=False)


def main(job: Job) -> None:
    cells, steps = (
        pl.read_parquet(job.input.cells),
        pl.read_parquet(job.input.steps, columns=[*IDS, *STEP_COLUMNS.split()]),
    )
    tables = {
        "Cells": cells,
        "Cycles": pl.read_parquet(job.input.performance),
        "Steps": with_real_times(steps, cells),
        "Pulses": pl.read_parquet(job.input.pulses),
    }
    sheets = {
        name if len(table) <= MOST_ROWS else f"{name}, the first {MOST_ROWS:,}": for_a_sheet(table.head(MOST_ROWS))
        for name, table in tables.items()
        if len(table)
    }
    write_workbook(sheets, job.output.workbook, decimals=4)


if __name__ == "__main__":
    run(main)
