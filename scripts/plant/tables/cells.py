"""From tidy readings to a slab's measured cells.

A JSON stream declares its sample interval, so its cell is the nearest reading. A tag of any other source may have
several readings in a cell, which are merged. Where both kinds reach one cell, the stream's reading stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from scripts.plant.model import arithmetic
from scripts.plant.model.arrays import Floats, Ints, Mask, microseconds
from scripts.plant.model.contract import Column, Contract, Kind
from scripts.plant.model.tidy import Tidy, TidyPart
from scripts.plant.tables.spine import NOWHERE, Slab, Spine

ARRIVAL_COLUMNS = ["event_time", "regime", "received_at"]


@dataclass(frozen=True)
class MeasuredCells:
    values: Floats  # tags by rows, NaN where nothing was measured
    merged: int  # readings that went into another's cell


@dataclass(frozen=True)
class CellReadings:
    """In time order. Cells are numbered through one tag's rows after another's."""

    cell: Ints
    value: Floats
    lead: Floats  # how far it is after its cell's instant, in intervals

    def __getitem__(self, chosen: Mask) -> Self:
        return self if chosen.all() else type(self)(self.cell[chosen], self.value[chosen], self.lead[chosen])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        cells, values, leads = zip(*((part.cell, part.value, part.lead) for part in parts), strict=True)
        return cls(np.concatenate(cells), np.concatenate(values), np.concatenate(leads))


def measure(tidy: Tidy, spine: Spine, slab: Slab, plant: Contract) -> MeasuredCells:
    values, reach = np.full((len(plant.tags), len(slab)), np.nan), int(slab.interval_us.max())
    parts = list(tidy.between(int(slab.time_us.min()) - reach, int(slab.time_us.max()) + reach))
    if sum(put_in_place(values, part, spine, slab) for part in parts) == np.count_nonzero(~np.isnan(values)):
        return MeasuredCells(values, merged=0)  # each reading has a cell to itself

    always_merged = np.array(
        [bool(tag.reported_by) or not tag.traits.declares_interval or tag.kind is Kind.COUNTER for tag in plant.tags]
    )
    streamed, others = [], []
    for part in parts:
        row, lead = rows_of(part, spine, slab)
        inside = row[part.arrival] != NOWHERE
        readings = CellReadings(part.tag * len(slab) + row[part.arrival], part.value, lead[part.arrival])
        is_merged = part.arrivals["received_at"].is_null().to_numpy()[part.arrival] | always_merged[part.tag]
        streamed.append(readings[inside & ~is_merged])
        others.append(readings[inside & is_merged])
    cells = np.full(values.size, np.nan)
    keep_nearest(cells, CellReadings.joined(streamed))
    merged = merge_into_empty_cells(cells, CellReadings.joined(others), plant.tags)
    return MeasuredCells(cells.reshape(values.shape), merged)


def rows_of(part: TidyPart, spine: Spine, slab: Slab) -> tuple[Ints, Floats]:
    """For each arrival: its row in the slab, or NOWHERE, and its lead from that row's instant."""
    placed = spine.place(microseconds(part.arrivals["event_time"]), part.arrivals["regime"].to_numpy())
    row = placed.row - slab.first_row
    return np.where((row >= 0) & (row < len(slab)), row, NOWHERE), placed.lead


def put_in_place(values: Floats, part: TidyPart, spine: Spine, slab: Slab) -> int:
    """Each reading over whatever its cell held. Returns how many fell in the slab."""
    row = rows_of(part, spine, slab)[0][part.arrival]
    inside = row != NOWHERE
    cells = (part.tag * len(slab) + row)[inside]
    values.put(cells, part.value[inside])
    return len(cells)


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
