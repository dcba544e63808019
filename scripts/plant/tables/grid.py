"""Put the tidy readings on the spine, fill the holes, and say which cells were invented and why."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.formats.files import write_csv, write_json, write_parquet
from scripts.formats.parquet import PART_ROWS, parts_to
from scripts.plant.model.arrays import Floats, Ints, Mask, Part, microseconds, tidy_parts
from scripts.plant.model.contract import Column, Contract
from scripts.plant.tables.holes import CAUSES, KINDS, causes, fill, find_holes, left_empty
from scripts.plant.tables.resample import cell_values, silences
from scripts.plant.tables.spine import place, quarantined_rows, segments, spine
from scripts.workflow.job import Job, run


def measurements(
    parts: Iterable[Part], arrivals: pl.DataFrame, table: pl.DataFrame, rows: pl.DataFrame, plant: Contract
) -> tuple[Floats, int]:
    """Tags by rows, NaN where nothing was measured; and how many readings were merged into another's cell.

    A JSON stream's cell is its nearest reading, the earlier of two as near. Other sources fill the cells that it lacks.
    """
    placed = place(arrivals.select("event_time", "regime").with_row_index(), table).sort("distance", "index")
    row, rank = np.empty((2, len(arrivals)), np.int32)
    row[placed["index"]], rank[placed["index"]] = placed["row"], np.arange(len(placed))
    size, merged, others = len(plant.tags) * len(rows), 0, []
    values, best = np.full(size, np.nan), np.full(size, len(placed), np.int32)
    exported, by_exception = (
        arrivals["received_at"].is_null().to_numpy(),
        np.array([bool(tag.reported_by) for tag in plant.tags]),
    )
    for part in parts:
        cell, own, value = part.tag * len(rows) + row[part.arrival], rank[part.arrival], part.value
        if plant.sources != ["stream"]:
            other = exported[part.arrival] | by_exception[part.tag]
            others.append(pl.DataFrame({"cell": cell[other], "value": value[other], "arrival": part.arrival[other]}))
            cell, own, value = cell[~other], own[~other], value[~other]
        np.minimum.at(best, cell, own)
        nearest = best[cell] == own
        values[cell[nearest]] = value[nearest]
    if others:
        offset = (microseconds(arrivals["event_time"]) - microseconds(rows["event_time"])[row]) / rows[
            "interval_us"
        ].to_numpy()[row]
        stepped = pl.Series([tag.is_stepped or tag.analyser for tag in plant.tags])
        readings = pl.concat(others)
        readings = readings.with_columns(
            offset=offset[readings["arrival"]], stepped=stepped.gather(readings["cell"] // len(rows))
        )
        cells = cell_values(readings)
        cells = cells.filter(pl.Series(np.isnan(values[cells["cell"]])))
        values[cells["cell"]], merged = cells["value"], int(cells["readings"].sum()) - len(cells)
    return values.reshape(-1, len(rows)), merged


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
        self.empty[KINDS[tag.analyser]] += len(holes.rows)
        ever, cause, mask = len(holes.rows) < len(values), np.zeros(len(values), np.uint8), np.isnan(values)
        cause[holes.rows] = causes(holes, tag, quarantined)
        if tag.reported_by:
            time = microseconds(self.rows["event_time"])
            held, dead = silences(
                holes.rows, holes.before, time, holes.interval_us // 2, quarantined, tag, self.plant.sessions
            )
            spoilt = np.searchsorted(np.sort(quarantined), [holes.before, holes.rows], side="right")
            cause[holes.rows[(spoilt[0] < spoilt[1]) & (holes.before >= 0)]] = CAUSES.index("quarantined")
            cause[holes.rows[held]], cause[holes.rows[dead]] = CAUSES.index("unchanged"), CAUSES.index("after a death")
            values[holes.rows[held]] = values[holes.before[held]]
            holes = find_holes(values, *self.bounds)
        values[holes.rows] = invented = fill(values, holes, tag, self.settings)
        mask[holes.rows] = filled = ~np.isnan(invented)
        self.cells.append((np.flatnonzero(mask).astype(np.uint32), cause[mask]))
        self.gaps += left_empty(holes, ~filled, tag, ever, self.settings)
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

    def summary(self, readings: int, merged: int) -> dict[str, Any]:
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
            "readings_sharing_an_instant": readings - sum(cells.values()) + sum(self.empty.values()) - merged,
            "readings_resampled_away": merged,
        }


def main(job: Job) -> None:
    plant = Contract.read(job.input.contract)
    settings = plant.resolve(job.params.settings)
    arrivals = pl.read_parquet(job.input.arrivals, columns=["event_time", "readings", "regime", "received_at"])
    table = segments(arrivals, plant, settings)
    rows = spine(table).rechunk()
    values, merged = measurements(tidy_parts(job.input.tidy, arrivals, plant), arrivals, table, rows, plant)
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
    write_json(filler.summary(int(arrivals["readings"].sum()), merged), job.output.summary)


if __name__ == "__main__":
    run(main)
