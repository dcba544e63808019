"""Sparkplug B captures to readings, and the birth that their NBIRTHs and DBIRTHs add up to.

A birth's aliases hold across files, so each job saves its Decoder, and the next one goes on from there.
"""

import statistics
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from scripts.errors import Refusal
from scripts.formats import sparkplug
from scripts.formats.captures import LineKind, blank, decoder_of, kind_of, recorded
from scripts.formats.files import SET_ASIDE
from scripts.formats.lines import Chunk, texts_of
from scripts.formats.sparkplug_payload_pb2 import Payload
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.nodes import Nodes, Reading, sent_ms
from scripts.plant.ingest.reordering import NodeMessage, as_sent
from scripts.plant.ingest.resuming import Capture, decode_captures
from scripts.plant.model.arrays import microseconds
from scripts.plant.model.birth import MAX_TAGS, Birth
from scripts.plant.model.headers import BirthAt, Header, write_headers
from scripts.plant.model.readings import MESSAGES, READINGS
from scripts.plant.model.sampling import steps_between, sustained, usual_interval
from scripts.units import MILLISECOND, MILLISECONDS_PER_SECOND
from scripts.workflow.job import Job, run

RECEIVED = pl.Schema(  # as a Reading has them
    {"tag": pl.String(), "value": pl.Float64(), "status": pl.String(), "time_ms": pl.Int64()}
    | {"value_text": pl.String(), "fault": pl.String()}
)


class MessageRow(NamedTuple):
    file: str
    line: int
    plant: None
    server_time: int | None  # microseconds
    received_at: datetime
    seq: int
    is_historical: bool


@dataclass
class Gathered:
    """The rows of one block."""

    messages: list[MessageRow] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # of each message's readings
    rejected: list[tuple[str, int, str, str]] = field(default_factory=list)

    def add(self, found: list[Reading], payload: Payload, file: str, line: int, arrived: datetime) -> None:
        """A payload's historical readings and its live ones count as a message each."""
        sent = sent_ms(payload)
        sent_us = None if sent is None else sent * MILLISECOND
        for historical in (True, False):
            if own := [reading for reading in found if reading.is_historical == historical]:
                self.readings += own
                self.counts.append(len(own))
                self.messages.append(
                    MessageRow(file, line, None, sent_us, arrived, payload.seq % sparkplug.SEQ_WRAPS_AT, historical)
                )

    def block(self) -> Block:
        messages = pl.DataFrame(self.messages, dict(MESSAGES) | {"server_time": pl.Int64()}, orient="row")
        readings = pl.DataFrame({name: list(map(attrgetter(name), self.readings)) for name in RECEIVED}, RECEIVED)
        message = np.repeat(np.arange(len(self.counts)), np.array(self.counts, np.int64))
        readings = readings.with_columns(message=message, event_time=pl.col("time_ms") * MILLISECOND, time_text=None)
        rejected = pl.DataFrame(self.rejected, SET_ASIDE, orient="row")
        return Block(messages.cast(MESSAGES), readings.select(READINGS.names()).cast(READINGS), rejected)


def quickest_interval(readings: pl.DataFrame) -> float | None:
    """The usual seconds between the readings of the metric that reports most often."""
    times = readings.filter(pl.col("fault").is_null(), pl.col("value_text").is_null()).drop_nulls("event_time")
    steps = {tag: steps_between(microseconds(own["event_time"])) for (tag,), own in times.group_by("tag")}
    intervals = {str(tag): interval for tag, own in steps.items() if (interval := usual_interval(own))}
    if not intervals and (of_all := usual_interval(steps_between(microseconds(times["event_time"])))):
        return of_all.seconds
    return min(sustained(intervals).values(), default=None)


