"""Read the detector's rows: measured cells only, without isolated spikes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scripts.plant.detect.layout import Layout, in_parts
from scripts.plant.health.spikes import spike_rows
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.local_time import wall_us
from scripts.plant.model.timeline import Span

CELLS_AT_ONCE = 2**23
LAGS = 2  # the earlier rows from which one is predicted
LARGEST = 1e30  # so that sums of residuals still fit single precision
T = TypeVar("T", bound=np.generic)


@dataclass(frozen=True)
class Sample:
    """Some rows, each with those before it. The axis before the last is the lag."""

    values: Floats  # by tag
    wall_us: Ints  # on the site's clocks

    def __len__(self) -> int:
        return len(self.wall_us[0])

    def followed_by(self, later: "Sample", most: int) -> "Sample":
        """The last so many of both's rows."""
        return Sample(
            np.concatenate([self.values, later.values], axis=-1)[..., -most:],
            np.concatenate([self.wall_us, later.wall_us], axis=-1)[..., -most:],
        )


@dataclass(frozen=True)
class Rows:
    """Consecutive rows. `values` and `wall_us` begin with the LAGS rows before them."""

    span: range
    values: Floats  # tags by rows, the watched tags and then the states
    wall_us: Ints
    follows_on: Mask  # whether the rows before each are of its segment
    is_measured: Mask  # in any watched tag
    is_noted: Mask

    def sample(self, rows: Ints) -> Sample:
        places = rows - self.span.start
        return Sample(lagged(self.values)[..., places], lagged(self.wall_us)[..., places])

    def places_of(self, rows: range) -> slice:
        return slice(rows.start - self.span.start, rows.stop - self.span.start)


def lagged(values: NDArray[T]) -> NDArray[T]:
    """A view with one more axis, on which 0 is each row itself and 1 is the row before."""
    return sliding_window_view(values, values.shape[-1] - LAGS, axis=-1)[..., ::-1, :]


@dataclass(frozen=True)
class Record:
    """`read` gives some rows of the grid as tags by rows, with NaN where nothing was measured."""

    layout: Layout
    read: Callable[[range], Floats]
    tags: int  # that are watched. They come first.
    states: int = 0
    zone: str = "UTC"
    noted: Sequence[Span] = ()

    def rows(self, span: range) -> Rows:
        """Those beyond either end of the record are empty."""
        layout, numbers = self.layout, np.arange(span.start - LAGS, span.stop)
        values = np.full((self.tags + self.states, len(numbers)), np.nan)
        for part in self._parts(range(span.start - LAGS, span.stop)):
            values[:, part.start - numbers[0] : part.stop - numbers[0]] = self._averaged(part)
        time_us, place = layout.time_us(numbers), layout.place_of(numbers)
        is_noted = np.zeros(len(numbers), bool)
        for note in self.noted:
            is_noted |= (note.start_us < time_us + layout.step_us) & (time_us < note.end_us)
        return Rows(
            span=span,
            values=values,
            wall_us=wall_us(time_us, self.zone),
            follows_on=place[LAGS:] == place[:-LAGS],
            is_measured=np.asarray(~np.isnan(values[: self.tags, LAGS:]).all(axis=0)),
            is_noted=is_noted[LAGS:],
        )

    def cells(self, span: range, tags: Ints) -> Floats:
        """Those tags in each grid row of these rows."""
        return np.hstack([np.empty((len(tags), 0)), *(self._despiked(part, tags) for part in self._parts(span))])

    def _parts(self, span: range) -> list[range]:
        inside = range(max(span.start, 0), min(span.stop, len(self.layout)))
        return list(in_parts(inside, CELLS_AT_ONCE // ((self.tags + self.states) * self.layout.cells_per_row)))

    def _despiked(self, span: range, tags: Ints | slice) -> Floats:
        grid_rows = range(int(self.layout.grid_rows(span.start)), int(self.layout.grid_rows(span.stop)))
        cells, segment = self.read(grid_rows)[tags], np.zeros(len(grid_rows), np.int64)
        for own in cells[: self.tags]:
            known = np.flatnonzero(own == own)
            own[known[spike_rows(own[known], segment[: len(known)])]] = np.nan
        return cells

    def _averaged(self, span: range) -> Floats:
        cells = self._despiked(span, slice(None)).clip(-LARGEST, LARGEST)
        if self.layout.cells_per_row == 1:
            return cells
        firsts, known = self.layout.grid_rows(np.arange(span.start, span.stop)), cells == cells
        totals = np.add.reduceat(np.where(known, cells, 0), firsts - firsts[0], axis=1)
        counts = np.add.reduceat(known, firsts - firsts[0], axis=1, dtype=np.float64)
        return np.asarray(totals / np.where(counts > 0, counts, np.nan))
