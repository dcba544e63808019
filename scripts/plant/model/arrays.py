"""The plant's tables as NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.formats.files import UTC_TIME
from scripts.plant.model.contract import Column

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def indices(tags: pl.Series, declared: pl.Enum) -> Ints:
    """Each categorical tag's place among the declared ones. A cast would look up every row's text."""
    codes, seen = tags.to_physical().to_numpy(), tags.unique().drop_nulls()
    places = np.zeros(codes.max(initial=0) + 1, np.int64)
    places[seen.to_physical().to_numpy()] = seen.cast(declared).to_physical().to_numpy()
    return np.asarray(places[codes])


def measured(grid: pl.DataFrame, tags: Sequence[Column]) -> Floats:
    """Rows by tags, NaN wherever a cell is filled or empty. `pl.col` would read a tag named `^…$` as a pattern."""
    values = np.empty((len(grid), len(tags)), order="F")
    for index, tag in enumerate(tags):
        filled = grid.get_column(tag.filled_column).to_numpy()
        values[:, index] = np.where(filled, np.nan, grid.get_column(tag.column).to_numpy())
    return values


def microseconds(times: pl.Series) -> Ints:
    return times.dt.epoch("us").to_numpy()


def times(name: str, since_1970: Ints) -> pl.Series:
    return pl.Series(name, since_1970, dtype=pl.Int64).cast(UTC_TIME)
