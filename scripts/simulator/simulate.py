"""Write a simulated capture, and beside it the episodes that are really in it."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scripts.formats.files import write_csv
from scripts.plant.model.birth import Birth
from scripts.simulator.link import Link, transmit
from scripts.simulator.process import ROWS_PER_HOUR, SAMPLE_SECONDS, Fault, operate, schedule, tags
from scripts.simulator.saving import EPOCH, require_unused, save
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import say

PLANT = "tep-simulated"
ACCELERATION = 144


def simulate(settings: dict[str, Any]) -> tuple[Iterator[str], list[Fault]]:
    """The capture's lines, and its faults."""
    seed, rows = settings["simulate_seed"], round(settings["simulate_hours"] * ROWS_PER_HOUR)
    for_faults, for_link = np.random.default_rng(seed).spawn(2)
    faults = schedule(rows, for_faults) if settings["simulate_disturbances"] else []
    values = operate(rows, faults, seed)
    if len(values) < rows:
        say(f"the simulated plant tripped after {len(values) / ROWS_PER_HOUR:g} h, and the capture ends there.")
    birth = Birth(
        sample_interval_seconds=SAMPLE_SECONDS,
        acceleration_factor=ACCELERATION,
        plant_epoch=EPOCH,
        simulated=True,
        tags=tags(),
    )
    return transmit(values, birth, PLANT, EPOCH, Link(), for_link), [f for f in faults if f.onset_row < len(values)]


def episodes(faults: list[Fault]) -> pl.DataFrame:
    table = pl.DataFrame(faults, schema=dict.fromkeys(["fault", "onset_row", "clear_row"], pl.Int64))
    step = timedelta(seconds=SAMPLE_SECONDS)
    return table.with_columns(onset=EPOCH + pl.col("onset_row") * step, clear=EPOCH + pl.col("clear_row") * step)


def main(job: Job) -> None:
    capture = Path(job.params.settings["simulate_to"])
    truth = capture.with_name(capture.name.removesuffix(".gz").removesuffix(".ndjson") + ".episodes.csv")
    require_unused(capture, truth)
    lines, faults = simulate(job.params.settings)
    save(lines, capture)
    write_csv(episodes(faults), truth)
    say(f"wrote {capture}, and its {len(faults)} true episodes in {truth}. Next: snakemake -c4")


if __name__ == "__main__":
    run(main)
