"""What every decoder makes of a file, a block at a time, and the files that hold it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import polars as pl

from scripts.formats import parts
from scripts.formats.files import SET_ASIDE
from scripts.formats.packed import PackedRecords, records_to
from scripts.formats.packed_tables import PackedTable, packed_to
from scripts.formats.parquet import parts_to
from scripts.plant.ingest.value_counts import count_values
from scripts.plant.model.headers import Header, write_headers
from scripts.plant.model.readings import MESSAGES, READINGS
from scripts.plant.model.wide import WideReadings


@dataclass(frozen=True)
class Block:
    """Some whole messages of one file. The readings' `message` counts from this block's first."""

    messages: pl.DataFrame
    readings: pl.DataFrame
    rejected: pl.DataFrame
    wide: WideReadings = field(default_factory=WideReadings.none)  # more of its readings


class SavedBlock(NamedTuple):
    readings: PackedTable
    wide: WideReadings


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
        records_to(outputs.readings) as add_readings,
        parts_to(outputs.rejected, SET_ASIDE) as add_rejected,
    ):
        for block in blocks:
            add_messages(block.messages)
            add_rejected(block.rejected)
            if len(block.readings) or block.wide.tags:
                readings = PackedTable.of(block.readings.with_columns(pl.col("message") + count), READINGS)
                add_readings(SavedBlock(readings, replace(block.wide, first_message=count)), len(block.readings))
                count_values(block.readings, block.wide, header_of[block.messages["file"][0]])
            count += len(block.messages)


def saved_readings(
    path: str, progress: Callable[[float], None] = lambda _: None
) -> Iterator[tuple[pl.DataFrame, WideReadings]]:
    """Each block's, whose `message` counts from the job's first. Small blocks come several at a time."""
    saved, waiting = PackedRecords(path), list[pl.DataFrame]()
    for number in range(len(saved)):
        packed, wide = saved.read(number, SavedBlock)
        if waiting and (wide.tags or 2 * sum(map(len, waiting)) >= parts.PART_ROWS):
            yield pl.concat(waiting, rechunk=True), WideReadings.none()
            waiting = []
        if wide.tags:
            yield packed.table(READINGS), wide
        else:
            waiting.append(packed.table(READINGS))
        progress((number + 1) / len(saved))
    if waiting:
        yield pl.concat(waiting, rechunk=True), WideReadings.none()
