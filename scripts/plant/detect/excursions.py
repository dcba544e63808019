"""An excursion is a time in which one tag's score is high. Those that come together make an episode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scripts.plant.detect.channels import of_residuals
from scripts.plant.detect.layout import Layout
from scripts.plant.detect.numerics import runs
from scripts.plant.model.arrays import Singles

HOLD = 0.6  # the score above which an excursion goes on, or a tag joins an episode
RISE, RUN_UP_ROWS = 0.23, 24  # it began where its score last rose above this, at most so long before
GAP_ROWS = 18
# Longer gaps than that are closed too, up to this share of the episode, and that share of a day.
GAP_SHARE = 0.25
WORST_SCORE = 10  # a row counts for no more in a tag's rank


class Against(IntEnum):
    """What an excursion is scored against."""

    ANYTHING = 0
    LEVEL = 1
    RELATION = 2
    OTHER_TAGS = 3


CHANNELS_OF = {
    Against.ANYTHING: of_residuals("change", "joint", "forecast", "relation", "level", "idle"),
    Against.LEVEL: of_residuals("level"),
    Against.RELATION: of_residuals("relation", "idle"),
    Against.OTHER_TAGS: of_residuals("joint", "relation", "idle"),
}


@dataclass(frozen=True)
class Excursion:
    tag: int
    start: int
    scores: Singles  # by `Against`, and by row

    @property
    def stop(self) -> int:
        return self.start + len(self.scores[0])

    def peak(self, against: Against = Against.ANYTHING) -> float:
        return float(self.scores[against].max())

    @property
    def unexplained(self) -> float:
        """How far, and for how long, it did what the other tags do not account for."""
        return float(self.scores[Against.OTHER_TAGS].clip(0, WORST_SCORE).sum())

    def within(self, start: int, stop: int) -> "Excursion":
        start = max(start, self.start)
        return Excursion(self.tag, start, self.scores[:, start - self.start : stop - self.start])

    def joined(self, later: "Excursion") -> "Excursion":
        scores = np.zeros((len(Against), max(self.stop, later.stop) - self.start), np.float32)
        for each in (self, later):
            own = scores[:, each.start - self.start : each.stop - self.start]
            np.maximum(own, each.scores, out=own)
        return Excursion(self.tag, self.start, scores)


def excursions_of(tag: int, scores: Singles, first_row: int, layout: Layout) -> Iterator[Excursion]:
    """`scores` are its channels'. A hole in the tag does not end an excursion, but the end of a segment does."""
    score = np.fmax.reduce(scores)
    judged = np.flatnonzero(score == score)
    for places in np.split(judged, np.flatnonzero(np.diff(layout.place_of(first_row + judged))) + 1):
        for first, stop in runs(score[places] > HOLD, GAP_ROWS):
            start = first
            while start and score[places[start - 1]] >= RISE and places[first] - places[start - 1] <= RUN_UP_ROWS:
                start -= 1
            own = np.nan_to_num(scores[:, places[start] : places[stop - 1] + 1])
            highest = np.array([own[CHANNELS_OF[against]].max(axis=0) for against in Against])
            yield Excursion(tag, first_row + int(places[start]), highest)


@dataclass
class Episode:
    start: int
    stop: int
    excursions: list[Excursion]

    def has(self, tag: int) -> bool:
        return any(each.tag == tag for each in self.excursions)


def episodes_of(excursions: Sequence[Excursion], layout: Layout) -> tuple[list[Episode], list[Excursion]]:
    """And the weak excursions that are in none. A tag that leaves a day after an episode began starts another."""
    episodes, strays = list[Episode](), list[Excursion]()
    excursions = _without_gaps(excursions, layout)
    for each in (each for each in excursions if each.peak() > 1):
        near = [episode for episode in episodes if _follows(each, episode, layout)]
        own = [episode for episode in near if episode.has(each.tag)]
        if found := own or [episode for episode in near if each.start - episode.start <= layout.day_rows]:
            found[-1].stop = max(found[-1].stop, each.stop)
            found[-1].excursions.append(each)
        else:
            episodes.append(Episode(each.start, each.stop, [each]))
    for each in (each for each in excursions if each.peak() <= 1):
        during = [
            episode.excursions
            for episode in episodes
            if episode.start - GAP_ROWS <= each.start < min(episode.stop, episode.start + layout.day_rows)
            and episode.start < each.stop
        ]
        (during[-1] if during else strays).append(each)
    return episodes, strays


def _without_gaps(excursions: Sequence[Excursion], layout: Layout) -> list[Excursion]:
    """In order, and with those joined that the edge of a block parted."""
    found: list[Excursion] = []
    for each in sorted(excursions, key=lambda each: (each.tag, each.start)):
        last = found[-1] if found and found[-1].tag == each.tag else None
        if last and each.start - last.stop <= GAP_ROWS and each.start in layout.segment_rows(last.start):
            found[-1] = last.joined(each)
        else:
            found.append(each)
    return sorted(found, key=lambda each: (each.start, each.tag))


def _follows(excursion: Excursion, episode: Episode, layout: Layout) -> bool:
    longer = max(excursion.stop - excursion.start, episode.stop - episode.start)
    is_near = excursion.start - episode.stop <= max(GAP_ROWS, GAP_SHARE * min(longer, layout.day_rows))
    return is_near and excursion.start in layout.segment_rows(episode.start)
