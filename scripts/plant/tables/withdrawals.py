"""An export that marks a reading as bad withdraws the good copies in the exports that it takes precedence over.

A stream keeps its first good arrival.
"""

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Mask
from scripts.plant.tables.repeats import Sources
from scripts.plant.tables.validated import ValidBatch

WITHDRAWN = "marked bad by another export"
# An export that has no data for a time says nothing against one that has.
IS_MARKED = pl.col("reason").is_in(["bad status", "uncertain status", "sentinel"]) | pl.col("value_text").cast(
    pl.String
).str.contains(r"(?i)^(?:bad|invalid)")


def withdrawn_in(batch: ValidBatch, quarantined: pl.DataFrame, sources: Sources) -> Mask | None:
    """None for none. A file that has a reading both ways is not overruled by its own copy."""
    if len(sources.files) < 2:
        return None
    marked = quarantined.filter(IS_MARKED)
    piece = marked["piece"].to_numpy()
    marked = marked.select("tag", "event_time", marked_in=sources.file[piece], its_precedence=sources.precedence[piece])
    if (marked := marked.filter(pl.col("its_precedence") > 0)).is_empty():
        return None
    run = batch.run_of_each
    piece = batch.runs["piece"].to_numpy()[run]
    readings = batch.readings.select("tag").with_columns(
        batch.runs["event_time"].gather(run), file=sources.file[piece], precedence=sources.precedence[piece]
    )
    pairs = readings.with_row_index().join(marked, on=["tag", "event_time"]).filter(pl.col("precedence") > 0)
    is_overruled = (pl.col("its_precedence") <= pl.col("precedence")).any() & (
        pl.col("marked_in") != pl.col("file")
    ).all()
    withdrawn = pairs.group_by("index").agg(is_overruled=is_overruled).filter("is_overruled")["index"]
    return np.isin(np.arange(len(readings)), withdrawn.to_numpy()) if len(withdrawn) else None
