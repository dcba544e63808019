"""Where an upset begins, by the growth of several tags' one-step residuals."""

import numpy as np

from scripts.plant.detect.numerics import Array, sums_around

ROWS_BEFORE, ROWS_AFTER = 15, 12
CHANCE_GROWTH = 3.3  # the log-likelihood ratio that a calm residual often reaches
ONSET_GROWTH = 10
# An upset's own course also makes residuals grow. So a new one needs time, or must be so many times stronger.
NEW_AFTER_ROWS, STRONGER_AFTER_ROWS, STRONGER = 90, 25, 1.5
NEW_AFTER_DAYS = 1 / 6
WORST_SQUARE = 1e4
RUN_UP_ROWS, RUN_UP_SQUARE, RUN_UP_MARGIN = 10, 9, 1.5  # fewer rows than part two episodes


def run_up(residuals: Array) -> int:
    """For how many of their last rows these series were already uneasy together: a CUSUM of their squares, run back."""
    excess = np.minimum(residuals[:, -RUN_UP_ROWS:] ** 2, RUN_UP_SQUARE) - 1 - RUN_UP_MARGIN / np.sqrt(len(residuals))
    return int(np.r_[0, np.nansum(excess, axis=0)[::-1].cumsum()].argmax())


def growth(residuals: Array) -> Array:
    """For each row, the evidence that the spread of these series jumps there. They are in calm standard deviations."""
    known, squares = (residuals == residuals).astype(np.float32), np.nan_to_num(np.minimum(residuals**2, WORST_SQUARE))
    before, after = sums_around(known, ROWS_BEFORE, 0) - known, sums_around(known, 0, ROWS_AFTER - 1)
    old = np.maximum((sums_around(squares, ROWS_BEFORE, 0) - squares) / np.maximum(before, 1), 1)
    new = np.maximum(sums_around(squares, 0, ROWS_AFTER - 1) / np.maximum(after, 1), old)
    pooled = np.maximum((before * old + after * new) / np.maximum(before + after, 1), 1)
    ratio = ((before + after) * np.log(pooled) - before * np.log(old) - after * np.log(new)) / 2
    return np.asarray(np.maximum(ratio - CHANCE_GROWTH, 0))


def later_onsets(growth: Array, day_rows: int) -> list[int]:
    """The rows of an episode at which a new upset begins while the last still rings."""
    onsets, strongest = [0], max(float(growth[:ROWS_BEFORE].max()), ONSET_GROWTH)
    for row in np.flatnonzero(growth[:-ROWS_AFTER] > ONSET_GROWTH).tolist():
        if growth[row] < growth[max(row - ROWS_BEFORE, 0) : row + ROWS_BEFORE + 1].max():
            continue
        since = row - onsets[-1]
        if since >= max(NEW_AFTER_ROWS, NEW_AFTER_DAYS * day_rows) or (
            since >= STRONGER_AFTER_ROWS and growth[row] > STRONGER * strongest
        ):
            onsets.append(row)
            strongest = ONSET_GROWTH
        strongest = max(strongest, float(growth[row]))
    return onsets[1:]
