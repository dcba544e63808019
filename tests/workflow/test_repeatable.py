import os
import signal
import subprocess

import polars as pl
import pytest

from tests.waiting import wait_for


@pytest.mark.system
def test_idempotence_compares_two_builds(built):
    results = set(built.results())
    built.write("raw/tags.csv", "tag,description\nlevel,Tank level\n")
    built.build("idempotence")
    table = built.read("results/idempotence.csv")
    assert set(table["file"]) == results
    assert table["identical"].all()


@pytest.mark.system
def test_a_build_killed_again_and_again_ends_in_the_same_bytes(built):
    expected = built.results()
    built.build("--delete-all-output")
    first_outputs = {
        "decode stream-a": "processed/captures/stream-a.ndjson/readings.packed",
        "validate stream-a": "processed/captures/stream-a.ndjson/valid.packed",
        "deduplicate": "processed/tidy.parquet",
        "grid": "processed/grid.parquet",
        "report": "REPORT.md",
    }
    for rule, output in first_outputs.items():
        (built / output).unlink(missing_ok=True)  # the last three may run in any order
        with subprocess.Popen(built.command(), stderr=subprocess.PIPE, text=True, start_new_session=True) as build:
            assert any(f"] {rule}" in line for line in build.stderr)
            wait_for(lambda begun=built / output: begun.exists() or build.poll() is not None, step=0.001)
            os.killpg(build.pid, signal.SIGKILL)
    built.build()
    assert built.results() == expected


def test_tidy_has_exactly_its_columns(built):
    time = pl.Datetime("us", "UTC")
    assert list(built.read("processed/tidy.parquet").schema.items()) == [
        ("tag", pl.String),
        ("value", pl.Float64),
        ("status", pl.String),
        ("event_time", time),
        ("server_time", time),
        ("received_at", time),
        ("seq", pl.Int64),
        ("is_historical", pl.Boolean),
    ]
