"""Fill the newest partition of the grid. Then list the whole grid's segments and gaps, and count its cells."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.records import write_json
from scripts.plant.model import tables
from scripts.plant.model.arrays import times
from scripts.plant.model.contract import FILL_GROUPS, Contract
from scripts.plant.model.grid_record import GAPS, SLAB_LIST, GridRecord
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import OUTAGE, GridSummary
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import LONGEST_OUTAGE_US, silences
from scripts.plant.tables.causes import CAUSES
from scripts.plant.tables.grid_context import GridLayout, Segmenting
from scripts.plant.tables.grid_partition import FillMethods, build_partition
from scripts.plant.tables.spine import Spine
from scripts.workflow.job import Job, run, typed
from scripts.workflow.working_files import sweep


def gaps_table(spine: Spine, grid: GridRecord) -> pl.DataFrame:
    """A gap that runs through several slabs has a row in each, and goes by the cause in its first."""
    gaps = pl.concat(pl.read_parquet(folder / GAPS, glob=False) for folder in grid.partitions).sort("tag", "first_row")
    goes_on = (pl.col("first_row") == pl.col("last_row").shift() + 1) & (pl.col("tag") == pl.col("tag").shift())
    opens = ~goes_on.fill_null(False) | pl.col("first_row").is_in(spine.segments["offset"].implode())
    gaps = gaps.group_by(gap=opens.cum_sum()).agg(pl.first("tag", "first_row", "why"), pl.last("last_row"))
    first, last = spine.at(gaps["first_row"].to_numpy()), spine.at(gaps["last_row"].to_numpy())
    return gaps.select(
        "tag",
        segment=first.segment,
        start=times("start", first.time_us),
        end=times("end", last.time_us),
        cells=pl.col("last_row") - pl.col("first_row") + 1,
        why="why",
    )


def outages_table(spine: Spine, plant: Contract) -> pl.DataFrame:
    """As gaps of every tag. Each goes by the segment before it, whose number it has and whose instants it lacks."""
    by_clock: dict[object, list[SegmentRow]] = {}
    for segment in each_segment(spine.segments):
        by_clock.setdefault(plant.regimes[segment.regime].clock, []).append(segment)
    rows = []
    for before, span in (silence for segments in by_clock.values() for silence in silences(segments)):
        if span.length_us <= LONGEST_OUTAGE_US:
            cells = max(round(span.length_us / before.interval_us), 1)
            rows.append((before.segment, span.start_us, span.start_us + (cells - 1) * before.interval_us, cells))
    outages = pl.DataFrame(rows, dict.fromkeys(["segment", "start", "end", "cells"], pl.Int64), orient="row")
    tags = pl.DataFrame({"tag": [tag.name for tag in plant.tags]})
    return tags.join(outages, how="cross").with_columns(pl.col("start", "end").cast(UTC_TIME), why=pl.lit(OUTAGE))


def summary(layout: GridLayout, grid: GridRecord, plant: Contract) -> GridSummary:
    rows, parts = len(layout.spine), grid.partitions.values()
    empty = np.sum([part.empty_before for part in parts], axis=0)
    by_cause, merged = np.sum([part.filled_by_cause for part in parts], axis=0), sum(part.merged for part in parts)
    groups = {group: np.array([tag.fill_group == group for tag in plant.tags]) for group in FILL_GROUPS}
    measured_cells = int((rows - empty)[[not tag.formula for tag in plant.tags]].sum())
    return GridSummary(
        segments=len(layout.spine.segments),
        grid_rows=rows,
        cells={group: rows * int(own.sum()) for group, own in groups.items()},
        empty_before_fill={group: int(empty[own].sum()) for group, own in groups.items()},
        filled_by_cause={
            group: dict(zip(CAUSES, by_cause[own].sum(axis=0).tolist(), strict=True)) for group, own in groups.items()
        },
        left_empty=int(empty.sum() - by_cause.sum()),
        readings_sharing_an_instant=layout.readings - measured_cells - merged,
        readings_resampled_away=merged,
    )


def slab_list(spine: Spine, grid: GridRecord, folder: Path) -> dict[str, tuple[int, int]]:
    """For `tagmill.load`: each slab's path from this folder, and the time that it covers in microseconds."""
    paths = (Path(os.path.relpath(path, folder)).as_posix() for path in grid.files)
    return dict(zip(paths, map(spine.reach, map(range, grid.starts, grid.starts[1:])), strict=True))


def main(job: Job) -> None:
    plant, tidy, newest = Contract.read(job.input.contract), TidyRecord(job.input.tidy), Path(job.output.newest)
    layout = GridLayout(plant, tidy, typed(Segmenting, job.params.settings))
    spine, first_row = layout.spine, layout.partitions()[len(job.input.older)].start
    build_partition(layout.context(range(first_row, len(spine))), tidy, typed(FillMethods, job.params.settings), newest)
    grid = GridRecord([*job.input.older, newest], plant.tags)
    write_json(slab_list(spine, grid, newest), newest / SLAB_LIST)
    write_parquet(spine.segments, job.output.segments)
    gaps = gaps_table(spine, grid).vstack(outages_table(spine, plant))
    in_order = gaps.sort(pl.col("tag").cast(plant.tag_type), "segment", "start")
    tables.GAPS.write(in_order, job.output.gaps_parquet, job.output.gaps)
    write_json(summary(layout, grid, plant), job.output.summary)
    sweep(Path(job.params.partitions), current=[*grid.partitions, *job.input.plan])


if __name__ == "__main__":
    run(main)
