"""The tags, units, analysers, sample interval and clock that the births declare."""

from pathlib import Path

from scripts.formats.records import write_text
from scripts.plant.model.headers import births_of_one_plant, read_headers
from scripts.plant.model.merging import merge
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    headers = read_headers(job.input.headers)
    found = births_of_one_plant(headers, job.params.settings["plant"])
    contract = merge(
        plant=found.plant or Path(found.births[0].file).name,
        births=[entry.birth for entry in found.births],
        sessions=[session for header in headers for session in header.sessions],
        interval=job.params.settings["sample_interval_seconds"],
    )
    write_text(contract.model_dump_json(indent=1) + "\n", job.output.contract)


if __name__ == "__main__":
    run(main)
