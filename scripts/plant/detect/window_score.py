"""The mean absolute z-score of the continuous tags' window means, against quiet windows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scripts.plant.detect.excerpt import Excerpt
from scripts.plant.detect.excursions import Against, Episode, Excursion
from scripts.plant.detect.layout import in_parts
from scripts.plant.detect.model import Model
from scripts.plant.detect.numerics import missing_values, runs
from scripts.plant.detect.past import SAMPLE_ROWS
from scripts.plant.detect.record import CELLS_AT_ONCE, Record
from scripts.plant.detect.scan import Found, Highest
from scripts.plant.detect.upsets import Upset, upsets_of
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.tables.tumbling import Windows, tumble

MOVED = 2  # quiet standard deviations, as a root mean square over the episode
MIN_WINDOWS = 8
MIN_MEASURED = 0.5
MAX_Z = 1000
# The mean of |z| over k tags of pure noise is 0.8 ± 0.6/√k. A few tags need a higher bar than many.
NOISE_MEAN, NOISE_SD, NOISE_MARGIN = 0.8, 0.6, 5


def distances(means: Floats, quiet: Mask, robust: bool) -> Floats:
    """Windows by tags: each mean's |z|."""
    baseline = np.ma.masked_invalid(means[quiet])
    centre = np.ma.median(baseline, axis=0) if robust else baseline.mean(axis=0)
    spread = 1.4826 * np.ma.median(abs(baseline - centre), axis=0) if robust else baseline.std(axis=0, ddof=1)
    # A tag that sits still in quiet windows and then moves has moved a long way, but not an infinite one.
    spread = np.ma.maximum(spread, (np.nanmax(means, axis=0) - np.nanmin(means, axis=0)) / MAX_Z)
    result: Floats = (abs(np.ma.masked_invalid(means) - centre) / spread).filled(np.nan)
    return result


def scores(means: Floats, quiet: Mask, robust: bool) -> Floats:
    """Each window's mean |z| over the tags that it has."""
    return np.asarray(np.ma.masked_invalid(distances(means, quiet, robust)).mean(axis=1).filled(np.nan))


