"""Fewer points that draw the same curve: the lowest and the highest of each run of rows."""

import numpy as np
from numpy.typing import NDArray


def extremes(values: NDArray[np.float64], most: int) -> NDArray[np.int64]:
    """About `most` row numbers."""
    if len(values) <= most:
        return np.arange(len(values))
    return np.unique(extremes_of_each(values[None], width=-(-2 * len(values) // most)))


def extremes_of_each(curves: NDArray[np.float64], width: int) -> NDArray[np.int64]:
    """For each curve, two row numbers from each run of `width` rows, in order. A run of NaN gives its first twice."""
    if missing := -curves.shape[1] % width:
        curves = np.pad(curves, [(0, 0), (0, missing)], constant_values=np.nan)
    runs = curves.reshape(len(curves), -1, width)
    lowest, highest = runs.argmin(axis=2), runs.argmax(axis=2)
    has_nan = np.isnan(np.take_along_axis(runs, lowest[..., None], axis=2)[..., 0])  # which both of those would pick
    with_nan = runs[has_nan]
    lowest[has_nan] = np.where(np.isnan(with_nan), np.inf, with_nan).argmin(axis=1)
    highest[has_nan] = np.where(np.isnan(with_nan), -np.inf, with_nan).argmax(axis=1)
    pairs = np.stack([np.minimum(lowest, highest), np.maximum(lowest, highest)], axis=2)
    return np.asarray((pairs + np.arange(0, curves.shape[1], width)[:, None]).reshape(len(curves), -1))
