"""Historians' and loggers' exports, wide or long, to readings and the births that they lack."""

from collections.abc import Iterator
from pathlib import Path

from scripts.errors import Refusal, about
from scripts.formats.ahead import ahead
from scripts.formats.long_sheets import Body, LongSheet, long_sheets
from scripts.plant.ingest.blocks import Block, save
from scripts.plant.ingest.layout import layout, time_columns
from scripts.plant.ingest.paces import Paces
from scripts.plant.ingest.sheet_reader import Declared, ExportSettings, SheetReader, require_few_tags
from scripts.plant.ingest.tag_table import Described, read_tag_table
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.headers import BirthAt, Header
from scripts.units import SECONDS_PER_HOUR
from scripts.workflow.job import Job, run, typed


def reader_of(sheet: LongSheet, settings: ExportSettings) -> SheetReader | None:
    """None for a sheet without times."""
    if (found := layout(sheet.opening)) is None:
        return None
    require_few_tags(found.least_tags)
    opening = Body.of(sheet.opening, found.header, found.first)
    times = time_columns(opening.cells, found.names)
    return SheetReader(sheet, found, opening, times, settings) if times else None


def birth(paces: Paces, declared: Declared, tag_table: Declared) -> Birth:
    require_few_tags(len(declared))
    by_tag = paces.by_tag()
    if not (known := sorted(by_tag.values())):
        raise Refusal("no tag has values at two different times. Export a longer period.")
    tags = []
    for name, in_file in declared.items():
        in_table, seconds = tag_table.get(name, Described()), by_tag.get(name, known[0])
        tag = Tag(
            name=name,
            description=in_table.description or in_file.description,
            unit=in_table.unit or in_file.unit,
            analyser_interval_hours=seconds / SECONDS_PER_HOUR if in_table.analyser else None,
            usual_interval_seconds=seconds,
            is_stepped=in_table.stepped,
            plausible_limits=in_table.limits,
        )
        tags.append(tag)
    interval = known[(len(known) - 1) // 2]
    return Birth(
        sample_interval_seconds=interval,
        tags=tuple(tags),
        inferred_from="export",
        inferred_rows=paces.instants(interval),
    )


def read(path: Path, header: Header, tag_table: Declared, settings: ExportSettings) -> Iterator[Block]:
    with about(f"raw/{header.file}"):
        readers = [reader for sheet in long_sheets(path) if (reader := reader_of(sheet, settings))]
        if not readers:
            raise Refusal("no rows have a date and time, with values beside them. See docs/historian.md.")
        declared, paces = Declared(), Paces()
        for block in ahead(block for reader in readers for block in reader.read(header, declared)):
            paces.add(block.readings)
            yield block
        header.births.append(BirthAt(file=header.file, birth=birth(paces, declared, tag_table)))


def main(job: Job) -> None:
    settings, tag_table = typed(ExportSettings, job.params.settings), Declared()
    for path in job.input.tags:
        with about(path):
            tag_table |= read_tag_table(Path(path), settings.decimal_mark)
    headers = [Header(file=name) for name in job.params.files]
    files = zip(job.input.exports, headers, strict=True)
    save(
        (block for path, header in files for block in read(Path(path), header, tag_table, settings)),
        headers,
        job.output,
    )


if __name__ == "__main__":
    run(main)
