"""Cut the validated readings into partitions, and say which sources each one's job reads."""

import numpy as np

from scripts.plant.model.contract import Contract
from scripts.plant.model.partitions import Planned, write_plan
from scripts.plant.model.timeline import FOREVER, Span
from scripts.plant.tables.tidy_context import ValidatedRecord
from scripts.workflow.job import Job, run


def name_of(partition: Span) -> str:
    """Its start in UTC, as in 20260317T081500.000000."""
    start = str(np.datetime64(partition.start_us, "us"))
    return "first" if partition.start_us == -FOREVER else start.replace("-", "").replace(":", "")


def main(job: Job) -> None:
    record = ValidatedRecord(Contract.read(job.input.contract), job.input.headers, job.input.pieces)
    contexts = ((name_of(span), *record.context(span)) for span in record.partitions()[:-1])
    planned = (Planned(name, context, [job.params.captures[each] for each in jobs]) for name, context, jobs in contexts)
    write_plan(planned, job.output.plan)


if __name__ == "__main__":
    run(main)
