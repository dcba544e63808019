"""Captures of ordinary MQTT messages to readings, and the births that they lack.

Each job saves what it has learnt of the topics, and the next one goes on from there.
"""

import gc
from collections.abc import Iterator
from pathlib import Path

from scripts.formats.captures import kinds_named
from scripts.formats.lines import numbered
from scripts.formats.prefetch import ahead
from scripts.plant.ingest.blocks import Block, save
from scripts.plant.ingest.payloads.capture import Capture, MqttSettings
from scripts.plant.ingest.payloads.topic_memory import TopicMemory
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.headers import BirthAt, Header
from scripts.plant.model.sampling import sustained
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


def birth(capture: Capture, learnt: TopicMemory) -> Birth:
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


def main(job: Job) -> None:
    settings, headers = typed(MqttSettings, job.params.settings), [Header(file=name) for name in job.params.files]
    learnt = TopicMemory.read(job.input.earlier[0]) if job.input.earlier else TopicMemory()

    def decoded() -> Iterator[Block]:
        for path, header, kinds in zip(job.input.captures, headers, kinds_named(job.params.kinds), strict=True):
            capture = Capture(header, kinds, settings, learnt)
            yield from (capture.block(lines) for _, lines in ahead(numbered(Path(path), journal.progress)))
            header.births.append(BirthAt(file=header.file, birth=birth(capture, learnt)))

    gc.disable()  # it would search the payloads again and again, and they have no cycles
    try:
        save(decoded(), headers, job.output)
    finally:
        gc.enable()
    learnt.write(job.output.decoder)


if __name__ == "__main__":
    run(main)
