"""Write a capture of simulated cycler channels."""

from pathlib import Path

from scripts.common.job import Job, run
from scripts.common.terminal import say
from scripts.simulator.cycler import capture
from scripts.simulator.saving import EPOCH, require_unused, save


def main(job: Job) -> None:
    path = Path(job.params.settings["simulate_to"])
    require_unused(path)
    save(capture(job.params.settings, EPOCH), path)
    say(f"wrote {path}. Next: snakemake -c4")


if __name__ == "__main__":
    run(main)
