"""A linear regression for each tag, on a few predictors that are chosen from all the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.detect.numerics import Array, batches
from scripts.plant.model.arrays import Ints, Mask, Singles

UNUSED = -1
ROWS_PER_PREDICTOR, SPARE_ROWS = 3, 10  # that a fit needs
RIDGE = 1e-6
COLLINEAR = 1e-5  # a candidate with less than this share of its variance left adds nothing


def forward_selection(gram: Array, targets: Ints, given: Ints, allowed: Mask, most: int, least_gain: float) -> Ints:
    """For each target, up to `most` columns of the Gram matrix to predict it by, beside the `given` one.

    Each explains the most of what is left, and at least the share `least_gain` of it. The rest are UNUSED.
    """
    each, total = np.arange(len(targets)), np.diag(gram)
    covariance, variance, unexplained = gram[targets], np.tile(total, (len(targets), 1)), total[targets]
    choice, is_useful, improving = given, total[given] > 0, np.ones(len(targets), bool)
    directions: list[Array] = []
    chosen = []
    for _ in range(most):
        # Sweep the last choice out of every column, as a step of Cholesky's method does.
        weight = np.where(is_useful, variance[each, choice] ** -0.5, 0)
        direction = (gram[choice] - sum(old * old[each, choice][:, None] for old in directions)) * weight[:, None]
        explained = covariance[each, choice] * weight
        covariance -= direction * explained[:, None]
        variance -= direction**2
        unexplained -= explained**2
        directions.append(direction)

        gain = np.where(allowed & (variance > COLLINEAR * total), covariance**2 / variance, 0)
        choice = gain.argmax(axis=1)
        improving &= gain[each, choice] > np.maximum(least_gain * unexplained, COLLINEAR**2 * total[targets])
        is_useful = improving
        chosen.append(np.where(improving, choice, UNUSED))
    return np.array(chosen).T


@dataclass(frozen=True)
class Regression:
    """Each is tags by predictors. Features are series by lags by rows, of which the series UNUSED is all zero."""

    series: Ints
    lags: Ints
    weights: Singles  # NaN for a tag with too few rows

    @classmethod
    def fit(cls, features: Singles, series: Ints, lags: Ints) -> Self:
        """The tags are the first series. Each is fitted to the rows in which it and its predictors were measured."""
        weights = np.empty(series.shape, np.float32)
        for tags in batches(np.arange(len(series)), features.shape[-1] * series.shape[1]):
            columns = np.concatenate([features[series[tags], lags[tags]], features[tags, :1]], axis=1, dtype=np.float64)
            is_whole = ~np.isnan(columns.sum(axis=1))
            columns.transpose(0, 2, 1)[~is_whole] = 0
            gram, rows = columns @ columns.transpose(0, 2, 1), is_whole.sum(axis=1)
            ridge = RIDGE * np.maximum(rows, 1)[:, None, None] * np.eye(series.shape[1])
            solved = np.linalg.solve(gram[:, :-1, :-1] + ridge, gram[:, :-1, -1:])[..., 0]
            is_enough = rows >= ROWS_PER_PREDICTOR * (series[tags] != UNUSED).sum(axis=1) + SPARE_ROWS
            weights[tags] = np.where(is_enough[:, None], solved, np.nan)
        return cls(series, lags, weights)

    def predict(self, features: Singles, tags: Ints) -> Singles:
        """NaN where a predictor was not measured."""
        return np.asarray(self.weights[tags, None] @ features[self.series[tags], self.lags[tags]])[:, 0]
