"""Give each of the grid's older partitions the blocks that the detector can judge once it has that partition."""

from collections.abc import Iterator

import polars as pl

from scripts.plant.detect.options import Search
from scripts.plant.detect.search import context_of, steps_of
from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.partitions import Planned, write_plan
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.workflow.job import Job, run, typed


def planned(plant: Contract, segments: list[SegmentRow], grid: GridRecord, settings: Search) -> Iterator[Planned]:
    steps, sources = steps_of(plant, segments, settings), []
    for folder, index in list(grid.partitions.items())[:-1]:
        sources.append(folder.name)
        if own := [step for step in steps if index.rows.start < step.needs_rows <= index.rows.stop]:
            yield Planned(folder.name, context_of(plant, segments, settings, own, index.rows.stop), list(sources))


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), each_segment(pl.read_parquet(job.input.segments))
    grid = GridRecord(job.input.grid, plant.tags)
    write_plan(planned(plant, segments, grid, typed(Search, job.params.settings)), job.output.plan)


if __name__ == "__main__":
    run(main)
