"""From tidy readings to a slab's measured cells.

A JSON stream declares its sample interval, so its cell is the nearest reading. A tag of any other source may have
several readings in a cell, which are merged. Where both kinds reach one cell, the stream's reading stands.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from scripts.plant.model import arithmetic
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.by_tag import ByTag, Readings
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.timeline import FOREVER
from scripts.plant.tables.holes import NONE
from scripts.plant.tables.spine import NOWHERE, Slab, Spine


@dataclass(frozen=True)
class NeighbourCells:
    """One for each tag. Its row is NONE where it has none."""

    rows: Ints
    values: Floats

    @classmethod
    def none(cls, tags: int) -> Self:
        return cls(np.full(tags, NONE), np.full(tags, np.nan))

    @property
    def exist(self) -> Mask:
        return np.asarray(self.rows != NONE)

    def only(self, chosen: Mask) -> Self:
        return type(self)(np.where(chosen, self.rows, NONE), np.where(chosen, self.values, np.nan))

    def or_else(self, others: Self) -> Self:
        return type(self)(
            np.where(self.exist, self.rows, others.rows), np.where(self.exist, self.values, others.values)
        )


@dataclass(frozen=True)
class MeasuredCells:
    values: Floats  # tags by rows, NaN where nothing was measured
    merged: int  # readings that went into another's cell


@dataclass(frozen=True)
class CellReadings:
    """Each tag's are in time order. Cells are numbered through one tag's rows after another's."""

    cell: Ints
    value: Floats
    lead: Floats  # how far it is after its cell's instant, in intervals
    is_streamed: Mask

    def __getitem__(self, chosen: Mask) -> Self:
        return self if chosen.all() else type(self)(*(each[chosen] for each in vars(self).values()))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def measure(readings: ByTag, spine: Spine, slab: Slab, tags: Sequence[Column]) -> MeasuredCells:
    values = np.full((len(tags), len(slab)), np.nan)
    parts = list(readings.between(*spine.reach(range(slab.first_row, slab.first_row + len(slab)))))
    placed = [spine.place(part.runs.time_us, part.runs.regime) for part in parts]
    rows = [
        np.where(
            (each.row >= slab.first_row) & (each.row < slab.first_row + len(slab)), each.row - slab.first_row, NOWHERE
        )
        for each in placed
    ]
    if sum(put_in_place(values, *each) for each in zip(parts, rows, strict=True)) == np.count_nonzero(values == values):
        return MeasuredCells(values, merged=0)  # each reading has a cell to itself
    in_cells = CellReadings.joined(
        CellReadings(
            part.tag * len(slab) + row[part.run], part.value, own.lead[part.run], part.runs.is_streamed[part.run]
        )[row[part.run] != NOWHERE]
        for part, row, own in zip(parts, rows, placed, strict=True)
    )
    return resolved(in_cells, tags, len(slab))


def nearest_cells(
    readings: ByTag, spine: Spine, rows: range, tags: Sequence[Column], wanted: Mask, backwards: bool = False
) -> NeighbourCells:
    """Each wanted tag's first measured cell in some rows of one segment, or its last."""
    if not (rows and wanted.any()):
        return NeighbourCells.none(len(tags))
    segment, (start_us, end_us) = spine.segment_of(rows.start), spine.reach(rows)
    own = spine.within(readings, segment)
    nearest = own.nearest(np.where(wanted, start_us, FOREVER), end_us, 1, backwards)
    if not (exist := nearest.counts > 0).any():
        return NeighbourCells.none(len(tags))
    row = segment.row_at(nearest.first_times(otherwise=start_us))
    opens_us, parts = segment.cell_start_us(row), []
    for part in own.between(np.where(exist, opens_us, FOREVER), opens_us + segment.interval_us):
        runs, instant_us = part.runs[part.run], opens_us[part.tag] + segment.interval_us // 2
        parts.append(
            CellReadings(part.tag, part.value, (runs.time_us - instant_us) / segment.interval_us, runs.is_streamed)
        )
    return NeighbourCells(np.where(exist, row, NONE), resolved(CellReadings.joined(parts), tags, 1).values[:, 0])


