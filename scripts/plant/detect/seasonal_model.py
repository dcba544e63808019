"""Judge one week of some tags against their own habits. The method is in docs/detector.md.

Each sign sets what was seen against what was expected. Its miss is odd where it is several times what it reaches on an
ordinary day. So nothing is assumed of the noise, and whatever happens on most days is usual.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.plant.detect.cycles import Seasonality, cycle_of
from scripts.plant.detect.expectation import expected, relatives
from scripts.plant.detect.weeks import Window
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.units import DAY, HOUR

LEAST_CELLS, LEAST_DAY_ROWS = 100, 24
SHORT_ROWS, LONG_ROWS, SURROUNDING = 7, 35, 15  # a value is a median of so many rows, within so many times more
LEAST_SURROUNDING, BRIEF_ROWS = 4, 3
LATELY_US = 7 * DAY
LONGEST_SURROUNDING_US = 4 * DAY  # beyond which it is the level that is judged
LONGEST_US = 6 * HOUR  # of such a median, for a tag with a cycle
# What a tag does for this share of its time is one of its modes, and is at most this odd.
MODE, MODE_ODDNESS = 0.02, 0.7
IDLE_SHARE, IDLE_BAND = 0.05, 0.01  # a tag idles if it is this often within that share of its range of its lowest
FULL_BAND = 0.05  # likewise, of its highest. It is wider, since a machine at its full is often held back a little.
# A model must explain this share of a tag's spread, and for its idling that share of the spread while it works,
# or else nearly all, as of a tag that is either on or off.
EXPLAINS, EXPLAINS_WORK, EXPLAINS_ALL = 0.5, 0.55, 0.9
NEAR = 0.05  # of its range: a value this far from all of its past lies between its modes
FAR_OUT = 0.25  # of its range, beyond its usual values
RARELY = 0.05  # that it works where it should idle, if that is to be odd
KEPT = 0.4  # the least oddness that any sensitivity looks at


class Sign(IntEnum):
    SUDDEN = 0  # against its own surroundings
    LEVEL = 1  # against its own past
    RELATION = 2  # against other tags and the time of day
    IDLING = 3  # it idles where those say that it works
    WORKING = 4  # the reverse
    RESTLESS = 5
    BRIEF = 6  # a sudden one that is over too soon for the others


class Bar(NamedTuple):
    """A miss is odd from so many times the larger of two: a quantile of its daily peaks, and a share of the range."""

    times: float
    quantile: float
    least: float


BARS = {
    Sign.SUDDEN: Bar(3.5, 0.75, 0.08),
    Sign.LEVEL: Bar(2.6, 0.75, 0.45),
    Sign.RELATION: Bar(5, 0.5, 0.03),
    Sign.IDLING: Bar(2, 0.5, 0.1),
    Sign.WORKING: Bar(2, 0.5, 0.05),
    Sign.RESTLESS: Bar(4, 0.75, 0.03),
    Sign.BRIEF: Bar(5, 0.9, 0.4),
}


@dataclass(frozen=True)
class Oddities:
    """For each row of the week its `score`, where 1 is the bar. The rest have an entry for each cell near it."""

    score: Floats
    row: Ints
    tag: Ints
    oddness: Floats
    sign: Ints
    seen: Floats
    expected: Floats

    def taken(self, cells: Ints) -> "Oddities":
        columns = (self.row, self.tag, self.oddness, self.sign, self.seen, self.expected)
        return Oddities(self.score[:0], *(column[cells] for column in columns))  # type: ignore[arg-type]


class Comparison(NamedTuple):
    sign: Sign
    seen: Floats
    expected: Floats
    miss: Floats


class SeasonalModel:
    """What one tag usually does, and the signs that it does something else."""

    def __init__(self, values: Floats, window: Window) -> None:
        self._values, self._window = values, window
        self._past = values[window.is_past & ~np.isnan(values)]
        self._sorted = np.sort(self._past)
        self._lowest, low, self._median, high, self._highest = np.quantile(
            self._past, [MODE, 0.1, 0.5, 0.9, 1 - MODE]
        ).tolist()
        self._range = high - low or float(np.ptp(self._past)) or abs(self._median) / 10 or 1.0
        steps = abs(np.diff(self._past))
        self._resolution = float(steps[steps > 0].min()) if steps.any() else 0.0
        day = window.time_us // max(DAY, LEAST_DAY_ROWS * window.step_us)
        self._days = np.flatnonzero(np.diff(day, prepend=day[0] - 1))

    def oddness(self, comparison: Comparison) -> Floats:
        bar, miss = BARS[comparison.sign], abs(comparison.miss)
        past = np.where(self._window.is_past, miss, np.nan)
        peaks = np.fmax.reduceat(past, self._days)
        if np.isnan(peaks).all():
            return np.zeros(len(miss))
        floor = max(bar.least * self._range, self._resolution)
        limit = np.full(len(miss), bar.times * max(float(np.nanquantile(peaks, bar.quantile)), floor))
        if comparison.sign in (Sign.SUDDEN, Sign.LEVEL, Sign.RESTLESS):
            low, high = np.nanquantile(np.where(self._window.is_past, comparison.miss, np.nan), [MODE, 1 - MODE])
            limit = np.maximum(limit, np.where(comparison.miss > 0, high, -low) / MODE_ODDNESS)
        return np.asarray(np.nan_to_num(miss / limit))

    def own(self, cycle: Seasonality | None) -> Iterator[Comparison]:
        """The signs that need no other tag."""
        values = self._values
        row, known = np.arange(len(values)), np.flatnonzero(~np.isnan(values))
        # A level that follows the season is far from its past, but near that of the days before.
        lately = (
            pl.Series(values, nan_to_null=True)
            .rolling_median(max(LATELY_US // self._window.step_us, LEAST_CELLS), min_samples=LEAST_CELLS)
            .to_numpy()
        )
        for rows in self._lengths(cycle):
            # At the record's ends, a median has only half of its rows.
            seen = np.where(
                (known[0] + rows // 2 <= row) & (row <= known[-1] - rows // 2), median(values, rows), np.nan
            )
            usual = np.where(abs(seen - lately) < abs(seen - self._median), lately, self._median)
            yield Comparison(Sign.LEVEL, seen, usual, seen - usual)
            if rows == SHORT_ROWS or SURROUNDING * rows * self._window.step_us <= LONGEST_SURROUNDING_US:
                yield self._sudden(seen, rows, cycle, first_row=int(known[0]))
            if rows == SHORT_ROWS:
                brief = median(values, BRIEF_ROWS)
                yield Comparison(Sign.BRIEF, brief, seen, np.where(self._is_usual(brief), 0, brief - seen))
        steps = np.full(len(values), np.nan)
        steps[known[1:]] = abs(np.diff(values[known]))
        unrest = median(steps, 2 * SHORT_ROWS + 1)
        yield Comparison(Sign.RESTLESS, values, median(values, LONG_ROWS), unrest)

    def against(self, model: Floats, is_vague: Mask, cycle: Seasonality | None) -> Iterator[Comparison]:
        """Those that set it against what a model expects, as far as that is any good."""
        values, is_past = self._values, self._window.is_past
        is_idle, should_idle = (each <= self._lowest + IDLE_BAND * self._range for each in (values, model))
        idles = (is_idle & is_past).sum() >= IDLE_SHARE * len(self._past)
        # A model that expects the unusual of a tag that is as usual has learnt some other upset.
        is_far_out = abs(model - model.clip(self._lowest, self._highest)) > FAR_OUT * self._range
        is_vague = is_vague | (self._is_usual(values) & is_far_out)
        signs, share = {}, explained(values, model, is_past)
        if share >= EXPLAINS:
            signs[Sign.RELATION] = (values - model) * ~is_vague
        is_on_or_off = share >= EXPLAINS_ALL
        if idles and (is_on_or_off or explained(values, model, is_past & ~is_idle) >= EXPLAINS_WORK):
            signs[Sign.IDLING] = (values - model) * is_idle
            if (should_idle & ~is_idle & is_past).sum() <= RARELY * (should_idle & is_past).sum():
                signs[Sign.WORKING] = (values - model) * should_idle
        for sign, misses in signs.items():
            for rows in self._lengths(cycle):
                seen, miss = median(values, rows), median(misses, rows)
                yield Comparison(sign, seen, seen - miss, miss)

    def at_an_end(self) -> Mask:
        """Where it idles or is at its full, if it often is. It then says little of the tags that move with it."""
        ends = (
            self._values <= self._lowest + IDLE_BAND * self._range,
            self._values >= self._highest - FULL_BAND * self._range,
        )
        shares = zip(ends, (IDLE_SHARE, 2 * IDLE_SHARE), strict=True)
        often = [end for end, share in shares if (end & self._window.is_past).sum() >= share * len(self._past)]
        return np.asarray(np.any([np.zeros(len(self._values), bool), *often], axis=0))

    def is_seldom_there(self) -> Mask:
        return np.asarray((self._values < self._lowest) | (self._values > self._highest))

    def _sudden(self, seen: Floats, rows: int, cycle: Seasonality | None, first_row: int) -> Comparison:
        """`seen` are its medians over so many rows."""
        without_cycle = self._values - cycle.swing if cycle else self._values
        surroundings = median(without_cycle, SURROUNDING * rows, LEAST_SURROUNDING * rows)
        surroundings = np.where(np.arange(len(seen)) < first_row + SURROUNDING * rows // 2, np.nan, surroundings)
        miss = (median(without_cycle, rows) if cycle else seen) - surroundings
        # A return from an upset that fills its surroundings is none itself.
        was_far_out = ~self._is_usual(seen - miss) & (abs(miss) > self._range / 2)
        is_a_return = self._is_usual(seen) & (was_far_out | self._is_between_modes(seen - miss))
        return Comparison(Sign.SUDDEN, seen, seen - miss, np.where(is_a_return, 0, miss))

    def _is_usual(self, values: Floats) -> Mask:
        return np.asarray((self._lowest <= values) & (values <= self._highest))

    def _is_between_modes(self, values: Floats) -> Mask:
        low, high = (np.searchsorted(self._sorted, values + side * NEAR * self._range) for side in (-1, 1))
        return np.asarray(self._is_usual(values) & (low == high) & (self._resolution < NEAR * self._range))

    def _lengths(self, cycle: Seasonality | None) -> list[int]:
        is_too_long = cycle and LONG_ROWS * self._window.step_us > LONGEST_US
        return [SHORT_ROWS] if is_too_long else [SHORT_ROWS, LONG_ROWS]


def median(values: Floats, rows: int, least: int | None = None) -> Floats:
    """Of the rows around each, where most of them were measured."""
    column = pl.Series(values, nan_to_null=True)
    return column.rolling_median(rows, min_samples=least or rows // 2 + 1, center=True).to_numpy()


def explained(values: Floats, model: Floats, rows: Mask) -> float:
    rows = rows & ~np.isnan(values - model)
    spread = np.mean(abs(values[rows] - np.median(values[rows]))) if rows.sum() >= LEAST_CELLS else 0
    return float(1 - np.mean(abs(values - model)[rows]) / spread) if spread else 0


def oddest(habits: SeasonalModel, comparisons: Sequence[Comparison], week: slice) -> Floats:
    """For each row of the week: its oddness, and the sign that tells it best, with what that saw and expected."""
    oddness = np.array([habits.oddness(comparison)[week] for comparison in comparisons])
    signs = np.array([comparison.sign for comparison in comparisons])
    is_telling = (signs == Sign.IDLING)[:, None] & (oddness > 1)  # which says more than any sign that comes with it
    best = np.where(is_telling.any(axis=0), is_telling.argmax(axis=0), oddness.argmax(axis=0))
    seen, usual = np.array([(each.seen[week], each.expected[week]) for each in comparisons])[
        best, :, np.arange(len(best))
    ].T
    return np.array([oddness.max(axis=0), signs[best], seen, usual])


def examine(window: Window, watched: int) -> Oddities:
    """The window's first columns are the `watched` tags, and the rest are states, which only help to expect them."""
    values, week = window.values, window.week
    related = relatives(np.where(window.is_past[:, None], values, np.nan))
    has_a_past = np.isfinite(values[window.is_past, :watched]).sum(axis=0) >= LEAST_CELLS
    by_tag = {tag: SeasonalModel(values[:, tag], window) for tag in np.flatnonzero(has_a_past).tolist()}
    oddness, sign, seen, usual = found = np.full((4, week.stop - week.start, watched), np.nan)
    for tag, habits in by_tag.items():
        cycle, others = cycle_of(values[:, tag], window), [other for other in related[tag].tolist() if other in by_tag]
        comparisons, states = list(habits.own(cycle)), values[:, related[tag][related[tag] >= watched]]
        if cycle or others or states.size:
            model = expected(values[:, tag], values[:, others], states, cycle, window)
            is_vague = np.all([by_tag[other].at_an_end() for other in others], axis=0) & bool(others)
            for other in others:  # the model has too few examples there
                is_vague = is_vague | by_tag[other].is_seldom_there()
            if model is not None:
                comparisons += habits.against(model, is_vague, cycle)
        found[:, :, tag] = np.where(np.isnan(values[week, tag]), np.nan, oddest(habits, comparisons, week))
    near, score = np.nonzero(oddness >= KEPT), np.fmax.reduce(oddness, axis=1)
    return Oddities(score, near[0], near[1], oddness[near], sign[near].astype(np.int64), seen[near], usual[near])
