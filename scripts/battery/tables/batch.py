"""The tables of one test, or of a batch of small ones: telemetry, steps, cycles, Battery Data Format and curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.battery.accounts import Batch, Test, TestSummary
from scripts.battery.fields import Repairs
from scripts.battery.tables.curves import curves
from scripts.battery.tables.export import BdfFile, Partitions
from scripts.battery.tables.stored import Stored
from scripts.battery.tables.summarise import summarise
from scripts.battery.tables.telemetry import channels, repaired, telemetry
from scripts.formats.files import write_parquet
from scripts.formats.records import write_json
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


@dataclass(frozen=True)
class Tables:
    """What is kept of a test until its batch is done."""

    summary: TestSummary
    steps: pl.DataFrame
    cycles: pl.DataFrame
    curves: pl.DataFrame
    conflicts: pl.DataFrame


def build(test: Test, records_of_file: Mapping[str, str], folder: Path) -> Tables:
    """Write the test's partitions and its Battery Data Format file under `folder`."""
    stored, repairs = Stored(test, records_of_file), Repairs()
    records, conflicts = repaired(stored.measurements(), repairs)
    partitions = Partitions(folder / "telemetry", test)
    bdf = BdfFile(folder / "bdf", test, channels(records, stored))

    def exported(part: pl.DataFrame) -> pl.LazyFrame:
        partitions.append(part)
        bdf.append(part)
        return part.lazy()

    by_step, by_cycle = summarise(map(exported, telemetry(test, records, stored)))
    drawn = curves(records).with_columns(device_id=pl.lit(test.device_id), test_id=pl.lit(test.test_id))
    duplicates = sum(part.records for part in test.parts) - len(records) - len(conflicts)
    summary = TestSummary(test, len(records), duplicates, len(conflicts), repairs.rows)
    del records
    partitions.finish()
    return Tables(summary, by_step, by_cycle, drawn, conflicts)


def main(job: Job) -> None:
    batch = typed(Batch, job.params.batch)
    records_of_file = {
        file: path for path, files in zip(job.input.records, batch.files.values(), strict=True) for file in files
    }
    built = [
        build(test, records_of_file, Path(job.output.files)) for test in journal.tracked(batch.tests, len(batch.tests))
    ]
    write_parquet(pl.concat(each.steps for each in built), job.output.steps)
    write_parquet(pl.concat(each.cycles for each in built), job.output.cycles)
    write_parquet(pl.concat(each.curves for each in built), job.output.curves)
    write_parquet(pl.concat(each.conflicts for each in built), job.output.quarantine)
    write_json([each.summary for each in built], job.output.summaries)


if __name__ == "__main__":
    run(main)
