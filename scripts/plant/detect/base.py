"""What every detector is given, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Segment:
    values: Floats  # rows by tags: measured cells only, NaN elsewhere
    analyser: Mask  # for each tag
    time_us: Ints
    interval_us: int
    reference: Floats | None = None  # rows that the user knows to be quiet, laid out as `values`


@dataclass(frozen=True)
class Episode:
    start: int
    end: int  # exclusive
    recovered: bool
    confidence: str  # low, medium or high


@dataclass(frozen=True)
class Detection:
    episodes: list[Episode]
    score: Floats  # for each row; NaN where it could not be judged
    threshold: float | None  # where one level of the score decides
    quiet: Mask  # the rows that served as the baseline


def runs(flags: Mask) -> list[tuple[int, int]]:
    """The (start, end) of each stretch of true values, end exclusive."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
