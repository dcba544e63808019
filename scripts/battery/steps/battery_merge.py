"""All tests' tables as one, with the account of every file and every repair."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

import polars as pl

from scripts.battery.accounts import IDS, SET_ASIDE_AS, FileHeader, Repair, TestSummary
from scripts.battery.schemas import checked
from scripts.battery.tables.export import link_into
from scripts.formats.files import write_parquet
from scripts.formats.records import read_json
from scripts.formats.tables import write_result
from scripts.workflow.job import Job, run
from scripts.workflow.working_files import sweep

REPAIRS = pl.Schema(
    dict.fromkeys(IDS, pl.String())
    | {
        "file": pl.String(),
        "repair": pl.String(),
        "records": pl.Int64(),
        "first_line": pl.Int64(),
        "detail": pl.String(),
    }
)
FILES = pl.Schema(
    {
        "file": pl.String(),
        "vendor": pl.String(),
        "records": pl.Int64(),
        "quarantined": pl.Int64(),
        "problem": pl.String(),
    }
)


def repairs(headers: Sequence[FileHeader], summaries: Sequence[TestSummary]) -> pl.DataFrame:
    """For each test: those made while its files were read, and then its own.

    A row that was set aside in a file of several tests may be of any of them, so it is listed under none.
    """
    of_file: dict[str, list[Repair]] = {header.file: [] for header in headers}
    rows: list[tuple[object, ...]] = []
    for header in headers:
        for repair in header.repairs:
            if len(header.parts) > 1 and repair.repair.startswith(SET_ASIDE_AS):
                detail = f"Its file holds {len(header.parts)} tests, and these may be of any. {repair.detail}"
                rows.append((None, None, *astuple(replace(repair, detail=detail))))
            else:
                of_file[header.file].append(repair)
    for summary in summaries:
        files = dict.fromkeys(part.file for part in summary.test.parts)
        for repair in [*(repair for file in files for repair in of_file[file]), *summary.repairs]:
            rows.append((summary.test.device_id, summary.test.test_id, *astuple(repair)))
    return pl.DataFrame(rows, REPAIRS, orient="row")


def files_table(headers: Sequence[FileHeader]) -> pl.DataFrame:
    """The files' records are the tests' records, duplicates and conflicts."""
    rows = [
        (header.file, header.vendor, sum(part.records for part in header.parts), header.quarantined, header.problem)
        for header in headers
    ]
    return pl.DataFrame(rows, FILES, orient="row")


def tests_table(summaries: Sequence[TestSummary]) -> pl.DataFrame:
    rows = []
    for summary in summaries:
        test, files = summary.test, "; ".join(part.file for part in summary.test.parts)
        counts = summary.records, summary.duplicates, summary.conflicts
        rows.append((test.device_id, test.test_id, *counts, files, test.clock))
    return pl.DataFrame(rows, [*IDS, "records", "duplicates", "conflicts", "files", "clock"], orient="row")


def main(job: Job) -> None:
    headers = [header for path in job.input.headers for header in read_json(path, list[FileHeader])]
    tests = [summary for path in job.input.summaries for summary in read_json(path, list[TestSummary])]
    tests.sort(key=lambda summary: (summary.test.device_id, summary.test.test_id))
    for name in ("steps", "cycles"):
        table = pl.concat(pl.read_parquet(path) for path in job.input[name]).sort(*IDS, maintain_order=True)
        write_parquet(checked(table, name), job.output[name])
    write_parquet(
        pl.read_parquet([*job.input.unread, *job.input.conflicts], glob=False).sort("file", "line"),
        job.output.quarantine,
    )
    write_result(repairs(headers, tests), job.output.repairs_parquet, job.output.repairs)
    write_result(files_table(headers), job.output.files_parquet, job.output.files)
    write_result(tests_table(tests), job.output.tests_parquet, job.output.tests)
    for name in ("telemetry", "bdf"):
        link_into(job.output[name], [Path(folder, name) for folder in job.input.folders])
    for folder in job.params.working:
        sweep(Path(folder), current=job.input)


if __name__ == "__main__":
    run(main)
