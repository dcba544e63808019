"""Damage clean data on purpose, to show what the later stages do with it."""

import numpy as np
import polars as pl

from scripts.conditions.engines import sensors
from scripts.conditions.notes import Defect
from scripts.conditions.with_polars import read, write
from scripts.formats.records import write_json
from scripts.workflow.job import Job, run

DROPOUTS = {"heavy dropout": 0.4, "light dropout": 0.02}


def inject(table: pl.LazyFrame, seed: int) -> tuple[pl.LazyFrame, list[Defect]]:
    """The first sensor loses many cells, the second a few, and the third sticks at its first value."""
    rng, rows = np.random.default_rng(seed), table.select(pl.len()).collect().item()
    done: list[Defect] = []
    for name, defect in zip(sensors(table.collect_schema().names()), [*DROPOUTS, "stuck"], strict=False):
        hit = rng.random(rows) < DROPOUTS.get(defect, 1)
        damaged = pl.when(pl.Series(~hit)).then(name) if defect in DROPOUTS else pl.col(name).first(ignore_nulls=True)
        table = table.with_columns(damaged.alias(name))
        done.append(Defect(name, defect, int(hit.sum())))
    return table, done


def main(job: Job) -> None:
    table, done = inject(read(job.input.table), job.params.settings["simulate_seed"])
    write(table, job.output.table)
    write_json(done, job.output.notes)


if __name__ == "__main__":
    run(main)
