"""Disturbances as what a model of the quiet plant fails to predict. The method is in docs/detector.md.

A segment is cut into blocks of rows and groups of tags, each with a model of its own, which keeps time linear in both.
quiet_model.py gives the signs that each of them shows, and onsets.py reads episodes from the signs of all together.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice, pairwise

import numpy as np

from scripts.plant.detect.base import GROUP_TAGS, Detection, Episode, Segment
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.onsets import find_episodes
from scripts.plant.detect.quiet_model import examine
from scripts.plant.detect.row_scores import NEARBY_ROWS, RowScores
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.units import DAY
from scripts.workflow import journal

BLOCK_ROWS = 4800
# Slow samples have a shorter block, since what is said of the newest one changes until it is complete.
LONGEST_BLOCK_US, LEAST_BLOCK_ROWS = 35 * DAY, 1440
# With a smaller share of rows fit for the model, every row outside the episodes is reported as the baseline.
LEAST_BASELINE = 0.1


@dataclass(frozen=True)
class Model:
    """What one is fitted to, as a task for the Fitter: a block of rows of a group of tags."""

    values: Floats
    analyser: Mask
    known_quiet: Mask | None
    noted: Mask
    stricter: float
    result = RowScores
    per_worker = 16

    def inputs(self) -> list[object]:
        return [self.values, self.analyser, self.known_quiet, self.noted, self.stricter]

    def fit(self) -> RowScores:
        return examine(self.values, self.analyser, self.known_quiet, self.noted, self.stricter) or RowScores.none(
            len(self.values)
        )


def detect(
    segment: Segment,
    fitter: Fitter | None = None,
    stricter: float = 0,
    on_block: Callable[[slice, Floats], None] | None = None,
) -> Detection | None:
    """None where there are too few rows, or no tag that varies, to tell. `on_block` is shown each one's cells."""
    blocks, groups = blocks_of(segment), groups_of(segment)

    def models() -> Iterator[Model]:
        for block in blocks:
            values = segment.values[rows := with_past(block, segment)]
            if on_block:
                on_block(block, values[block.start - rows.start :])
            yield from models_of(segment, rows, values, groups, stricter)

    found = journal.tracked((fitter or Fitter()).results(models()), len(blocks) * len(groups))
    by_block = [
        reduce(RowScores.strongest, islice(found, len(groups)), RowScores.none(block.stop - block.start))
        for block in blocks
    ]
    signs = RowScores.joined(by_block)
    del by_block
    if np.isnan(signs.score).all():
        return None
    episodes = find_episodes(signs)
    return Detection(episodes, signs.score.round(3), threshold=None, quiet=baseline_rows(signs, episodes))


def blocks_of(segment: Segment) -> list[slice]:
    """Blocks start at multiples of their length since 1970, so more data change only the blocks at that end.

    A first piece of under half a block joins the next. A last one does not, or it would change the block before it.
    """
    rows, size = segment.values.shape[0], _block_rows(segment)
    first_edge = -(segment.start_us // segment.interval_us) % size
    edges = [edge for edge in range(first_edge, rows, size) if edge >= size // 2]
    return [slice(start, stop) for start, stop in pairwise([0, *edges, rows])]


def with_past(block: slice, segment: Segment) -> slice:
    """The rows that a block's model is fitted to. A short one borrows from the block before."""
    return slice(max(min(block.start, block.stop - _block_rows(segment) // 2), 0), block.stop)


def _block_rows(segment: Segment) -> int:
    return min(BLOCK_ROWS, max(LONGEST_BLOCK_US // segment.interval_us, LEAST_BLOCK_ROWS))


def groups_of(segment: Segment) -> list[Ints]:
    tags = segment.values.shape[1]
    return np.array_split(np.arange(tags), max(math.ceil(tags / GROUP_TAGS), 1))


def models_of(segment: Segment, block: slice, values: Floats, groups: list[Ints], stricter: float) -> Iterator[Model]:
    known_quiet = None
    if segment.reference is not None:
        # The user's quiet period goes in front. An empty stretch keeps it from being taken for this block's past.
        reference = segment.reference[-BLOCK_ROWS:]
        values = np.vstack([reference, np.full((2 * NEARBY_ROWS, values.shape[1]), np.nan), values])
        known_quiet = np.arange(len(values)) < len(reference)
    # Each further group is another chance of a false alarm, so each must show more.
    stricter += float(np.log(len(groups)))
    noted = np.zeros(len(values), bool)
    if segment.noted is not None:
        noted[block.start - block.stop :] = segment.noted[block]
    for group in groups:
        yield Model(values[:, group], segment.analyser[group], known_quiet, noted, stricter)


def baseline_rows(signs: RowScores, episodes: list[Episode]) -> Mask:
    calm = ~np.isnan(signs.score)
    for episode in episodes:
        calm[episode.start : episode.end] = False
    fitted = calm & ~signs.unfit
    return np.asarray(fitted if fitted.sum() >= LEAST_BASELINE * len(calm) else calm)
