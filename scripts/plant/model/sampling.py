"""How often a tag is sampled, from the steps between its readings. Every stage that needs to know asks here."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scripts.plant.model.arrays import Ints
from scripts.units import SECOND, SECONDS_PER_MINUTE

BURST_FACTOR = 10
ROUND_SECONDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30]
ROUND_MINUTES = [1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 10080]
ROUND_SECONDS += [minutes * SECONDS_PER_MINUTE for minutes in ROUND_MINUTES]
LEAST_STEPS = 8  # that show whether a tag is regular
# A step is on the beat within this share of one scan of a whole number of them. A regular tag has this share of such.
JITTER, ON_BEAT = 0.2, 0.8
POLLED = 0.6  # the share of its steps that are one scan
MOST_LOST = 8  # with so many scans in its usual step, a tag's quickest steps are bursts and no scans
USUAL_DELAY = 1.5  # scans
IRREGULAR_DELAY, LONG_STEP = 2, 0.95  # an irregular tag may take so many times that quantile of its steps


class Interval(NamedTuple):
    seconds: float
    steps: int  # that it rests on

    @property
    def us(self) -> int:
        return round(self.seconds * SECOND)

    @property
    def sustained_seconds(self) -> float:
        return self.seconds * self.steps


class Sampling(NamedTuple):
    interval_us: int
    longest_step_us: int  # in which no reading is missing
    is_polled: bool  # it mostly comes at every scan

    @classmethod
    def every(cls, interval_us: int) -> "Sampling":
        return cls(interval_us, round(USUAL_DELAY * interval_us), is_polled=True)


def steps_between(times_us: Ints) -> Ints:
    """The times may be in any order, and repeat."""
    if (steps := np.diff(times_us)).min(initial=1) > 0:
        return steps
    steps = np.diff(np.sort(times_us, kind="stable"))
    return np.asarray(steps[steps > 0])


def usual_interval(steps: Ints) -> Interval | None:
    """The median step, less any bursts: as it is if most steps keep it exactly, and else the nearest round one."""
    if not len(steps):
        return None
    slow = steps > BURST_FACTOR * _median(steps)
    bursts = np.count_nonzero(np.diff(slow, prepend=True) & ~slow)
    # Sessions with long silences between them are no bursts: there are as many of them as there are silences.
    if slow.sum() >= BURST_FACTOR * max(bursts / 2, 1) and steps[~slow].sum() < steps[slow].sum():
        steps = steps[slow]
    median_us = _median(steps)
    nearest = min(ROUND_SECONDS, key=lambda seconds: abs(math.log(seconds * SECOND / median_us)))
    is_exact = abs(nearest * SECOND / median_us - 1) >= 0.02 and (steps == median_us).mean() > 0.5
    return Interval(median_us / SECOND if is_exact else nearest, len(steps))


def sampling_of(steps: Ints, at_most_us: float = math.inf) -> Sampling | None:
    """None for too few steps. Where readings are often lost, the usual step is two or more scans."""
    if len(steps) < LEAST_STEPS or (usual := usual_interval(steps)) is None:
        return None
    quick = np.quantile(steps, 0.1, method="lower")
    scan_us = int(np.median(steps[(steps >= quick) & (steps <= USUAL_DELAY * quick)]))
    scan_us = int(min(scan_us if USUAL_DELAY * scan_us < usual.us <= MOST_LOST * scan_us else usual.us, at_most_us))
    scans = steps / scan_us
    is_polled = bool((abs(scans - 1) <= JITTER).mean() >= POLLED)
    if (abs(scans - scans.round()) <= JITTER).mean() >= ON_BEAT:
        return Sampling.every(scan_us)._replace(is_polled=is_polled)
    long_step_us = int(np.quantile(steps, LONG_STEP, method="lower"))
    return Sampling(usual.us, IRREGULAR_DELAY * max(long_step_us, usual.us), is_polled)


def sustained(intervals: Mapping[str, Interval]) -> dict[str, float]:
    """The seconds of each tag but those that were heard only in a burst, beside others that went on far longer."""
    longest = max(intervals.values(), key=lambda each: each.sustained_seconds, default=Interval(0, 0))
    least_seconds = min(longest.sustained_seconds / BURST_FACTOR, BURST_FACTOR * longest.seconds)
    return {tag: each.seconds for tag, each in intervals.items() if each.sustained_seconds >= least_seconds}


def at_least(seconds: float) -> float:
    return next((length for length in ROUND_SECONDS if length >= seconds), seconds)


def _median(steps: Ints) -> int:
    return int(np.sort(steps)[(len(steps) - 1) // 2])
