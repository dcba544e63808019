"""The mean absolute z-score of the continuous tags' window means, against quiet windows."""

import numpy as np

from scripts.plant.detect.base import Detection, Episode, Segment, in_parts, runs
from scripts.plant.model.arrays import Floats, Mask
from scripts.plant.tables.tumbling import Windows, tumble

MIN_WINDOWS = 8
MIN_MEASURED = 0.5
MAX_Z = 1000
# The mean of |z| over k tags of pure noise is 0.8 ± 0.6/√k. A few tags need a higher bar than many.
NOISE_MEAN, NOISE_SD, NOISE_MARGIN = 0.8, 0.6, 5


def scores(means: Floats, quiet: Mask, robust: bool) -> Floats:
    """Each window's mean |z| over the tags that it has."""
    baseline = np.ma.masked_invalid(means[quiet])
    centre = np.ma.median(baseline, axis=0) if robust else baseline.mean(axis=0)
    spread = 1.4826 * np.ma.median(abs(baseline - centre), axis=0) if robust else baseline.std(axis=0, ddof=1)
    # A tag that sits still in quiet windows and then moves has moved a long way, but not an infinite one.
    spread = np.ma.maximum(spread, (np.nanmax(means, axis=0) - np.nanmin(means, axis=0)) / MAX_Z)
    result: Floats = (abs(np.ma.masked_invalid(means) - centre) / spread).mean(axis=1).filled(np.nan)
    return result


def reference_means(segment: Segment, rows: int) -> Floats:
    """The user's quiet period, if any, cut into windows of this many rows."""
    reference = np.empty((0, len(segment.analyser))) if segment.reference is None else segment.reference
    values = reference[:, ~segment.analyser]
    whole = values[: len(values) // rows * rows].reshape(len(values) // rows, rows, values.shape[1])
    return np.asarray(np.ma.masked_invalid(whole).mean(axis=1).filled(np.nan))


def window_means(segment: Segment, spans: Windows) -> Floats:
    """Windows by continuous tags. A mean of fewer samples is noisier than its baseline, so it is left out."""
    totals, counts = np.zeros((2, len(spans.rows), (~segment.analyser).sum()))
    for rows, part in in_parts(segment.values):
        first, last = np.searchsorted(spans.first_row, [rows.start, rows.stop - 1], side="right") - 1
        values, starts = part[:, ~segment.analyser], np.maximum(spans.first_row[first : last + 1] - rows.start, 0)
        totals[first : last + 1] += np.add.reduceat(np.nan_to_num(values), starts, axis=0)
        counts[first : last + 1] += np.add.reduceat(~np.isnan(values), starts, axis=0, dtype=np.float64)
    enough = (counts >= MIN_MEASURED * spans.rows[:, None]) & spans.complete[:, None]
    return np.asarray(totals / np.where(enough, counts, np.nan))


def detect(segment: Segment, window_minutes: float, threshold: float) -> Detection | None:
    """None where there are too few usable windows, or no tag that varies, to tell."""
    rows = segment.values.shape[0]
    time_us = segment.start_us + np.arange(rows) * segment.interval_us
    spans = tumble(time_us, np.zeros(rows, np.int64), np.full(rows, segment.interval_us), window_minutes, "UTC")
    means = window_means(segment, spans)
    known = reference_means(segment, int(spans.rows.max()))
    means = np.vstack([known, means])
    means = means[:, (~np.isnan(means)).sum(axis=0) >= MIN_WINDOWS]
    if means.size:
        means = means[:, np.nanmax(means, axis=0) - np.nanmin(means, axis=0) > 1e-12 * np.nanmax(abs(means), axis=0)]
    if not means.size:
        return None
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
    score, quiet = score[len(known) :], quiet[len(known) :]
    judged = np.flatnonzero(~np.isnan(score))
    episodes = []
    for first, last in runs(score[judged] > threshold):
        start, end = judged[first], judged[last - 1]
        strong, long = np.nanmax(score[start : end + 1]) >= 2 * threshold, last - first > 1
        episodes.append(
            Episode(
                int(spans.first_row[start]),
                int(spans.first_row[end] + spans.rows[end]),
                recovered=last < len(judged),
                confidence="high" if strong and long else "medium" if strong or long else "low",
            )
        )
    return Detection(episodes, np.repeat(score, spans.rows), float(threshold), np.repeat(quiet, spans.rows))
