"""One sensor's health, gathered from one stretch of its column after another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, Mask, microseconds
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.grid_file import GridFile
from scripts.plant.model.timeline import Timeline
from scripts.plant.tables.spikes import spike_rows
from scripts.units import MINUTE

STUCK_FACTOR, USUAL_RUNS = 10, 0.9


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


class Run(NamedTuple):
    """Of measurements with one value."""

    value: float
    since_us: int
    first_sent_us: int
    last_sent_us: int
    cells: int

    @property
    def length_us(self) -> int:
        return self.last_sent_us - self.first_sent_us


class Heard(NamedTuple):
    """The end of a cell in which a tag was heard."""

    time_us: int | None  # of the cell itself
    sent_us: int
    outage_us: int


class Checkup:
    """`outage_us` is the length of all the review's outages."""

    def __init__(self, tag: Column, outage_us: int) -> None:
        self.tag, self._outage_us = tag, outage_us
        self.sent_us = self.measured_cells = self.longest_silence_us = 0  # a silence is one that has ended
        self.last_heard = Heard(None, 0, 0)
        self._measured_us = self._filled_us = self._longest_hole_us = self._spikes = 0
        self._run = Run(np.nan, 0, 0, 0, 0)  # that the last stretch ended in, and the next may go on with
        self._run_lengths = Counter[int]()  # of those that have ended
        self._long_runs: list[Run] = []  # any of them that could count as stuck

    def add(self, grid: pl.DataFrame, instants: Instants) -> None:
        values, is_filled = (
            grid.get_column(name).to_numpy()[instants.chosen] for name in (self.tag.column, self.tag.filled_column)
        )
        has_value = ~np.isnan(values)
        measured = np.flatnonzero(has_value & ~is_filled)
        self.sent_us, self.measured_cells = (
            int(instants.sent_us[-1] + instants.interval_us[-1]),
            self.measured_cells + len(measured),
        )
        self._measured_us += int(instants.interval_us[measured].sum())
        self._filled_us += int(instants.interval_us[is_filled].sum())
        # A tag that reports only its changes is heard for as long as it is held.
        self._add_holes(np.flatnonzero(has_value) if self.tag.reported_by else measured, instants)
        if len(measured) and self.tag.kind in (Kind.MEASUREMENT, Kind.ANGLE):
            self._add_runs(values[measured], instants.time_us[measured], instants.sent_us[measured])
        if len(measured) and self.tag.kind is Kind.MEASUREMENT:
            self._spikes += len(spike_rows(values[measured], instants.segment[measured]))

    @property
    def silent_us(self) -> int:
        """Since it was last heard, while the plant went on sending."""
        return self.sent_us - self.last_heard.sent_us

    @property
    def last_run(self) -> Run:
        return self._run

    @property
    def is_constant(self) -> bool:
        return self._run.cells == self.measured_cells > 1

    def health(self) -> Health:
        whole_us, stuck = self.sent_us + self._outage_us, self.stuck_runs()
        last_hole_us = self.silent_us + self._outage_us - self.last_heard.outage_us
        empty_us = whole_us - self._measured_us - self._filled_us
        return Health(
            measured_share=self._measured_us / whole_us if whole_us else None,
            filled_share=self._filled_us / whole_us if whole_us else None,
            empty_share=empty_us / whole_us if whole_us else None,
            longest_hole_min=max(self._longest_hole_us, last_hole_us) / MINUTE,
            constant=self.is_constant,
            stuck_stretches=len(stuck),
            longest_stuck_min=max((run.length_us for run in stuck), default=0) / MINUTE,
            spikes=self._spikes,
        )

    @property
    def usual_run_cells(self) -> int:
        """Nine in ten of its runs have no more."""
        lengths, counts = np.array(sorted((self._run_lengths + Counter([self._run.cells])).items())).T
        return int(lengths[np.searchsorted(counts.cumsum(), int(USUAL_RUNS * (counts.sum() - 1)), side="right")])

    def stuck_runs(self) -> list[Run]:
        least_cells = STUCK_FACTOR * max(self.usual_run_cells, 1)
        return [run for run in [*self._long_runs, self._run] if run.cells >= least_cells]

    def _add_holes(self, heard: Ints, instants: Instants) -> None:
        if not len(heard):
            return
        starts, outages = instants.sent_us[heard], instants.outage_us[heard]
        ends = starts + instants.interval_us[heard]
        silences = starts - np.r_[self.last_heard.sent_us, ends[:-1]]
        self.longest_silence_us = max(self.longest_silence_us, int(silences.max()))
        holes = silences + np.diff(outages, prepend=self.last_heard.outage_us)
        self._longest_hole_us = max(self._longest_hole_us, int(holes.max()))
        self.last_heard = Heard(int(instants.time_us[heard[-1]]), int(ends[-1]), int(outages[-1]))

    def _add_runs(self, values: Floats, time_us: Ints, sent_us: Ints) -> None:
        """The run that was under way stands in front, as one cell that counts for all of its own."""
        run = self._run
        values, time_us, sent_us = (
            np.r_[run.value, values],
            np.r_[run.since_us, time_us],
            np.r_[run.last_sent_us, sent_us],
        )
        firsts = np.flatnonzero(np.r_[True, np.diff(values) != 0])
        lasts = np.r_[firsts[1:], len(values)] - 1
        cells, first_sent_us = lasts - firsts + 1, sent_us[firsts]
        cells[0], first_sent_us[0] = cells[0] - 1 + run.cells, run.first_sent_us

        def numbered(number: int) -> Run:
            first, sent = firsts[number], (int(first_sent_us[number]), int(sent_us[lasts[number]]))
            return Run(float(values[first]), int(time_us[first]), *sent, int(cells[number]))

        ended, self._run = cells[:-1], numbered(-1)
        self._run_lengths.update(dict(zip(*np.unique(ended[ended > 0], return_counts=True), strict=True)))
        self._long_runs += map(numbered, np.flatnonzero(ended >= STUCK_FACTOR).tolist())
