"""The settings of the search for disturbances, and the detectors of a plant that holds steady."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from scripts.plant.detect import reference, residual, window_score
from scripts.plant.detect.base import Detection, Episode, Segment
from scripts.plant.detect.fitting import Fitter
from scripts.plant.model.timeline import Period
from scripts.workflow.auto import Auto, Suited


class Strictness(NamedTuple):
    bar: float  # times the usual one
    evidence: float  # that the residual model needs besides


SENSITIVITIES = {"low": Strictness(1.5, 12), "normal": Strictness(1, 0), "high": Strictness(0.7, -2)}


class Note(NamedTuple):
    start: datetime
    end: datetime
    label: str


@dataclass(frozen=True)
class Search:
    detector: Literal["auto", "residual", "window_score"]
    quiet_period: Period | None
    window_minutes: float | Auto
    window_score_threshold: float
    sensitivity: Literal["low", "normal", "high"] = "normal"
    notes: list[Note] = field(default_factory=list)
    timezone: str = "UTC"
    period: Period | None = None
    running_when: str | None = None

    @property
    def strictness(self) -> Strictness:
        return SENSITIVITIES[self.sensitivity]


def detect(segment: Segment, settings: Search, suited: Suited, fitter: Fitter | None = None) -> Detection | None:
    if settings.detector == "window_score":
        threshold = settings.window_score_threshold * settings.strictness.bar
        return window_score.detect(segment, suited.window(settings.window_minutes), threshold)
    found = residual.detect(segment, fitter, settings.strictness.evidence)
    if settings.detector == "residual" or segment.reference is None:
        return found
    # A short reference understates how far a level wanders, which only the comparison of averages allows for.
    sure = found and replace(found, episodes=[episode for episode in found.episodes if episode.confidence == "high"])
    return combined(reference.detect(segment, segment.reference, settings.strictness.bar), sure)


def combined(first: Detection | None, second: Detection | None) -> Detection | None:
    """The first's score, and its episodes with those of the second that overlap none of them."""
    if first is None or second is None:
        return first or second
    others = [episode for episode in second.episodes if not _overlaps(episode, first.episodes)]
    score, quiet = np.where(np.isnan(first.score), second.score, first.score), first.quiet.copy()
    for episode in others:
        own = slice(episode.start, episode.end)
        score[own], quiet[own] = np.fmax(score[own], second.score[own]), False
    return Detection(sorted([*first.episodes, *others], key=lambda each: each.start), score, first.threshold, quiet)


def _overlaps(episode: Episode, others: Sequence[Episode]) -> bool:
    return any(other.start < episode.end and episode.start < other.end for other in others)
