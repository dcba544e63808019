"""Check one decode job's readings against their births, and store the valid ones by period (model/pieces.py)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.packed import PackedRecords
from scripts.formats.packed_tables import PackedParts, packed_to
from scripts.formats.parts import PART_ROWS
from scripts.formats.prefetch import ahead
from scripts.formats.records import write_json
from scripts.plant.ingest.blocks import saved_readings
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.arrays import Ints, indices, microseconds, spread
from scripts.plant.model.birth import Birth
from scripts.plant.model.contract import Kind
from scripts.plant.model.coverage import STRAY_TIME
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.pieces import Piece, RowGroup
from scripts.plant.model.readings import (
    MESSAGES,
    OF_MESSAGE,
    QUARANTINED,
    RUNS,
    SAMPLE,
    SAMPLE_READINGS,
    TEXT,
    VALID,
)
from scripts.plant.model.summaries import ClockGap
from scripts.plant.model.tag_table import TagTable
from scripts.plant.model.wide import WideReadings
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


@dataclass(frozen=True)
class Validator:
    """For a run of one file's messages under one birth."""

    birth: Birth
    messages: pl.DataFrame
    headers: Sequence[Header]  # of that file
    table: TagTable
    settings: Validation

    def piece(self, readings: pl.DataFrame, wide: WideReadings) -> ValidatedPiece:
        suspects = self._suspects(wide)
        judged = self._judged(self._in_reading_order(readings, wide.only(suspects.__contains__).long()))
        plain = wide.only(lambda tag: tag not in suspects).long().with_columns(state=pl.lit(None, TEXT))
        columns = ["message", "event_time", *VALID]
        valid = judged.select(*columns, "reason").filter(pl.col("reason").is_null())
        valid = self._in_reading_order(valid.select(columns), plain.select(columns))
        return ValidatedPiece(self.birth, with_spans(self.messages, valid), valid, judged.drop_nulls("reason"))

    def _suspects(self, wide: WideReadings) -> set[str]:
        """The tags that are judged reading by reading. Any other's are valid, since its extremes are."""
        if not wide.tags:
            return set()
        heirs, extremes = heirs_in(self.birth, self.table), wide.extremes()
        return {*extremes["tag"].filter(self._judged(extremes)["reason"].is_not_null()), *heirs, *heirs.values()}

    def _judged(self, readings: pl.DataFrame) -> pl.DataFrame:
        windows = spread(self.messages.select(WINDOW), readings["message"].to_numpy())
        readings = with_states(without_strays(readings, self.headers), self.headers, self.table)
        readings = renamed(readings, heirs_in(self.birth, self.table))
        return validate(readings.hstack(windows).rechunk(), self.table.applied_to(self.birth), self.settings)

    def _in_reading_order(self, one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        """Of two tables that share a wide export's rows. Its birth has the tags in the order of its columns."""
        if not (len(one) and len(other)):
            return other if len(other) else one
        both, declared = pl.concat([one, other], rechunk=True), pl.Enum([tag.name for tag in self.birth.tags])
        place = both["message"].to_numpy() * (len(self.birth.tags) + 1) + indices(both["tag"], declared)
        return spread(both, np.argsort(place, kind="stable"))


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
        for birth, messages in resolver.split(all_messages.rows(first, stop)):  # only one, of a wide export's rows
            start, end = np.searchsorted(message, [first, first + len(messages)]).tolist()
            own = [header for header in headers if header.file == messages["file"][0]]
            readings = part[start:end].with_columns(pl.col("message") - first)
            yield Validator(birth, messages, own, table, settings).piece(readings, replace(wide, first_message=0))
            first += len(messages)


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


def heirs_in(birth: Birth, table: TagTable) -> dict[str, str]:
    """The name that each tag now has, if it is another."""
    return {tag.name: name for tag in birth.tags if (name := table.current_name(tag.name)) != tag.name}


def renamed(readings: pl.DataFrame, heirs: Mapping[str, str]) -> pl.DataFrame:
    return readings.with_columns(pl.col("tag").cast(pl.String).replace(heirs).cast(TEXT)) if heirs else readings


def run_starts(*columns: Ints) -> Ints:
    """The rows in which any of the columns changes, and the first."""
    changes = reduce(np.logical_or, (column[1:] != column[:-1] for column in columns))
    return np.flatnonzero(np.append(len(columns[0]) > 0, changes))


def with_spans(messages: pl.DataFrame, valid: pl.DataFrame) -> pl.DataFrame:
    message, time = valid["message"].to_numpy(), microseconds(valid["event_time"])
    firsts = run_starts(message)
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
    starts = run_starts(time, message)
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
