"""Put the tidy readings on the spine, fill the holes, and say which cells were invented and why."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.common.files import write_csv, write_json, write_parquet
from scripts.common.job import Job, run
from scripts.common.parquet import PART_ROWS, parts_to
from scripts.plant.contract import Column, Contract
from scripts.plant.spine import place, quarantined_rows, segments, spine
from scripts.plant.tables import Floats, Ints, Mask, Part, tidy_parts

KINDS = ["continuous", "analyser"]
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
    segment_starts: Ints  # those of the rows that begin a segment


def find_holes(values: Floats, first_row: Ints, last_row: Ints, interval_us: Ints) -> Holes:
    empty, known = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    first, last, interval = first_row[empty], last_row[empty], interval_us[empty]
    bounded = np.concatenate([[-1], known, [len(values)]])
    position = empty - np.arange(len(empty))
    before, after = bounded[position], bounded[position + 1]
    length = (np.minimum(after, last) - np.maximum(before, first)) * interval
    return Holes(
        empty,
        np.where(before >= first, before, -1),
        np.where(after <= last, after, -1),
        length,
        interval,
        empty[empty == first],
    )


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


def measurements(parts: Iterable[Part], arrivals: pl.DataFrame, table: pl.DataFrame, shape: tuple[int, int]) -> Floats:
    """Tags by rows: the reading nearest to each instant, the earlier of two as near, and NaN where there is none."""
    placed = place(arrivals.select("event_time", "regime").with_row_index(), table).sort("distance", "index")
    row, rank = np.empty((2, len(arrivals)), np.int32)
    row[placed["index"]], rank[placed["index"]] = placed["row"], np.arange(len(placed))
    values, best = np.full(shape[0] * shape[1], np.nan), np.full(shape[0] * shape[1], len(placed), np.int32)
    for part in parts:
        cell, own = part.tag * shape[1] + row[part.arrival], rank[part.arrival]
        np.minimum.at(best, cell, own)
        nearest = best[cell] == own
        values[cell[nearest]] = part.value[nearest]
    return values.reshape(shape)


def left_empty(
    holes: Holes, empty: Mask, tag: Column, ever: bool, settings: dict[str, Any]
) -> list[tuple[str, int, int, str]]:
    """The tag, first row, last row and reason of each hole that stays empty."""
    rows, alone = holes.rows[empty], ((holes.before < 0) & (holes.after < 0))[empty]
    first = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | np.isin(rows, holes.segment_starts))
    unfilled = (
        "filling is off"
        if settings["fill_analyser" if tag.analyser else "fill_continuous"] == "none"
        else "longer than max_gap_minutes"
    )
    absent = "no good reading in this segment" if ever else "no good reading ever arrived"
    ends = np.r_[first[1:], len(rows)] - 1
    return [
        (tag.name, int(rows[start]), int(rows[end]), absent if alone[start] else unfilled)
        for start, end in zip(first, ends, strict=False)
    ]


class Filler:
    """Fills one tag after another in place, and keeps the account."""

    def __init__(self, rows: pl.DataFrame, plant: Contract, settings: dict[str, Any]) -> None:
        self.rows, self.plant, self.settings = rows, plant, settings
        self.bounds = [rows[name].to_numpy() for name in ("first_row", "last_row", "interval_us")]
        self.cells: list[
            tuple[NDArray[np.uint32], NDArray[np.uint8]]
        ] = []  # for each tag, the filled rows and their causes
        self.gaps: list[tuple[str, int, int, str]] = []
        self.empty = dict.fromkeys(KINDS, 0)

    def fill(self, tag: Column, values: Floats, quarantined: Ints) -> Mask:
        holes = find_holes(values, *self.bounds)
        values[holes.rows] = invented = fill(values, holes, tag, self.settings)
        filled, mask = ~np.isnan(invented), np.zeros(len(values), bool)
        mask[holes.rows] = filled
        self.cells.append(
            (holes.rows[filled].astype(np.uint32), causes(holes, tag, quarantined)[filled].astype(np.uint8))
        )
        self.gaps += left_empty(holes, ~filled, tag, len(holes.rows) < len(values), self.settings)
        self.empty[KINDS[tag.analyser]] += len(holes.rows)
        return mask

    def fills(self, values: Floats) -> Iterator[pl.DataFrame]:
        """The long table, for some tags at a time."""
        sizes = np.array([len(rows) for rows, _ in self.cells])
        for tags in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(sizes.cumsum() // PART_ROWS)) + 1):
            row, cause = (np.concatenate([self.cells[index][side] for index in tags]) for side in (0, 1))
            tag = np.repeat(tags, sizes[tags])
            yield self.rows.select("event_time", "segment")[row].with_columns(
                tag=pl.Series([each.name for each in self.plant.tags], dtype=self.plant.tag_type).gather(tag),
                value=values[tag, row],
                cause=pl.Series(CAUSES, dtype=pl.Enum(CAUSES)).gather(cause),
            )

    def gap_table(self) -> pl.DataFrame:
        table = pl.DataFrame(
            self.gaps, {"tag": pl.String, "first": pl.Int64, "last": pl.Int64, "why": pl.String}, orient="row"
        )
        first, last = self.rows[table["first"]], self.rows[table["last"]]
        span = {"segment": first["segment"], "start": first["event_time"], "end": last["event_time"]}
        return table.with_columns(**span).select("tag", *span, cells=pl.col("last") - pl.col("first") + 1, why="why")

    def summary(self, readings: int) -> dict[str, Any]:
        cells = {kind: len(self.rows) * sum(KINDS[tag.analyser] == kind for tag in self.plant.tags) for kind in KINDS}
        by_cause = {kind: np.zeros(len(CAUSES), np.int64) for kind in KINDS}
        for tag, (_, cause) in zip(self.plant.tags, self.cells, strict=True):
            by_cause[KINDS[tag.analyser]] += np.bincount(cause, minlength=len(CAUSES))
        return {
            "segments": self.rows["segment"][-1] + 1,
            "grid_rows": len(self.rows),
            "cells": cells,
            "empty_before_fill": self.empty,
            "filled_by_cause": {
                kind: dict(zip(CAUSES, found.tolist(), strict=True)) for kind, found in by_cause.items()
            },
            "left_empty": sum(last - first + 1 for _, first, last, _ in self.gaps),
            "readings_sharing_an_instant": readings - sum(cells.values()) + sum(self.empty.values()),
        }


def main(job: Job) -> None:
    plant, settings = Contract.read(job.input.contract), job.params.settings
    arrivals = pl.read_parquet(job.input.arrivals, columns=["event_time", "readings", "regime"])
    table = segments(arrivals, plant, settings)
    rows = spine(table).rechunk()
    values = measurements(tidy_parts(job.input.tidy, arrivals, plant), arrivals, table, (len(plant.tags), len(rows)))
    suspects, filler = quarantined_rows(job.input.quarantine, table), Filler(rows, plant, settings)
    masks = [
        pl.Series(f"{tag.column}_filled", filler.fill(tag, cells, suspects.get(tag.name, np.zeros(0, np.int64))))
        for tag, cells in zip(plant.tags, values, strict=True)
    ]
    columns = [pl.Series(tag.column, cells, nan_to_null=True) for tag, cells in zip(plant.tags, values, strict=True)]
    rows.select("event_time", "segment").hstack(columns + masks).write_parquet(
        job.output.grid, compression="snappy", row_group_size=2**16
    )
    write_parquet(table.unique("segment", keep="first", maintain_order=True), job.output.segments)
    fills = filler.fills(values)
    with parts_to(job.output.fills, (first := next(fills)).schema) as add:
        for part in chain([first], fills):
            add(part)
    write_csv(filler.gap_table(), job.output.gaps)
    write_json(filler.summary(int(arrivals["readings"].sum())), job.output.summary)


if __name__ == "__main__":
    run(main)
