"""All that the detector keeps of a plant's past, and how it learns that where it has none yet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from scripts.plant.detect.bars import Bars, Peaks
from scripts.plant.detect.calm import Bins, Scored
from scripts.plant.detect.channels import MARGIN, channels, with_margins
from scripts.plant.detect.layout import BLOCK_DAYS, LEAST_DAY_ROWS, bin_rows, in_parts
from scripts.plant.detect.model import Model
from scripts.plant.detect.numerics import quantiles
from scripts.plant.detect.profiles import can_show_a_cycle
from scripts.plant.detect.record import LAGS, Record, Rows, Sample
from scripts.plant.model.arrays import Floats, Ints, Mask

LEAST_ROWS = 100
SAMPLE_ROWS = 2000
KEPT_DAYS, RECENT_DAYS = 56, 14
LEAST_PERIODS = 12  # a record of fewer days is cut into so many periods, which stand for its days
GUESS_ROWS = 30
FAR_SCORE = 2.5  # in the opening weeks, days so far out are one long upset and do not become usual
REFITS, RESCORINGS = 2, 2
UNSEEN = 0.3  # a quiet period of a day or less understates by so much how far the plant strays at other times
FAR, WILD = 1, 3  # ranges beyond all of a tag's values in the sample
SHIFT_ROWS = 500  # that show a block's level


@dataclass(frozen=True)
class Past:
    sample: Sample
    peaks: Peaks  # by day
    model: Model
    bars: Bars

    def extended(self, rows: Rows, bins: Bins, day_rows: int) -> "Past":
        """With a block that has been judged against it."""
        if not bins.is_open.any():
            return self
        if (shifts := self._lasting_shifts(rows)).any():
            return self._moved_by(shifts)
        day_bins, scales = day_rows // bins.rows, self.model.scales
        scored = bins.scored(self.bars).with_routine_as_calm(day_bins)
        added = _sample([rows], _calm_rows(scored, rows.span.start + MARGIN), SAMPLE_ROWS * BLOCK_DAYS // KEPT_DAYS)
        # The bars may get used to a sensor that reads nonsense for days, but the model must not learn from it.
        low, high = scales.lowest - WILD * scales.range, scales.highest + WILD * scales.range
        is_wild = ((low > added.values.T) | (high < added.values.T)) & (scales.highest > scales.lowest)
        added.values[is_wild.T] = np.nan
        sample = self.sample.followed_by(added, SAMPLE_ROWS)
        peaks = self.peaks.followed_by(scored.ordinary_peaks(day_bins, day_bins)).last(KEPT_DAYS)
        return self._refitted(sample, peaks)

    def _lasting_shifts(self, rows: Rows) -> Floats:
        """Of the tags outside all their earlier values, if one of them held a far level all through the block."""
        scales, tags = self.model.scales, self.model.tags
        low, median, high = quantiles(rows.values[tags, :: len(rows.span) // SHIFT_ROWS + 1], [0.05, 0.5, 0.95])
        lowest, highest, far = scales.lowest[tags], scales.highest[tags], FAR * scales.range[tags]
        has_left = ((low > highest + far) | (high < lowest - far)).any()
        if not has_left:
            return np.zeros(len(tags))
        shifts = np.where((median > highest) | (median < lowest), median - scales.centre[tags], 0)
        # Where its relatives stayed, they tell how much of the move was the process's own wandering.
        features = self.model.features(rows)
        for tag in np.flatnonzero(shifts).tolist():
            if not shifts[[each for each in self.model.relatives(tag) if each < len(tags)]].any():
                expected = self.model.expected(
                    features, tag, self.model.residuals(features, np.array([tag])).relation[0]
                )
                shifts[tag] = np.nan_to_num(np.nanmedian(rows.values[tag, LAGS:] - expected), nan=shifts[tag])
        return shifts

    def _moved_by(self, shifts: Floats) -> "Past":
        """So that they are watched as closely at their new levels. The block in which they moved is forgotten."""
        values = self.sample.values.copy()
        values[: len(shifts)] += shifts[:, None, None]
        days = max(len(self.peaks) - BLOCK_DAYS, RECENT_DAYS)
        earlier = Peaks(self.peaks.highest[..., :days], self.peaks.mean[..., :days])
        return self._refitted(replace(self.sample, values=values), earlier)

    def _refitted(self, sample: Sample, peaks: Peaks) -> "Past":
        model = Model.fit(sample, len(self.model.tags))
        return Past(sample, peaks, model, Bars.of(peaks, model).at_least(Bars.of(peaks.last(RECENT_DAYS), model)))


class Opening:
    """Some rows to learn from."""

    def __init__(self, record: Record, span: range) -> None:
        self._record, self._span, layout = record, span, record.layout
        period_rows = min(max(len(span) // LEAST_PERIODS, LEAST_DAY_ROWS), layout.day_rows)
        self._bin_rows = rows = bin_rows(period_rows)
        self._period_bins, self._day_bins = period_rows // rows, layout.day_rows // rows
        self.parts = [record.rows(with_margins(part)) for part in in_parts(span, layout.block_rows // rows * rows)]
        is_measured, is_noted = (
            np.concatenate([getattr(part, name)[MARGIN:-MARGIN] for part in self.parts])
            for name in ("is_measured", "is_noted")
        )
        self.measured_rows, self.open_rows = int(is_measured.sum()), int((is_measured & ~is_noted).sum())
        self._is_open = open_bins(is_measured, is_noted & (self.open_rows >= LEAST_ROWS), rows)

    def learnt(self) -> Past | None:
        """Which rows are calm is not known. So a model of all gives a guess, and that a better model, and so on."""
        if self.measured_rows < LEAST_ROWS or not self._is_open.any():
            return None
        past, bins = self._fitted(self._is_open)
        brief = bins.peaks.pooled(max(min(GUESS_ROWS // bins.rows, self._period_bins), 1), bins.is_open)
        # A step that stays would pass for a drift. Under a few days, a drift is the likelier of the two.
        guessing = replace(past.model, drift=past.model.drift * (not can_show_a_cycle(past.sample.wall_us[0])))
        scored = bins.scored(Bars.of(brief, guessing, ordinary=0.5)).calmest()
        for _ in range(REFITS):
            past, bins = self._fitted(scored.is_calm)
            for _ in range(RESCORINGS):
                peaks = replace(scored, bins=bins).ordinary_peaks(self._period_bins, self._day_bins, FAR_SCORE)
                past = replace(past, peaks=peaks, bars=Bars.of(peaks, past.model))
                scored = bins.scored(past.bars).with_routine_as_calm(self._period_bins).with_enough_calm()
        return past

    def known_to_be_calm(self) -> Past | None:
        if not self._is_open.any():
            return None
        past, _ = self._fitted(self._is_open)
        days = len(self._span) / self._record.layout.day_rows
        return replace(past, bars=past.bars.widened(1 + UNSEEN / max(days, 1)))

    def _fitted(self, is_calm: Mask) -> tuple[Past, Bins]:
        calm_rows = self._span.start + np.flatnonzero(np.repeat(is_calm, self._bin_rows)[: len(self._span)])
        sample = _sample(self.parts, calm_rows, SAMPLE_ROWS)
        model = Model.fit(sample, self._record.tags)
        peaks = Peaks.none(self._record.tags, math.ceil(len(self._span) / self._bin_rows))
        for part in self.parts:
            for tags, values in channels(model, part):
                peaks.note(
                    tags, values, self._bin_rows, (part.span.start + MARGIN - self._span.start) // self._bin_rows
                )
        daily = peaks.pooled(self._period_bins, is_calm)
        return Past(sample, daily, model, Bars.of(daily, model)), Bins(peaks, self._bin_rows, self._is_open)


def open_bins(is_measured: Mask, is_noted: Mask, rows: int) -> Mask:
    firsts = np.arange(0, len(is_measured), rows)
    return np.asarray(np.logical_or.reduceat(is_measured, firsts) & ~np.logical_or.reduceat(is_noted, firsts))


def _calm_rows(scored: Scored, first_row: int) -> Ints:
    return first_row + np.flatnonzero(np.repeat(scored.is_calm, scored.bins.rows))


def _sample(parts: Sequence[Rows], rows: Ints, most: int) -> Sample:
    """Chosen at random, since every nth row could keep step with a cycle."""
    usable = np.concatenate([part.span.start + np.flatnonzero(part.is_measured) for part in parts])
    rows = rows[np.isin(rows, usable)]
    chosen = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    samples = [
        part.sample(chosen[(part.span.start + MARGIN <= chosen) & (chosen < part.span.stop - MARGIN)]) for part in parts
    ]
    return reduce(lambda earlier, later: earlier.followed_by(later, most), samples)
