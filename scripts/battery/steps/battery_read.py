"""A file of any vendor, or a batch of small ones, to records.

A file that cannot be read is no failure here: its header says why.
"""

import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import polars as pl
import pyarrow.parquet as pq

from scripts.battery.accounts import IDS, FileHeader, FileMetadata, TestPart
from scripts.battery.fields import RECORDS, Repairs, has, slices
from scripts.battery.read import any_table, messages
from scripts.battery.read.binary import SIGNATURES, Binary, read_binary
from scripts.battery.read.body import Body
from scripts.battery.read.cell import stated_cell
from scripts.battery.read.clocks import with_start
from scripts.battery.read.exports import Parsed, auxiliary, parse
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.read.recognise import (
    Match,
    column_named,
    flatten,
    likely_header,
    recognise,
    text_above,
    under_header,
)
from scripts.battery.read.unsupported import refuse_foreign
from scripts.battery.repair.normalise import normalise
from scripts.errors import Refusal
from scripts.formats.files import SET_ASIDE, write_parquet
from scripts.formats.lines import blocks, first_line, opened
from scripts.formats.long_text import LongText
from scripts.formats.records import write_json
from scripts.formats.sheets import WORKBOOKS, Sheet, content, readable, sheets
from scripts.reporting.prose import listed
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

STORED = pl.Schema({**RECORDS, "row": pl.UInt32()})
TEXT = [name for name, kind in STORED.items() if kind == pl.String]
SHOWN_NAMES = 12
LONG_BYTES = 8 * 2**20  # a shorter text is read whole, and its cells stay in memory


@dataclass
class FileReader:
    file: str
    options: CyclerFileOptions
    shared: bool = False  # the plant pipeline reads this capture too
    scratch: Path | None = None  # where a long export's cells may wait
    source: FileMetadata = field(default_factory=FileMetadata)  # of the records that were given last
    quarantine: list[pl.DataFrame] = field(default_factory=lambda: [SET_ASIDE.to_frame()])
    repairs: Repairs = field(default_factory=Repairs)


@dataclass(frozen=True)
class RecordSheet:
    """A sheet of records."""

    sheet: Sheet  # as it stands in the file, or its opening
    match: Match
    body: Body  # flat
    flat_match: Match
    binary: Binary | None = None


def unrecognised(candidates: list[Sheet], stated: Mapping[str, str | None]) -> Refusal:
    widest: list[str] = max(map(likely_header, candidates), key=len, default=[])
    names = [name for name in widest if name]
    has = f" Its header seems to be {listed([f'`{name[:40]}`' for name in names], SHOWN_NAMES)}." if names else ""
    if missing := [f"`{name}`" for field, name in stated.items() if name and not column_named(name, field, names)]:
        return Refusal(f"it lacks {listed(missing)}, which `columns` in `battery_files` names.{has} Correct `columns`.")
    remedy = "Name them in `battery_files`, as in `columns: {time: Elapsed, voltage: U1, current: I1}`."
    return Refusal(
        f"no header names all of time, voltage and current.{has} {remedy if names else 'Give it a header that does.'}"
    )


def data_sheets(candidates: list[Sheet], options: CyclerFileOptions) -> list[tuple[Sheet, Match]]:
    """The sheets that hold records. A summary sheet has other columns, and fewer rows."""
    found = [(sheet, match) for sheet in candidates if (match := recognise(sheet, options.columns))]
    if not found:
        raise unrecognised(candidates, options.columns)
    _, main = max(found, key=lambda pair: len(pair[0].rows))
    return [
        (sheet, match) for sheet, match in found if match.names == main.names and "statistic" not in sheet.name.lower()
    ]


def long_table(opening: Sheet, later: Iterator[Sheet], reading: FileReader) -> Iterator[RecordSheet]:
    """Gives one, whose cells are on the disk until the caller goes on."""
    [(_, match)] = data_sheets([opening], reading.options)
    _, flat_match = flatten(opening, match)
    with tempfile.TemporaryDirectory(dir=reading.scratch) as folder:
        body = Body.spilled(under_header(opening, match, later), flat_match.row, Path(folder))
        yield RecordSheet(opening, match, body, flat_match)


