"""Sort a capture's lines into ordinary messages, those that never carry readings, and those that cannot be read."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

import polars as pl

from scripts.formats.captures import MAY_BE_NO_ORDINARY_ONE, LineKind, decoder_of, instant, kind_of
from scripts.formats.files import UTC_TIME
from scripts.plant.ingest.envelope import Rejected
from scripts.plant.ingest.payloads.items import Objects, objects
from scripts.plant.ingest.payloads.messages import Message, message_in, messages_in
from scripts.plant.ingest.payloads.respelling import respell

Note = tuple[str, datetime]  # a topic and an arrival


@dataclass(frozen=True)
class ClassifiedMessages:
    messages: pl.DataFrame  # each one's `line`, `topic`, `received_at`, and whether it was `retained`
    payloads: Objects
    notes: list[Note]
    rejected: pl.DataFrame  # `line`, `text` and `reason`


def classify_messages(lines: pl.DataFrame, in_file: Collection[LineKind]) -> ClassifiedMessages:
    """It leaves out the lines that another decoder accounts for."""
    ordinary, notes = _sorted_out(lines, in_file)
    numbers, messages, rejections = messages_in(ordinary)
    table = pl.DataFrame(
        {
            "line": numbers,
            "topic": pl.Series([message.topic for message in messages], dtype=pl.String),
            "retained": pl.Series([message.retained for message in messages], dtype=pl.Boolean),
            "received_at": _arrivals(messages),
        }
    )
    is_timed, payloads = table["received_at"].is_not_null(), objects(map(attrgetter("payload"), messages))
    respell(payloads, table["received_at"])
    rejections += [(line, "receivedAt is not a time") for line in numbers.filter(~is_timed)]
    reasons = pl.DataFrame(rejections, {"line": pl.Int64, "reason": pl.String}, orient="row")
    rejected = lines.join(reasons, on="line", maintain_order="left")
    return ClassifiedMessages(table.filter(is_timed), payloads[is_timed.to_numpy()], notes, rejected)


def _sorted_out(lines: pl.DataFrame, in_file: Collection[LineKind]) -> tuple[pl.DataFrame, list[Note]]:
    doubtful, others, notes = lines, [], []
    if decoder_of(LineKind.UNKNOWN, in_file) is LineKind.MQTT:
        doubtful = lines.filter(pl.col("text").str.contains(MAY_BE_NO_ORDINARY_ONE))
    for text, line in doubtful.iter_rows():
        kind = kind_of(text)
        if decoder_of(kind, in_file) is not LineKind.MQTT:
            others.append(line)
        elif kind in (LineKind.PLANT_EVENT, LineKind.BATTERY) and (note := _as_note(text)):
            others.append(line)
            notes.append(note)
    return lines.filter(~pl.col("line").is_in(others)), notes


def _as_note(line: str) -> Note | None:
    with suppress(Rejected):
        message = message_in(line)
        if time := instant(message.received_at):
            return message.topic, time
    return None


def _arrivals(messages: Sequence[Message]) -> pl.Series:
    stamps = pl.Series([message.received_at for message in messages], dtype=pl.String)
    times = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC", strict=False)
    if len(unusual := times.is_null().arg_true()):
        return times.scatter(unusual, pl.Series(list(map(instant, stamps.gather(unusual))), dtype=UTC_TIME))
    return times
