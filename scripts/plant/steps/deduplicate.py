"""The tidy partitions as single files, for people and their own tools. No rule reads them."""

from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from scripts.formats.files import SET_ASIDE, write_csv
from scripts.formats.packed_tables import PackedParts
from scripts.formats.parquet import parts_to
from scripts.plant.model.readings import ARRIVALS, CONFLICTS, OF_READING, QUARANTINE, TIDY, TIDY_WITH_STATES
from scripts.plant.model.tidy import TidyRecord
from scripts.workflow import journal
from scripts.workflow.job import Job, run


def write(parts: Iterable[pl.DataFrame], path: str, schema: pl.Schema, never_null: Collection[str] = ()) -> None:
    with parts_to(path, schema, never_null) as append:
        for part in parts:
            append(part)


def main(job: Job) -> None:
    record, made = TidyRecord(job.input.tidy), job.output
    schema = TIDY_WITH_STATES if any(tag.words for tag in record.batches[0].tags) else TIDY
    write(
        journal.tracked(record.tidy(), len(record.batches)), made.tidy, schema, never_null=[*OF_READING, "event_time"]
    )
    write(record.tables("arrivals"), made.arrivals, ARRIVALS)
    write(record.tables("quarantine"), made.quarantine, QUARANTINE)
    write(
        (part for path in job.input.rejected for part in PackedParts(path, SET_ASIDE).each()),
        made.rejected,
        SET_ASIDE,
    )
    with Path(made.conflicts).open("wb") as file:
        write_csv(CONFLICTS.to_frame(), file)
        for conflicts in record.tables("conflicts"):
            write_csv(conflicts, file, header=False)


if __name__ == "__main__":
    run(main)
