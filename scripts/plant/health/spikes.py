"""Single readings that jump far out and straight back, while the readings around them stay calm.

How far is far depends on the tag's usual step in the whole review. So each part keeps a histogram of its steps and of
its isolated jumps, and those of all the parts are added up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from scripts.plant.model.arrays import Floats, Ints

SIGMAS = 8
ISOLATION = 4
NEIGHBOURS = 3
END_STEPS = 2 * NEIGHBOURS + 1  # on which a jump at a part's edge depends
BINS = 0x7F81  # one for each bfloat16 from zero to infinity, so each is under 1% wide
SIZES = (np.arange(BINS, dtype=np.uint32) << 16).view(np.float32)


class Histogram(NamedTuple):
    bins: Ints  # those that are not empty
    counts: Ints

    @classmethod
    def of(cls, sizes: Floats) -> Self:
        counts = np.bincount(sizes.astype(np.float32).view(np.uint32) >> 16)
        return cls((bins := np.flatnonzero(counts)).astype(np.uint16), counts[bins].astype(np.int32))


@dataclass(frozen=True)
class SpikeSummary:
    """Of some consecutive measured values of one tag."""

    steps: Histogram
    jumps: Histogram
    end_steps: Floats  # its first and last, with NaN between them
    first: tuple[float, int]  # a value and its segment
    last: tuple[float, int]

    @classmethod
    def of(cls, values: Floats, segment: Ints) -> Self:
        steps = _steps(values, segment)
        ends = (
            steps if len(steps) <= 2 * END_STEPS else np.concatenate([steps[:END_STEPS], [np.nan], steps[-END_STEPS:]])
        )
        return cls(*_histograms(steps), ends, (values[0], segment[0]), (values[-1], segment[-1]))


def spike_rows(values: Floats, segment: Ints) -> Ints:
    """Their positions among some measured values of one tag, judged by those alone."""
    steps = _steps(values, segment)
    (places, jumps), sizes = _isolated_jumps(steps), abs(steps[steps == steps])
    if not len(places):
        return places
    moves = sizes[sizes > 0]
    return 1 + places[jumps > _least_spike(len(sizes), len(moves), np.median(sizes), np.median(moves))]


def count_spikes(parts: Sequence[SpikeSummary]) -> int:
    steps, jumps = np.zeros((2, BINS), np.int64)
    for sign, of_steps, of_jumps in [*((1, part.steps, part.jumps) for part in parts), *_at_the_edges(parts)]:
        steps[of_steps.bins] += sign * of_steps.counts
        jumps[of_jumps.bins] += sign * of_jumps.counts
    if not jumps.any():
        return 0
    so_far, count, moves = steps.cumsum(), int(steps.sum()), int(steps[1:].sum())
    medians = SIZES[np.searchsorted(so_far, [(count + 1) // 2, count - moves // 2])]
    return int(jumps[np.searchsorted(SIZES, _least_spike(count, moves, *medians), "right") :].sum())


def _least_spike(steps: int, moves: int, median: float, median_move: float) -> float:
    """A coarse sensor mostly repeats itself, and its usual move is then no spike."""
    is_coarse = 0.02 * steps + 4 < moves < 0.99 * steps
    return SIGMAS * max(1.4826 * median, median_move / 2 if is_coarse else 0) if steps > END_STEPS else np.inf


def _at_the_edges(parts: Sequence[SpikeSummary]) -> list[tuple[int, Histogram, Histogram]]:
    """What the parts' ends show when they are joined, less what they showed apart."""
    if len(parts) < 2:
        return []
    joined, apart = [parts[0].end_steps], [parts[0].end_steps]
    for earlier, later in pairwise(parts):
        step = later.first[0] - earlier.last[0] if later.first[1] == earlier.last[1] else np.nan
        joined += [np.array([step]), later.end_steps]
        apart += [np.full(NEIGHBOURS, np.nan), later.end_steps]
    return [(1, *_histograms(np.concatenate(joined))), (-1, *_histograms(np.concatenate(apart)))]


def _steps(values: Floats, segment: Ints) -> Floats:
    """NaN between two segments."""
    steps = np.diff(values)
    steps[segment[1:] != segment[:-1]] = np.nan
    return steps


def _histograms(steps: Floats) -> tuple[Histogram, Histogram]:
    return Histogram.of(abs(steps[steps == steps])), Histogram.of(_isolated_jumps(steps)[1])


def _isolated_jumps(steps: Floats) -> tuple[Ints, Floats]:
    """The places of the steps out, and their sizes."""
    sizes = np.concatenate([np.zeros(NEIGHBOURS), abs(steps), np.zeros(NEIGHBOURS)])
    jumps = np.minimum(sizes[NEIGHBOURS : -NEIGHBOURS - 1], sizes[NEIGHBOURS + 1 : -NEIGHBOURS])
    places = np.flatnonzero(jumps > ISOLATION * abs(steps[:-1] + steps[1:]))
    for neighbour in [*range(NEIGHBOURS), *range(NEIGHBOURS + 2, 2 * NEIGHBOURS + 2)]:
        places = places[~(ISOLATION * sizes[places + neighbour] >= jumps[places])]
    return places, jumps[places]
