"""Each sensor's health: how much of it was measured, its holes, stuck stretches and spikes, an analyser's schedule."""

from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from scripts.formats.files import write_csv
from scripts.plant.model.arrays import Floats, Ints, measured, microseconds
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.grid_file import GridFile
from scripts.plant.tables.spikes import spike_rows
from scripts.units import MINUTE, MINUTES_PER_HOUR
from scripts.workflow.job import Job, run

STUCK_FACTOR = 10


@dataclass(frozen=True)
class Health:
    measured_share: float
    filled_share: float
    empty_share: float
    longest_hole_min: float
    constant: bool
    stuck_stretches: int
    longest_stuck_min: float
    spikes: int


@dataclass(frozen=True)
class Schedule:
    """An analyser's. For any other tag it is empty."""

    declared_interval_min: float | None = None
    observed_interval_min: float | None = None
    analyses: int | None = None
    missed_analyses: int | None = None


def stuck(values: Floats, time: Ints, segment: Ints) -> Floats:
    """The minutes of each run of one value that is ten times as long as nine in ten of this tag's runs."""
    first = np.flatnonzero(np.r_[True, (np.diff(values) != 0) | (np.diff(segment) != 0)])
    last = np.r_[first[1:], len(values)] - 1
    long = last - first + 1 >= STUCK_FACTOR * np.quantile(last - first + 1, 0.9, method="lower")
    return np.asarray((time[last] - time[first])[long] / MINUTE)


def longest_hole(known: Ints, segments: pl.DataFrame, segment: Ints) -> float:
    """The most minutes of consecutive cells without a measurement, within one segment."""
    starts, interval = segments["offset"].to_numpy(), segments["interval_us"].to_numpy()
    marks = np.zeros(len(segment) + 1, bool)
    marks[known] = marks[known + 1] = marks[starts] = marks[-1] = True
    edges = np.flatnonzero(marks)
    holes = ~np.isin(edges[:-1], known, kind="table")
    return float((np.diff(edges) * interval[segment[edges[:-1]]])[holes].max(initial=0) / MINUTE)


def schedule(declared_hours: float, stamps: Ints, segments: pl.DataFrame) -> Schedule:
    """An analyser's interval and its missed analyses, from the times at which its stamp advanced."""
    declared = round(declared_hours * MINUTES_PER_HOUR, 3)
    part = np.searchsorted(microseconds(segments["start"]), stamps, side="right")
    steps = np.diff(stamps)[np.diff(part) == 0]
    if not len(steps):
        return Schedule(declared, analyses=len(stamps))
    usual = np.median(steps)
    missed = int(np.maximum(np.round(steps / usual) - 1, 0).sum())
    return Schedule(declared, round(usual / MINUTE, 3), len(stamps), missed)


def health(tag: Column, grid: pl.DataFrame, instants: pl.DataFrame, segments: pl.DataFrame) -> Health:
    cells, segment = measured(grid, [tag])[:, 0], instants["segment"].to_numpy()
    known = np.flatnonzero(~np.isnan(cells))
    values = cells[known]
    stretches = stuck(values, microseconds(instants["event_time"])[known], segment[known]) if len(known) else values
    return Health(
        measured_share=len(known) / len(grid),
        filled_share=float(grid.get_column(tag.filled_column).to_numpy().mean()),
        empty_share=grid.get_column(tag.column).null_count() / len(grid),
        longest_hole_min=longest_hole(known, segments, segment),
        constant=bool(len(known) > 1 and np.ptp(values) == 0),
        stuck_stretches=len(stretches),
        longest_stuck_min=float(stretches.max(initial=0)),
        spikes=len(spike_rows(values, segment[known])),
    )


def tags(
    grid: GridFile, segments: pl.DataFrame, tidy: pl.LazyFrame, quarantine: pl.LazyFrame, plant: Contract
) -> pl.DataFrame:
    kept, refused = (dict(table.group_by("tag").len().collect().iter_rows()) for table in (tidy, quarantine))
    analysers = [tag.name for tag in plant.tags if tag.analyser]
    analyses = tidy.filter(pl.col("tag").is_in(analysers)).select("tag", "event_time").collect()
    stamps = analyses.partition_by("tag", as_dict=True)
    rows, instants = [], grid.instants()
    for tag, columns in grid.by_tag(plant.tags):
        timing, suspect = Schedule(), refused.get(tag.name, 0)
        if tag.analyser_interval_hours:
            own = stamps.get((tag.name,), analyses.clear())["event_time"]
            timing = schedule(tag.analyser_interval_hours, microseconds(own), segments)
        named = {"tag": tag.name, "description": tag.label, "unit": tag.unit, "analyser": tag.analyser}
        set_aside = {"quarantined": suspect, "quarantined_share": suspect / (suspect + kept.get(tag.name, 0) or 1)}
        rows.append({**named, **asdict(health(tag, columns, instants, segments)), **set_aside, **asdict(timing)})
    return pl.DataFrame(rows, infer_schema_length=None)


def main(job: Job) -> None:
    plant, segments = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    tidy, quarantine = pl.scan_parquet(job.input.tidy), pl.scan_parquet(job.input.quarantine)
    write_csv(tags(GridFile(job.input.grid, plant.tags), segments, tidy, quarantine, plant), job.output.tags)


if __name__ == "__main__":
    run(main)
