"""The grid's rows: segments of evenly spaced instants, and the row that a moment belongs to.

A regime is a clock, a sample interval and units under which readings can share a grid. A segment is a stretch of one
regime with no long silence in it. The grid's rows are one segment's instants after another's:

    segment  start  interval  rows  offset
    0        08:00  1 min     3     0         rows 0 to 2 are 08:00, 08:01 and 08:02
    1        20:30  1 min     2     3         rows 3 and 4 are 20:30 and 20:31
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, microseconds, times
from scripts.plant.model.by_tag import ByTag
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.timeline import Span

NOWHERE = -1


@dataclass(frozen=True)
class Slab:
    """Consecutive rows of the grid, few enough to hold for all tags. Each array has an entry for each row."""

    first_row: int
    segment: Ints
    time_us: Ints
    interval_us: Ints
    segment_first: Ints  # the first row of its segment, in the whole grid
    segment_last: Ints

    def __len__(self) -> int:
        return len(self.time_us)

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame([times("event_time", self.time_us), pl.Series("segment", self.segment)])


@dataclass(frozen=True)
class Placed:
    """Where some moments fall."""

    row: Ints  # NOWHERE for one that is in no segment
    after_us: Ints  # how long after that row's instant
    interval_us: Ints

    @property
    def lead(self) -> Floats:
        """In intervals, from −0.5 to 0.5."""
        return self.after_us / self.interval_us


class Spine:
    """`segments` has a row for each segment and regime in it. Only one unbroken grid has several regimes in one.

    They may be only some of the grid's. `regimes` is the number of all the plant's.
    """

    def __init__(self, segments: pl.DataFrame, regimes: int) -> None:
        self._all, self._regimes = segments, regimes
        self.segments = segments.unique("segment", keep="first", maintain_order=True)
        self._by_regime = {regime: own.sort("start") for (regime,), own in segments.group_by("regime")}

    def __len__(self) -> int:
        return int(self.segments["rows"].sum())

    def slab(self, start: int, stop: int) -> Slab:
        return self.at(np.arange(start, stop))

    def at(self, rows: Ints) -> Slab:
        offset, length, interval = (self.segments[name].to_numpy() for name in ("offset", "rows", "interval_us"))
        segment = np.searchsorted(offset, rows, side="right") - 1
        return Slab(
            first_row=int(rows[0]) if len(rows) else 0,
            segment=self.segments["segment"].to_numpy()[segment],
            time_us=microseconds(self.segments["start"])[segment] + (rows - offset[segment]) * interval[segment],
            interval_us=interval[segment],
            segment_first=offset[segment],
            segment_last=(offset + length - 1)[segment],
        )

    def segment_of(self, row: int) -> SegmentRow:
        return SegmentRow(**self.segments.row(int(self.segments["offset"].search_sorted(row, "right")) - 1, named=True))

    def reach(self, rows: range) -> Span:
        """The time in which the readings of these rows lie."""
        offsets = self.segments["offset"].to_numpy()
        firsts = offsets[(offsets > rows.start) & (offsets < rows.stop)]
        ends = self.at(np.r_[rows.start, firsts - 1, firsts, rows.stop - 1])
        opens = ends.time_us - ends.interval_us // 2
        return Span(int(opens.min()), int((opens + ends.interval_us).max()))

    def within(self, readings: ByTag, segment: SegmentRow) -> ByTag:
        """Those under the segment's regimes."""
        is_own = np.isin(np.arange(self._regimes), self._all.filter(segment=segment.segment)["regime"])
        return readings.only(np.broadcast_to(is_own[:, None], (self._regimes, readings.tags)))

    def place(self, time_us: Ints, regime: Ints) -> Placed:
        """Each moment goes to the nearest instant of its regime's segment."""
        row, after, interval = np.full(len(time_us), NOWHERE), np.zeros_like(time_us), np.ones_like(time_us)
        for number, own in self._by_regime.items():
            chosen = slice(None) if (regime == number).all() else np.flatnonzero(regime == number)
            start, step_us, time = microseconds(own["start"]), own["interval_us"][0], time_us[chosen]
            segment = np.searchsorted(start - step_us // 2, time, side="right") - 1
            elapsed = time - start[segment]
            step = (elapsed + step_us // 2) // step_us
            inside = (segment >= 0) & (step < own["rows"].to_numpy()[segment])
            row[chosen] = np.where(inside, own["offset"].to_numpy()[segment] + step, NOWHERE)
            after[chosen], interval[chosen] = elapsed - step * step_us, step_us
        return Placed(row, after, interval)

    def quarantined_rows(self, quarantined: ByTag, rows: range) -> dict[int, Ints]:
        """For each tag that has any, in order, those of the rows for which a reading came and was set aside."""
        found: dict[int, list[Ints]] = {}
        for part in quarantined.between(*self.reach(rows)):
            row = self.place(part.runs.time_us, part.runs.regime).row[part.run]
            for tag in np.flatnonzero(np.diff(part.bounds)).tolist():
                own = row[part.bounds[tag] : part.bounds[tag + 1]]
                found.setdefault(tag, []).append(own[(own >= rows.start) & (own < rows.stop)])
        return {tag: np.unique(np.concatenate(own)) for tag, own in found.items()}
