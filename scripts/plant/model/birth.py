"""A birth: the plant's own statement of its tags, its sample interval and its clock."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from scripts.errors import Refusal

MAX_TAGS = 50_000
MAX_ACCELERATION = 1e6

Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
Instant = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))]


class Declared(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Tag(Declared):
    name: Annotated[str, Field(min_length=1)]
    description: Text = ""
    unit: Text = ""
    analyser_interval_hours: Annotated[float, Field(ge=0, le=1e6)] | None = None
    # The rest are set by the decoders of sources that have no birth of their own.
    usual_interval_seconds: float | None = None
    is_stepped: bool = False
    plausible_limits: tuple[float | None, float | None] | None = None
    reported_by: str | None = None  # the Sparkplug node or device

    @property
    def analyser(self) -> bool:
        return bool(self.analyser_interval_hours)


class Birth(Declared):
    sample_interval_seconds: Annotated[float, Field(ge=1e-6, le=1e9)]
    acceleration_factor: Annotated[float, Field(gt=0, le=MAX_ACCELERATION)] = 1
    plant_epoch: Instant | None = None
    simulated: bool = False
    inferred_from: Literal["export", "sparkplug"] | None = None
    inferred_rows: int | None = None
    tags: Annotated[tuple[Tag, ...], Field(min_length=1, max_length=MAX_TAGS)]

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


def births_of_one_plant(headers: list[dict[str, Any]], plant: str | None) -> tuple[str, list[tuple[str, int, Birth]]]:
    """The plant's name and its births, as (file, line, birth) in reading order, from the captures' headers."""
    found = [(header["file"], entry) for header in headers for entry in header["births"]]
    if not found:
        raise Refusal(_why_no_birth(headers))
    plants = {entry["plant"]: file for file, entry in found if entry["plant"] is not None}
    listed = ", ".join(f"`{name}` in {file}" for name, file in plants.items())
    if plant is None and len(plants) > 1:
        raise Refusal(
            f"the captures hold several plants: {listed}. "
            "Give each its own folder, or choose one with `--config plant=NAME`."
        )
    plant = next(iter(plants), "") if plant is None else plant
    if plants and plant not in plants:
        raise Refusal(f"the setting `plant` is `{plant}`, but the captures hold {listed}. Choose one of those.")
    return plant, [
        (file, entry["line"], Birth.model_validate(entry["birth"]))
        for file, entry in found
        if entry["plant"] in (plant, None)
    ]


def _why_no_birth(headers: list[dict[str, Any]]) -> str:
    files = headers[0]["file"] + (f" and {len(headers) - 1} more" if len(headers) > 1 else "")
    for header in headers:
        if header["damaged_birth"]:
            return f"{header['file']}, {header['damaged_birth']}. Add a capture that has a whole birth."
    if any(header["first_arrival"] for header in headers):
        return (
            f"{files}: no birth message, so the tags, the sample interval and the clock are unknown. "
            "Add a capture of the same plant that includes its plant/<name>/birth topic."
        )
    for header in headers:
        if header["first_rejection"]:
            return (
                f"{header['file']}: no line is a message ({header['first_rejection']}). "
                'A capture is UTF-8 text with one {"receivedAt":…,"topic":…,"payload":{…}} a line.'
            )
    return f"{files}: the capture is empty. Collect again, or take it out of raw/."
