"""What each tag is expected to read, learnt from a sample of calm rows. What that misses are the tag's residuals."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from scripts.plant.detect.numerics import Array, batches, quantiles
from scripts.plant.detect.predictors import MOST_RELATIVES, Regressions, regressions
from scripts.plant.detect.profiles import profiles, slots_of
from scripts.plant.detect.record import Rows, Sample, lagged
from scripts.plant.detect.regression import UNUSED
from scripts.plant.model.arrays import Floats, Ints, Mask, Singles

FURTHEST = 1000  # ranges from its centre. A value further out counts as no further.
# A tag idles if, for this share of the time, it is within that share of its range of its lowest.
IDLE_SHARE, IDLE_BAND = 0.08, 0.01
MOST_KNOTS, LEAST_KNOTS, KNOT_ROWS = 12, 4, 100  # of the curve that bends a relation
QUARTERS = 4


class Residuals(NamedTuple):
    """Each is tags by rows, in the tags' units."""

    change: Singles  # against its last value, which no fit can explain away
    alone: Singles  # against its own last values
    joint: Singles  # against its own last values and the other tags
    forecast: Singles  # against the last values of itself and other tags
    relation: Singles  # against the other tags now. It is NaN for a tag that has no relatives.
    level: Singles  # against its daily profile, or its median
    idle: Singles  # `relation` where the tag idles, and otherwise zero. It is NaN for a tag that never does.


@dataclass(frozen=True)
class Scales:
    """For each tag and state. Values become single precision only less their centre, so 1,000,000,040 keeps its 40."""

    centre: Floats  # its median
    range: Singles  # from its 5th to its 95th percentile
    lowest: Floats
    highest: Floats
    resolution: Floats  # the least difference between two of its values
    idle_level: Floats  # at or under which it idles; NaN if it does not

    @classmethod
    def of(cls, values: Floats) -> Self:
        ordered = np.sort(values)
        lowest, bottom, low, centre, high, highest = quantiles(ordered, [0, 0.02, 0.05, 0.5, 0.95, 1])
        ranges = np.array([high - low, highest - lowest, abs(centre) / 10, np.ones_like(centre)])
        singles = ranges.astype(np.float32)
        first_that_is_not_zero = np.take_along_axis(singles, (singles > 0).argmax(axis=0)[None], 0)[0]
        steps, idle_level = np.diff(ordered), bottom + IDLE_BAND * (high - low)
        idles = (high > low) & ((values <= idle_level[:, None]).mean(axis=1) > IDLE_SHARE)
        resolution = np.nan_to_num(np.fmin.reduce(np.where(steps > 0, steps, np.nan), axis=1, initial=np.nan))
        return cls(centre, first_that_is_not_zero, lowest, highest, resolution, np.where(idles, idle_level, np.nan))

    def standardised(self, values: Floats) -> Singles:
        return np.asarray(((values.T - self.centre).astype(np.float32) / self.range).T.clip(-FURTHEST, FURTHEST))