def put_in_place(values: Floats, part: Readings, row_of_run: Ints) -> int:
    """Each reading over whatever its cell held. Returns how many fell in the slab."""
    row = row_of_run[part.run]
    cells = row + np.repeat(np.arange(0, values.size, values.shape[1]), np.diff(part.bounds))
    inside = slice(None) if (row_of_run != NOWHERE).all() else row != NOWHERE
    values.ravel()[cells := cells[inside]] = part.value[inside]
    return len(cells)


def resolved(readings: CellReadings, tags: Sequence[Column], rows: int) -> MeasuredCells:
    always_merged = np.array(
        [bool(tag.reported_by) or not tag.traits.declares_interval or tag.kind is Kind.COUNTER for tag in tags]
    )
    cells, is_merged = np.full(len(tags) * rows, np.nan), ~readings.is_streamed | always_merged[readings.cell // rows]
    keep_nearest(cells, readings[~is_merged])
    merged = merge_into_empty_cells(cells, readings[is_merged], tags)
    return MeasuredCells(cells.reshape(len(tags), rows), merged)


def shares_its_cell(readings: CellReadings) -> Mask:
    return np.asarray(np.bincount(readings.cell)[readings.cell] > 1)


def keep_nearest(values: Floats, readings: CellReadings) -> None:
    """Of two that are as near, the earlier."""
    values[readings.cell] = readings.value
    rivals = readings[shares_its_cell(readings)]
    nearest_first = np.argsort(abs(rivals.lead), kind="stable")
    cells, winners = np.unique(rivals.cell[nearest_first], return_index=True)
    values[cells] = rivals.value[nearest_first[winners]]


def merge_into_empty_cells(values: Floats, readings: CellReadings, tags: Sequence[Column]) -> int:
    """Returns how many of the readings went into another's cell."""
    readings = readings[np.isnan(values[readings.cell])]
    values[readings.cell] = readings.value
    shared = readings[shares_its_cell(readings)]
    of_tag = shared.cell // (len(values) // len(tags))
    stepped = np.array([tag.is_held or tag.kind is Kind.COUNTER for tag in tags])
    table = pl.DataFrame({"cell": shared.cell, "value": shared.value, "lead": shared.lead, "stepped": stepped[of_tag]})
    cells = merge(table)
    values[cells["cell"]] = cells["value"]
    for index, tag in enumerate(tags):
        if tag.kind is Kind.ANGLE and not tag.is_held:
            own = table.filter(of_tag == index)
            east, north = (
                merge(own.with_columns(value=each)).sort("cell")
                for each in arithmetic.components(tag, own["value"].to_numpy())
            )
            mean = arithmetic.direction(tag, east["value"].to_numpy(), north["value"].to_numpy())
            values[east["cell"]] = np.where(np.isnan(mean), values[east["cell"]], mean)
    return len(shared.cell) - len(cells)


def merge(readings: pl.DataFrame) -> pl.DataFrame:
    """One value for each `cell`, from readings in time order with their `lead` from its instant, in intervals.

    Each reading weighs as much as the part of the cell that is nearer to it than to the others. A tag that is
    `stepped`, as a state or a counter is too, takes its last: a mean of two states is neither.
    """
    lead, value, cell = pl.col("lead"), pl.col("value"), pl.col("cell")
    opens = pl.when(cell == cell.shift()).then((lead + lead.shift()) / 2).otherwise(-0.5)
    closes = pl.when(cell == cell.shift(-1)).then((lead + lead.shift(-1)) / 2).otherwise(0.5)
    weighted = readings.sort("cell", maintain_order=True).with_columns(part=(closes - opens) * value)
    takes_last = pl.col("stepped").first() | (value.min() == value.max())
    mean = pl.when(takes_last).then(value.last()).otherwise(pl.col("part").sum())
    return weighted.lazy().group_by(cell.set_sorted()).agg(value=mean).collect(engine="in-memory")
