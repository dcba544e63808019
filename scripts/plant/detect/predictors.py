"""Choose what each tag is predicted from. Any other tag or state is a candidate, however many there are."""

from typing import NamedTuple

import numpy as np

from scripts.plant.detect.numerics import batches
from scripts.plant.detect.regression import UNUSED, Regression, forward_selection
from scripts.plant.model.arrays import Ints, Mask, Singles

CONSTANT = -2  # the series that is all ones
MOST_RELATIVES = 4
# A predictor must explain this share of what is left, and more than chance would in so few rows.
LEAST_GAIN, LEAST_RELATION_GAIN, CHANCE_GAIN = 0.02, 0.09, 15
DENSE = 0.9  # the share of the rows that a predictor must be measured in, since its holes blind the tag it predicts


class Regressions(NamedTuple):
    joint: Regression  # from its own past, and from other tags now and a row before
    forecast: Regression  # from the past alone
    alone: Regression  # from its own past, for where another tag is missing
    relation: Regression  # from other tags now


def regressions(features: Singles, tags: int) -> Regressions:
    """The series of `features` are the tags, the states, each tag's daily profile, ones and zeros."""
    inputs, each = len(features) - tags - 2, np.arange(tags)
    known = ~np.isnan(features[:inputs, :2])
    coverage = known.mean(axis=(0, 1))
    is_present = coverage >= np.median(coverage) / 2
    is_dense = known[..., is_present].mean(axis=2).min(axis=1) > DENSE
    is_whole = known[is_dense].all(axis=(0, 1))
    rows = is_whole if 3 * is_whole.sum() >= len(is_whole) else is_present

    # The columns of the Gram matrix are each input now, each a row before, and the profiles.
    columns = np.vstack([features[:inputs, 0], features[:inputs, 1], features[inputs:-2, 0]])[:, rows]
    columns = np.nan_to_num(columns - np.nanmean(columns, axis=1, keepdims=True))
    gram, nothing = columns @ columns.T, np.zeros(inputs, bool)

    def chosen(given: Ints, now: Mask, before: Mask, most: int, gain: float) -> Ints:
        candidates, gain = np.r_[now, before, nothing[:tags]], max(gain, CHANCE_GAIN / rows.sum())
        found = []
        for own in batches(each, len(gram)):
            allowed = candidates & is_dense[own, None] & (np.arange(len(gram)) % inputs != own[:, None])
            found.append(forward_selection(gram, own, given[own], allowed, most, gain))
        return np.vstack(found)

    def fitted(*terms: tuple[Ints, int]) -> Regression:
        """Each term is some series for each tag, and their lag."""
        terms = (*terms, (each + inputs, 0), (np.full(tags, CONSTANT), 0))
        series = np.column_stack([series for series, _ in terms])
        return Regression.fit(features, series, np.column_stack([np.full(own.shape, lag) for own, lag in terms]))

    def as_series(columns: Ints) -> Ints:
        return np.where(columns == UNUSED, UNUSED, columns % inputs)

    own_past = ((each, 1), (each, 2), (each + inputs, 1))
    companions = as_series(chosen(each + inputs, is_dense, is_dense, MOST_RELATIVES, LEAST_GAIN))
    forerunners = as_series(chosen(each + inputs, nothing, is_dense, 2 * MOST_RELATIVES, LEAST_GAIN))
    relatives = as_series(chosen(each + 2 * inputs, is_dense, nothing, MOST_RELATIVES, LEAST_RELATION_GAIN))
    # A controller ties changes together, and not levels. So a companion comes with its value a row before.
    return Regressions(
        joint=fitted((companions, 0), (companions, 1), *own_past),
        forecast=fitted((forerunners, 1), *own_past),
        alone=fitted(*own_past),
        relation=fitted((relatives, 0)),
    )