@dataclass
class Decoder:
    nodes: Nodes = field(default_factory=Nodes)
    intervals: list[float] = field(default_factory=list)  # each block's
    instants: int = 0
    newest_us: int | None = None  # of the last block, whose readings of that time may go on in the next
    last_arrival: datetime | None = None

    def block(self, chunk: Chunk, capture: Capture) -> Block:
        """In a file that another decoder reads too, all other lines are for that one to account for."""
        gathered, is_shared = Gathered(), decoder_of(LineKind.UNKNOWN, capture.kinds) is not LineKind.SPARKPLUG
        own = (
            self._parsed(line, number, capture.path.parent, capture.header, gathered)
            for number, line in enumerate(texts_of(chunk.content), chunk.lines["line"][0])
            if not blank(line) and (not is_shared or kind_of(line) is LineKind.SPARKPLUG)
        )
        self._receive(list(filter(None, own)), capture.header, gathered)
        block = gathered.block()
        if interval := quickest_interval(block.readings):
            self.intervals.append(interval)
        times = block.readings["event_time"].dt.epoch("us").drop_nulls().unique()
        self.instants += len(times) - (self.newest_us in times)
        self.newest_us = int(times.sort()[-1]) if len(times) else self.newest_us
        return block

    def end(self, capture: Capture) -> None:
        """The nodes live on in the next."""

    def _parsed(self, line: str, number: int, folder: Path, header: Header, gathered: Gathered) -> NodeMessage | None:
        if (message := recorded(line, folder)) is None:
            gathered.rejected.append((header.file, number, "not JSON in UTF-8", line))
        elif (topic := sparkplug.TOPIC.fullmatch(message.topic)) is None:
            header.note_other(message.topic, message.received_at)
        elif (payload := sparkplug.parse(message.payload)) is None:
            gathered.rejected.append((header.file, number, "not a Sparkplug B payload", line))
        else:
            return NodeMessage(number, message.received_at, topic, payload)
        return None

    def _receive(self, messages: list[NodeMessage], header: Header, gathered: Gathered) -> None:
        """They are decoded in the order in which they were sent, and recorded in that in which they came."""
        if not messages:
            return
        # Another collector's file goes back in time, and knows nothing of this one's sessions.
        if self.last_arrival and header.first_arrival is None and messages[0].arrived < self.last_arrival:
            self._end_sessions()
        header.first_arrival = header.first_arrival or messages[0].arrived
        self.last_arrival = messages[-1].arrived
        last_seq = {name: node.seq for name, node in self.nodes.nodes.items()}
        found = {
            message.line: self.nodes.receive(message.topic, message.payload, _ms(message.arrived))
            for message in as_sent(messages, last_seq)
        }
        for message in messages:
            gathered.add(found[message.line], message.payload, header.file, message.line, message.arrived)
        header.telemetry_messages += (with_readings := sum(map(bool, found.values())))
        header.other_messages += len(messages) - with_readings

    def _end_sessions(self) -> None:
        self.nodes.finish(_ms(self.last_arrival) if self.last_arrival else 0)

    def declare(self, header: Header) -> None:
        """Give the header the birth of all the captures so far, and the sessions."""
        if len(self.nodes.tags) > MAX_TAGS:
            raise Refusal(f"{header.file}: it has over {MAX_TAGS:,} metrics. Collect a narrower `mqtt_topic`.")
        interval = float(statistics.median_low(self.intervals or [1.0]))
        tags = tuple(tag.model_copy(update={"usual_interval_seconds": interval}) for tag in self.nodes.tags.values())
        birth = Birth(
            sample_interval_seconds=interval, tags=tags, inferred_from="sparkplug", inferred_rows=self.instants
        )
        header.births.append(BirthAt(file=header.file, birth=birth))
        header.sessions, ending = self.nodes.take_sessions(), deepcopy(self)
        ending._end_sessions()
        header.open_sessions = ending.nodes.sessions


SAVED = TypeAdapter(Decoder)


def _ms(time: datetime) -> int:
    return round(time.timestamp() * MILLISECONDS_PER_SECOND)


def main(job: Job) -> None:
    earlier = [Path(path).read_bytes() for path in job.input.earlier]
    decoded = decode_captures(job, SAVED.validate_json(earlier[0]) if earlier else Decoder(), depends_on=earlier)
    decoded.decoder.declare(decoded.headers[0])
    write_headers(decoded.headers, job.output.header)
    Path(job.output.decoder).write_bytes(SAVED.dump_json(decoded.decoder))


if __name__ == "__main__":
    run(main)
