"""Deduplicate one partition."""

from pathlib import Path

from scripts.plant.model.partitions import read_context
from scripts.plant.tables.tidy_context import TidyContext
from scripts.plant.tables.tidy_partition import ValidatedFiles, build_partition
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    context = read_context(job.input.plan, job.wildcards.partition, TidyContext)
    files = ValidatedFiles(job.input.valid, job.input.runs, job.input.quarantined)
    build_partition(context, files, Path(job.output.partition))


if __name__ == "__main__":
    run(main)
