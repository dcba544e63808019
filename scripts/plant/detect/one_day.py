"""A record of a day or so cannot teach the daily cycle, but can show that its tags may well follow one."""

from collections.abc import Sequence

import numpy as np

from scripts.plant.detect.channels import MARGIN
from scripts.plant.detect.record import LAGS, Rows
from scripts.plant.model.arrays import Mask
from scripts.units import DAY

LEAST_US = 3 * DAY // 4
POINTS = 2000
# Such a tag's slow course is mostly a daily wave, and it passes through the middle of its range, which a step does not.
WAVE_SHARE, MIDDLE_SHARE = 0.6, 0.05


def may_follow_the_day(parts: Sequence[Rows], tags: int) -> Mask:
    """For each tag. If half of those that vary may, so may all."""
    own = slice(LAGS + MARGIN, -MARGIN)
    wall_us = np.concatenate([part.wall_us[own] for part in parts])
    every = len(wall_us) // POINTS + 1
    values, days = np.hstack([part.values[:tags, own] for part in parts])[:, ::every], wall_us[::every] / DAY
    if np.ptp(wall_us) < LEAST_US:
        return np.zeros(tags, bool)
    angles = 2 * np.pi * days
    terms = np.vstack([np.ones_like(days), days - days.mean(), np.sin(angles), np.cos(angles)]).T
    varies, waves = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1), np.zeros(tags, bool)
    for tag in np.flatnonzero(varies):
        known = values[tag] == values[tag]
        seen = values[tag, known]
        by_trend, by_wave = (np.var(seen - x @ np.linalg.lstsq(x, seen)[0]) for x in (terms[known, :2], terms[known]))
        low, high = np.quantile(seen, [0.02, 0.98])
        is_gradual = np.mean(abs(seen - (low + high) / 2) < (high - low) / 6) > MIDDLE_SHARE
        waves[tag] = is_gradual and by_wave < (1 - WAVE_SHARE) * by_trend
    return np.asarray(waves | (2 * waves.sum() >= max(varies.sum(), 1)))
