"""Check one decode job's readings against their births, and store the valid ones by period (model/pieces.py)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.packed_tables import PackedParts, packed_to
from scripts.formats.parts import PART_ROWS
from scripts.formats.prefetch import ahead
from scripts.formats.records import write_json
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.arrays import Ints, microseconds, spread
from scripts.plant.model.birth import Birth
from scripts.plant.model.contract import Kind
from scripts.plant.model.coverage import STRAY_TIME
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.pieces import Piece, RowGroup
from scripts.plant.model.readings import (
    MESSAGES,
    OF_MESSAGE,
    QUARANTINED,
    READINGS,
    RUNS,
    SAMPLE,
    SAMPLE_READINGS,
    TEXT,
    VALID,
)
from scripts.plant.model.summaries import ClockGap
from scripts.plant.model.tag_table import TagTable
from scripts.plant.tables.birth_resolver import CALENDAR, BirthResolver
from scripts.plant.tables.validate_readings import Validation, validate
from scripts.units import MINUTE, SECOND
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

UNTIMELY = ["unreadable event time", "outside collection window", STRAY_TIME]
GROUP_READINGS_PER_TAG = 2**13  # so that a batch of many narrow files need not hold much more of each
WINDOW = ["ours", "opens", "closes"]


@dataclass(frozen=True)
class ValidatedPiece:
    """One piece. A reading's `message` is a row of these messages."""

    birth: Birth
    messages: pl.DataFrame  # each with the `oldest` and the `newest` event time of its valid readings
    valid: pl.DataFrame
    quarantined: pl.DataFrame


def check(job: Job, settings: Validation) -> Iterator[ValidatedPiece]:
    if not len(all_readings := PackedParts(job.input.readings, READINGS)):
        return  # a day of other messages only needs no birth
    headers, table = read_headers(job.input.headers), read_tag_tables(job.input.tags, settings.decimal_mark)
    resolver, all_messages = BirthResolver(headers, settings), PackedParts(job.input.messages, MESSAGES)
    for part in ahead(all_readings.each(progress=journal.progress)):
        first, last = part["message"][0], part["message"][-1]
        for birth, messages in resolver.split(all_messages.rows(first, last + 1)):
            start, end = np.searchsorted(part["message"].to_numpy(), [first, first + len(messages)]).tolist()
            readings = part[start:end].with_columns(pl.col("message") - first)
            first += len(messages)
            windows = spread(messages.select(WINDOW), readings["message"].to_numpy())
            own = [header for header in headers if header.file == messages["file"][0]]
            readings = renamed(with_states(without_strays(readings, own), own, table), birth, table)
            judged = validate(readings.hstack(windows).rechunk(), table.applied_to(birth), settings)
            valid = judged.select("message", "event_time", *VALID, "reason").filter(pl.col("reason").is_null())
            yield ValidatedPiece(birth, with_spans(messages, valid), valid, judged.drop_nulls("reason"))


def without_strays(readings: pl.DataFrame, headers: Sequence[Header]) -> pl.DataFrame:
    """An export has no collection window. Its readings outside the period that it covers get a `fault`."""
    for period in (header.period for header in headers if header.period):
        is_stray = ~pl.col("event_time").dt.epoch("us").is_between(period.first_us, period.last_us)
        readings = readings.with_columns(fault=pl.when(is_stray).then(pl.lit(STRAY_TIME, TEXT)).otherwise("fault"))
    return readings


def with_states(readings: pl.DataFrame, headers: Sequence[Header], table: TagTable) -> pl.DataFrame:
    """Add `state`: the text of each reading that could be one, as far as its own file shows (tables/words.py)."""
    words = [
        (tag, word)
        for header in headers
        for tag, own in header.words.items()
        if sum(own.values()) >= header.numbers[tag] or table.row_of(tag).kind is Kind.STATE
        for word in own
    ]
    known = (
        pl.DataFrame(words, {"tag": TEXT, "value_text": TEXT}, orient="row").unique().with_columns(state="value_text")
    )
    if known.is_empty():
        return readings.with_columns(state=pl.lit(None, TEXT))
    return readings.join(known, on=["tag", "value_text"], how="left", maintain_order="left")


def renamed(readings: pl.DataFrame, birth: Birth, table: TagTable) -> pl.DataFrame:
    heirs = {tag.name: name for tag in birth.tags if (name := table.current_name(tag.name)) != tag.name}
    return readings.with_columns(pl.col("tag").cast(pl.String).replace(heirs).cast(TEXT)) if heirs else readings


def with_spans(messages: pl.DataFrame, valid: pl.DataFrame) -> pl.DataFrame:
    message, time = valid["message"].to_numpy(), microseconds(valid["event_time"])
    firsts = np.flatnonzero(np.diff(message, prepend=-1))
    spans = {}
    for name, extreme in [("oldest", np.minimum), ("newest", np.maximum)]:
        unknown = pl.repeat(None, len(messages), dtype=pl.Int64, eager=True)
        spans[name] = unknown.scatter(message[firsts], extreme.reduceat(time, firsts)).cast(valid["event_time"].dtype)
    return messages.with_columns(**spans)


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


def valid_groups(piece: ValidatedPiece) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """For each: its readings, and their runs. Readings of one time stay in the order of their arrival."""
    valid = (
        piece.valid if piece.valid["event_time"].is_sorted() else piece.valid.sort("event_time", maintain_order=True)
    )
    time, message = microseconds(valid["event_time"]), valid["message"].to_numpy()
    starts = np.flatnonzero((np.diff(time, prepend=0) != 0) | (np.diff(message, prepend=-1) != 0))
    frontier = pl.col("newest").cum_max().forward_fill().shift()
    runs = piece.messages.select("line", *OF_MESSAGE, "received_plant", frontier=frontier)[
        message[starts]
    ].with_columns(
        event_time=valid["event_time"].gather(starts),
        readings=pl.Series(np.diff(starts, append=len(valid)), dtype=pl.Int64),
    )
    bounds = np.r_[starts, len(valid)]
    for first, last in row_groups(time[starts], starts, piece.birth):
        yield valid[int(bounds[first]) : int(bounds[last])], runs[first:last]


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
    own = piece.valid.filter(pl.col("message").is_in(largest.cast(pl.Int64).implode()))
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
    valid = piece.valid.drop_nulls("value").head(count)
    with_window = valid.hstack(piece.messages.select(WINDOW)[valid["message"]])
    return with_window.with_columns(birth=pl.lit(piece.birth.id)).select(SAMPLE.names()).cast(SAMPLE)


def main(job: Job) -> None:
    pieces, sample = [], SAMPLE.to_frame()
    with (
        packed_to(job.output.valid, VALID) as add_valid,
        packed_to(job.output.runs, RUNS) as add_runs,
        packed_to(job.output.quarantined, QUARANTINED) as add_quarantined,
    ):
        for piece in ahead(check(job, typed(Validation, job.params.settings))):
            valid, quarantined = [], []
            for readings, runs in valid_groups(piece):
                add_valid(readings)
                add_runs(runs)
                valid.append(stored(runs["event_time"], len(readings)))
            for readings in quarantined_groups(piece) if len(piece.quarantined) else ():
                add_quarantined(readings)
                quarantined.append(stored(readings["filed_at"], len(readings)))
            pieces.append(entry(piece, valid, quarantined))
            if len(sample) < SAMPLE_READINGS:
                sample = sample.vstack(first_readings(piece, SAMPLE_READINGS - len(sample)))
    write_parquet(sample, job.output.sample)
    write_json(pieces, job.output.pieces)


if __name__ == "__main__":
    run(main)
