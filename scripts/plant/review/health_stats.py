"""One sensor's health, gathered from one stretch of its column after another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.plant.health.silent import Silences
from scripts.plant.health.stuck import Runs
from scripts.plant.model.arrays import Ints, Mask, microseconds
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.grid_file import GridFile
from scripts.plant.model.sampling import Sampling
from scripts.plant.model.timeline import Timeline
from scripts.plant.tables.spikes import spike_rows
from scripts.units import MINUTE


@dataclass(frozen=True)
class Health:
    """These are columns of tags.csv."""

    measured_share: float | None
    filled_share: float | None
    empty_share: float | None
    longest_hole_min: float
    constant: bool
    stuck_stretches: int
    longest_stuck_min: float
    spikes: int


@dataclass(frozen=True)
class Instants:
    """The rows of a stretch that are looked at. Every array but the first has an entry for each of those."""

    chosen: Mask
    time_us: Ints
    segment: Ints
    interval_us: Ints
    sent_us: Ints  # the length of all such rows before it: a clock that stands while the plant is silent or stopped
    outage_us: Ints  # that of the outages before it


def looked_at(
    grid: GridFile, segments: pl.DataFrame, timeline: Timeline, stopped: Mask
) -> Iterator[tuple[range, Instants]]:
    """Each stretch that has rows in the review, in which the plant is not known to be stopped."""
    first_row = sent_us = 0
    for stretch in grid.stretches():
        rows = grid.instants(stretch)
        time_us, segment = microseconds(rows["event_time"]), rows["segment"].to_numpy()
        chosen = timeline.covers(time_us) & np.isin(segment, [each.segment for each in timeline.segments])
        chosen &= ~stopped[first_row : first_row + len(rows)]
        first_row += len(rows)
        if chosen.any():
            time_us, segment = time_us[chosen], segment[chosen]
            interval_us = segments["interval_us"].to_numpy()[segment]
            sent = sent_us + interval_us.cumsum() - interval_us
            sent_us += int(interval_us.sum())
            yield stretch, Instants(chosen, time_us, segment, interval_us, sent, timeline.outage_before(time_us))


class LastSeen(NamedTuple):
    """The end of a cell in which a tag was heard."""

    time_us: int | None  # of the cell itself
    sent_us: int
    outage_us: int


class HealthStats:
    """`outage_us` is the length of all the review's outages."""

    def __init__(self, tag: Column, outage_us: int) -> None:
        self.tag, self._outage_us = tag, outage_us
        self.sent_us = self._interval_us = 0
        self.runs, self._silences = Runs(tag), Silences()
        self.last_heard = LastSeen(None, 0, 0)
        self._measured_us = self._filled_us = self._longest_hole_us = self._spikes = 0

    def add(self, grid: pl.DataFrame, instants: Instants) -> None:
        values, is_filled = (
            grid.get_column(name).to_numpy()[instants.chosen] for name in (self.tag.column, self.tag.filled_column)
        )
        has_value = ~np.isnan(values)
        measured = np.flatnonzero(has_value & ~is_filled)
        self._interval_us = int(instants.interval_us[-1])
        self.sent_us = int(instants.sent_us[-1]) + self._interval_us
        self._measured_us += int(instants.interval_us[measured].sum())
        self._filled_us += int(instants.interval_us[is_filled].sum())
        # A tag that reports only its changes is heard for as long as it is held.
        self._add_holes(np.flatnonzero(has_value) if self.tag.reported_by else measured, instants)
        if self.tag.kind in (Kind.MEASUREMENT, Kind.ANGLE):
            self.runs.add(values[measured], instants.time_us[measured], instants.sent_us[measured])
        if len(measured) and self.tag.kind is Kind.MEASUREMENT:
            self._spikes += len(spike_rows(values[measured], instants.segment[measured]))

    @property
    def silent_us(self) -> int:
        """Since it was last heard, while the plant went on sending."""
        return self.sent_us - self.last_heard.sent_us

    @property
    def timeout_us(self) -> int:
        """A tag that reports only its changes is heard in every row."""
        own_us = 0 if self.tag.reported_by else self.tag.longest_step_us
        return self._silences.timeout_us(max(own_us, Sampling.every(self._interval_us).longest_step_us))

    def health(self) -> Health:
        whole_us, stuck = self.sent_us + self._outage_us, self.runs.stuck()
        last_hole_us = self.silent_us + self._outage_us - self.last_heard.outage_us
        empty_us = whole_us - self._measured_us - self._filled_us
        return Health(
            measured_share=self._measured_us / whole_us if whole_us else None,
            filled_share=self._filled_us / whole_us if whole_us else None,
            empty_share=empty_us / whole_us if whole_us else None,
            longest_hole_min=max(self._longest_hole_us, last_hole_us) / MINUTE,
            constant=self.runs.is_constant,
            stuck_stretches=len(stuck),
            longest_stuck_min=max((run.length_us for run in stuck), default=0) / MINUTE,
            spikes=self._spikes,
        )

    def _add_holes(self, heard: Ints, instants: Instants) -> None:
        if not len(heard):
            return
        starts, outages = instants.sent_us[heard], instants.outage_us[heard]
        ends = starts + instants.interval_us[heard]
        silences = starts - np.r_[self.last_heard.sent_us, ends[:-1]]
        ended = slice(self.last_heard.time_us is None, None)
        self._silences.add((silences + ends - starts)[ended], starts[ended])
        holes = silences + np.diff(outages, prepend=self.last_heard.outage_us)
        self._longest_hole_us = max(self._longest_hole_us, int(holes.max()))
        self.last_heard = LastSeen(int(instants.time_us[heard[-1]]), int(ends[-1]), int(outages[-1]))