def short_tables(candidates: list[Sheet], options: CyclerFileOptions) -> Iterator[RecordSheet]:
    for sheet, match in data_sheets(candidates, options):
        flat, flat_match = flatten(sheet, match)
        yield RecordSheet(sheet, match, Body.of(flat, flat_match.row), flat_match)


def tables(path: Path, reading: FileReader) -> Iterator[RecordSheet]:
    with readable(), opened(path) as file:
        start = file.read(LONG_BYTES)
    refuse_foreign(reading.file, start)
    if len(start) == LONG_BYTES and not start.startswith((*SIGNATURES, *WORKBOOKS)):
        parts = LongText(path, reading.options.encoding).sheets()
        return long_table(next(parts), parts, reading)
    data = content(path)
    if not (binary := read_binary(data)):
        return short_tables(sheets(data, encoding=reading.options.encoding), reading.options)
    found = (
        long_table(binary.opening, binary.later_sheets(), reading)
        if len(binary.rest)
        else short_tables([binary.opening], reading.options)
    )
    return (replace(table, binary=binary) for table in found)


def identity(file: str, vendor: str, channel: str | None, options: CyclerFileOptions) -> tuple[str, str]:
    """The device is the first folder, or else the file's channel. The test is the rest of the path."""
    *folders, name = PurePosixPath(file.removesuffix(".gz")).parts[1:]
    stem = PurePosixPath(name).stem.removesuffix(".bdf")
    device = folders[0] if folders else " ".join(filter(None, [vendor, channel]))
    return options.device_id or device, options.test_id or "/".join([*folders[1:], stem])


def by_cell(parsed: Parsed) -> Iterator[tuple[str, Parsed]]:
    """Each cell of an export that holds several, with what its test's id ends in."""
    cells = parsed.records["cell"].forward_fill().backward_fill()
    if cells.n_unique() == 1:
        yield "", parsed
        return
    for cell in cells.unique().sort():
        channels = {name: values.filter(cells == cell) for name, values in parsed.channels.items()}
        yield f" cell {cell}", replace(parsed, records=parsed.records.filter(cells == cell), channels=channels)


def valid_records(table: RecordSheet, parsed: Parsed, above: str, reading: FileReader) -> pl.DataFrame:
    """In true units and signs, with a wall clock if there is any. What the file says of itself goes to `reading`."""
    match, options, records = table.match, reading.options, parsed.records
    if not has(records, "state") and match.dialect.resting and re.search(match.dialect.resting, above):
        records = records.with_columns(state=pl.lit(None if has(records, "current") else "Rest", pl.String))
    records = normalise(records, parsed.units, options.units, reading.repairs)
    if match.dialect.is_general:
        any_table.require_true_counters(records, match, options)
        any_table.note_choices(records, match, options, reading.repairs)
    records, clock = with_start(records, parsed.clock, above, match, options, reading.repairs)
    cell = table.binary.cell if table.binary else stated_cell(above, match.dialect)
    cell = replace(cell, mass_mg=cell.mass_mg or parsed.mass_mg)
    reading.source = FileMetadata(match.vendor, clock, cell, match.names if match.vendor == "BDF" else [])
    for doubt in table.binary.doubts if table.binary else []:
        reading.repairs.note(records, "binary format", doubt)
    return records


def export(path: Path, reading: FileReader) -> Iterator[pl.DataFrame]:
    options, reached, of_sheet = reading.options, float("-inf"), ""
    for table in tables(path, reading):
        match, above = table.match, text_above(table.sheet, table.match.row)
        reading.source = FileMetadata(match.vendor)
        whole = parse(table.body, table.flat_match, above, reading.file, options, reading.repairs)
        reading.quarantine.append(whole.quarantine)
        channel = re.search(match.dialect.channel, above, re.IGNORECASE) if match.dialect.channel else None
        device, test = identity(reading.file, match.vendor, channel and channel[1], options)
        for of_cell, parsed in by_cell(whole):
            records = valid_records(table, parsed, above, reading)
            # A sheet that goes on in time continues the one before. One that starts again is another channel.
            of_sheet = f" {table.sheet.name}" if records["time"][0] < reached and not of_cell else of_sheet
            reached = records["time"][-1]
            for rows in slices(len(records)):
                yield records[rows].with_columns(
                    device_id=pl.lit(device),
                    test_id=pl.lit(test + of_sheet + of_cell),
                    auxiliary=auxiliary(parsed.channels, rows),
                )


