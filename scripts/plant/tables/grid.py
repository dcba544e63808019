"""A regular grid of the tidy readings, its holes filled, and every invented cell marked with its cause.

spine.py lays out the rows, cells.py puts the readings on them, and filling.py fills each tag. This writes the result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_csv, write_parquet
from scripts.formats.parquet import PART_ROWS, parts_to
from scripts.formats.records import write_json
from scripts.plant.model.arrays import Floats, tidy_parts
from scripts.plant.model.contract import KINDS, Contract
from scripts.plant.model.summaries import GridSummary
from scripts.plant.tables.causes import CAUSES
from scripts.plant.tables.cells import Measured, measure
from scripts.plant.tables.filling import Filled, Filler
from scripts.plant.tables.holes import Method
from scripts.plant.tables.spine import Rows, find_segments, quarantined_rows
from scripts.workflow import journal
from scripts.workflow.auto import Auto
from scripts.workflow.job import Job, run, typed

ROW_GROUP = 2**16
GAPS = pl.Schema({"tag": pl.String(), "first_row": pl.Int64(), "last_row": pl.Int64(), "why": pl.String()})


@dataclass(frozen=True)
class GridSettings:
    fill_continuous: Method
    fill_analyser: Method
    max_gap_minutes: float | Auto | None
    segment_gap_minutes: float


def wide_table(rows: Rows, values: Floats, accounts: Sequence[Filled]) -> pl.DataFrame:
    """A column of values for each tag, and then a column for each that marks its filled cells."""
    columns, marks = [], []
    for own_values, account in zip(values, accounts, strict=True):
        is_filled = np.zeros(len(rows), bool)
        is_filled[account.rows] = True
        columns.append(pl.Series(account.tag.column, own_values, nan_to_null=True))
        marks.append(pl.Series(account.tag.filled_column, is_filled))
    return rows.table.hstack(columns + marks)


def fills_schema(plant: Contract) -> pl.Schema:
    where = {"event_time": UTC_TIME, "segment": pl.Int64(), "tag": plant.tag_type}
    return pl.Schema(where | {"value": pl.Float64(), "cause": pl.Enum(CAUSES)})


def fills(rows: Rows, values: Floats, accounts: Sequence[Filled], plant: Contract) -> Iterator[pl.DataFrame]:
    """A row for each filled cell, for as many tags at a time as have about PART_ROWS of them."""
    names = pl.Series([tag.name for tag in plant.tags], dtype=plant.tag_type)
    sizes = np.array([len(account.rows) for account in accounts])
    part_starts = np.flatnonzero(np.diff(sizes.cumsum() // PART_ROWS)) + 1
    for tags in np.split(np.arange(len(accounts)), part_starts):
        tag = np.repeat(tags, sizes[tags])
        row = np.concatenate([accounts[index].rows for index in tags])
        cause = np.concatenate([accounts[index].causes for index in tags])
        yield rows.table[row].with_columns(
            tag=names.gather(tag), value=values[tag, row], cause=pl.Series(CAUSES, dtype=pl.Enum(CAUSES)).gather(cause)
        )


def gaps_table(rows: Rows, accounts: Sequence[Filled]) -> pl.DataFrame:
    gaps = pl.DataFrame([gap for account in accounts for gap in account.gaps], GAPS, orient="row")
    first, last = rows.table[gaps["first_row"]], rows.table[gaps["last_row"]]
    return gaps.select(
        "tag",
        segment=first["segment"],
        start=first["event_time"],
        end=last["event_time"],
        cells=pl.col("last_row") - pl.col("first_row") + 1,
        why="why",
    )


def summary(rows: Rows, accounts: Sequence[Filled], measured: Measured, tidy_readings: int) -> GridSummary:
    cells, empty = dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 0)
    by_cause = {kind: np.zeros(len(CAUSES), np.int64) for kind in KINDS}
    for account in accounts:
        cells[account.tag.kind] += len(rows)
        empty[account.tag.kind] += account.empty_before
        by_cause[account.tag.kind] += np.bincount(account.causes, minlength=len(CAUSES))
    measured_cells = sum(cells.values()) - sum(empty.values())
    return GridSummary(
        segments=rows.table["segment"][-1] + 1,
        grid_rows=len(rows),
        cells=cells,
        empty_before_fill=empty,
        filled_by_cause={kind: dict(zip(CAUSES, found.tolist(), strict=True)) for kind, found in by_cause.items()},
        left_empty=sum(account.empty_before - len(account.rows) for account in accounts),
        readings_sharing_an_instant=tidy_readings - measured_cells - measured.merged,
        readings_resampled_away=measured.merged,
    )


def main(job: Job) -> None:
    plant, settings = Contract.read(job.input.contract), typed(GridSettings, job.params.settings)
    max_gap_minutes = plant.suited.max_gap(settings.max_gap_minutes)
    arrivals = pl.read_parquet(job.input.arrivals, columns=["event_time", "readings", "regime", "received_at"])

    segments = find_segments(arrivals, plant, max_gap_minutes, settings.segment_gap_minutes)
    rows = Rows.of(segments)
    measured = measure(tidy_parts(job.input.tidy, arrivals, plant), arrivals, segments, rows, plant)

    filler = Filler(rows, plant.sessions, settings.fill_continuous, settings.fill_analyser, max_gap_minutes)
    quarantined, none = quarantined_rows(job.input.quarantine, segments), np.zeros(0, np.int64)
    columns = journal.tracked(zip(plant.tags, measured.values, strict=True), len(plant.tags))
    accounts = [filler.fill(tag, values, quarantined.get(tag.name, none)) for tag, values in columns]

    grid = wide_table(rows, measured.values, accounts)
    grid.write_parquet(job.output.grid, compression="snappy", row_group_size=ROW_GROUP)
    write_parquet(segments.unique("segment", keep="first", maintain_order=True), job.output.segments)
    with parts_to(job.output.fills, fills_schema(plant)) as append:
        for part in fills(rows, measured.values, accounts, plant):
            append(part)
    write_csv(gaps_table(rows, accounts), job.output.gaps)
    write_json(summary(rows, accounts, measured, int(arrivals["readings"].sum())), job.output.summary)


if __name__ == "__main__":
    run(main)
