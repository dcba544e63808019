"""Some tags around an episode, cell by cell, beside what the model expected of them."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from scripts.plant.detect.model import Model, Residuals
from scripts.plant.detect.numerics import batches
from scripts.plant.detect.record import CELLS_AT_ONCE, Record, Rows
from scripts.plant.model.arrays import Floats, Ints, Singles

BEFORE_ROWS, AFTER_ROWS = 96, 48


class Trace(NamedTuple):
    """One tag's measured cells."""

    grid_rows: Ints
    rows: Ints
    seen: Floats
    expected: Floats

    def cells(self, first: int, stop: int) -> "Trace":
        return Trace(
            self.grid_rows[first:stop], self.rows[first:stop], self.seen[first:stop], self.expected[first:stop]
        )

    def between(self, start: int, stop: int) -> "Trace":
        return self.cells(*np.searchsorted(self.rows, [start, stop]))

    def last(self, rows: int) -> "Trace":
        return self.between(self.rows[-1] - rows + 1, self.rows[-1] + 1) if len(self.rows) else self

    @property
    def misses(self) -> Floats:
        return self.seen - self.expected


@dataclass(frozen=True)
class Excerpt:
    record: Record
    model: Model
    tags: Ints  # in order
    rows: Rows
    features: Singles
    residuals: Residuals
    cells: Floats
    _later: list["Excerpt"] = field(default_factory=list)

    @classmethod
    def around(cls, span: range, tags: Ints, record: Record, model: Model) -> Self:
        """Of a very long span it holds the beginning."""
        layout = record.layout
        span = span[: min(layout.block_rows, CELLS_AT_ONCE // (len(tags) * layout.cells_per_row) + 1)]
        segment = layout.segment_rows(span.start)
        span = range(max(span.start - BEFORE_ROWS, segment.start), min(span.stop + AFTER_ROWS, segment.stop))
        features = model.features(rows := record.rows(span))
        residuals = np.hstack([model.residuals(features, own, rows.follows_on) for own in batches(tags, len(span))])
        return cls(record, model, tags, rows, features, Residuals(*residuals), record.cells(span, tags))

    def trace(self, tag: int, by_relation: bool) -> Trace:
        """It is expected from its relatives or from its profile. Where one of those is missing, the last stands."""
        place, layout = int(np.searchsorted(self.tags, tag)), self.record.layout
        residual = (self.residuals.relation if by_relation else self.residuals.level)[place]
        known = np.flatnonzero(self.cells[place] == self.cells[place])
        grid_rows = layout.grid_rows(self.rows.span.start) + known
        rows, judged = layout.rows_of(grid_rows), np.flatnonzero(residual == residual)
        expected = np.full(len(rows), np.nanmedian(self.cells[place]))  # for a tag of which the model knows nothing
        if len(judged):
            course = self.model.expected(self.features, tag, residual)[judged]
            expected = np.interp(rows, self.rows.span.start + judged, course)
        return Trace(grid_rows, rows, self.cells[place, known], expected)

    def covering(self, span: range) -> "Excerpt":
        """Itself, or a later one that its tags can share."""
        for each in (self, *self._later):
            if span.start in each.rows.span and span.stop <= each.rows.span.stop:
                return each
        ample = range(span.start, span.stop + self.record.layout.day_rows)
        self._later[:] = [*self._later[-1:], Excerpt.around(ample, self.tags, self.record, self.model)]
        return self._later[-1]

    def near(self, row: int, rows: range, tag: int, by_relation: bool) -> Trace:
        """The tag in those rows, as far as they are in the segment of that one."""
        segment = self.record.layout.segment_rows(row)
        start, stop = max(rows.start, segment.start), min(rows.stop, segment.stop)
        return self.covering(range(min(start, row), stop)).trace(tag, by_relation).between(start, stop)
