"""Read the tidy table as each tag's own series, a stretch of event time at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scripts.formats.parquet import Parts
from scripts.plant.model.arrays import Floats, Ints, Mask, indices, microseconds
from scripts.plant.model.contract import Contract
from scripts.plant.model.timeline import Span

# A stretch has a row group of the tidy table, or more if that leaves fewer readings than this for each tag.
READINGS_PER_TAG, MOST_READINGS = 5000, 2**23
FOREVER = 2**61  # microseconds, beyond any calendar


class Series(NamedTuple):
    time_us: Ints
    value: Floats


@dataclass(frozen=True)
class Sorted:
    """One tag's readings after another's, each in time order."""

    readings: Series
    bounds: Ints  # where each tag's start, and then their number

    def __getitem__(self, tag: int) -> Series:
        own = slice(self.bounds[tag], self.bounds[tag + 1])
        return Series(self.readings.time_us[own], self.readings.value[own])

    @property
    def has_readings(self) -> Mask:
        return np.asarray(np.diff(self.bounds) > 0)

    def one_of_each(self, places: Ints) -> Series:
        """An entry for each tag, which is NaN if it has no reading here."""
        found, present = _nothing(len(places)), self.has_readings
        found.time_us[present], found.value[present] = (column[places[present]] for column in self.readings)
        return found


@dataclass(frozen=True)
class Stretch:
    span: Span
    own: Sorted
    before: Series  # for each tag, its nearest reading on that side, or NaN
    after: Series

    def __getitem__(self, tag: int) -> Series:
        """With those neighbours, so that nothing in the span depends on where the record was cut."""
        before, own, after = _entry(self.before, tag), self.own[tag], _entry(self.after, tag)
        return Series(
            np.concatenate([before.time_us, own.time_us, after.time_us]),
            np.concatenate([before.value, own.value, after.value]),
        )


class ByTag:
    """It leaves out the readings that cannot share a figure with the newest (`Contract.reviewed`)."""

    def __init__(self, tidy: str, arrivals: str, plant: Contract) -> None:
        self._tidy, self._arrivals, self._declared = Parts(tidy), Parts(arrivals), plant.tag_type
        self._reviewed = plant.reviewed
        stretch = self._tidy.starts[:-1] // min(READINGS_PER_TAG * len(plant.tags), MOST_READINGS)
        firsts = np.flatnonzero(np.diff(stretch, prepend=-1)).tolist()
        self._groups = [range(first, stop) for first, stop in pairwise([*firsts, len(stretch)])]
        self._starts = [self._arrivals.span(first, "event_time")[0] for first in firsts]
        self.first_us = self._starts[0]

    def __len__(self) -> int:
        return len(self._groups)

    def read(self, number: int, wanted: Mask) -> Sorted:
        """That stretch's readings of some tags."""
        groups, kept = self._groups[number], self._reviewed & wanted
        readings = self._tidy.read(groups, ["tag", "value"])
        arrivals = self._arrivals.read(groups, ["event_time", "regime", "readings"])
        tag, runs = indices(readings["tag"], self._declared), arrivals["readings"].to_numpy()
        time_us, value = np.repeat(microseconds(arrivals["event_time"]), runs), readings["value"].to_numpy()
        if not kept.all():
            chosen = kept[np.repeat(arrivals["regime"].to_numpy(), runs), tag]
            tag, time_us, value = tag[chosen], time_us[chosen], value[chosen]
        order = np.argsort(tag.astype(np.min_scalar_type(len(wanted))), kind="stable")
        return Sorted(Series(time_us[order], value[order]), np.r_[0, np.bincount(tag, minlength=len(wanted)).cumsum()])

    def stretches(self, span: Span, wanted: Mask) -> Iterator[Stretch]:
        """They cover the span without a break."""
        read = lru_cache(2)(lambda number: self.read(number, wanted))

        @cache
        def edges(number: int) -> tuple[Series, Series]:
            own = read(number)
            return own.one_of_each(own.bounds[:-1]), own.one_of_each(own.bounds[1:] - 1)

        for number, (start, end) in enumerate(pairwise([-FOREVER, *self._starts[1:], FOREVER])):
            inside = Span(max(start, span.start_us), min(end, span.end_us))
            if inside.length_us > 0:
                own, _ = read(number), edges(number)
                before = _nearest((edges(earlier)[1] for earlier in reversed(range(number))), wanted)
                after = _nearest((edges(later)[0] for later in range(number + 1, len(self))), wanted)
                yield Stretch(inside, own, before, after)


def _entry(by_tag: Series, tag: int) -> Series:
    own = slice(tag, tag if np.isnan(by_tag.value[tag]) else tag + 1)
    return Series(by_tag.time_us[own], by_tag.value[own])


def _nothing(tags: int) -> Series:
    return Series(np.zeros(tags, np.int64), np.full(tags, np.nan))


def _nearest(candidates: Iterator[Series], wanted: Mask) -> Series:
    found = _nothing(len(wanted))
    while (lacking := wanted & np.isnan(found.value)).any() and (candidate := next(candidates, None)) is not None:
        found.time_us[lacking], found.value[lacking] = candidate.time_us[lacking], candidate.value[lacking]
    return found
