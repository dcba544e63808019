"""Each tag's mean in tumbling windows of event time."""

import numpy as np
import polars as pl

from scripts.formats.files import write_csv
from scripts.plant.model.arrays import measured, microseconds, times
from scripts.plant.model.contract import Contract
from scripts.plant.tables.tumbling import tumble
from scripts.workflow.job import Job, run


def windows(grid: pl.DataFrame, segments: pl.DataFrame, plant: Contract, minutes: float) -> pl.DataFrame:
    segment = grid["segment"].to_numpy()
    spans = tumble(microseconds(grid["event_time"]), segment, segments["interval_us"].to_numpy()[segment], minutes)
    known = spans.total(sum((~np.isnan(measured(grid, [tag])[:, 0]) for tag in plant.continuous), np.zeros(len(grid))))
    cells = spans.rows * (len(plant.continuous) or np.nan)
    means = {tag.column: spans.mean(grid.get_column(tag.column).to_numpy()) for tag in plant.tags}
    facts = {
        "window_start": times("window_start", spans.start_us),
        "segment": segment[spans.first_row],
        "n_samples": spans.rows,
        "complete": spans.complete,
        "measured_share": known / cells,
    }
    return pl.DataFrame(facts | means, nan_to_null=True)


def main(job: Job) -> None:
    grid, segments = pl.read_parquet(job.input.grid), pl.read_parquet(job.input.segments)
    plant = Contract.read(job.input.contract)
    table = windows(grid, segments, plant, plant.suited.window(job.params.settings["window_minutes"]))
    write_csv(table, job.output.windows)


if __name__ == "__main__":
    run(main)
