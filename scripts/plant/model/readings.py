"""What every decoder hands to validation: a header for each file, its messages, and their readings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from scripts.formats.files import UTC_TIME, read_json, write_json, write_parquet
from scripts.formats.parquet import parts_to

TEXT = pl.Categorical()
MESSAGES = pl.Schema(
    {"file": pl.String(), "line": pl.Int64(), "plant": pl.String(), "server_time": UTC_TIME, "received_at": UTC_TIME}
    | {"seq": pl.Int64(), "is_historical": pl.Boolean()}
)
# `message` is a row of the messages. `fault` is a reason for quarantine that only the decoder can see.
READINGS = pl.Schema(
    {"message": pl.Int64(), "tag": TEXT, "value": pl.Float64(), "status": TEXT, "event_time": UTC_TIME}
    | dict.fromkeys(["value_text", "time_text", "fault"], TEXT)
)
REJECTED = pl.Schema({"file": pl.String(), "line": pl.Int64(), "reason": pl.String(), "text": pl.String()})


@dataclass
class Header:
    """What a file holds besides its readings."""

    file: str
    births: list[dict[str, Any]] = field(default_factory=list)
    messages: Counter[str] = field(default_factory=Counter)
    first_arrival: datetime | None = None
    first_rejection: str | None = None
    damaged_birth: str | None = None
    ignored_columns: list[str] = field(default_factory=list)
    sessions: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Block:
    """Some whole messages. The readings' `message` counts from this block's first."""

    messages: pl.DataFrame
    readings: pl.DataFrame
    rejected: pl.DataFrame


def save(blocks: Iterable[Block], headers: list[Header], outputs: Any) -> None:
    """The headers are written last, once reading the blocks has filled them in."""
    rejected, count = [REJECTED.to_frame()], 0
    with parts_to(outputs.messages, MESSAGES) as add_messages, parts_to(outputs.readings, READINGS) as add_readings:
        for block in blocks:
            add_messages(block.messages)
            add_readings(block.readings.with_columns(pl.col("message") + count))
            rejected.append(block.rejected)
            count += len(block.messages)
    write_parquet(pl.concat(rejected), outputs.rejected)
    write_json([vars(header) for header in headers], outputs.header)


def read_headers(paths: Iterable[str]) -> list[dict[str, Any]]:
    return [header for path in paths for header in read_json(path)]
