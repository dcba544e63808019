"""Disturbances as what a plant does not usually do, for one that cycles, wanders or changes its mode."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import product

import numpy as np

from scripts.plant.detect.base import GROUP_TAGS, MAX_MOVERS, Detection, Episode, Mover, confidence_of, runs
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.seasonal_model import Oddities, Sign, examine
from scripts.plant.detect.weeks import Weeks, Window
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.segments import SegmentRow
from scripts.workflow import journal

MOST_STATES = 16
GOES_ON, GAP_ROWS = 0.75, 10  # an episode lasts while this share of the bar is passed, over gaps of so many rows
MANY_TAGS, STRICTER = 16, 0.1  # with more tags the bar rises by this for each time that their number grows e-fold
LONGER = 1.5
COURSE_POINTS = 150
OWN_SIGNS = (Sign.SUDDEN, Sign.BRIEF, Sign.LEVEL, Sign.RESTLESS)


@dataclass(frozen=True)
class WeeksTask:
    """One of a group of tags, as a task for the Fitter."""

    window: Window
    watched: int
    result = Oddities
    per_worker = 3

    def inputs(self) -> list[object]:
        window = self.window
        return [window.values, window.time_us, window.wall_us, window.is_past, window.week, self.watched]

    def fit(self) -> Oddities:
        return examine(self.window, self.watched)


@dataclass(frozen=True)
class Judged:
    """A regime's weeks. Rows are numbered as `weeks` does."""

    weeks: Weeks
    bar: float
    scores: dict[int, Floats]  # by each week's first row
    cells: Oddities  # in the order of their rows

    def detection(self, segment: SegmentRow) -> Detection | None:
        slots = self.weeks.row_at(segment.times_of(segment.grid_rows))
        first, score = int(slots[0]), np.full(int(slots[-1] - slots[0]) + 1, np.nan)
        for start, own in self.scores.items():
            low, high = max(start, first), min(start + len(own), first + len(score))
            if low < high:
                score[low - first : high - first] = own[low - start : high - start] / self.bar
        if np.isnan(score).all():
            return None
        episodes, quiet, last_judged = [], ~np.isnan(score), np.flatnonzero(~np.isnan(score))[-1]
        for start, end in self._stretches(first, len(score)):
            first_row, end_row = np.searchsorted(slots, [first + start, first + end]).tolist()
            confidence, quiet[start:end] = confidence_of(np.nanmax(score[start:end])), False
            cells = self._near(first + start, first + end)
            movers = tuple(replace(each, course=_course(cells, each.index, slots)) for each in _movers(cells, self.bar))
            recovered = bool(end <= last_judged)
            episodes.append(Episode(first_row, end_row, recovered, confidence, movers, is_against_habit=True))
        return Detection(episodes, score[slots - first].round(3), threshold=1.0, quiet=quiet[slots - first])

    def _near(self, start: int, end: int) -> Oddities:
        """The cells of these rows that are near the bar or past it."""
        own = np.arange(*np.searchsorted(self.cells.row, [start, end]))
        return self.cells.taken(own[self.cells.oddness[own] > GOES_ON * self.bar])

    def _stretches(self, first: int, rows: int) -> list[tuple[int, int]]:
        """Counted from `first`. Only a tag that has passed the bar keeps an episode going."""
        cells, is_odd = self._near(first, first + rows), np.zeros(rows, bool)
        for tag in np.unique(cells.tag[cells.oddness > self.bar]):
            own, oddness = cells.tag == tag, np.zeros(rows)
            oddness[cells.row[own] - first] = cells.oddness[own]
            for start, end in runs(oddness > 0):
                is_odd[start:end] |= oddness[start:end].max() > self.bar
        found: list[tuple[int, int]] = []
        for start, end in runs(is_odd):
            joins = bool(found) and start - found[-1][1] <= GAP_ROWS
            found.append((found.pop()[0] if joins else start, end))
        return found


def tasks_of(windows: Iterable[Window], habitual: Mask) -> Iterator[WeeksTask]:
    """`habitual` marks the tags to watch. The columns after those are states."""
    for window in windows:
        states = np.arange(len(habitual), window.values.shape[1])[:MOST_STATES]
        for group in _groups(habitual):
            yield WeeksTask(replace(window, values=window.values[:, np.r_[group, states]]), len(group))


def _groups(habitual: Mask) -> list[Ints]:
    return np.array_split(np.flatnonzero(habitual), math.ceil(habitual.sum() / GROUP_TAGS))


def judge(weeks: Weeks, habitual: Mask, bar: float, fitter: Fitter) -> Judged:
    tasks = tasks_of(journal.tracked(weeks.windows(weeks.numbers), len(weeks.numbers)), habitual)
    scores, parts = dict[int, Floats](), []
    for (first_row, group), found in zip(
        product(weeks.first_rows, _groups(habitual)), fitter.results(tasks), strict=True
    ):
        scores[first_row] = np.fmax(scores.get(first_row, found.score), found.score)
        parts.append(replace(found, row=found.row + first_row, tag=group[found.tag]))
    cells = Oddities(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Oddities)))
    stricter = 1 + STRICTER * math.log(max(habitual.sum() / MANY_TAGS, 1))
    return Judged(weeks, bar * stricter, scores, cells.taken(np.argsort(cells.row, kind="stable")))


def _course(cells: Oddities, tag: int, slots: Ints) -> tuple[tuple[int, float], ...]:
    """What was expected of a tag while it was odd, by the segment's rows."""
    own = np.flatnonzero(cells.tag == tag)
    stride = len(own) // COURSE_POINTS + 1
    rows, expected = cells.row[own[::stride]], cells.expected[own[::stride]]
    breaks = np.flatnonzero(np.diff(rows) > GAP_ROWS * stride) + 1
    rows, expected = np.insert(rows, breaks, rows[breaks - 1]), np.insert(expected, breaks, np.nan)
    return tuple(zip(np.searchsorted(slots, rows).tolist(), expected.tolist(), strict=True))


def _movers(cells: Oddities, bar: float) -> tuple[Mover, ...]:
    by_tag = (cells.taken(np.flatnonzero(cells.tag == tag)) for tag in np.unique(cells.tag))
    found = sorted((_mover(own, bar) for own in by_tag), key=lambda mover: -mover.strength)[:MAX_MOVERS]
    found.sort(key=lambda mover: (mover.strength < 1, not mover.has_stopped, not mover.on_its_own))
    lead = found[0]
    if not (lead.on_its_own or lead.has_stopped):
        return tuple(found)
    # Where one is off by itself, those that are off only against it are not. Unless they are for much longer.
    rows = Counter(cells.tag.tolist())
    return tuple(
        each for each in found if each.on_its_own or each.has_stopped or rows[each.index] > LONGER * rows[lead.index]
    )


def _mover(cells: Oddities, bar: float) -> Mover:
    """From one tag's cells, as it was at its oddest."""
    oddest = int(cells.oddness.argmax())
    sign, seen, expected = Sign(cells.sign[oddest]), float(cells.seen[oddest]), float(cells.expected[oddest])
    return Mover(
        index=int(cells.tag[0]),
        change="swung" if sign is Sign.RESTLESS else "shifted",
        expected=expected,
        seen=seen,
        lowest=float(cells.seen.min()),
        highest=float(cells.seen.max()),
        spread=float(cells.seen.std()),
        strength=float(cells.oddness.max()) / bar,
        on_its_own=bool(np.isin(cells.sign, OWN_SIGNS).any()),
        has_stopped=bool((cells.sign == Sign.IDLING).any()) and seen < expected,
    )
