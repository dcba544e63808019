"""Put the readings of one share of the record on the grid's rows, for the rule `grid` to fill and join."""

from scripts.plant.model.contract import Contract
from scripts.plant.model.shares import Share
from scripts.plant.tables.slabs import Segmenting, Slabs, save
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


def main(job: Job) -> None:
    plant, settings = Contract.read(job.input.contract), typed(Segmenting, job.params.settings)
    slabs = Slabs.of(plant, job.input.tidy, job.input.arrivals, settings)
    own = Share.named(job.wildcards.share).of(slabs.ranges)
    save(journal.tracked(slabs.measured(own), len(own)), job.output.cells)


if __name__ == "__main__":
    run(main)