def window_means(record: Record, is_continuous: Mask, first_rows: Ints) -> Floats:
    """Windows by continuous tags. A mean of fewer samples is noisier than its baseline, so it is left out."""
    totals, counts = np.zeros((2, len(first_rows), is_continuous.sum()))
    offset, rows = record.layout.segments[0].offset, len(record.layout)
    for part in in_parts(range(rows), CELLS_AT_ONCE // record.tags):
        first, last = np.searchsorted(first_rows, [part.start, part.stop - 1], side="right") - 1
        values = record.read(range(offset + part.start, offset + part.stop))[: record.tags][is_continuous].T
        starts = np.maximum(first_rows[first : last + 1] - part.start, 0)
        totals[first : last + 1] += np.add.reduceat(np.nan_to_num(values), starts, axis=0)
        counts[first : last + 1] += np.add.reduceat(~np.isnan(values), starts, axis=0, dtype=np.float64)
    enough = counts >= MIN_MEASURED * np.diff(first_rows, append=rows)[:, None]
    return np.asarray(totals / np.where(enough, counts, np.nan))


def search(record: Record, is_continuous: Mask, reference: Record | None, minutes: float, threshold: float) -> Found:
    """One segment. It has no score where there are too few usable windows, or no tag that varies, to tell."""
    layout, rows = record.layout, len(record.layout)
    intervals = np.full(rows, layout.interval_us)
    spans = tumble(layout.time_us(np.arange(rows)), np.zeros(rows, np.int64), intervals, minutes, "UTC")
    means = np.where(spans.complete[:, None], window_means(record, is_continuous, spans.first_row), np.nan)
    known = means[:0]
    if reference:
        size = int(spans.rows.max())
        known = window_means(reference, is_continuous, np.arange(0, len(reference.layout), size))
        known = known[: len(reference.layout) // size]
    means = np.vstack([known, means])
    tags = np.flatnonzero((~np.isnan(means)).sum(axis=0) >= MIN_WINDOWS)
    if len(tags):
        lowest, highest = np.nanmin(means[:, tags], axis=0), np.nanmax(means[:, tags], axis=0)
        tags = tags[highest - lowest > 1e-12 * np.maximum(abs(lowest), abs(highest))]
    if not (means := means[:, tags]).size:
        return Found.nothing(rows)
    threshold = max(threshold, NOISE_MEAN + NOISE_MARGIN * NOISE_SD / np.sqrt(means.shape[1]))
    # Medians pick the calmest windows, which a disturbance in under half of them cannot reach. The baseline
    # then takes in every window that it finds ordinary, so that the choice does not understate the noise.
    score = scores(means, np.ones(len(means), bool), robust=True)
    quiet = score <= max(np.nanmedian(score), threshold)
    for _ in range(3):
        score = scores(means, quiet, robust=False)
        quiet = score <= max(np.nanmedian(score), threshold)
    if len(known) > 1:
        score = scores(means, np.arange(len(means)) < len(known), robust=False)
        quiet = score <= threshold
    baseline = np.arange(len(means)) < len(known) if len(known) > 1 else quiet
    score, quiet = score[len(known) :], quiet[len(known) :]
    is_calm = np.repeat(quiet, spans.rows)
    with missing_values():
        upsets = list(_upsets(record, reference, spans, score, float(threshold), is_calm))
    top = int(np.nan_to_num(score).argmax())
    there = distances(means, baseline, robust=False)[len(known) + top]
    peak = Highest.among(int(layout.grid_rows(int(spans.first_row[top]))), np.flatnonzero(is_continuous)[tags], there)
    return Found(np.repeat(score, spans.rows).astype(np.float32), is_calm, upsets, float(threshold), highest=peak)


def _upsets(
    record: Record, reference: Record | None, spans: Windows, score: Floats, threshold: float, is_calm: Mask
) -> Iterator[Upset]:
    judged, model = np.flatnonzero(~np.isnan(score)), None
    for first, stop in runs(score[judged] > threshold):
        model = model or _quiet_model(
            reference or record, np.ones(len(reference.layout), bool) if reference else is_calm
        )
        windows = judged[first:stop]
        span = range(int(spans.first_row[windows[0]]), int(spans.first_row[windows[-1]] + spans.rows[windows[-1]]))
        excerpt, peak = Excerpt.around(span, model.tags, record, model), float(score[windows].max())
        is_strong, is_long = peak >= 2 * threshold, len(windows) > 1
        confidence = "high" if is_strong and is_long else "medium" if is_strong or is_long else "low"
        for upset in upsets_of(_episode(span, excerpt), excerpt, None, np.zeros(record.tags)):
            yield replace(upset, peak_score=peak, confidence=confidence)


def _quiet_model(record: Record, is_calm: Mask) -> Model:
    """Of the first quiet rows. It serves only to say what moved."""
    calm = np.flatnonzero(is_calm)
    calm = calm[calm < calm[0] + CELLS_AT_ONCE // record.tags]
    rows = record.rows(range(int(calm[0]), int(calm[-1]) + 1))
    return Model.fit(rows.sample(calm[:: len(calm) // SAMPLE_ROWS + 1]), record.tags)


def _episode(span: range, excerpt: Excerpt) -> Episode:
    """With the tags that moved. Where none stands out, the furthest alone."""
    distance = np.sqrt(np.nanmean(excerpt.residuals.level[:, excerpt.rows.places_of(span)] ** 2, axis=1))
    far = np.nan_to_num(distance / np.maximum(excerpt.model.noise.level, distance / MAX_Z) / MOVED)
    scores = np.zeros((len(Against), len(span)), np.float32)
    scores[[Against.ANYTHING, Against.LEVEL]] = 1
    peaks = (far / min(far.max(), 1)).tolist()
    excursions = [Excursion(tag, span.start, peak * scores) for tag, peak in enumerate(peaks) if peak >= 1]
    return Episode(span.start, span.stop, excursions)