def stream(path: Path, reading: FileReader) -> Iterator[pl.DataFrame]:
    reading.source, next_line = FileMetadata("JSON"), 1
    given = {"device_id": reading.options.device_id, "test_id": reading.options.test_id}
    renamed = {name: pl.lit(value) for name, value in given.items() if value}
    for lines in blocks(path, progress=journal.progress):
        records, quarantine = messages.decode(lines, next_line, reading.file, reading.options.timezone, reading.shared)
        reading.quarantine.append(quarantine)
        next_line += len(lines)
        yield records.with_columns(**renamed).sort("device_id", "test_id", "line")


def read(path: Path, reading: FileReader) -> Iterator[pl.DataFrame]:
    is_stream = "/" not in reading.file or first_line(path).lstrip("\ufeff ").startswith('{"')
    return stream(path, reading) if is_stream else export(path, reading)


def records_writer(target: str | Path) -> pq.ParquetWriter:
    schema = STORED.to_frame().to_arrow().schema
    return pq.ParquetWriter(
        target, schema, compression="lz4", use_dictionary=TEXT, write_statistics=["file", "device_id", "test_id", "row"]
    )


def write_records(path: Path, reading: FileReader, writer: pq.ParquetWriter) -> list[TestPart]:
    """A row group holds one test's records, so that a test's job can skip the others."""
    parts: dict[tuple[str, str], TestPart] = {}
    for records in read(path, reading):
        is_one_test = (
            len(records) and records.select(pl.all_horizontal(pl.col(IDS) == pl.col(IDS).first()).all()).item()
        )
        for own in [records] if is_one_test else records.partition_by(IDS):
            device, test = own.select(IDS).row(0)
            opening = repr(own.select("wall", "time", "voltage").row(0))
            part = parts.setdefault(
                (device, test), TestPart(reading.file, device, test, 0, opening, source=reading.source)
            )
            writer.write_table(own.with_row_index("row", part.records).select(STORED.names()).to_arrow())
            part.records += len(own)
            part.fields = [name for name in RECORDS if name in part.fields or has(own, name)]
    if not parts:
        first = pl.concat(reading.quarantine).head(1).select("line", "reason").rows()
        example = "".join(f" (line {line}: {why})" for line, why in first)
        raise Refusal(f"it holds no usable record{example}. See docs/battery.md.")
    return list(parts.values())


def store(path: Path, reading: FileReader, writer: pq.ParquetWriter) -> FileHeader:
    header = FileHeader(reading.file)
    try:
        header.parts = write_records(path, reading, writer)
    except Refusal as refusal:
        header.problem = str(refusal)
    reading.repairs.note_set_aside(pl.concat(reading.quarantine))
    header.vendor, header.repairs = reading.source.vendor or None, reading.repairs.rows
    header.quarantined = sum(map(len, reading.quarantine))
    header.named = bool(reading.options.test_id) or header.vendor == "JSON"
    return header


def main(job: Job) -> None:
    headers, quarantine, scratch = [], [], Path(job.output.records).parent
    files = list(zip(job.params.files, job.input.files, strict=True))
    with records_writer(job.output.records) as writer:
        for file, path in journal.tracked(files, len(files)):
            options = typed(
                CyclerFileOptions, job.params.options | job.params.own_options["battery_files"].get(file, {})
            )
            reading = FileReader(file, options, file in job.params.shared, scratch)
            headers.append(store(Path(path), reading, writer))
            quarantine += reading.quarantine
    write_parquet(pl.concat(quarantine), job.output.quarantine)
    write_json(headers, job.output.headers)


if __name__ == "__main__":
    run(main)
