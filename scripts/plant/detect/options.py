"""The settings of the search for disturbances."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from scripts.plant.model.local_time import as_us
from scripts.plant.model.timeline import Period, Span
from scripts.workflow.auto import Auto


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

    @property
    def noted(self) -> list[Span]:
        return [Span(as_us(note.start), as_us(note.end)) for note in self.notes]

    def reviews(self, span: Span) -> bool:
        """Whether it reaches into the `period`."""
        return not self.period or (as_us(self.period[0]) <= span.end_us and span.start_us < as_us(self.period[1]))
