"""Say what the review of each of the grid's partitions must know, and which tidy partitions it reads."""

import polars as pl

from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.partitions import Planned, write_plan
from scripts.plant.model.segments import each_segment
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.review.layout import ReviewLayout, ReviewSettings
from scripts.workflow.job import Job, run, typed


def main(job: Job) -> None:
    plant, tidy = Contract.read(job.input.contract), TidyRecord(job.input.tidy)
    segments, grid = each_segment(pl.read_parquet(job.input.segments)), GridRecord(job.input.grid, plant.tags)
    layout = ReviewLayout(plant, segments, tidy, typed(ReviewSettings, job.params.settings))
    contexts = ((folder.name, layout.context(index.rows)) for folder, index in list(grid.partitions.items())[:-1])
    planned = (Planned(name, own, tidy.names_within(own.span), tidy.digest(own.span)) for name, own in contexts)
    write_plan(planned, job.output.plan)


if __name__ == "__main__":
    run(main)
