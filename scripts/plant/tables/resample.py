"""The cells of tags that declare no sample interval: those of exports, and those reported by exception."""

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.contract import Column, Session


def cell_values(readings: pl.DataFrame) -> pl.DataFrame:
    """One value for each `cell`, from readings in time order with their `offset` from its instant, in intervals.

    Each reading weighs as much as the part of the cell that is nearer to it than to the others. A stepped tag
    takes its last, since a mean of two states is neither, and that is the one to hold afterwards.
    """
    offset, value, cell = pl.col("offset"), pl.col("value"), pl.col("cell")
    opens = pl.when(cell == cell.shift()).then((offset + offset.shift()) / 2).otherwise(-0.5)
    closes = pl.when(cell == cell.shift(-1)).then((offset + offset.shift(-1)) / 2).otherwise(0.5)
    weighted = readings.sort("cell", maintain_order=True).with_columns(part=(closes - opens) * value)
    mean = (
        pl.when(pl.col("stepped").first() | (value.min() == value.max()))
        .then(value.last())
        .otherwise(pl.col("part").sum())
    )
    return weighted.lazy().group_by(cell.set_sorted()).agg(value=mean, readings=pl.len()).collect(engine="in-memory")


def silences(
    rows: Ints, before: Ints, time: Ints, half_step: Ints, spoilt: Ints, tag: Column, sessions: list[Session]
) -> tuple[Mask, Mask]:
    """Of a tag's empty rows: those in which it is known not to have changed, and those that follow a death.

    It is known while the session of its last reading lasts, unless a reading was quarantined since.
    """
    own = sorted(
        (session for session in sessions if session.scope == tag.reported_by), key=lambda session: session.start_ms
    )
    if not own:
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    starts, ends = (np.array([getattr(session, edge) for session in own]) * 1000 for edge in ("start_ms", "end_ms"))
    of_reading = np.searchsorted(starts, time[before] + half_step, side="right") - 1
    spoilt = np.sort(spoilt)
    clean = np.searchsorted(spoilt, before, side="right") == np.searchsorted(spoilt, rows, side="right")
    held = (before >= 0) & (of_reading >= 0) & (time[rows] <= ends[of_reading]) & clean
    latest = np.searchsorted(starts, time[rows], side="right") - 1
    died = np.array([session.ended_by == "after a death" for session in own])
    return held, (latest >= 0) & died[latest] & (time[rows] > ends[latest])
