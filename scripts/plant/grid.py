"""Put the tidy readings on the spine, fill the holes, and say which cells were invented and why."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from scripts.common.files import write_csv, write_json, write_parquet
from scripts.common.job import Job, run
from scripts.plant.contract import Column, Contract
from scripts.plant.spine import place, segments, spine
from scripts.plant.tables import Floats, Ints, read_tidy

CAUSES = ["between analyses", "lost message", "quarantined", "edge"]
# From the values on each side of a hole and how far across it a cell lies, 0 to 1.
FILLS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "interpolate": lambda before, after, across: before + (after - before) * across,
    "hold": lambda before, after, across: before,
    "nearest": lambda before, after, across: np.where(across <= 0.5, before, after),
    "none": lambda before, after, across: np.full_like(before, np.nan),
}


@dataclass(frozen=True)
class Holes:
    """One tag's empty rows, with the measured row on each side in the same segment, or −1 where there is none."""

    rows: Ints
    before: Ints
    after: Ints
    length_us: Ints
    interval_us: Ints


@dataclass(frozen=True)
class Grid:
    wide: pl.DataFrame
    empty_cells: pl.DataFrame  # every cell that was empty before the fill, and its value after
    segments: pl.DataFrame
    crowded: int  # readings that lost their instant to a nearer one of the same tag


def find_holes(values: Floats, rows: pl.DataFrame) -> Holes:
    empty, known = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    first, last, interval = (rows[name].to_numpy()[empty] for name in ("first_row", "last_row", "interval_us"))
    bounded = np.concatenate([[-1], known, [len(values)]])
    position = np.searchsorted(known, empty)
    before, after = bounded[position], bounded[position + 1]
    length = (np.minimum(after, last) - np.maximum(before, first)) * interval
    return Holes(empty, np.where(before >= first, before, -1), np.where(after <= last, after, -1), length, interval)


def fill(values: Floats, holes: Holes, tag: Column, settings: dict[str, Any]) -> Floats:
    """The value of each empty cell, NaN where it stays empty. A hole is filled whole or not at all."""
    # At an edge the one neighbour stands for both.
    before = np.where(holes.before < 0, holes.after, holes.before)
    after = np.where(holes.after < 0, holes.before, holes.after)
    across = (holes.rows - before) / np.maximum(after - before, 1)
    method = FILLS[settings["fill_analyser" if tag.analyser else "fill_continuous"]]
    limit = math.inf if settings["max_gap_minutes"] is None else settings["max_gap_minutes"] * 60e6
    usual = 1.5 * (tag.analyser_interval_hours or 0) * 3600e6 + holes.interval_us * tag.analyser
    fillable = (before >= 0) & (holes.length_us <= np.maximum(limit, usual))
    return np.where(fillable, method(values[before], values[after], across), np.nan)


def causes(holes: Holes, tag: Column, quarantined: Ints) -> Ints:
    """Each empty cell's index in CAUSES."""
    between, lost, rejected, edge = range(len(CAUSES))
    cause = np.where((holes.before < 0) | (holes.after < 0), edge, lost)
    if tag.analyser_interval_hours:
        # A hole of n analyser intervals hides n − 1 analyses, evenly spaced. Its other cells were never due.
        period = tag.analyser_interval_hours * 3600e6 / holes.interval_us
        since, width = holes.rows - holes.before, np.maximum(holes.after - holes.before, 1)
        spacing = width / np.maximum(np.round(width / period), 1)
        due = np.round(np.round(since / spacing) * spacing) == since
        waiting = np.where(holes.after < 0, since < period, ~due) & (holes.before >= 0)
        cause = np.where(waiting, between, cause)
    return np.where(np.isin(holes.rows, quarantined), rejected, cause)


