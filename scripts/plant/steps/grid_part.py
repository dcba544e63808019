"""Fill one partition of the grid."""

from pathlib import Path

from scripts.plant.model.partitions import read_context
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.tables.grid_context import GridContext
from scripts.plant.tables.grid_partition import FillMethods, build_partition
from scripts.workflow.job import Job, run, typed


def main(job: Job) -> None:
    context, tidy = read_context(job.input.plan, job.wildcards.partition, GridContext), TidyRecord(job.input.tidy)
    build_partition(context, tidy, typed(FillMethods, job.params.settings), Path(job.output.partition))


if __name__ == "__main__":
    run(main)
