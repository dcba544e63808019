"""The index that validation writes beside its tables, so that later rules read only what they need.

A piece is a run of one file's messages under one birth. Its valid readings are stored by period of event time, each
period as a batch: one row group in the file of readings, and the one of the same number in the file of their runs.
"""

from dataclasses import dataclass
from datetime import datetime

from scripts.plant.model.summaries import ClockGap


@dataclass(frozen=True)
class PeriodBatch:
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
    batches: list[PeriodBatch]

    @property
    def newest_us(self) -> int | None:
        return max((batch.newest_us for batch in self.batches), default=None)
