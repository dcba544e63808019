"""A plant's contract: its tags, and the clock, sample interval and units of each stretch of its record."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, field_serializer

from scripts.errors import Refusal
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.measures import integral_of
from scripts.plant.model.source_traits import ANY_OTHER, BIRTH_FORMAT, SourceTraits
from scripts.plant.model.topics import TopicTimes
from scripts.units import MILLISECOND, SECOND
from scripts.workflow.auto import AutoValues

FILL_GROUPS = CONTINUOUS, ANALYSER = ("continuous", "analyser")
# How a session ends.
AFTER_A_DEATH, LOST_MESSAGE, END_OF_CAPTURE = "after a death", "lost message", "edge"
PAUSE = "pause"  # so briefly that the next session goes on from it
# The columns that the wide tables need for themselves.
RESERVED = {"event_time", "segment", "window_start", "n_samples", "complete", "measured_share"}


class Kind(StrEnum):
    MEASUREMENT = "measurement"
    STATE = "state"
    COUNTER = "counter"
    ANGLE = "angle"
    AMOUNT = "amount"  # a quantity for each interval, such as the kWh of a quarter of an hour
    LABEL = "label"  # an id, such as a batch number


class Column(Tag):
    """A tag, with its column in the wide tables and a name for prose that no other tag has."""

    column: str
    label: str
    is_unit_stated: bool = True  # and not only read from its name, which gives it no range
    kind: Kind = Kind.MEASUREMENT
    is_kind_stated: bool = False
    words: tuple[str, ...] = ()  # of a state or a label that is text. Each one's place is its code.
    is_switch: bool = False  # a state whose values are 0 and 1, so that its mean is the share of the time that it is on
    # From the tag table
    rollover: float | None = None
    low: float | None = None
    high: float | None = None
    formerly: tuple[str, ...] = ()
    formula: str = ""
    stamps_end: bool | None = None  # each reading is for the interval that its time ends
    described_at: str = ""
    # From its readings, by tables/kinds.py
    interval_us: int = 0  # its usual step in time
    longest_step_us: int = 0  # the longest step in which no reading is missing
    is_signed: bool = False  # an angle that runs from minus half a turn
    corrections: tuple[tuple[int, float], ...] = ()  # a counter's: from each time on, so much more undoes its resets
    jumps: tuple[int, ...] = ()  # a counter's: the times at which it lost its count
    words_in_use: tuple[tuple[int, int], ...] = ()  # a label's: from each time on, so many of its words are

    @property
    def filled_column(self) -> str:
        return f"{self.column}_filled"

    @property
    def fill_group(self) -> str:
        return ANALYSER if self.analyser else CONTINUOUS

    @property
    def is_quantity(self) -> bool:
        return self.kind in (Kind.MEASUREMENT, Kind.AMOUNT)

    @property
    def is_discrete(self) -> bool:
        """Nothing lies between two of its values."""
        return self.kind in (Kind.STATE, Kind.LABEL)

    @property
    def adds_up(self) -> bool:
        """Its total is in its own unit."""
        return self.kind in (Kind.COUNTER, Kind.AMOUNT)

    @property
    def has_total(self) -> bool:
        return self.adds_up or (self.kind is Kind.MEASUREMENT and bool(integral_of(self.unit)))

    @property
    def looks_back(self) -> bool:
        """A counter's reading is of an instant, and a change is reported when it happens."""
        return bool(self.stamps_end) and not (self.kind is Kind.COUNTER or self.reported_by or self.formula)

    @property
    def is_held(self) -> bool:
        """Its value stands until its next, and does not move towards it."""
        return self.analyser or self.is_stepped or self.is_discrete

    @property
    def traits(self) -> SourceTraits:
        return BIRTH_FORMAT if self.usual_interval_seconds is None and not self.formula else ANY_OTHER

    @property
    def has_mean(self) -> bool:
        return self.is_quantity or self.kind is Kind.ANGLE or self.is_switch

    def until(self, time_us: int) -> Self:
        """Without what would change with later readings, and has no bearing on the tag's values up to that time."""
        changes: dict[str, object] = {"corrections": tuple(each for each in self.corrections if each[0] <= time_us)}
        if self.reported_by and not self.analyser:
            changes |= {
                "interval_us": 0,
                "longest_step_us": 0,
                "usual_interval_seconds": self.usual_interval_seconds and 1.0,
            }
        if self.words_in_use:
            changes["words"] = self.words[: max((n for since, n in self.words_in_use if since <= time_us), default=1)]
        return self.model_copy(update=changes | {"jumps": (), "words_in_use": (), "described_at": ""})

    def keeps_up_with(self, grid_interval_us: float) -> bool:
        """So that nearly every cell has a reading when all is well."""
        return self.interval_us < 2 * grid_interval_us and not self.reported_by

    def is_quicker_than(self, grid_interval_us: int) -> bool:
        """So that a cell is the mean of several of its readings."""
        return 2 * self.interval_us <= grid_interval_us and not (
            self.is_held or self.traits.declares_interval or self.formula
        )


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
        same_clock = (self.clock, self.interval_seconds) == (other.clock, other.interval_seconds)
        return same_clock and not self.changed_units(other)

    def changed_units(self, other: Self) -> list[str]:
        return [name for name, unit in other.units.items() if self.units.get(name, unit) != unit]


