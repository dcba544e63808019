"""From tidy readings to the grid's measured cells.

A JSON stream declares its sample interval, so its cell is the nearest reading. An export or a Sparkplug metric may have
several readings in a cell, which are merged. Where both kinds reach one cell, the stream's reading stands.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.plant.model.arrays import Floats, Ints, Part, microseconds
from scripts.plant.model.contract import Contract
from scripts.plant.tables.spine import Rows, place

Ranks = NDArray[np.int32]


@dataclass(frozen=True)
class Measured:
    values: Floats  # tags by rows, NaN where nothing was measured
    merged: int  # readings that went into another's cell


@dataclass(frozen=True)
class Placed:
    """Where each row of arrivals.parquet falls on the grid."""

    row: Ints
    rank: Ranks  # by distance from its instant; of two as near, the earlier comes first
    lead: Floats  # how far it is after its instant, in intervals


def placed(arrivals: pl.DataFrame, segments: pl.DataFrame, rows: Rows) -> Placed:
    nearest_first = place(arrivals.select("event_time", "regime").with_row_index(), segments).sort("distance", "index")
    row, rank = np.empty(len(arrivals), np.int64), np.empty(len(arrivals), np.int32)
    row[nearest_first["index"]] = nearest_first["row"]
    rank[nearest_first["index"]] = np.arange(len(nearest_first))
    return Placed(row, rank, (microseconds(arrivals["event_time"]) - rows.time_us[row]) / rows.interval_us[row])


def measure(
    parts: Iterable[Part], arrivals: pl.DataFrame, segments: pl.DataFrame, rows: Rows, plant: Contract
) -> Measured:
    """Cells are numbered through one tag's rows after another's."""
    places = placed(arrivals, segments, rows)
    values = np.full(len(plant.tags) * len(rows), np.nan)
    best_rank = np.full(len(values), len(arrivals), np.int32)
    from_export = arrivals["received_at"].is_null().to_numpy()
    by_exception = np.array([bool(tag.reported_by) for tag in plant.tags])
    to_merge = []
    for part in parts:
        cell, rank, value = part.tag * len(rows) + places.row[part.arrival], places.rank[part.arrival], part.value
        if plant.sources != ["stream"]:
            is_merged = from_export[part.arrival] | by_exception[part.tag]
            lead = places.lead[part.arrival[is_merged]]
            to_merge.append(pl.DataFrame({"cell": cell[is_merged], "value": value[is_merged], "lead": lead}))
            cell, rank, value = cell[~is_merged], rank[~is_merged], value[~is_merged]
        keep_nearest(values, best_rank, cell, rank, value)
    merged = merge_into_empty_cells(values, pl.concat(to_merge), plant) if to_merge else 0
    return Measured(values.reshape(-1, len(rows)), merged)


def keep_nearest(values: Floats, best_rank: Ranks, cell: Ints, rank: Ranks, value: Floats) -> None:
    """Put each reading in its cell, unless a nearer one is there or among these."""
    np.minimum.at(best_rank, cell, rank)
    is_nearest = best_rank[cell] == rank
    values[cell[is_nearest]] = value[is_nearest]


def merge_into_empty_cells(values: Floats, readings: pl.DataFrame, plant: Contract) -> int:
    """Returns how many of the readings went into another's cell."""
    stepped = pl.Series([tag.is_stepped or tag.analyser for tag in plant.tags])
    tag = readings["cell"] // (len(values) // len(plant.tags))
    cells = merge(readings.with_columns(stepped=stepped.gather(tag)))
    cells = cells.filter(pl.Series(np.isnan(values[cells["cell"]])))
    values[cells["cell"]] = cells["value"]
    return int(cells["readings"].sum()) - len(cells)


def merge(readings: pl.DataFrame) -> pl.DataFrame:
    """One value for each `cell`, from readings in time order with their `lead` from its instant, in intervals.

    Each reading weighs as much as the part of the cell that is nearer to it than to the others. A stepped tag
    takes its last, since a mean of two states is neither, and that is the one to hold afterwards.
    """
    lead, value, cell = pl.col("lead"), pl.col("value"), pl.col("cell")
    opens = pl.when(cell == cell.shift()).then((lead + lead.shift()) / 2).otherwise(-0.5)
    closes = pl.when(cell == cell.shift(-1)).then((lead + lead.shift(-1)) / 2).otherwise(0.5)
    weighted = readings.sort("cell", maintain_order=True).with_columns(part=(closes - opens) * value)
    takes_last = pl.col("stepped").first() | (value.min() == value.max())
    mean = pl.when(takes_last).then(value.last()).otherwise(pl.col("part").sum())
    return weighted.lazy().group_by(cell.set_sorted()).agg(value=mean, readings=pl.len()).collect(engine="in-memory")
