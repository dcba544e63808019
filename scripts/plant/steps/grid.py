"""The grid's partitions as single files, for people and their own tools. No rule reads them."""

import polars as pl

from scripts.formats.parquet import parts_to
from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_record import WHEN, GridRecord
from scripts.workflow import journal
from scripts.workflow.job import Job, run

FILLS = pl.Schema(WHEN | {"tag": pl.Categorical(), "value": pl.Float64(), "cause": pl.Categorical()})


def grid_schema(plant: Contract) -> pl.Schema:
    """A column of values for each tag, and then a column for each that marks its filled cells."""
    values = {tag.column: pl.String() if tag.words else pl.Float64() for tag in plant.tags}
    return pl.Schema({**WHEN, **values, **{tag.filled_column: pl.Boolean() for tag in plant.tags}})


def main(job: Job) -> None:
    plant = Contract.read(job.input.contract)
    grid = GridRecord(job.input.grid, plant.tags)
    never_null = {*WHEN, *(tag.filled_column for tag in plant.tags)}
    with (
        parts_to(job.output.grid, grid_schema(plant), never_null) as add_rows,
        parts_to(job.output.fills, FILLS) as add_fills,
    ):
        for rows, fills in journal.tracked(grid.as_stored(), len(grid.files)):
            add_rows(rows)
            add_fills(fills.cast(FILLS))


if __name__ == "__main__":
    run(main)
