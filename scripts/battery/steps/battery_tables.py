"""The tables of one test, or of a batch of small ones: telemetry, steps, cycles and Battery Data Format."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.battery.accounts import Batch, Counting, Test, TestSummary
from scripts.battery.fields import Repairs
from scripts.battery.tables.bdf import BdfFile
from scripts.battery.tables.export import Partitions
from scripts.battery.tables.stored import StoredRecords
from scripts.battery.tables.summarise import summarise
from scripts.battery.tables.telemetry import channels, repaired, telemetry
from scripts.formats.files import write_parquet
from scripts.formats.records import write_json
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

# What the analysis needs of each step, beside the step table's columns.
STEP_DETAILS = ["vendor_cycle", "resting", "lead_in__s", "has_hole"]


@dataclass(frozen=True)
class Tables:
    """What is kept of a test until its batch is done."""

    summary: TestSummary
    steps: pl.DataFrame
    cycles: pl.DataFrame
    conflicts: pl.DataFrame


def known_start(test: Test, records: pl.DataFrame) -> str:
    forms = {"dated": "%Y-%m-%dT%H:%M:%SZ", "date only": "%Y-%m-%d", "undated": ""}
    return f"{records['timestamp'][0]:{forms[test.clock]}}" if forms[test.clock] else ""


def build(test: Test, records_of_file: Mapping[str, str], folder: Path, asked: Counting = "auto") -> Tables:
    """Write the test's partitions and its Battery Data Format file under `folder`."""
    stored, repairs = StoredRecords(test, records_of_file), Repairs()
    mended = repaired(stored.measurements(), asked, repairs)
    kept, conflicts = len(mended.records), mended.conflicts
    partitions = Partitions(folder / "telemetry", test)
    bdf = BdfFile(folder / "bdf", test, mended, channels(mended.records, stored))

    def exported(part: pl.DataFrame) -> pl.LazyFrame:
        partitions.append(part)
        bdf.append(part)
        return part.lazy()

    by_step, by_cycle = summarise(map(exported, telemetry(test, mended, stored)))
    by_step = by_step.hstack(mended.steps.select(STEP_DETAILS))
    duplicates = sum(part.records for part in test.parts) - kept - len(conflicts)
    start = known_start(test, mended.records)
    summary = TestSummary(test, kept, duplicates, len(conflicts), repairs.rows, start, mended.cycling)
    del mended
    partitions.finish()
    return Tables(summary, by_step, by_cycle, conflicts)


def main(job: Job) -> None:
    batch = typed(Batch, job.params.batch)
    records_of_file = {
        file: path for path, files in zip(job.input.records, batch.files.values(), strict=True) for file in files
    }
    built = []
    for test in journal.tracked(batch.tests, len(batch.tests)):
        asked = test.stated(job.params.counting["battery_files"]).get("cycles", "auto")
        built.append(build(test, records_of_file, Path(job.output.files), asked))
    write_parquet(pl.concat(each.steps for each in built), job.output.steps)
    write_parquet(pl.concat(each.cycles for each in built), job.output.cycles)
    write_parquet(pl.concat(each.conflicts for each in built), job.output.quarantine)
    write_json([each.summary for each in built], job.output.summaries)


if __name__ == "__main__":
    run(main)