class Session(BaseModel):
    """A stretch in which a Sparkplug node or device, or an origin, reported its every change."""

    scope: str
    start_ms: int
    end_ms: int
    ended_by: str


def sessions_within(sessions: Iterable[Session], span: tuple[int, int]) -> list[Session]:
    """Those that bear on a time in microseconds. Each scope's last ends just after it, however long it went on."""
    first_ms, last_ms, by_scope = span[0] // MILLISECOND, span[1] // MILLISECOND + 1, dict[str, list[Session]]()
    for session in sorted(sessions, key=lambda session: session.start_ms):
        own = by_scope.setdefault(session.scope, [])
        if session.start_ms <= first_ms and all(each.end_ms < first_ms for each in own):
            own.clear()
        if not own or own[-1].end_ms <= last_ms or session.start_ms <= last_ms:
            own.append(session)

    def cut_short(session: Session) -> Session:
        end_ms = max(session.start_ms, last_ms) + 1
        is_over = session.end_ms <= last_ms or (session.end_ms < end_ms and session.ended_by != PAUSE)
        return session if is_over else session.model_copy(update={"end_ms": end_ms, "ended_by": END_OF_CAPTURE})

    return [cut_short(session) for own in by_scope.values() for session in own]


class Origin(BaseModel):
    """Files that share tags, and so come from one logger, historian or publisher."""

    files: set[str]
    tags: set[str]

    @field_serializer("files", "tags")
    def _in_order(self, names: set[str]) -> list[str]:
        return sorted(names)


class TableNotes(BaseModel):
    """What the user should know of the tag table."""

    unknown_columns: list[str]
    unknown_tags: list[str]
    relabelled: list[str]  # tags that it gives another unit than their source does


class Contract(BaseModel):
    plant: str
    simulated: bool
    tags: list[Column]
    regimes: list[Regime]
    sources: list[str]  # stream, export, sparkplug, mqtt
    sessions: list[Session]
    origins: list[Origin]
    suited: AutoValues  # what the settings that are `auto` stand for
    table_notes: TableNotes
    topic_times: TopicTimes = TopicTimes()
    facts: list[str] = []  # the columns of exports that never change, and are no tags
    newest_regime: int = -1  # the last that has readings, once tables/kinds.py has looked

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate_json(Path(path).read_bytes())

    @property
    def has_birth_format(self) -> bool:
        return "stream" in self.sources

    @property
    def traits(self) -> SourceTraits:
        """The other sources join a birth's grid."""
        return BIRTH_FORMAT if self.has_birth_format else ANY_OTHER

    @property
    def tag_type(self) -> pl.Enum:
        return pl.Enum([tag.name for tag in self.tags])

    @property
    def continuous(self) -> list[Column]:
        return [tag for tag in self.tags if not tag.analyser]

    @property
    def inferred(self) -> list[Column]:
        """The tags that are taken for more than measurements, although the tag table does not say so."""
        return [
            tag for tag in self.tags if tag.kind is not Kind.MEASUREMENT and not (tag.is_kind_stated or tag.formula)
        ]

    @property
    def left_unstamped(self) -> list[Column]:
        """The tags whose source has one that is stamped at its end, while the tag table says nothing of theirs."""
        ending = {tag.name for tag in self.tags if tag.looks_back}
        beside = {name for origin in self.origins if origin.tags & ending for name in origin.tags}
        return [tag for tag in self.tags if tag.name in beside and tag.stamps_end is None]

    @property
    def clock(self) -> tuple[datetime | None, float]:
        """The newest."""
        return self.regimes[self.newest_regime].clock

    @property
    def reviewed(self) -> NDArray[np.bool_]:
        """Regimes by tags: the readings that can share a figure with the newest, by their clock and their unit."""
        newest = {
            name: unit
            for regime in [*self.regimes, self.regimes[self.newest_regime]]
            for name, unit in regime.units.items()
        }
        result = np.zeros((len(self.regimes), len(self.tags)), bool)
        for row, regime in zip(result, self.regimes, strict=True):
            if regime.clock == self.clock:
                row[:] = [regime.units.get(tag.name) in (None, newest.get(tag.name)) for tag in self.tags]
        return result

    @property
    def tags_with_older_unit(self) -> list[str]:
        on_clock = self.reviewed[[regime.clock == self.clock for regime in self.regimes]]
        return [tag.name for tag, kept in zip(self.tags, on_clock.T, strict=True) if not kept.all()]

    def on_its_clock(self, wall_us: int) -> int:
        epoch, acceleration = self.clock
        epoch_us = round(epoch.timestamp() * SECOND) if epoch else 0
        return round(epoch_us + (wall_us - epoch_us) * acceleration) if epoch else wall_us

    def require_tags(self, setting: str, names: Iterable[str]) -> None:
        declared = {tag.name for tag in self.tags}
        for name in names:
            if name not in declared:
                raise Refusal(
                    f"the setting `{setting}` names `{name}`, which no birth declares. "
                    f"Spell it as the birth does, such as `{self.tags[0].name}`."
                )
