"""Check one decode job's readings against their births, and store the valid ones by period (model/pieces.py)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.packed import PackedRecords, append_record
from scripts.formats.packed_tables import PackedParts, PackedTable, packed_to
from scripts.formats.parts import PART_ROWS
from scripts.formats.prefetch import ahead
from scripts.formats.records import write_json
from scripts.plant.ingest.blocks import saved_readings
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.arrays import Ints, microseconds, spread, times
from scripts.plant.model.birth import Birth
from scripts.plant.model.by_tag import bounds_of
from scripts.plant.model.coverage import STRAY_TIME
from scripts.plant.model.headers import read_headers
from scripts.plant.model.pieces import Piece, RowGroup
from scripts.plant.model.readings import (
    MESSAGES,
    OF_MESSAGE,
    QUARANTINED,
    RUNS,
    SAMPLE,
    SAMPLE_READINGS,
    VALID,
)
from scripts.plant.model.summaries import ClockGap
from scripts.plant.model.wide import WideReadings
from scripts.plant.tables.birth_resolver import CALENDAR, BirthResolver
from scripts.plant.tables.validate_readings import Validation
from scripts.plant.tables.validated import ValidGroup
from scripts.plant.tables.validator import WINDOW, ValidatedPiece, Validator
from scripts.units import MINUTE, SECOND
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

UNTIMELY = ["unreadable event time", "outside collection window", STRAY_TIME]
GROUP_READINGS_PER_TAG = 2**13  # so that a batch of many narrow files need not hold much more of each


def check(job: Job, settings: Validation) -> Iterator[ValidatedPiece]:
    if not len(PackedRecords(job.input.readings)):  # a day of other messages only needs no birth
        return
    headers, table = read_headers(job.input.headers), read_tag_tables(job.input.tags, settings.decimal_mark)
    resolver, all_messages = BirthResolver(headers, settings), PackedParts(job.input.messages, MESSAGES)
    for part, wide in ahead(saved_readings(job.input.readings, journal.progress)):
        message = part["message"].to_numpy()
        first, stop = (
            (wide.first_message, wide.first_message + len(wide.time_us))
            if wide.tags
            else (int(message[0]), int(message[-1]) + 1)
        )
        for birth, messages in resolver.split(all_messages.rows(first, stop)):
            start, end = np.searchsorted(message, [first, first + len(messages)]).tolist()
            own = [header for header in headers if header.file == messages["file"][0]]
            readings = part[start:end].with_columns(pl.col("message") - first)
            matrix = replace(wide.of_messages(first, first + len(messages)), first_message=0)
            yield Validator(birth, messages, own, table, settings).piece(readings, matrix)
            first += len(messages)


def period_us(birth: Birth) -> int:
    """A length of time in which this plant has about PART_ROWS readings.

    It is a power of two, and periods count from 1970, so those of different sources nest whatever their lengths.
    """
    per_us = sum(1 / ((tag.usual_interval_seconds or birth.sample_interval_seconds) * SECOND) for tag in birth.tags)
    return int(2 ** min(max(round(math.log2(PART_ROWS / per_us)), 0), 60)) if per_us else 2**60


def row_groups(time_us: Ints, readings_before: Ints, birth: Birth) -> Iterator[tuple[int, int]]:
    """The first and the stop of each, among rows in time order."""
    periods, sizes = time_us // period_us(birth), readings_before // (GROUP_READINGS_PER_TAG * max(len(birth.tags), 1))
    cuts = np.flatnonzero((np.diff(periods) != 0) | (np.diff(sizes) != 0)) + 1
    return pairwise([0, *cuts.tolist(), len(time_us)] if len(time_us) else [])


def valid_groups(piece: ValidatedPiece) -> Iterator[tuple[ValidGroup, pl.DataFrame]]:
    """For each: its readings, and their runs."""
    (message, time_us, counts), valid = piece.runs, piece.valid
    frontier = pl.col("newest").cum_max().forward_fill().shift()
    runs = spread(piece.messages.select("line", *OF_MESSAGE, "received_plant", frontier=frontier), message)
    runs, bounds = runs.with_columns(times("event_time", time_us), readings=counts), bounds_of(counts)
    for first, last in row_groups(time_us, bounds[:-1], piece.birth):
        if isinstance(valid, WideReadings):
            yield ValidGroup(wide=valid.of_messages(message[first], message[last - 1] + 1)), runs[first:last]
        else:
            yield ValidGroup(PackedTable.of(valid[int(bounds[first]) : int(bounds[last])], VALID)), runs[first:last]


def quarantined_groups(piece: ValidatedPiece) -> Iterator[pl.DataFrame]:
    of_message = piece.messages.select("line", *OF_MESSAGE, "newest")[piece.quarantined["message"]]
    # A reading whose own time is unusable most likely belongs to the sample that the rest of its message carries.
    sample_time = pl.when(pl.col("reason").is_in(UNTIMELY)).then("newest").otherwise("event_time")
    rows = piece.quarantined.hstack(of_message).with_row_index("place").with_columns(sample_time=sample_time)
    time, nearby = pl.col("sample_time").dt.epoch("us"), piece.messages["newest"].dt.epoch("us").max()
    filed_at = pl.coalesce(time, pl.lit(nearby, pl.Int64), time.max(), 0).clip(*map(int, CALENDAR)).cast(UTC_TIME)
    rows = rows.with_columns(filed_at=filed_at).sort("filed_at", "place")
    for first, last in row_groups(microseconds(rows["filed_at"]), np.arange(len(rows)), piece.birth):
        yield rows[first:last]


def stored(times: pl.Series, readings: int) -> RowGroup:
    oldest, newest = times.to_physical().gather([0, -1])
    return RowGroup(oldest, newest, readings)


def largest_gap(piece: ValidatedPiece, replayed: bool) -> ClockGap | None:
    """The valid reading that was oldest when it was sent. Repeats count: they are what an analyser's gap is made of."""
    gap = (pl.col("server_time") - pl.col("oldest")).dt.total_microseconds() / MINUTE
    gaps = piece.messages.select(pl.when(pl.col("is_historical").fill_null(False) == replayed).then(gap)).to_series()
    if not gaps.count():
        return None
    largest = (gaps == gaps.max()).arg_true()
    own = piece.valid_table.filter(pl.col("message").is_in(largest.cast(pl.Int64).implode()))
    oldest = own.group_by("message").agg(pl.col("tag").get(pl.col("event_time").arg_min()).cast(pl.String))
    return ClockGap(min(oldest["tag"]), gaps[largest[0]])


