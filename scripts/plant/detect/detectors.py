"""The settings of the search for disturbances, and the detector that they choose."""

from dataclasses import dataclass
from typing import Literal

from scripts.plant.detect import residual, window_score
from scripts.plant.detect.base import Detection, Segment
from scripts.plant.detect.fitting import Fitter
from scripts.plant.model.timeline import Period
from scripts.workflow.auto import Auto, Suited


@dataclass(frozen=True)
class Search:
    detector: Literal["residual", "window_score"]
    quiet_period: Period | None
    window_minutes: float | Auto
    window_score_threshold: float
    period: Period | None = None
    running_when: str | None = None


def detect(segment: Segment, settings: Search, suited: Suited, fitter: Fitter | None = None) -> Detection | None:
    if settings.detector == "window_score":
        return window_score.detect(segment, suited.window(settings.window_minutes), settings.window_score_threshold)
    return residual.detect(segment, fitter)
