"""Sparkplug B captures to readings, and the birth that their NBIRTHs and DBIRTHs add up to.

All the captures go through one job, because a birth's aliases hold across files.
"""

import statistics
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from scripts.errors import Refusal
from scripts.formats import sparkplug
from scripts.formats.lines import blocks
from scripts.live.playback import recorded
from scripts.plant.ingest.envelope import SPARKPLUG_MARK, blank
from scripts.plant.ingest.nodes import LATEST_MS, Nodes
from scripts.plant.model.birth import MAX_TAGS, Birth, Tag
from scripts.plant.model.pace import usual_interval
from scripts.plant.model.readings import MESSAGES, READINGS, REJECTED, Block, Header, save
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import progress

FIELDS = ["message", "tag", "value", "status", "event_time", "value_text", "fault"]


class Decoder:
    def __init__(self) -> None:
        self.nodes, self.paces, self.rows = Nodes(), list[float](), 0
        self.last_arrival: datetime | None = None

    def decode(self, path: Path, header: Header, shared: bool) -> Iterator[Block]:
        """In a file that is `shared` with JSON telemetry, other lines are that decoder's to account for."""
        first_line = 1
        for lines in progress(blocks(path), header.file):
            messages: list[tuple[Any, ...]] = []
            readings: list[tuple[Any, ...]] = []
            rejected = []
            for number, line in enumerate(lines, first_line):
                if blank(line) or (shared and SPARKPLUG_MARK not in line):
                    continue
                message = recorded(line, path.parent)
                if message and not (topic := sparkplug.TOPIC.fullmatch(message.topic)):
                    header.messages["other"] += 1
                elif not message or not topic or (payload := sparkplug.parse(message.payload)) is None:
                    rejected.append(
                        (header.file, number, "not a Sparkplug B payload" if message else "not JSON in UTF-8", line)
                    )
                else:
                    arrived = message.received_at
                    # Another collector's file goes back in time, and knows nothing of this one's sessions.
                    if self.last_arrival and header.first_arrival is None and arrived < self.last_arrival:
                        self.finish()
                    header.first_arrival, self.last_arrival = header.first_arrival or arrived, arrived
                    found = self.nodes.receive(topic, payload, round(arrived.timestamp() * 1000))
                    header.messages["telemetry" if found else "other"] += 1
                    sent = payload.timestamp * 1000 if 0 < payload.timestamp < LATEST_MS else None
                    for historical in sorted({reading[-1] for reading in found}, reverse=True):
                        readings += [(len(messages), *reading[:-1]) for reading in found if reading[-1] == historical]
                        messages.append((header.file, number, None, sent, arrived, payload.seq % 256, historical))
            first_line += len(lines)
            types = {name: pl.Int64() if name == "event_time" else READINGS[name] for name in FIELDS}
            table = pl.DataFrame(readings, types, orient="row").with_columns(
                pl.col("event_time") * 1000, time_text=None
            )
            table = table.select(READINGS.names()).cast(READINGS)
            if pace := usual_interval(table.filter(pl.col("fault").is_null())["event_time"]):
                own = table.filter(pl.col("fault").is_null()).group_by("tag").agg("event_time")["event_time"]
                self.paces.append(min(filter(None, map(usual_interval, own)), default=pace))
            self.rows += table["event_time"].n_unique()
            sent_table = pl.DataFrame(messages, dict(MESSAGES) | {"server_time": pl.Int64()}, orient="row").cast(
                MESSAGES
            )
            yield Block(sent_table, table, pl.DataFrame(rejected, REJECTED, orient="row"))

    def finish(self) -> None:
        self.nodes.finish(round(self.last_arrival.timestamp() * 1000) if self.last_arrival else 0)

    def declare(self, header: Header) -> None:
        self.finish()
        if not self.nodes.tags:
            raise Refusal(
                f"{header.file}: no NBIRTH or DBIRTH declares a numeric metric, so its data cannot be named. "
                "Collect again with `sparkplug_rebirth=true`, which asks each node for its birth."
            )
        if len(self.nodes.tags) > MAX_TAGS:
            raise Refusal(f"{header.file}: it has over {MAX_TAGS:,} metrics. Collect a narrower `mqtt_topic`.")
        interval = statistics.median_low(self.paces or [1.0])
        tags = tuple(
            Tag(name=name, is_stepped=True, usual_interval_seconds=interval, **about)
            for name, about in self.nodes.tags.items()
        )
        birth = Birth(sample_interval_seconds=interval, tags=tags, inferred_from="sparkplug", inferred_rows=self.rows)
        header.births.append({"line": 0, "plant": None, "birth": birth.model_dump()})
        header.sessions = self.nodes.sessions


def main(job: Job) -> None:
    decoder, headers = Decoder(), [Header(name) for name in job.params.files]

    def decoded() -> Iterator[Block]:
        for path, header in zip(job.input.captures, headers, strict=True):
            yield from decoder.decode(Path(path), header, header.file in job.params.shared)
        decoder.declare(headers[0])

    save(decoded(), headers, job.output)


if __name__ == "__main__":
    run(main)
