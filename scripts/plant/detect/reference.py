"""Disturbances as a lasting departure from a period that the user knows to be quiet.

It sees a small shift that the noise of single rows hides. A tag that drifted even then is given much more room.
"""

import warnings

import numpy as np

from scripts.plant.detect.base import Detection, Episode, Segment, confidence_of, in_parts, runs
from scripts.plant.detect.evidence import running_mean
from scripts.plant.model.arrays import Floats

ROWS = 30  # that are averaged
BAR, GOES_ON = 3.3, 0.75
# A tag's room grows by up to this factor with the share of its variance that is left in such averages.
DRIFT_ROOM = 8
MANY_TAGS, STRICTER = 8, 0.15


def detect(segment: Segment, reference: Floats, bar: float) -> Detection | None:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of tags with no cells
        level, spread = np.nanmean(reference, axis=0), np.nanstd(reference, axis=0)
        of_means = np.nanstd(_averaged(reference), axis=0)
        room = np.maximum(of_means, spread / np.sqrt(ROWS)) * (1 + DRIFT_ROOM * (of_means / spread) ** 2)
    room *= bar * BAR * (1 + STRICTER * np.log(max(len(room) / MANY_TAGS, 1)))
    rows, scores = segment.values.shape[0], []
    for part, _ in in_parts(segment.values):
        first = max(part.start - ROWS, 0)
        cells = segment.values[first : min(part.stop + ROWS, rows)]
        misses = np.where(np.isnan(cells), np.nan, abs(_averaged(cells) - level) / np.where(room > 0, room, np.nan))
        scores.append(np.fmax.reduce(misses, axis=1)[part.start - first : part.stop - first])
    score = np.concatenate(scores)
    if np.isnan(score).all():
        return None
    judged, episodes = np.flatnonzero(~np.isnan(score)), []
    for first, stop in runs(score[judged] > GOES_ON):
        if (peak := score[judged[first:stop]].max()) > 1:
            start, end = _edges(score, int(judged[first]), int(judged[stop - 1]) + 1)
            episodes.append(Episode(start, end, stop < len(judged), confidence_of(peak)))
    return Detection(episodes, score.round(3), threshold=1.0, quiet=score <= GOES_ON)


def _averaged(values: Floats) -> Floats:
    return running_mean(values, -ROWS // 2, ROWS // 2)


def _edges(score: Floats, start: int, end: int) -> tuple[int, int]:
    """An average smears a large step out on both sides. The step is where it has come half way."""
    near_start, near_end = (
        np.nan_to_num(score[start : min(start + ROWS, end)]),
        np.nan_to_num(score[max(end - ROWS, start) : end])[::-1],
    )
    later, earlier = (int((near >= near.max() / 2).argmax()) for near in (near_start, near_end))
    return start + later * (start > 0), max(end - earlier * (end < len(score)), start + later + 1)
