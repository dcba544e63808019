"""The detectors of a plant that holds steady, and how two detectors' findings become one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scripts.plant.detect import reference, residual, window_score
from scripts.plant.detect.base import Detection, Episode, Segment
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.lasting import BlockLevels, with_lasting
from scripts.plant.detect.options import Search
from scripts.workflow.auto import AutoValues


def detect(segment: Segment, settings: Search, suited: AutoValues, fitter: Fitter | None = None) -> Detection | None:
    if settings.detector == "window_score":
        threshold = settings.window_score_threshold * settings.strictness.bar
        return window_score.detect(segment, suited.window(settings.window_minutes), threshold)
    if segment.reference is None:
        levels = BlockLevels(segment, settings.strictness.bar)
        found = residual.detect(segment, fitter, settings.strictness.evidence, on_block=levels.add)
        return found and with_lasting(found, segment, levels)
    found = residual.detect(segment, fitter, settings.strictness.evidence)
    if settings.detector == "residual":
        return found
    # A short reference understates how far a level wanders, which only the comparison of averages allows for.
    sure = found and replace(found, episodes=[episode for episode in found.episodes if episode.confidence == "high"])
    return combined(reference.detect(segment, segment.reference, settings.strictness.bar), sure)


def combined(first: Detection | None, second: Detection | None, overlapping: bool = False) -> Detection | None:
    """The first's score, and both's episodes. Where the two watch the same tags, an overlap is the same upset."""
    if first is None or second is None:
        return first or second
    others = [episode for episode in second.episodes if overlapping or not _overlaps(episode, first.episodes)]
    score, quiet = np.where(np.isnan(first.score), second.score, first.score), first.quiet.copy()
    for episode in others:
        own = slice(episode.start, episode.end)
        score[own], quiet[own] = np.fmax(score[own], second.score[own]), False
    return Detection(sorted([*first.episodes, *others], key=lambda each: each.start), score, first.threshold, quiet)


def _overlaps(episode: Episode, others: Sequence[Episode]) -> bool:
    return any(other.start < episode.end and episode.start < other.end for other in others)
