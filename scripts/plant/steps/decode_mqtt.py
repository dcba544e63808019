"""Captures of ordinary MQTT messages to readings, and the births that they lack.

Each job saves what it has learnt of the topics, and the next one goes on from there.
"""

from dataclasses import dataclass
from pathlib import Path

from scripts.formats.lines import Chunk
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.payloads.capture import CaptureReader, MqttSettings
from scripts.plant.ingest.payloads.topic_memory import TopicMemory
from scripts.plant.ingest.resuming import Capture, decode_captures
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.headers import BirthAt, write_headers
from scripts.plant.model.sampling import sustained
from scripts.workflow.job import Job, run, typed


def birth(capture: CaptureReader, learnt: TopicMemory) -> Birth:
    """A tag that came only once, as a setting does, stands until it comes again."""
    intervals = capture.intervals.by_tag()
    known = sorted(sustained(intervals).values()) or [1.0]
    interval = known[(len(known) - 1) // 2]
    tags = [
        Tag(
            name=name,
            unit=learnt.units.get(name, ""),
            usual_interval_seconds=max(intervals[name].seconds, known[0]) if name in intervals else interval,
            is_ordinary=True,
            is_stepped=name not in intervals,
            is_text=has_text and not capture.header.numbers.get(name),
        )
        for name, has_text in capture.tags.items()
    ]
    rows = round(max((each.sustained_seconds for each in intervals.values()), default=0) / interval)
    return Birth(sample_interval_seconds=interval, tags=tuple(tags), inferred_from="mqtt", inferred_rows=rows)


@dataclass
class Decoder:
    settings: MqttSettings
    learnt: TopicMemory
    reader: CaptureReader | None = None

    def block(self, chunk: Chunk, capture: Capture) -> Block:
        return self._reader_of(capture).block(chunk.lines)

    def end(self, capture: Capture) -> None:
        capture.header.births.append(
            BirthAt(file=capture.header.file, birth=birth(self._reader_of(capture), self.learnt))
        )
        self.reader = None

    def _reader_of(self, capture: Capture) -> CaptureReader:
        self.reader = self.reader or CaptureReader(capture.header, capture.kinds, self.settings, self.learnt)
        return self.reader


def main(job: Job) -> None:
    learnt = TopicMemory.read(job.input.earlier[0]) if job.input.earlier else TopicMemory()
    depends_on = (job.params.settings, [Path(path).read_bytes() for path in job.input.earlier])
    decoded = decode_captures(job, Decoder(typed(MqttSettings, job.params.settings), learnt), depends_on)
    write_headers(decoded.headers, job.output.header)
    decoded.decoder.learnt.write(job.output.decoder)


if __name__ == "__main__":
    run(main)
