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
MARGIN = 10  # readings
FOREVER = 2**61  # microseconds, beyond any calendar
Margins = list[
    list["SeriesByTag"]
]  # for each tag: the ends of other stretches that have readings of it, the nearest first


class Series(NamedTuple):
    time_us: Ints
    value: Floats


@dataclass(frozen=True)
class SeriesByTag:
    """One tag's readings after another's, each in time order."""

    readings: Series
    bounds: Ints  # where each tag's start, and then their number

    def __getitem__(self, tag: int) -> Series:
        own = slice(self.bounds[tag], self.bounds[tag + 1])
        return Series(self.readings.time_us[own], self.readings.value[own])

    @property
    def has_readings(self) -> Mask:
        return np.asarray(np.diff(self.bounds) > 0)

    def ends(self, first: bool) -> "SeriesByTag":
        """Each tag's first or last MARGIN readings."""
        counts = np.minimum(np.diff(self.bounds), MARGIN)
        bounds, starts = np.r_[0, counts.cumsum()], self.bounds[:-1] if first else self.bounds[1:] - counts
        chosen = np.repeat(starts - bounds[:-1], counts) + np.arange(bounds[-1])
        return SeriesByTag(Series(self.readings.time_us[chosen], self.readings.value[chosen]), bounds)


@dataclass(frozen=True)
class SeriesStretch:
    span: Span
    own: SeriesByTag
    before: Margins
    after: Margins

    def __getitem__(self, tag: int) -> Series:
        """With MARGIN readings on each side, so that nothing in the span depends on where the record was cut."""
        parts = [each[tag] for each in (*reversed(self.before[tag]), self.own, *self.after[tag])]
        return Series(np.concatenate([part.time_us for part in parts]), np.concatenate([part.value for part in parts]))


class ByTag:
    """It leaves out the readings that cannot share a figure with the newest (`Contract.reviewed`)."""

    def __init__(self, tidy: str, arrivals: str, plant: Contract) -> None:
        self._tidy, self._arrivals, self._declared = Parts(tidy), Parts(arrivals), plant.tag_type
        self._reviewed = plant.reviewed
        stretch = self._tidy.starts[:-1] // min(READINGS_PER_TAG * len(plant.tags), MOST_READINGS)
        firsts = np.flatnonzero(np.diff(stretch, prepend=-1)).tolist()
        self._groups = [range(first, stop) for first, stop in pairwise([*firsts, len(stretch)])]
        self._starts = [self._arrivals.span(first, "event_time")[0] for first in firsts]

    def __len__(self) -> int:
        return len(self._groups)

    def first_and_last(self, span: Span) -> tuple[int, int] | None:
        """The times of the readings in it, of any tag. None if it has none."""
        found: list[int] = []
        for group in range(len(self._arrivals)):
            earliest, latest = self._arrivals.span(group, "event_time")
            if span.start_us <= earliest and latest < span.end_us:
                found += [earliest, latest]
            elif span.start_us <= latest and earliest < span.end_us:
                time_us = microseconds(self._arrivals.read([group], ["event_time"])["event_time"])
                inside = time_us[(span.start_us <= time_us) & (time_us < span.end_us)]
                found += [int(inside.min()), int(inside.max())] if len(inside) else []
        return (min(found), max(found)) if found else None

    def read(self, number: int, wanted: Mask) -> SeriesByTag:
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
        return SeriesByTag(
            Series(time_us[order], value[order]), np.r_[0, np.bincount(tag, minlength=len(wanted)).cumsum()]
        )

    def stretches(self, span: Span, wanted: Mask) -> Iterator[SeriesStretch]:
        """They cover the span without a break."""
        read = lru_cache(2)(lambda number: self.read(number, wanted))

        @cache
        def edges(number: int) -> tuple[SeriesByTag, SeriesByTag]:
            own = read(number)
            return own.ends(first=True), own.ends(first=False)

        for number, (start, end) in enumerate(pairwise([-FOREVER, *self._starts[1:], FOREVER])):
            inside = Span(max(start, span.start_us), min(end, span.end_us))
            if inside.length_us > 0:
                own, _ = read(number), edges(number)
                before = _margins((edges(earlier)[1] for earlier in reversed(range(number))), wanted)
                after = _margins((edges(later)[0] for later in range(number + 1, len(self))), wanted)
                yield SeriesStretch(inside, own, before, after)


def _margins(nearest_first: Iterator[SeriesByTag], wanted: Mask) -> Margins:
    found, lacking = [list[SeriesByTag]() for _ in wanted], np.where(wanted, MARGIN, 0)
    while (lacking > 0).any() and (ends := next(nearest_first, None)):
        for tag in np.flatnonzero((lacking > 0) & ends.has_readings).tolist():
            found[tag].append(ends)
        lacking -= np.diff(ends.bounds)
    return found
