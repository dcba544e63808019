"""Cut the grid's rows into partitions, and say which tidy partitions each one's job reads."""

from scripts.plant.model.contract import Contract
from scripts.plant.model.partitions import Planned, write_plan
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.tables.grid_context import GridLayout, Segmenting
from scripts.workflow.job import Job, run, typed


def main(job: Job) -> None:
    plant, tidy = Contract.read(job.input.contract), TidyRecord(job.input.tidy)
    layout = GridLayout(plant, tidy, typed(Segmenting, job.params.settings))
    contexts = enumerate(map(layout.context, layout.partitions()[:-1]))
    planned = (
        Planned(f"{number:04}", context, tidy.names_within(context.span), tidy.digest(context.span))
        for number, context in contexts
    )
    write_plan(planned, job.output.plan)


if __name__ == "__main__":
    run(main)