def build(tidy: pl.DataFrame, quarantine: pl.DataFrame, plant: Contract, settings: dict[str, Any]) -> Grid:
    table = segments(tidy, plant, settings)
    rows = spine(table)
    placed = place(tidy.select("tag", "value", "event_time", "regime"), table)
    nearest = placed.sort("distance", "event_time").unique(["tag", "row"], keep="first")
    readings = nearest.select("tag", "row", "value").partition_by("tag", as_dict=True)
    suspect = place(quarantine.select("tag", "regime", event_time="sample_time").drop_nulls(), table)
    suspects = suspect.partition_by("tag", as_dict=True)
    columns, masks, cells = [], [], []
    for tag in plant.tags:
        own = readings.get((tag.name,), nearest.clear())
        values = np.full(len(rows), np.nan)
        values[own["row"].to_numpy()] = own["value"].to_numpy()
        mask = np.isnan(values)
        holes = find_holes(values, rows)
        values[holes.rows] = fill(values, holes, tag, settings)
        columns.append(pl.Series(tag.column, values, nan_to_null=True))
        masks.append(pl.Series(f"{tag.column}_filled", mask & ~np.isnan(values)))
        cause = causes(holes, tag, suspects.get((tag.name,), suspect.clear())["row"].to_numpy())
        facts = pl.DataFrame({"row": holes.rows, "value": values[holes.rows], "cause": cause}, nan_to_null=True)
        cells.append(facts.with_columns(tag=pl.lit(tag.name), analyser=tag.analyser))
    instants, empty = rows.select("event_time", "segment"), pl.concat(cells)
    empty = instants[empty["row"]].hstack(empty.with_columns(cause=pl.Series(CAUSES).gather(empty["cause"])))
    return Grid(instants.hstack(columns + masks), empty, table, len(tidy) - len(nearest))


def gaps(grid: Grid, plant: Contract, settings: dict[str, Any], arrived: list[str]) -> pl.DataFrame:
    """The holes that stay empty, a row each."""
    unfilled = [
        tag.name for tag in plant.tags if settings["fill_analyser" if tag.analyser else "fill_continuous"] == "none"
    ]
    rows = dict(grid.segments.select("segment", "rows").iter_rows())
    why = (
        pl.when(~pl.col("tag").is_in(arrived))
        .then(pl.lit("no good reading ever arrived"))
        .when(pl.col("cells") == pl.col("segment").replace_strict(rows, return_dtype=pl.Int64))
        .then(pl.lit("no good reading in this segment"))
        .when(pl.col("tag").is_in(unfilled))
        .then(pl.lit("filling is off"))
        .otherwise(pl.lit("longer than max_gap_minutes"))
    )
    return (
        grid.empty_cells.filter(pl.col("value").is_null())
        .group_by("tag", "segment", hole=pl.col("row") - pl.int_range(pl.len()), maintain_order=True)
        .agg(start=pl.col("event_time").min(), end=pl.col("event_time").max(), cells=pl.len())
        .select("tag", "segment", "start", "end", "cells", why=why)
    )


def summary(grid: Grid, plant: Contract) -> dict[str, Any]:
    kinds = {"continuous": False, "analyser": True}
    empty = {kind: grid.empty_cells.filter(analyser=analyser) for kind, analyser in kinds.items()}
    return {
        "segments": grid.segments["segment"].n_unique(),
        "grid_rows": len(grid.wide),
        "cells": {
            kind: len(grid.wide) * sum(tag.analyser == flag for tag in plant.tags) for kind, flag in kinds.items()
        },
        "empty_before_fill": {kind: len(cells) for kind, cells in empty.items()},
        "filled_by_cause": {
            kind: {cause: len(cells.drop_nulls("value").filter(cause=cause)) for cause in CAUSES}
            for kind, cells in empty.items()
        },
        "left_empty": grid.empty_cells["value"].null_count(),
        "readings_sharing_an_instant": grid.crowded,
    }


def main(job: Job) -> None:
    plant, settings = Contract.read(job.input.contract), job.params.settings
    tidy = read_tidy(job.input.tidy, job.input.arrivals)
    grid = build(tidy, pl.read_parquet(job.input.quarantine), plant, settings)
    write_parquet(grid.wide, job.output.grid)
    write_parquet(grid.segments.unique("segment", keep="first", maintain_order=True), job.output.segments)
    fills = grid.empty_cells.drop_nulls("value").select("event_time", "segment", "tag", "value", "cause")
    write_parquet(fills, job.output.fills)
    write_csv(gaps(grid, plant, settings, tidy["tag"].unique().to_list()), job.output.gaps)
    write_json(summary(grid, plant), job.output.summary)


if __name__ == "__main__":
    run(main)
