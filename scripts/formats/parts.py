"""A table that is stored in row groups, to be read a part at a time in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

PART_ROWS = 2**20
CELLS_PER_ROW = 4  # a part of any width is large enough with the cells of PART_ROWS such rows


class Parts(ABC):
    """`sizes` has each group's rows."""

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        self.starts = np.cumsum([0, *sizes])  # each group's first row, and then the number of rows
        self._width = width

    def __len__(self) -> int:
        return len(self.starts) - 1

    @abstractmethod
    def read(self, groups: Sequence[int], columns: Sequence[str] | None = None) -> pl.DataFrame: ...

    def rows(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        first, last = (np.searchsorted(self.starts, [start, stop - 1], side="right") - 1).tolist()
        return self.read(range(first, last + 1), columns).slice(int(start - self.starts[first]), stop - start)

    def each(
        self, columns: Sequence[str] | None = None, progress: Callable[[float], None] | None = None
    ) -> Iterator[pl.DataFrame]:
        """All of them in order, small ones a few at a time. The wider the table, the fewer rows count as enough."""
        first, width = 0, len(columns) if columns else self._width
        for end in range(1, len(self) + 1):
            if (self.starts[end] - self.starts[first]) * width >= CELLS_PER_ROW * PART_ROWS or end == len(self):
                yield self.read(range(first, end), columns)
                first = end
                if progress:
                    progress(end / len(self))
