"""Review one partition."""

from scripts.formats.packed import write_packed
from scripts.plant.model.partitions import read_context
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.review.layout import ReviewContext
from scripts.plant.review.partition import review_partition
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    context = read_context(job.input.plan, job.wildcards.partition, ReviewContext)
    write_packed(review_partition(context, TidyRecord(job.input.tidy), job.input.grid), job.output.partition)


if __name__ == "__main__":
    run(main)
