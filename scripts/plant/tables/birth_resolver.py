"""Which birth governs each message, and the window in which its readings' times must fall."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.plant.model.birth import Birth
from scripts.plant.model.headers import Header, births_of_one_plant
from scripts.plant.tables.validate_readings import Validation
from scripts.units import MINUTE, MINUTES_PER_HOUR, SECOND

# Plant time is clipped to the years 1 to 9999, which a wild receivedAt at a high acceleration would leave.
CALENDAR = (-62_135_596_800.0 * SECOND, 253_402_300_799.0 * SECOND)
LINES_PER_FILE = 2**40  # more than any has, so that a file and a line make one number


class BirthResolver:
    """A birth governs the messages after it. The first also governs those before it."""

    def __init__(self, headers: Sequence[Header], settings: Validation) -> None:
        found, self._settings = births_of_one_plant(headers, settings.plant), settings
        self._plant, births = found.plant, found.births
        self._began = min((header.first_arrival for header in headers if header.first_arrival), default=None)
        self._file_starts = {header.file: index * LINES_PER_FILE for index, header in enumerate(headers)}
        changes = [each for index, each in enumerate(births) if not index or each.birth != births[index - 1].birth]
        self._births = [change.birth for change in changes]
        self._later_starts = np.array(
            [self._file_starts[change.file] + change.line for change in changes[1:]], np.int64
        )

    def split(self, messages: pl.DataFrame) -> Iterator[tuple[Birth, pl.DataFrame]]:
        """Each run of one file's messages under one birth, with `ours`, `received_plant`, `opens` and `closes`."""
        first = 0
        for length, file in messages["file"].rle().struct.unnest().iter_rows():
            own, first = messages.slice(first, length), first + length
            governing = np.searchsorted(self._later_starts, self._file_starts[file] + own["line"].to_numpy(), "right")
            edges = [0, *(np.flatnonzero(np.diff(governing)) + 1).tolist(), length]
            for start, end in pairwise(edges):
                birth = self._births[governing[start]]
                ours = own[start:end].with_columns(ours=(pl.col("plant") == self._plant).fill_null(True))
                yield birth, with_window(ours, birth, self._began, self._settings)


def on_plant_clock(wall: pl.Expr, birth: Birth) -> pl.Expr:
    """plantEpoch + (wall − plantEpoch) × accelerationFactor."""
    if birth.plant_epoch is None or birth.acceleration_factor == 1:
        return wall
    epoch = pl.lit(birth.plant_epoch).dt.epoch("us")
    plant = epoch + (wall.dt.epoch("us") - epoch) * birth.acceleration_factor
    return plant.clip(*CALENDAR).round().cast(pl.Int64).cast(UTC_TIME)


def with_window(messages: pl.DataFrame, birth: Birth, began: datetime | None, settings: Validation) -> pl.DataFrame:
    """The collection window closes at the arrival and opens one backlog earlier, each widened by the clock's slack.

    A broker queues messages for a collector that is away. So a message that says it was sent earlier than it
    arrived is believed, but only as far back as the collection's first arrival.
    """
    slack = settings.clock_slack_minutes * MINUTE * birth.acceleration_factor
    arrived = pl.col("received_plant").dt.epoch("us")
    queued = pl.max_horizontal(pl.col("server_time"), on_plant_clock(pl.lit(began, UTC_TIME), birth)).dt.epoch("us")
    sent = pl.when(pl.col("server_time").is_null()).then(arrived).otherwise(pl.min_horizontal(arrived, queued))
    return messages.with_columns(received_plant=on_plant_clock(pl.col("received_at"), birth)).with_columns(
        opens=sent - settings.backlog_hours * MINUTES_PER_HOUR * MINUTE - slack, closes=arrived + slack
    )