def entry(piece: ValidatedPiece, valid: list[RowGroup], quarantined: list[RowGroup]) -> Piece:
    return Piece(
        file=piece.messages["file"][0],
        birth=piece.birth.id,
        source=piece.birth.inferred_from,
        epoch=piece.birth.plant_epoch,
        first_arrival=piece.messages["received_at"][0],
        last_arrival=piece.messages["received_at"][-1],
        replayed_messages=int(piece.messages["is_historical"].sum()),
        live_gap=largest_gap(piece, replayed=False),
        replayed_gap=largest_gap(piece, replayed=True),
        valid=valid,
        quarantined=quarantined,
    )


def first_readings(piece: ValidatedPiece, count: int) -> pl.DataFrame:
    valid = piece.valid_table.drop_nulls("value").sort("message", maintain_order=True).head(count)
    with_window = valid.hstack(piece.messages.select(WINDOW)[valid["message"]])
    return with_window.with_columns(birth=pl.lit(piece.birth.id)).select(SAMPLE.names()).cast(SAMPLE)


def main(job: Job) -> None:
    pieces, sample = [], SAMPLE.to_frame()
    with (
        Path(job.output.valid).open("wb") as valid_file,
        packed_to(job.output.runs, RUNS) as add_runs,
        packed_to(job.output.quarantined, QUARANTINED) as add_quarantined,
    ):
        for piece in ahead(check(job, typed(Validation, job.params.settings))):
            valid, quarantined = [], []
            for readings, runs in valid_groups(piece):
                valid.append(stored(runs["event_time"], int(runs["readings"].sum())))
                append_record(readings, valid[-1].readings, valid_file)
                add_runs(runs)
            for rows in quarantined_groups(piece) if len(piece.quarantined) else ():
                add_quarantined(rows)
                quarantined.append(stored(rows["filed_at"], len(rows)))
            pieces.append(entry(piece, valid, quarantined))
            if len(sample) < SAMPLE_READINGS:
                sample = sample.vstack(first_readings(piece, SAMPLE_READINGS - len(sample)))
    write_parquet(sample, job.output.sample)
    write_json(pieces, job.output.pieces)


if __name__ == "__main__":
    run(main)
