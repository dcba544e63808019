"""Save what a decoder found as the four files that validation reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from scripts.formats.files import SET_ASIDE
from scripts.formats.packed_tables import packed_to
from scripts.formats.parquet import parts_to
from scripts.plant.ingest.value_counts import count_values
from scripts.plant.model.headers import Header, write_headers
from scripts.plant.model.readings import MESSAGES, READINGS


@dataclass(frozen=True)
class Block:
    """Some whole messages of one file. The readings' `message` counts from this block's first."""

    messages: pl.DataFrame
    readings: pl.DataFrame
    rejected: pl.DataFrame


class Outputs(Protocol):
    messages: str
    readings: str
    rejected: str
    header: str


def save(blocks: Iterable[Block], headers: list[Header], outputs: Outputs) -> None:
    """The headers are written last, once reading the blocks has filled them in."""
    save_tables(blocks, headers, outputs)
    write_headers(headers, outputs.header)


def save_tables(blocks: Iterable[Block], headers: list[Header], outputs: Outputs) -> None:
    count, header_of = 0, {header.file: header for header in headers}
    with (
        packed_to(outputs.messages, MESSAGES) as add_messages,
        packed_to(outputs.readings, READINGS) as add_readings,
        parts_to(outputs.rejected, SET_ASIDE) as add_rejected,
    ):
        for block in blocks:
            add_messages(block.messages)
            add_readings(block.readings.with_columns(pl.col("message") + count))
            add_rejected(block.rejected)
            count += len(block.messages)
            if len(block.messages):
                count_values(block.readings, header_of[block.messages["file"][0]])
