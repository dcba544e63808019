"""A plant's contract: its tags, and the clock, sample interval and units of each stretch of its record."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import BaseModel

from scripts.errors import Refusal
from scripts.plant.model.birth import Birth, Tag
from scripts.workflow.auto import Suited

KINDS = CONTINUOUS, ANALYSER = ("continuous", "analyser")
# How a Sparkplug session ends.
AFTER_A_DEATH, LOST_MESSAGE, END_OF_CAPTURE = "after a death", "lost message", "edge"
# The columns that the wide tables need for themselves.
RESERVED = {"event_time", "segment", "window_start", "n_samples", "complete", "measured_share"}


class Column(Tag):
    """A tag, with its column in the wide tables and a name for prose that no other tag has."""

    column: str
    label: str

    @property
    def filled_column(self) -> str:
        return f"{self.column}_filled"

    @property
    def kind(self) -> str:
        return ANALYSER if self.analyser else CONTINUOUS


class Regime(BaseModel):
    """Births under which readings can share a grid: one clock, one sample interval, one unit for each tag."""

    epoch: datetime | None
    acceleration: float
    interval_seconds: float
    units: dict[str, str]
    births: list[str]

    @classmethod
    def of(cls, birth: Birth) -> Self:
        return cls(
            # In real time the plant clock is the wall clock, whatever the epoch.
            epoch=birth.plant_epoch if birth.acceleration_factor != 1 else None,
            acceleration=birth.acceleration_factor,
            interval_seconds=birth.sample_interval_seconds,
            units={tag.name: tag.unit for tag in birth.tags},
            births=[birth.id],
        )

    @property
    def clock(self) -> tuple[datetime | None, float]:
        return self.epoch, self.acceleration

    def can_share_a_grid_with(self, other: Self) -> bool:
        same_pace = (self.clock, self.interval_seconds) == (other.clock, other.interval_seconds)
        return same_pace and not self.changed_units(other)

    def changed_units(self, other: Self) -> list[str]:
        return [name for name, unit in other.units.items() if self.units.get(name, unit) != unit]


class Session(BaseModel):
    """A stretch in which a Sparkplug node or device reported its every change."""

    scope: str
    start_ms: int
    end_ms: int
    ended_by: str


class Contract(BaseModel):
    plant: str
    simulated: bool
    tags: list[Column]
    regimes: list[Regime]
    sources: list[str]  # stream, export, sparkplug
    sessions: list[Session]
    suited: Suited  # what the settings that are `auto` stand for

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate_json(Path(path).read_bytes())

    @property
    def tag_type(self) -> pl.Enum:
        return pl.Enum([tag.name for tag in self.tags])

    @property
    def continuous(self) -> list[Column]:
        return [tag for tag in self.tags if not tag.analyser]

    def require_tags(self, setting: str, names: Iterable[str]) -> None:
        declared = {tag.name for tag in self.tags}
        for name in names:
            if name not in declared:
                raise Refusal(
                    f"the setting `{setting}` names `{name}`, which no birth declares. "
                    f"Spell it as the birth does, such as `{self.tags[0].name}`."
                )
