"""A regular grid of the tidy readings, its holes filled, and every invented cell marked with its cause.

slabs.py lays out the rows and puts the readings on them, and filling.py fills each tag. The
grid is made a slab of rows at a time, in two passes: a hole cannot be filled until the measurement after it is known.
"""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.parquet import Parts, parts_to
from scripts.formats.records import write_json
from scripts.plant.model import tables
from scripts.plant.model.arithmetic import unwrapped_cells
from scripts.plant.model.arrays import Floats, Ints, in_words, times
from scripts.plant.model.contract import FILL_GROUPS, Contract
from scripts.plant.model.formula import Formula, calculations
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.summaries import OUTAGE, GridSummary
from scripts.plant.model.timeline import LONGEST_OUTAGE_US, silences
from scripts.plant.tables.causes import CAUSES
from scripts.plant.tables.cells import MeasuredCells
from scripts.plant.tables.filling import Account, Filled, Filler, Filling, calculate
from scripts.plant.tables.holes import NONE, GridCell, Method
from scripts.plant.tables.slabs import Segmenting, Slabs, saved_in
from scripts.plant.tables.spine import Slab, Spine
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

GAPS = pl.Schema({"tag": pl.String(), "first_row": pl.Int64(), "last_row": pl.Int64(), "why": pl.String()})


@dataclass(frozen=True)
class GridSettings(Segmenting):
    fill_continuous: Method
    fill_analyser: Method


@dataclass(frozen=True)
class FirstPass:
    """The slabs' measured cells are in a scratch file, one after another. The arrays are slabs by tags."""

    next_rows: Ints  # of the first measurement after each slab, or NONE
    next_values: Floats
    merged: int


def first_pass(slabs: Slabs, measured_slabs: Iterable[MeasuredCells], scratch: IO[bytes]) -> FirstPass:
    merged, tags, ranges = 0, np.arange(len(slabs.plant.tags)), slabs.ranges
    next_rows, next_values = np.full((len(ranges), len(tags)), NONE), np.zeros((len(ranges), len(tags)))
    for number, measured in enumerate(measured_slabs):
        start, stop = ranges[number]
        scratch.write(measured.values.data)
        merged += measured.merged
        first = (~np.isnan(measured.values)).argmax(axis=1)
        value = measured.values[tags, first]
        waiting = (next_rows[:number] == NONE) & ~np.isnan(value)  # the earlier slabs that have seen none since
        np.copyto(next_rows[:number], start + first, where=waiting)
        np.copyto(next_values[:number], value, where=waiting)
        journal.progress(stop / len(slabs.spine) / 2)
    scratch.seek(0)
    return FirstPass(next_rows, next_values, merged)


def with_calculated(
    values: Floats, filled: Sequence[Filled], formulas: Mapping[int, Formula], accounts: Sequence[Account], slab: Slab
) -> list[Filled]:
    """Put in the `values` of the calculated tags, which come last. Returns `filled` with theirs added."""
    by_tag = dict(enumerate(filled))
    for index, formula in formulas.items():
        inputs = [
            unwrapped_cells(accounts[each].tag, values[each], slab.time_us, slab.interval_us) for each in formula.inputs
        ]
        values[index], by_tag[index] = calculate(
            accounts[index], formula, inputs, [by_tag[each] for each in formula.inputs], slab
        )
    return [by_tag[index] for index in range(len(accounts))]


def grid_schema(plant: Contract) -> pl.Schema:
    """A column of values for each tag, and then a column for each that marks its filled cells."""
    values = {tag.column: pl.String() if tag.words else pl.Float64() for tag in plant.tags}
    marks = {tag.filled_column: pl.Boolean() for tag in plant.tags}
    return pl.Schema({"event_time": UTC_TIME, "segment": pl.Int64(), **values, **marks})


def wide_table(slab: Slab, values: Floats, filled: Sequence[Filled], plant: Contract) -> pl.DataFrame:
    columns, marks = [], []
    for tag, own_values, own in zip(plant.tags, values, filled, strict=True):
        is_filled = np.zeros(len(slab), bool)
        is_filled[own.rows] = True
        columns.append(in_words(tag, own_values))
        marks.append(pl.Series(tag.filled_column, is_filled))
    return slab.table.hstack(columns + marks)


def fills_schema(plant: Contract) -> pl.Schema:
    where = {"event_time": UTC_TIME, "segment": pl.Int64(), "tag": plant.tag_type}
    return pl.Schema(where | {"value": pl.Float64(), "cause": pl.Enum(CAUSES)})


