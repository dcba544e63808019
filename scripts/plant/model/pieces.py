"""The index that validation writes beside its tables, so that a partition's job reads only what it needs.

A piece is a run of one file's messages under one birth. Its readings are stored in row groups, by period of event time.
A group of valid ones has the same number in the file of readings and in the file of their runs.
"""

from dataclasses import dataclass
from datetime import datetime

from scripts.plant.model.summaries import ClockGap


@dataclass(frozen=True)
class RowGroup:
    oldest_us: int
    newest_us: int
    readings: int


@dataclass(frozen=True)
class Piece:
    file: str
    birth: str  # its id
    source: str | None  # what the birth was inferred from
    epoch: datetime | None
    first_arrival: datetime | None  # an export has none
    last_arrival: datetime | None
    replayed_messages: int
    live_gap: ClockGap | None  # the valid reading that was oldest when it was sent
    replayed_gap: ClockGap | None
    valid: list[RowGroup]
    quarantined: list[RowGroup]

    @property
    def newest_us(self) -> int | None:
        return max((group.newest_us for group in self.valid), default=None)

    @property
    def valid_readings(self) -> int:
        return sum(group.readings for group in self.valid)
