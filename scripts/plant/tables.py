"""Read the plant's processed tables, and take tags' columns out of the grid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.common.files import UTC_TIME
from scripts.plant.contract import Column

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def read_tidy(tidy: str | Path, arrivals: str | Path) -> pl.DataFrame:
    """The tidy readings beside how each arrived. The two files have the same rows in the same order."""
    return pl.read_parquet(tidy).hstack(pl.read_parquet(arrivals))


def measured(grid: pl.DataFrame, tags: Sequence[Column]) -> Floats:
    """Rows by tags, NaN wherever a cell is filled or empty. `pl.col` would read a tag named `^…$` as a pattern."""
    values = np.empty((len(grid), len(tags)), order="F")
    for index, tag in enumerate(tags):
        filled = grid.get_column(f"{tag.column}_filled").to_numpy()
        values[:, index] = np.where(filled, np.nan, grid.get_column(tag.column).to_numpy())
    return values


def microseconds(times: pl.Series) -> Ints:
    return times.dt.epoch("us").to_numpy()


def times(name: str, since_1970: Ints) -> pl.Series:
    return pl.Series(name, since_1970, dtype=pl.Int64).cast(UTC_TIME)