def fills_table(slab: Slab, values: Floats, filled: Sequence[Filled], names: pl.Series) -> pl.DataFrame:
    tag = np.repeat(np.arange(len(filled)), [len(own.rows) for own in filled])
    row, cause = np.concatenate([own.rows for own in filled]), np.concatenate([own.causes for own in filled])
    return slab.table[row].with_columns(
        tag=names.gather(tag), value=values[tag, row], cause=pl.Series(CAUSES, dtype=pl.Enum(CAUSES)).gather(cause)
    )


def gaps_table(spine: Spine, accounts: Sequence[Account]) -> pl.DataFrame:
    gaps = pl.DataFrame([gap for account in accounts for gap in account.gaps], GAPS, orient="row")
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


def summary(spine: Spine, accounts: Sequence[Account], readings: int, merged: int) -> GridSummary:
    cells, empty = dict.fromkeys(FILL_GROUPS, 0), dict.fromkeys(FILL_GROUPS, 0)
    by_cause = {kind: np.zeros(len(CAUSES), np.int64) for kind in FILL_GROUPS}
    for account in accounts:
        cells[account.tag.fill_group] += len(spine)
        empty[account.tag.fill_group] += account.empty_before
        by_cause[account.tag.fill_group] += account.filled_by_cause
    measured_cells = sum(len(spine) - account.empty_before for account in accounts if not account.tag.formula)
    return GridSummary(
        segments=len(spine.segments),
        grid_rows=len(spine),
        cells=cells,
        empty_before_fill=empty,
        filled_by_cause={kind: dict(zip(CAUSES, found.tolist(), strict=True)) for kind, found in by_cause.items()},
        left_empty=sum(empty.values()) - sum(int(found.sum()) for found in by_cause.values()),
        readings_sharing_an_instant=readings - measured_cells - merged,
        readings_resampled_away=merged,
    )


def main(job: Job) -> None:
    plant, settings = Contract.read(job.input.contract), typed(GridSettings, job.params.settings)
    max_gap_minutes = plant.suited.max_gap(settings.max_gap_minutes)
    slabs = Slabs.of(plant, job.input.tidy, job.input.arrivals, settings)
    spine, ranges = slabs.spine, slabs.ranges

    filling = Filling(settings.fill_continuous, settings.fill_analyser, max_gap_minutes, plant.sessions)
    quarantined, none = spine.quarantined_rows(Parts(job.input.quarantine)), np.zeros(0, np.int64)
    accounts, formulas = [Account(tag) for tag in plant.tags], calculations(plant.tags)
    fillers = [Filler(each, filling, quarantined.get(each.tag.name, none)) for each in accounts if not each.tag.formula]
    names = pl.Series([tag.name for tag in plant.tags], dtype=plant.tag_type)
    with (
        tempfile.TemporaryFile(dir=Path(job.output.grid).parent) as scratch,  # which not even a kill leaves behind
        parts_to(job.output.grid, grid_schema(plant)) as add_rows,
        parts_to(job.output.fills, fills_schema(plant)) as add_fills,
    ):
        measured = first_pass(
            slabs, saved_in(job.input.shares) if job.input.shares else slabs.measured(ranges), scratch
        )
        for number, (start, stop) in enumerate(ranges):
            slab, values = spine.slab(start, stop), np.empty((len(plant.tags), stop - start))
            scratch.readinto(values.data)
            following = map(GridCell, measured.next_rows[number].tolist(), measured.next_values[number].tolist())
            filled = [
                filler.fill(own, slab, after) for filler, own, after in zip(fillers, values, following, strict=False)
            ]
            filled = with_calculated(values, filled, formulas, accounts, slab)
            add_rows(wide_table(slab, values, filled, plant))
            add_fills(fills_table(slab, values, filled, names))
            journal.progress((1 + stop / len(spine)) / 2)

    write_parquet(spine.segments, job.output.segments)
    gaps = gaps_table(spine, accounts).vstack(outages_table(spine, plant))
    in_order = gaps.sort(pl.col("tag").cast(plant.tag_type), "segment", "start")
    tables.GAPS.write(in_order, job.output.gaps_parquet, job.output.gaps)
    write_json(summary(spine, accounts, len(slabs.tidy), measured.merged), job.output.summary)


if __name__ == "__main__":
    run(main)
