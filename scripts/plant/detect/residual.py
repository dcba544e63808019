"""Disturbances as what a model of the quiet plant fails to predict. The method is in docs/disturbances.md.

A segment is cut into blocks of rows and groups of tags, each with a model of its own, which keeps time linear in both.
quiet_model.py gives the signs that each of them shows, and onsets.py reads episodes from the signs of all together.
"""

import math

import numpy as np

from scripts.plant.detect.base import Detection, Episode, Segment
from scripts.plant.detect.onsets import find_episodes
from scripts.plant.detect.quiet_model import examine
from scripts.plant.detect.signs import NEARBY_ROWS, Signs
from scripts.plant.model.arrays import Ints, Mask
from scripts.workflow import journal

BLOCK_ROWS = 4800
GROUP_TAGS = 64
# With a smaller share of rows fit for the model, every row outside the episodes is reported as the baseline.
LEAST_BASELINE = 0.1


def detect(segment: Segment) -> Detection | None:
    """None where there are too few rows, or no tag that varies, to tell."""
    rows, tags = segment.values.shape
    blocks, groups = evenly(rows, BLOCK_ROWS), evenly(tags, GROUP_TAGS)
    signs = Signs.joined([signs_of_block(segment, block, groups) for block in journal.tracked(blocks, len(blocks))])
    if np.isnan(signs.score).all():
        return None
    episodes = find_episodes(signs)
    return Detection(episodes, signs.score.round(3), threshold=None, quiet=baseline_rows(signs, episodes))


def evenly(count: int, most: int) -> list[Ints]:
    """The numbers up to `count`, in as few equal parts as hold no more than `most` each."""
    return np.array_split(np.arange(count), max(math.ceil(count / most), 1))


def signs_of_block(segment: Segment, block: Ints, groups: list[Ints]) -> Signs:
    """At each row, the strongest sign that any group of tags shows."""
    values, known_quiet = segment.values[block[0] : block[-1] + 1], None
    if segment.reference is not None:
        # The user's quiet period goes in front. An empty stretch keeps it from being taken for this block's past.
        reference = segment.reference[-BLOCK_ROWS:]
        values = np.vstack([reference, np.full((2 * NEARBY_ROWS, values.shape[1]), np.nan), values])
        known_quiet = np.arange(len(values)) < len(reference)
    # Each further group is another chance of a false alarm, so each must show more.
    stricter = np.log(len(groups))
    signs = Signs.none(len(block))
    for group in groups:
        if found := examine(values[:, group], segment.analyser[group], known_quiet, stricter):
            signs = signs.strongest(found.last(len(block)))
    return signs


def baseline_rows(signs: Signs, episodes: list[Episode]) -> Mask:
    calm = ~np.isnan(signs.score)
    for episode in episodes:
        calm[episode.start : episode.end] = False
    fitted = calm & ~signs.unfit
    return np.asarray(fitted if fitted.sum() >= LEAST_BASELINE * len(calm) else calm)
