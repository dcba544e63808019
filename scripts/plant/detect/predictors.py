"""Choose what each tag is predicted from. Any other tag or state is a candidate, however many there are."""

from collections.abc import Iterator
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

# Among more tags than this, so many at a time choose from those that correlate best with one of them.
MOST_CANDIDATES, GROUP_TAGS, SHORTLIST = 512, 32, 4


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

    # The columns are each input now, each a row before, and the profiles.
    columns = np.vstack([features[:inputs, 0], features[:inputs, 1], features[inputs:-2, 0]])[:, rows]
    columns = np.nan_to_num(columns - np.nanmean(columns, axis=1, keepdims=True))
    choices = [_chosen(columns, own, among, is_dense) for own, among in _groups(columns, tags, is_dense)]
    companions, forerunners, relatives = map(np.vstack, zip(*choices, strict=True))

    def fitted(*terms: tuple[Ints, int]) -> Regression:
        """Each term is some series for each tag, and their lag."""
        terms = (*terms, (each + inputs, 0), (np.full(tags, CONSTANT), 0))
        series = np.column_stack([series for series, _ in terms])
        return Regression.fit(features, series, np.column_stack([np.full(own.shape, lag) for own, lag in terms]))

    own_past = ((each, 1), (each, 2), (each + inputs, 1))
    # A controller ties changes together, and not levels. So a companion comes with its value a row before.
    return Regressions(
        joint=fitted((companions, 0), (companions, 1), *own_past),
        forecast=fitted((forerunners, 1), *own_past),
        alone=fitted(*own_past),
        relation=fitted((relatives, 0)),
    )


def _groups(columns: Singles, tags: int, is_dense: Mask) -> Iterator[tuple[Ints, Ints]]:
    """Some tags, and the inputs that they choose among. A Gram matrix of all would grow with their square."""
    if (inputs := len(is_dense)) <= MOST_CANDIDATES:
        yield np.arange(tags), np.arange(inputs)
        return
    levels, changes = (
        np.nan_to_num(each / np.linalg.norm(each, axis=1, keepdims=True)) * is_dense[:, None]
        for each in (columns[:inputs], columns[:inputs] - columns[inputs : 2 * inputs])
    )
    for own in np.array_split(np.arange(tags), tags // GROUP_TAGS + 1):
        closest = (
            np.argpartition(-abs(each[own] @ each.T), SHORTLIST)[:, : SHORTLIST + 1] for each in (levels, changes)
        )
        yield own, np.unique(np.column_stack([own, *closest]))


def _chosen(columns: Singles, own: Ints, among: Ints, is_dense: Mask) -> tuple[Ints, Ints, Ints]:
    """Those tags' companions, forerunners and relatives."""
    inputs, count, places = len(is_dense), len(among), np.searchsorted(among, own)
    columns = columns[np.r_[among, among + inputs, own + 2 * inputs]]
    gram, dense, nothing = columns @ columns.T, is_dense[among], np.zeros(count, bool)

    def selected(given: Ints, now: Mask, before: Mask, most: int, gain: float) -> Ints:
        candidates, gain = np.r_[now, before, nothing[: len(own)]], max(gain, CHANCE_GAIN / columns.shape[1])
        found = []
        for some in batches(np.arange(len(own)), len(gram)):
            targets = places[some]
            allowed = candidates & dense[targets, None] & (np.arange(len(gram)) % count != targets[:, None])
            found.append(forward_selection(gram, targets, given[some], allowed, most, gain))
        chosen = np.vstack(found)
        return np.where(chosen == UNUSED, UNUSED, among[chosen % count])

    return (
        selected(places + count, dense, dense, MOST_RELATIVES, LEAST_GAIN),
        selected(places + count, nothing, dense, 2 * MOST_RELATIVES, LEAST_GAIN),
        selected(np.arange(len(own)) + 2 * count, dense, nothing, MOST_RELATIVES, LEAST_RELATION_GAIN),
    )
