"""Search some blocks of the record, going on from where the job before left off."""

from scripts.formats.packed import read_packed, write_packed
from scripts.plant.detect.search import Handover, SearchContext, search
from scripts.plant.model.partitions import read_context
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    context = read_context(job.input.plan, job.wildcards.partition, SearchContext)
    earlier = next((read_packed(path, Handover) for path in job.input.earlier), None)
    found, handover, _ = search(context, job.input.grid, earlier)
    write_packed(found, job.output.partition)
    write_packed(handover, job.output.handover)


if __name__ == "__main__":
    run(main)
