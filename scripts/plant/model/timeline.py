"""The time that a review covers, and the outages in it, during which no tag was recorded."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.contract import Contract
from scripts.plant.model.local_time import as_us
from scripts.plant.model.segments import SegmentRow
from scripts.units import DAY

# A longer silence is no outage. It parts two campaigns, or a record from a row that was dated 1970.
LONGEST_OUTAGE_US = 366 * DAY
FOREVER = 2**61  # microseconds, beyond any calendar
Period = tuple[datetime, datetime]


class Span(NamedTuple):
    start_us: int
    end_us: int  # exclusive

    @property
    def length_us(self) -> int:
        return self.end_us - self.start_us

    def overlaps(self, other: "Span") -> bool:
        return max(self.start_us, other.start_us) < min(self.end_us, other.end_us)

    def holds(self, other: "Span") -> bool:
        return self.start_us <= other.start_us and other.end_us <= self.end_us

    def within(self, other: "Span") -> "Span":
        """Empty where they do not overlap."""
        start_us = max(self.start_us, other.start_us)
        return Span(start_us, max(min(self.end_us, other.end_us), start_us))


ALL_TIME = Span(-FOREVER, FOREVER)


def silences(segments: Sequence[SegmentRow]) -> Iterator[tuple[SegmentRow, Span]]:
    """Between segments of one clock, in time order. Each comes with the segment before it."""
    furthest = segments[0]
    for segment in segments[1:]:
        if 2 * (segment.start_us - furthest.stop_us) >= furthest.interval_us:
            yield furthest, Span(furthest.stop_us, segment.start_us)
        furthest = max(furthest, segment, key=lambda each: each.stop_us)


@dataclass(frozen=True)
class Timeline:
    segments: list[SegmentRow]  # those on the plant's newest clock
    reviewed: list[Span]  # the setting `period`, or else each campaign of the record
    outages: list[Span]  # within those

    @classmethod
    def of(cls, segments: Sequence[SegmentRow], plant: Contract, period: Period | None) -> Self:
        own = [segment for segment in segments if plant.regimes[segment.regime].clock == plant.clock]
        start, end = own[0].start_us, max(segment.stop_us for segment in own)
        silent = [span for _, span in silences(own)]
        if period is None:
            edges = [start, *(edge for span in silent if span.length_us > LONGEST_OUTAGE_US for edge in span), end]
            outages = [span for span in silent if span.length_us <= LONGEST_OUTAGE_US]
            return cls(own, list(map(Span, edges[::2], edges[1::2])), outages)
        first, last = map(as_us, period)
        inside = (Span(max(one, first), min(other, last)) for one, other in [(first, start), *silent, (end, last)])
        return cls(own, [Span(first, last)], [span for span in inside if span.length_us > 0])

    def covers(self, time_us: Ints) -> Mask:
        return np.asarray(np.searchsorted(np.ravel(self.reviewed), time_us, side="right") % 2 == 1)

    @property
    def outage_us(self) -> int:
        return sum(span.length_us for span in self.outages)

    def outage_before(self, time_us: int) -> int:
        """How much of it there has been by a time that is not inside one."""
        return int(self._outage_so_far[bisect_right(self.outages, time_us, key=lambda span: span.end_us)])

    @cached_property
    def _outage_so_far(self) -> Ints:
        return np.cumsum([0, *(span.length_us for span in self.outages)])
