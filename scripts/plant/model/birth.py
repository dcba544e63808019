"""A birth: the plant's own statement of its tags, its sample interval and its clock."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from scripts.units import HOUR, SECOND

MAX_TAGS = 50_000
MAX_ACCELERATION = 1e6

Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
Instant = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))]


class BirthModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Tag(BirthModel):
    name: Annotated[str, Field(min_length=1)]
    description: Text = ""
    unit: Text = ""
    analyser_interval_hours: Annotated[float, Field(ge=0, le=1e6)] | None = None
    # The rest are set by the decoders of sources that have no birth of their own.
    usual_interval_seconds: float | None = None
    is_stepped: bool = False
    plausible_limits: tuple[float | None, float | None] | None = None
    reported_by: str | None = None  # the scope of the sessions in which it reports its every change
    is_text: bool = False
    is_ordinary: bool = False  # it comes in MQTT messages that have no birth

    @property
    def analyser(self) -> bool:
        return bool(self.analyser_interval_hours)

    @property
    def own_interval_us(self) -> float:
        """Between an analyser's results, or an exported tag's samples. Zero for a tag that has none of its own."""
        if self.analyser_interval_hours:
            return self.analyser_interval_hours * HOUR
        if self.usual_interval_seconds and not self.reported_by:
            return self.usual_interval_seconds * SECOND
        return 0


class Birth(BirthModel):
    sample_interval_seconds: Annotated[float, Field(ge=1e-6, le=1e9)]
    acceleration_factor: Annotated[float, Field(gt=0, le=MAX_ACCELERATION)] = 1
    plant_epoch: Instant | None = None
    simulated: bool = False
    inferred_from: Literal["export", "sparkplug", "mqtt"] | None = None
    inferred_rows: int | None = None
    tags: Annotated[tuple[Tag, ...], Field(max_length=MAX_TAGS)]

    @field_validator("tags")
    @classmethod
    def _some(cls, tags: tuple[Tag, ...], info: ValidationInfo) -> tuple[Tag, ...]:
        """A capture's inferred one may have none, as while no Sparkplug node has been born yet."""
        if not tags and info.data.get("inferred_from") not in ("sparkplug", "mqtt"):
            raise ValueError("none is declared")
        return tags

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.acceleration_factor != 1 and self.plant_epoch is None:
            raise ValueError("an accelerationFactor needs a plantEpoch")
        if len(set(self.tags)) != len({tag.name for tag in self.tags}):
            raise ValueError("one tag name is declared in two ways")
        return self

    @property
    def id(self) -> str:
        """The same for every repeat of this birth."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]
