"""The settings of the search for disturbances."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from scripts.plant.model.local_time import as_us
from scripts.plant.model.timeline import Period, Span
from scripts.workflow.auto import Auto

STRICTNESS = {"low": 1.5, "normal": 1, "high": 0.7}  # by sensitivity: every bar is so many times as high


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
    def strictness(self) -> float:
        return STRICTNESS[self.sensitivity]

    @property
    def noted(self) -> list[Span]:
        return [Span(as_us(note.start), as_us(note.end)) for note in self.notes]

    def reviews(self, span: Span) -> bool:
        """Whether it reaches into the `period`."""
        at_least_an_instant = span._replace(end_us=max(span.end_us, span.start_us + 1))
        return not self.period or at_least_an_instant.overlaps(Span(*map(as_us, self.period)))
