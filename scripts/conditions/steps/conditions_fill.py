"""Fill the missing cells, and mark them."""

from scripts.conditions.engines import engine
from scripts.conditions.notes import Stage
from scripts.formats.records import write_json
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    stages = engine(job.params.settings["conditions_engine"])
    table = stages.fill(stages.read(job.input.table), job.params.settings["conditions_fill"])
    stages.write(table, job.output.table)
    write_json(Stage(stages.explain(table)), job.output.notes)


if __name__ == "__main__":
    run(main)
