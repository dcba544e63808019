"""Write a simulated capture, and beside it the episodes that are really in it."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from scripts.formats.files import write_csv
from scripts.simulator.plant import Simulation, simulate
from scripts.simulator.process import SAMPLE_SECONDS, Fault
from scripts.simulator.saving import EPOCH, require_unused, save
from scripts.workflow.job import Job, run, typed
from scripts.workflow.terminal import say


def episodes(faults: list[Fault]) -> pl.DataFrame:
    table = pl.DataFrame(faults, schema=dict.fromkeys(["fault", "onset_row", "clear_row"], pl.Int64))
    step = timedelta(seconds=SAMPLE_SECONDS)
    return table.with_columns(onset=EPOCH + pl.col("onset_row") * step, clear=EPOCH + pl.col("clear_row") * step)


def main(job: Job) -> None:
    capture = Path(job.params.settings["simulate_to"])
    truth = capture.with_name(capture.name.removesuffix(".gz").removesuffix(".ndjson") + ".episodes.csv")
    require_unused(capture, truth)
    simulated = simulate(typed(Simulation, job.params.settings))
    save(simulated.lines, capture)
    write_csv(episodes(simulated.faults), truth)
    say(f"wrote {capture}, and its {len(simulated.faults)} true episodes in {truth}. Next: snakemake -c4")


if __name__ == "__main__":
    run(main)
