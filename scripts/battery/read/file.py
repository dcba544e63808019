"""One file of any vendor to records. A file that cannot be read is no failure here: its header says why."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import polars as pl
import pyarrow.parquet as pq

from scripts.battery.accounts import FileHeader, Part
from scripts.battery.fields import RECORDS, Repairs, has
from scripts.battery.read import messages
from scripts.battery.read.binary import read_binary
from scripts.battery.read.exports import from_preamble, parse, started
from scripts.battery.read.options import Options
from scripts.battery.read.recognise import Match, dialects, flatten, recognise
from scripts.battery.repair.normalise import normalise
from scripts.errors import Refusal
from scripts.formats.files import SET_ASIDE, write_parquet
from scripts.formats.lines import blocks, first_line
from scripts.formats.records import write_json
from scripts.formats.sheets import Sheet, content, sheets
from scripts.units import SECOND
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


@dataclass
class Reading:
    file: str
    options: Options
    shared: bool = False  # the plant pipeline reads this capture too
    vendor: str | None = None
    quarantine: list[pl.DataFrame] = field(default_factory=lambda: [SET_ASIDE.to_frame()])
    repairs: Repairs = field(default_factory=Repairs)


def data_sheets(data: bytes) -> list[tuple[Sheet, Match]]:
    """The sheets that hold records. A summary sheet has other columns, and fewer rows."""
    binary = read_binary(data)
    found = [(sheet, match) for sheet in ([binary] if binary else sheets(data)) if (match := recognise(sheet))]
    if not found:
        raise Refusal(f"no header names the time, voltage and current of {', '.join(dialects())}. See docs/battery.md.")
    _, main = max(found, key=lambda pair: len(pair[0].rows))
    return [
        (sheet, match) for sheet, match in found if match.names == main.names and "statistic" not in sheet.name.lower()
    ]


def identity(file: str, vendor: str, channel: str | None, options: Options) -> tuple[str, str]:
    """The device is the first folder, or else the file's channel. The test is the rest of the path."""
    *folders, name = PurePosixPath(file.removesuffix(".gz")).parts[1:]
    stem = PurePosixPath(name).stem.removesuffix(".bdf")
    device = folders[0] if folders else " ".join(filter(None, [vendor, channel]))
    return options.device_id or device, options.test_id or "/".join([*folders[1:], stem])


def export(data: bytes, reading: Reading) -> Iterator[pl.DataFrame]:
    options, repairs, reached, suffix = reading.options, reading.repairs, float("-inf"), ""
    for sheet, match in data_sheets(data):
        reading.vendor = match.vendor
        records, quarantine, units = parse(*flatten(sheet, match), reading.file, options, repairs)
        reading.quarantine.append(quarantine)
        records = normalise(records, units, options.units, repairs)
        if not has(records, "wall") and (start := started(sheet, match, records, options, repairs)):
            records = records.with_columns(wall=start + pl.duration(microseconds=(pl.col("time") * SECOND).round()))
        # A sheet that goes on in time continues the one before. One that starts again is another channel.
        suffix = f" {sheet.name}" if records["time"][0] < reached else suffix
        reached = records["time"][-1]
        device, test = identity(reading.file, match.vendor, from_preamble(sheet, match, match.dialect.channel), options)
        yield records.with_columns(device_id=pl.lit(device), test_id=pl.lit(test + suffix))


def stream(path: Path, reading: Reading) -> Iterator[pl.DataFrame]:
    reading.vendor, next_line = "JSON", 1
    given = {"device_id": reading.options.device_id, "test_id": reading.options.test_id}
    renamed = {name: pl.lit(value) for name, value in given.items() if value}
    for lines in blocks(path, progress=journal.progress):
        records, quarantine = messages.decode(lines, next_line, reading.file, reading.options.timezone, reading.shared)
        reading.quarantine.append(quarantine)
        next_line += len(lines)
        yield records.with_columns(**renamed).sort("device_id", "test_id", "line")


def read(path: Path, reading: Reading) -> Iterator[pl.DataFrame]:
    is_stream = "/" not in reading.file or first_line(path).lstrip("\ufeff ").startswith('{"')
    return stream(path, reading) if is_stream else export(content(path), reading)


def write_records(path: Path, reading: Reading, target: str) -> list[Part]:
    """A row group holds one test's records, so that a test's job can skip the others."""
    parts: dict[tuple[str, str], Part] = {}
    with pq.ParquetWriter(target, RECORDS.to_frame().to_arrow().schema) as writer:
        for records in read(path, reading):
            for (device, test), own in records.partition_by("device_id", "test_id", as_dict=True).items():
                writer.write_table(own.to_arrow())
                opening = repr(own.select("wall", "time", "voltage").row(0))
                parts.setdefault((device, test), Part(reading.file, device, test, 0, opening)).records += len(own)
    if not parts:
        first = pl.concat(reading.quarantine).head(1).select("line", "reason").rows()
        example = "".join(f" (line {line}: {why})" for line, why in first)
        raise Refusal(f"it holds no usable record{example}. See docs/battery.md.")
    return list(parts.values())


def main(job: Job) -> None:
    reading = Reading(job.wildcards.file, typed(Options, job.params.options), job.params.shared)
    header = FileHeader(job.wildcards.file)
    try:
        header.parts = write_records(Path(job.input.file), reading, job.output.records)
    except Refusal as refusal:
        header.problem = str(refusal)
    quarantine = pl.concat(reading.quarantine)
    header.vendor, header.quarantined, header.repairs = reading.vendor, len(quarantine), reading.repairs.rows
    header.named = bool(reading.options.test_id) or reading.vendor == "JSON"
    write_parquet(quarantine, job.output.quarantine)
    write_json(header, job.output.header)


if __name__ == "__main__":
    run(main)
