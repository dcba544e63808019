"""Disturbances as what a plant does not usually do, for one that cycles, wanders or changes its mode."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from scripts.plant.detect.base import Detection, Episode, Mover, runs
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.habit_model import Oddities, Sign, examine
from scripts.plant.detect.weeks import Weeks, Window
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.segments import SegmentRow
from scripts.workflow import journal

GROUP_TAGS, MOST_STATES = 64, 16
GOES_ON, GAP_ROWS = 0.75, 10  # an episode lasts while this share of the bar is passed, over gaps of so many rows
MANY_TAGS, STRICTER = 16, 0.1  # with more tags the bar rises by this for each time that their number grows e-fold
CONFIDENCE = {"high": 2.5, "medium": 1.5, "low": 0.0}  # by peak, in bars
MAX_MOVERS = 10
OWN_SIGNS = (Sign.SUDDEN, Sign.LEVEL, Sign.RESTLESS, Sign.STUCK)


@dataclass(frozen=True)
class Week:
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


class Judged:
    """The oddities of a regime's weeks. `habitual` marks the tags to watch, and the columns after those are states."""

    def __init__(self, weeks: Weeks, habitual: Mask, bar: float, fitter: Fitter) -> None:
        self._weeks, watched = weeks, np.flatnonzero(habitual)
        self._bar = bar * (1 + STRICTER * math.log(max(len(watched) / MANY_TAGS, 1)))
        groups, places = np.array_split(watched, math.ceil(len(watched) / GROUP_TAGS)), list[tuple[int, Ints]]()

        def tasks() -> Iterator[Week]:
            for first_row, window in journal.tracked(weeks.windows(), len(weeks.numbers)):
                states = np.arange(len(habitual), window.values.shape[1])[:MOST_STATES]
                for group in groups:
                    places.append((first_row, group))
                    yield Week(replace(window, values=window.values[:, np.r_[group, states]]), len(group))

        self._scores: dict[int, Floats] = {}
        cells = []
        for number, found in enumerate(fitter.results(tasks())):
            first_row, group = places[number]
            self._scores[first_row] = np.fmax(self._scores.get(first_row, found.score), found.score)
            cells.append(replace(found, score=found.score[:0], row=found.row + first_row, tag=group[found.tag]))
        self._cells = {
            field.name: np.concatenate([getattr(each, field.name) for each in cells]) for field in fields(Oddities)
        }

    def detection(self, segment: SegmentRow) -> Detection | None:
        slots = self._weeks.row_at(segment.start_us + np.arange(segment.rows) * segment.interval_us)
        first, score = int(slots[0]), np.full(int(slots[-1] - slots[0]) + 1, np.nan)
        for start, own in self._scores.items():
            low, high = max(start, first), min(start + len(own), first + len(score))
            if low < high:
                score[low - first : high - first] = own[low - start : high - start] / self._bar
        if np.isnan(score).all():
            return None
        episodes, quiet = [], ~np.isnan(score)
        for start, end in self._stretches(first, len(score)):
            confidence = next(name for name, least in CONFIDENCE.items() if np.nanmax(score[start:end]) >= least)
            rows = np.searchsorted(slots, [first + start, first + end]).tolist()
            recovered, quiet[start:end] = not np.isnan(score[end:]).all(), False
            episodes.append(Episode(rows[0], rows[1], recovered, confidence, self._movers(first + start, first + end)))
        return Detection(episodes, score[slots - first].round(3), threshold=1.0, quiet=quiet[slots - first])

    def _stretches(self, first: int, rows: int) -> list[tuple[int, int]]:
        """Counted from `first`. Only a tag that has passed the bar keeps an episode going."""
        cells, is_odd = self._cells, np.zeros(rows, bool)
        near = (cells["row"] >= first) & (cells["row"] < first + rows) & (cells["oddness"] > GOES_ON * self._bar)
        for tag in np.unique(cells["tag"][near & (cells["oddness"] > self._bar)]):
            own, oddness = near & (cells["tag"] == tag), np.zeros(rows)
            oddness[cells["row"][own] - first] = cells["oddness"][own]
            for start, end in runs(oddness > 0):
                is_odd[start:end] |= oddness[start:end].max() > self._bar
        found: list[tuple[int, int]] = []
        for start, end in runs(is_odd):
            joins = bool(found) and start - found[-1][1] <= GAP_ROWS
            found.append((found.pop()[0] if joins else start, end))
        return found

    def _movers(self, start: int, end: int) -> tuple[Mover, ...]:
        """Each tag that passed the bar or nearly, as it was at its oddest."""
        cells = self._cells
        own = np.flatnonzero((cells["row"] >= start) & (cells["row"] < end) & (cells["oddness"] > GOES_ON * self._bar))
        oddest_first = own[np.argsort(-cells["oddness"][own], kind="stable")]
        _, firsts = np.unique(cells["tag"][oddest_first], return_index=True)
        found = []
        for cell in oddest_first[np.sort(firsts)][:MAX_MOVERS]:
            of_tag = own[cells["tag"][own] == cells["tag"][cell]]
            sign, seen, expected = Sign(cells["sign"][cell]), float(cells["seen"][cell]), float(cells["expected"][cell])
            stuck = of_tag[cells["sign"][of_tag] == Sign.STUCK]
            if 2 * len(stuck) > len(of_tag):
                sign, seen = Sign.STUCK, float(cells["seen"][stuck[0]])
            mover = Mover(
                index=int(cells["tag"][cell]),
                change={Sign.STUCK: "stuck", Sign.RESTLESS: "swung"}.get(sign, "shifted"),
                expected=math.nan if sign is Sign.STUCK else expected,
                seen=seen,
                lowest=float(cells["seen"][of_tag].min()),
                highest=float(cells["seen"][of_tag].max()),
                spread=float(cells["seen"][of_tag].std()),
                strength=float(cells["oddness"][cell]) / self._bar,
                on_its_own=bool(np.isin(cells["sign"][of_tag], OWN_SIGNS).any()),
                has_stopped=bool((cells["sign"][of_tag] == Sign.IDLING).any()) and seen < expected,
            )
            found.append(mover)
        found.sort(key=lambda mover: (mover.change != "stuck", not mover.has_stopped, not mover.on_its_own))
        # Where one is off by itself, those that are off only against it are not.
        is_clear = found[0].on_its_own or found[0].has_stopped
        return tuple(mover for mover in found if not is_clear or mover.on_its_own or mover.has_stopped)
