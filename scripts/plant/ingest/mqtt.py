"""Captures of ordinary MQTT messages to readings, and the births that they lack."""

import gc
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from scripts.formats.ahead import ahead
from scripts.formats.captures import kinds_named
from scripts.formats.lines import numbered
from scripts.plant.ingest.blocks import Block, save_tables
from scripts.plant.ingest.historian.paces import Paces
from scripts.plant.ingest.payloads.capture import Capture, MqttSettings
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.headers import BirthAt, Header, write_headers
from scripts.plant.model.pace import sustained
from scripts.plant.model.quality import RETAINED
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

HAS_A_PACE = pl.col("status") != RETAINED


def read(path: Path, capture: Capture, paces: Paces) -> Iterator[Block]:
    for _, lines in ahead(numbered(path, journal.progress)):
        block = capture.block(lines)
        paces.add(block.readings.filter(HAS_A_PACE))
        yield block


def birth(capture: Capture, paces: Paces, readings: pl.LazyFrame) -> Birth:
    """A tag that came only once, as a setting does, stands until it comes again."""
    by_tag = paces.by_tag(readings.filter(HAS_A_PACE))
    known = sorted(sustained(by_tag).values()) or [1.0]
    interval, numbers = known[(len(known) - 1) // 2], capture.header.numbers
    tags = [
        Tag(
            name=name,
            unit=unit,
            usual_interval_seconds=max(by_tag[name].seconds, known[0]) if name in by_tag else interval,
            is_stepped=name not in by_tag,
            is_text=not numbers.get(name) and name in capture.texts,
        )
        for name, unit in capture.units.items()
    ]
    rows = round(max((pace.kept_up for pace in by_tag.values()), default=0) / interval)
    return Birth(sample_interval_seconds=interval, tags=tuple(tags), inferred_from="mqtt", inferred_rows=rows)


def main(job: Job) -> None:
    settings, headers = typed(MqttSettings, job.params.settings), [Header(file=name) for name in job.params.files]
    captures = [Capture(*each, settings) for each in zip(headers, kinds_named(job.params.kinds), strict=True)]
    paces = [Paces() for _ in captures]
    files = zip(map(Path, job.input.captures), captures, paces, strict=True)
    gc.disable()  # it would search the payloads again and again, and they have no cycles
    try:
        save_tables((block for file in files for block in read(*file)), headers, job.output)
    finally:
        gc.enable()

    saved, first = pl.scan_parquet(job.output.readings, glob=False), 0
    for capture, own_paces, header in zip(captures, paces, headers, strict=True):
        own = saved.filter(pl.col("message").is_between(first, first + header.telemetry_messages, closed="left"))
        header.births.append(BirthAt(file=header.file, birth=birth(capture, own_paces, own)))
        first += header.telemetry_messages
    write_headers(headers, job.output.header)


if __name__ == "__main__":
    run(main)
