"""All tests' tables as one, with the account of every file and every repair."""

import os
import shutil
from pathlib import Path
from typing import Any

import polars as pl

from scripts.battery.fields import REPAIRS
from scripts.battery.schemas import checked
from scripts.formats.files import read_json, write_csv, write_parquet
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import say

IDS = {"device_id": pl.String(), "test_id": pl.String()}


def repairs(headers: list[dict[str, Any]], tests: list[dict[str, Any]]) -> pl.DataFrame:
    of_file = {header["file"]: header["repairs"] for header in headers}
    rows = []
    for test in tests:
        files = list(dict.fromkeys(part["file"] for part in test["parts"]))
        rows += [
            {name: test[name] for name in IDS} | row
            for row in [*(row for file in files for row in of_file[file]), *test["repairs"]]
        ]
    return pl.DataFrame(rows, IDS | dict(REPAIRS))


def accounts(headers: list[dict[str, Any]], tests: list[dict[str, Any]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each file, and a row for each test. The files' records are the tests' records, duplicates and
    conflicts.
    """
    files = [
        {name: header[name] for name in ("file", "vendor", "quarantined", "problem")}
        | {"records": sum(test["records"] for test in header["tests"])}
        for header in headers
    ]
    rows = [
        {name: test[name] for name in (*IDS, "records", "duplicates", "conflicts")}
        | {"files": "; ".join(part["file"] for part in test["parts"])}
        for test in tests
    ]
    return pl.DataFrame(files, infer_schema_length=None).select(
        "file", "vendor", "records", "quarantined", "problem"
    ), pl.DataFrame(rows)


def link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)


def main(job: Job) -> None:
    headers, tests = ([read_json(path) for path in job.input[name]] for name in ("headers", "summaries"))
    for name in ("steps", "cycles"):
        write_parquet(pl.concat(checked(pl.read_parquet(path), name) for path in job.input[name]), job.output[name])
    write_parquet(
        pl.read_parquet([*job.input.unread, *job.input.conflicts], glob=False).sort("file", "line"),
        job.output.quarantine,
    )
    write_csv(repairs(headers, tests), job.output.repairs)
    for table, path in zip(accounts(headers, tests), (job.output.files, job.output.tests), strict=True):
        write_csv(table, path)
    # Linked afresh each time, so that a test that is gone leaves nothing behind.
    for folder in job.input.folders:
        for name in ("telemetry", "bdf"):
            shutil.copytree(Path(folder, name), job.output[name], copy_function=link, dirs_exist_ok=True)
    for header in headers:
        if header["problem"]:
            say(f"left out raw/{header['file']}: {header['problem']}")


if __name__ == "__main__":
    run(main)