@dataclass(frozen=True)
class Model:
    """Each array is by watched tag."""

    scales: Scales
    profiles: Singles
    regressions: Regressions
    curves: dict[int, Singles]  # the knots of a monotone curve through a relation's linear predictions
    noise: Residuals  # each one's standard deviation in the sample
    drift: Singles  # the share of its level's variance that lies between the sample's quarters

    @classmethod
    def fit(cls, sample: Sample, tags: int) -> Self:
        scales, each = Scales.of(sample.values[:, 0]), np.arange(tags)
        standardised = scales.standardised(sample.values)
        daily = profiles(standardised[:tags, 0], sample.wall_us[0])
        features = _features(standardised, daily, sample.wall_us)
        fitted, unknown = regressions(features, tags), np.full(tags, np.nan, np.float32)
        curves = {
            tag: curve
            for tag in np.flatnonzero(fitted.relation.series[:, 0] != UNUSED).tolist()
            if (curve := _curve(fitted.relation.predict(features, np.array([tag]))[0], features[tag, 0])) is not None
        }
        model = cls(scales, daily, fitted, curves, Residuals(*[unknown] * len(Residuals._fields)), unknown)
        residuals = np.hstack([model.residuals(features, own) for own in batches(each, len(sample))])
        noise = Residuals(*np.nanstd(residuals, axis=2))
        quarters = [np.nanmean(part, axis=1) for part in np.array_split(Residuals(*residuals).level, QUARTERS, axis=1)]
        return replace(model, noise=noise, drift=np.nan_to_num(np.nanvar(quarters, axis=0) / noise.level**2).clip(0, 1))

    @property
    def tags(self) -> Ints:
        return np.arange(len(self.profiles))

    def relatives(self, tag: int) -> list[int]:
        """The tags and states that its relation is with."""
        return [other for other in self.regressions.relation.series[tag, :MOST_RELATIVES].tolist() if other != UNUSED]

    def predictors(self, tag: int) -> set[int]:
        """The tags and states in any of its regressions."""
        return {other for regression in self.regressions for other in regression.series[tag].tolist()} - {tag}

    def features(self, rows: Rows) -> Singles:
        return lagged(_features(self.scales.standardised(rows.values), self.profiles, rows.wall_us))

    def expected(self, features: Singles, tag: int, residual: Singles) -> Floats:
        """What that residual of the tag is measured from."""
        seen = self.scales.centre[tag] + features[tag, 0].astype(np.float64) * self.scales.range[tag]
        return np.asarray(seen - residual)

    def residuals(self, features: Singles, tags: Ints, follows_on: Mask | None = None) -> Residuals:
        scales, seen = self.scales, features[tags, 0]
        joint, forecast, alone, related = (regression.predict(features, tags) for regression in self.regressions)
        for place, tag in enumerate(tags.tolist()):
            if tag in self.curves:
                related[place], is_free = _bent(related[place], seen[place], self.curves[tag])
                joint[place, is_free] = seen[place, is_free]
        related[self.regressions.relation.series[tags, 0] == UNUSED] = np.nan
        expected = [features[tags, 1], alone, joint, forecast, related, features[len(scales.centre) + tags, 0]]
        *one_step, relation, level = ((seen - each) * scales.range[tags, None] for each in expected)
        if follows_on is not None:
            for misses in one_step:
                misses[:, ~follows_on] = np.nan
        idle_level = scales.standardised(scales.idle_level)[tags, None]
        idle = np.where(np.isnan(idle_level), np.float32(np.nan), relation * (seen <= idle_level))
        found = Residuals._make([*one_step, relation, level, idle])
        # Where another tag is missing, the forecast is from its own past, and its larger error is scaled to match.
        share = (self.noise.forecast / np.maximum(self.noise.alone, self.noise.forecast))[tags, None]
        np.copyto(found.forecast, found.alone * share, where=np.isnan(found.forecast))
        return found


def _features(standardised: Singles, profiles: Singles, wall_us: Ints) -> Singles:
    ones = np.ones((1, *wall_us.shape), np.float32)
    return np.concatenate([standardised, profiles[:, slots_of(wall_us)], ones, 0 * ones])


def _curve(predicted: Array, seen: Array) -> Singles | None:
    """Through the median of what was seen in each band of the predictions, as a turbine's power bends with the wind."""
    known = np.flatnonzero(~np.isnan(predicted + seen))
    if (knots := min(len(known) // KNOT_ROWS, MOST_KNOTS)) < LEAST_KNOTS:
        return None
    spare = len(known) % knots // 2
    bands = known[np.argsort(predicted[known])][spare : spare + len(known) // knots * knots].reshape(knots, -1)
    middle = bands.shape[1] // 2
    medians = np.partition(seen[bands], middle)[:, middle]
    return np.array([predicted[bands[:, middle]], np.maximum.accumulate(medians)], np.float32)


def _bent(predicted: Singles, seen: Singles, curve: Singles) -> tuple[Array, Mask]:
    """And where the tag is free. An end of the curve is only a limit: a turbine stands in any wind that is too low."""
    (x, y), expected = curve, np.interp(predicted, *curve)
    is_free = ((predicted <= x[0]) & (seen < y[0])) | ((predicted >= x[-1]) & (seen > y[-1]))
    return np.where(is_free, seen, expected), is_free
