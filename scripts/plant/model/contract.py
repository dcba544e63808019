"""All the births of a plant as one contract: its tags, and the clock, interval and units of each stretch."""

import statistics
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import BaseModel

from scripts.errors import Refusal
from scripts.formats.files import read_json
from scripts.plant.model.birth import Birth, Tag, births_of_one_plant
from scripts.plant.model.limits import spelling
from scripts.plant.model.pace import at_least
from scripts.plant.model.readings import read_headers
from scripts.workflow.job import Job, run
from scripts.workflow.settings import STREAM_DEFAULTS

# The columns that the wide tables need for themselves.
RESERVED = {"event_time", "segment", "window_start", "n_samples", "complete", "measured_share"}


class Column(Tag):
    """A tag, with its column in the wide tables and a name for prose that no other tag has."""

    column: str
    label: str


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
    suited: dict[str, float]  # what the settings that are `auto` stand for

    def resolve(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {name: value for name, value in self.suited.items() if settings.get(name) == "auto"}

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate(read_json(path))

    @property
    def tag_type(self) -> pl.Enum:
        return pl.Enum([tag.name for tag in self.tags])

    @property
    def continuous(self) -> list[Column]:
        return [tag for tag in self.tags if not tag.analyser]


def columns(tags: list[Tag]) -> list[Column]:
    taken = RESERVED | {f"{tag.name}_filled" for tag in tags}
    names = {tag.name for tag in tags}
    described = Counter(tag.description for tag in tags)
    result = []
    for tag in tags:
        column = tag.name
        while column in taken or (column != tag.name and column in names):
            column += "_tag"
        taken |= {column, f"{column}_filled"}
        label = tag.description if described[tag.description] == 1 else f"{tag.description} ({tag.name})"
        result.append(Column(**tag.model_dump(), column=column, label=label if tag.description.strip() else tag.name))
    return result


def with_inferred(tags: dict[str, Tag], inferred: list[Birth]) -> dict[str, Tag]:
    """A birth's own declaration of a tag stands. An export only adds to it, and must agree on the unit."""
    for tag in (tag for birth in inferred for tag in birth.tags):
        known = tags.setdefault(tag.name, tag)
        if known.unit and tag.unit and spelling(known.unit) != spelling(tag.unit):
            raise Refusal(
                f"`{tag.name}` is in {known.unit} in one source and in {tag.unit} in another. "
                "If they are one unit, give its spelling in raw/historian/tags.csv."
            )
        tags[tag.name] = known.model_copy(
            update={name: getattr(known, name) or getattr(tag, name) for name in ("unit", "description")}
        )
    return tags


def suited(interval: float, inferred: list[Birth]) -> dict[str, float]:
    """About fifty windows, of four samples to one day, and a gap limit of sixteen samples."""
    span = sum((birth.inferred_rows or 0) * birth.sample_interval_seconds for birth in inferred)
    return {
        "window_minutes": at_least(max(4 * interval, min(span / 50, 86400))) / 60,
        "max_gap_minutes": 16 * interval / 60,
    }


def contract(plant: str, found: list[Birth], sessions: list[Session], interval: float | None) -> Contract:
    """Exports and Sparkplug join the stream's last regime. Alone, they take `interval` or their tags' median."""
    births, inferred = ([birth for birth in found if bool(birth.inferred_from) == kind] for kind in (False, True))
    regimes: list[Regime] = []
    for new in map(Regime.of, dict.fromkeys(births)):
        for regime in regimes:
            same = (regime.clock, regime.interval_seconds) == (new.clock, new.interval_seconds)
            if same and not regime.changed_units(new):
                regime.units |= new.units
                regime.births += new.births
                break
        else:
            regimes.append(new)
    tags = with_inferred({tag.name: tag for birth in births for tag in birth.tags}, inferred)
    if not regimes:
        interval = interval or statistics.median_low(tag.usual_interval_seconds or 1 for tag in tags.values())
        regimes = [Regime(epoch=None, acceleration=1, interval_seconds=interval, units={}, births=[])]
    regimes[-1].births += [birth.id for birth in inferred]
    return Contract(
        plant=plant,
        simulated=any(birth.simulated for birth in births),
        tags=columns(list(tags.values())),
        regimes=regimes,
        sources=sorted({birth.inferred_from or "stream" for birth in found}),
        sessions=sessions,
        suited=STREAM_DEFAULTS if births else suited(regimes[0].interval_seconds, inferred),
    )


def require_tags(plant: Contract, setting: str, names: list[str]) -> None:
    declared = {tag.name for tag in plant.tags}
    for name in names:
        if name not in declared:
            raise Refusal(
                f"the setting `{setting}` names `{name}`, which no birth declares. "
                f"Spell it as the birth does, such as `{plant.tags[0].name}`."
            )


def main(job: Job) -> None:
    settings: dict[str, Any] = job.params.settings
    headers = read_headers(job.input.headers)
    name, births = births_of_one_plant(headers, settings["plant"])
    sessions = [Session(**session) for header in headers for session in header["sessions"]]
    plant = contract(
        name or Path(births[0][0]).name,
        [birth for _, _, birth in births],
        sessions,
        settings["sample_interval_seconds"],
    )
    Path(job.output.contract).write_text(plant.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    run(main)
