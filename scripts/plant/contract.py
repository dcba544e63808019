"""All the births of a plant as one contract: its tags, and the clock, interval and units of each stretch."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import BaseModel

from scripts.common.errors import Refusal
from scripts.common.files import read_json
from scripts.common.job import Job, run
from scripts.plant.birth import Birth, Tag, births_of_one_plant
from scripts.plant.decoded import read_headers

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


class Contract(BaseModel):
    plant: str
    simulated: bool
    tags: list[Column]
    regimes: list[Regime]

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


def contract(plant: str, births: list[Birth]) -> Contract:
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
    tags = {tag.name: tag for birth in births for tag in birth.tags}
    simulated = any(birth.simulated for birth in births)
    return Contract(plant=plant, simulated=simulated, tags=columns(list(tags.values())), regimes=regimes)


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
    name, births = births_of_one_plant(read_headers(job.input.headers), settings["plant"])
    plant = contract(name, [birth for _, _, birth in births])
    Path(job.output.contract).write_text(plant.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    run(main)
