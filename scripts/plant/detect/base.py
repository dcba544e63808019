"""What every detector is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from scripts.plant.model.arrays import Floats, Mask

PART_CELLS = 2**21
CONFIDENCE = {"high": 2.5, "medium": 1.5, "low": 0.0}  # by peak, for a score whose bar is 1
GROUP_TAGS = 64  # that share a model
MAX_MOVERS = 10


class Cells(Protocol):
    """Rows by tags: measured cells only, NaN elsewhere. They may be too many to hold, so take a slice of rows."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


@dataclass(frozen=True)
class Segment:
    values: Cells
    analyser: Mask  # for each tag
    start_us: int
    interval_us: int
    reference: Floats | None = None  # rows that the user knows to be quiet, laid out as `values`
    noted: Mask | None = None  # for each row: whether a note keeps it out of the baseline


@dataclass(frozen=True)
class Mover:
    """A tag in an episode. The figures are in its unit."""

    index: int
    change: str  # shifted, swung or stuck
    expected: float
    seen: float
    lowest: float
    highest: float
    spread: float  # its standard deviation
    strength: float  # where 1 is just enough to count
    quiet_sd: float | None = None
    on_its_own: bool = True  # and not only against other tags, of which any may be the one that is off
    has_stopped: bool = False  # it fell to where it idles
    # (row, what was expected there), where the model expected more than one level. NaN is a break.
    course: tuple[tuple[int, float], ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Episode:
    start: int
    end: int  # exclusive
    recovered: bool
    confidence: str  # low, medium or high
    movers: tuple[Mover, ...] = ()  # where the model itself knows them
    is_against_habit: bool = False


@dataclass(frozen=True)
class Detection:
    episodes: list[Episode]
    score: Floats  # for each row; NaN where it could not be judged
    threshold: float | None  # where one level of the score decides
    quiet: Mask  # the rows that served as the baseline


def in_parts(values: Cells, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Floats]]:
    rows, tags = values.shape
    stop, size = rows if stop is None else stop, max(PART_CELLS // max(tags, 1), 1)
    for first in range(start, stop, size):
        part = slice(first, min(first + size, stop))
        yield part, values[part]


def runs(flags: Mask) -> list[tuple[int, int]]:
    """The (start, end) of each stretch of true values, end exclusive."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def confidence_of(peak_in_bars: float) -> str:
    return next(name for name, least in CONFIDENCE.items() if peak_in_bars >= least)
