"""Measure each tag's line, a stretch at a time, into the bins from which every row of the review is added up."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.model import arithmetic
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.timeline import Span
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.running import RUNS, STOPPED, Running
from scripts.plant.review.signals import Signal


@dataclass(frozen=True)
class Slices:
    """A stretch, cut wherever a bin ends or the plant starts or stops. `cuts` has one entry more than the rest."""

    cuts: Ints
    bin: Ints
    status: Ints

    @classmethod
    def of(cls, span: Span, bins: Bins, running: Running) -> Self:
        inner = (edges[slice(*np.searchsorted(edges, span))] for edges in (bins.edges, running.since_us))
        cuts = np.unique(np.concatenate([np.array(span), *inner]))
        return cls(cuts, bins.of(cuts[:-1]), running.at(cuts[:-1]))


class Pieces:
    """Those of one line that lie in some slices."""

    def __init__(self, signal: Signal, slices: Slices) -> None:
        signal = signal.cut_at(slices.cuts)
        first, *_, stop = bounds = np.searchsorted(signal.start_us, slices.cuts)
        self._firsts, own = bounds[:-1] - first, slice(first, stop)
        self.length_us = np.diff(signal.start_us[first : stop + 1]).astype(np.float64)
        self.opening, self.closing, self.stated = signal.opening[own], signal.closing[own], signal.stated[own]
        self.is_heard, self.is_reading = signal.is_heard[own], signal.is_reading[own]
        self.is_known = ~np.isnan(self.opening)
        earlier = signal.stated[:first][signal.is_reading[:first]]
        self.last_before = float(earlier[-1]) if len(earlier) else np.nan

    def by_slice(self, values: Floats | Mask, how: np.ufunc = np.add) -> Floats:
        return np.asarray(how.reduceat(values, self._firsts, dtype=np.float64))

    def time_of(self, chosen: Mask) -> Floats:
        return self.by_slice(self.length_us * chosen)

    def area(self, opening: Floats, closing: Floats) -> Floats:
        return self.by_slice(np.where(self.is_known, (opening + closing) * self.length_us, 0)) / 2


class Aggregates:
    """Each array is tags by bins. Times are microseconds."""

    def __init__(self, tags: int, bins: Bins, running: Running) -> None:
        self._bins, self._running, shape = bins, running, (tags, len(bins))
        self.known_us, self.heard_us, self.low_us, self.high_us = np.zeros((4, *shape))
        self.readings, self.readings_low, self.readings_high, self.bad_readings = np.zeros((4, *shape))
        self.area, self.area_north = np.zeros((2, *shape))  # under the line. An angle has two, and the first is east.
        self.increase = np.zeros(shape)
        self.lowest, self.highest = np.full((2, *shape), np.nan)  # of the readings
        self.line_lowest, self.line_highest = np.full((2, *shape), np.nan)  # between readings too
        self._last_state: dict[int, float] = {}
        # By tag and state, whether or not the plant runs
        self.state_us: defaultdict[tuple[int, float], Floats] = defaultdict(lambda: np.zeros(len(bins)))
        self.entries: defaultdict[tuple[int, float], Floats] = defaultdict(lambda: np.zeros(len(bins)))

    def add(self, index: int, tag: Column, signal: Signal, slices: Slices) -> None:
        if self._running.ever_stops and tag.kind is not Kind.COUNTER:
            stopped = self._running.at(np.append(signal.start_us, signal.start_us[-1])) == STOPPED
            signal = signal.without_slopes_to(stopped[:-1], stopped[1:])
        pieces, runs = Pieces(signal, slices), slices.status == RUNS

        def count(into: Floats, by_slice: Floats, how: np.ufunc = np.add, where: Mask = runs) -> None:
            how.at(into[index], slices.bin[where], by_slice[where])

        count(self.known_us, pieces.time_of(pieces.is_known))
        count(self.heard_us, pieces.time_of(pieces.is_heard))
        count(self.readings, pieces.by_slice(pieces.is_reading))
        readings = np.where(pieces.is_reading, pieces.stated, np.nan)
        # A value that is held stands in a period even if it was read before it.
        extremes = np.where(pieces.is_heard, pieces.stated, readings) if tag.is_held else readings
        count(self.lowest, pieces.by_slice(extremes, np.fmin), np.fmin)
        count(self.highest, pieces.by_slice(extremes, np.fmax), np.fmax)
        count(self.line_lowest, pieces.by_slice(np.fmin(pieces.opening, pieces.closing), np.fmin), np.fmin)
        count(self.line_highest, pieces.by_slice(np.fmax(pieces.opening, pieces.closing), np.fmax), np.fmax)
        if tag.low is not None:
            count(self.low_us, pieces.time_of(pieces.is_heard & (pieces.stated < tag.low)))
            count(self.readings_low, pieces.by_slice(readings < tag.low))
        if tag.high is not None:
            count(self.high_us, pieces.time_of(pieces.is_heard & (pieces.stated > tag.high)))
            count(self.readings_high, pieces.by_slice(readings > tag.high))

        if tag.kind is Kind.COUNTER:  # which also knows what happened while nothing else was heard
            np.add.at(self.increase[index], slices.bin, self._increases(tag, signal, slices))
        elif tag.kind is Kind.ANGLE:  # each direction stands until the next
            east, north = arithmetic.components(tag, pieces.stated)
            count(self.area, pieces.area(east, east))
            count(self.area_north, pieces.area(north, north))
        else:
            count(self.area, pieces.area(pieces.opening, pieces.closing))
        if tag.kind is Kind.STATE:
            self._add_states(index, pieces, slices)

    def add_bad(self, index: int, time_us: Ints) -> None:
        time_us = time_us[slice(*np.searchsorted(time_us, self._bins.whole))]
        np.add.at(self.bad_readings[index], self._bins.of(time_us[self._running.at(time_us) == RUNS]), 1)

    def _increases(self, counter: Column, signal: Signal, slices: Slices) -> Floats:
        """Each step is shared out over its time in which the plant did not stand. A stepped one's is at its end."""
        time_us, value = signal.start_us[signal.is_reading], signal.stated[signal.is_reading]
        if not len(time_us):
            return np.zeros(len(slices.bin))
        clock = self._running.clock(time_us)
        count = np.r_[0, np.where(np.diff(clock) > 0, np.diff(value), 0).cumsum()]
        if counter.is_held:
            at_cuts = count[np.maximum(np.searchsorted(time_us, slices.cuts) - 1, 0)]
        else:
            at_cuts = np.interp(self._running.clock(slices.cuts) - clock[0], clock - clock[0], count)
        return np.asarray(np.diff(at_cuts))

    def _add_states(self, index: int, pieces: Pieces, slices: Slices) -> None:
        states = np.r_[self._last_state.get(index, pieces.last_before), pieces.stated[pieces.is_reading]]
        is_entry = pieces.is_reading.copy()
        is_entry[pieces.is_reading], self._last_state[index] = np.diff(states) != 0, states[-1]
        for state in np.unique(pieces.opening[pieces.is_known]).tolist():
            is_in_it = pieces.opening == state
            np.add.at(self.state_us[index, state], slices.bin, pieces.time_of(is_in_it))
            np.add.at(self.entries[index, state], slices.bin, pieces.by_slice(is_in_it & is_entry))
