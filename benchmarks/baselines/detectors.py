"""Two textbook detectors: python -m benchmarks.baselines.detectors pca|one_step SOURCE FOLDER

Each is fitted to the first fifth of each of SOURCE/records/*.parquet. FOLDER gets what SOURCE's scorer reads.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from scripts.plant.detect.numerics import runs
from scripts.plant.model.arrays import Floats

VARIANCE_KEPT, RIDGE = 0.95, 1e-3
SMOOTH_ROWS, GAP_ROWS = 5, 10
BAR_QUANTILE, BAR_TIMES = 0.999, 2


def pca(values: Floats, fitted: slice) -> Floats:
    """Hotelling's T² and the squared prediction error."""
    _, sizes, axes = np.linalg.svd(values[fitted], full_matrices=False)
    kept = int(np.searchsorted((sizes**2).cumsum() / (sizes**2).sum(), VARIANCE_KEPT)) + 1
    scores = values @ axes[:kept].T
    errors = values - scores @ axes[:kept]
    return np.column_stack([np.linalg.norm(each, axis=1) for each in (scores / sizes[:kept], errors)])


def one_step(values: Floats, fitted: slice) -> Floats:
    """Each tag's miss, predicted from the other tags now and from all tags one and two rows before."""
    columns = np.hstack([values, *(np.vstack([values[:lag], values[:-lag]]) for lag in (1, 2))])
    precision = np.linalg.inv(np.cov(columns[fitted].T) + RIDGE * np.eye(columns.shape[1]))
    return np.asarray(abs(columns @ (precision / np.diag(precision))[:, : values.shape[1]]))


def episodes(record: pl.DataFrame, method: str) -> pl.DataFrame:
    tags = record.drop("time").cast(pl.Float64).fill_nan(None).fill_null(strategy="forward")
    values, fitted = tags.fill_null(strategy="backward").to_numpy(), slice(len(record) // 5)
    values = values[:, values[fitted].std(axis=0) > 0]
    values = (values - values[fitted].mean(axis=0)) / values[fitted].std(axis=0)
    misses = pl.DataFrame({"pca": pca, "one_step": one_step}[method](values, fitted), orient="row")
    smooth = misses.select(pl.all().rolling_mean(SMOOTH_ROWS, min_samples=1, center=True)).to_numpy()
    bars = BAR_TIMES * np.maximum(np.quantile(smooth[fitted], BAR_QUANTILE, axis=0), 1e-6)
    rows = np.array(runs((smooth > bars).any(axis=1), GAP_ROWS), np.int64).reshape(-1, 2).clip(0, len(record) - 1)
    return pl.DataFrame({"start": record["time"].gather(rows[:, 0]), "end": record["time"].gather(rows[:, 1])})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for path in sorted(Path(sys.argv[2], "records").glob("*.parquet")):
        (results := Path(sys.argv[3], path.stem, "results")).mkdir(parents=True, exist_ok=True)
        episodes(pl.read_parquet(path), sys.argv[1]).write_csv(results / "disturbances.csv")
