"""Write a capture of simulated cycler channels."""

from pathlib import Path

from scripts.simulator.cycler import Cycler, capture
from scripts.simulator.saving import EPOCH, require_unused, save
from scripts.workflow.job import Job, run, typed
from scripts.workflow.terminal import say


def main(job: Job) -> None:
    path = Path(job.params.settings["simulate_to"])
    require_unused(path)
    save(capture(typed(Cycler, job.params.settings), EPOCH), path)
    say(f"wrote {path}. Next: snakemake -c4")


if __name__ == "__main__":
    run(main)
