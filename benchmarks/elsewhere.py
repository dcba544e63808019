"""The workflow beyond one process: python -m benchmarks.elsewhere slurm | s3 [CAPTURE ...] | readers PYSPARK_PYTHON

Each starts what it needs on 127.0.0.1 (servers.py), and compares the results with a local build's.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import export_data, servers
from benchmarks.measure import measure
from scripts.tools.checksums import checksum
from scripts.workflow.folders import ROOT
from scripts.workflow.nested import snakemake_in

SPARK = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
rows = spark.read.parquet(sys.argv[1]).where("device_id = 'simulated-002'")
scan = rows._jdf.queryExecution().executedPlan().collectLeaves().head()
print("Spark:", len(rows.collect()), "rows from", scan.metrics().apply("numFiles").value(), "file")
"""


def with_input(folder: Path) -> Path:
    shutil.copytree(
        ROOT / "examples", folder / "raw", ignore=shutil.ignore_patterns("conditions", "site", "cells", "*.csv")
    )
    return folder


def with_long_export(folder: Path) -> Path:
    (exports := folder / "raw/historian").mkdir(parents=True)
    export_data.write_wide(export_data.Site(tags=100, interval_seconds=60, days=150), exports)
    (folder / "config.yaml").write_text("detector: window_score\n")
    return folder


def results(folder: Path) -> dict[str, str]:
    patterns = ["REPORT.md", "results/**/*.*", "processed/*.*", "processed/battery/telemetry/**/*.parquet"]
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.name[0] != ".")
    return {str(path.relative_to(folder)): checksum(path) for path in paths}


def compare(local: Path, other: Path) -> None:
    measure(snakemake_in(local, 2))
    expected, found = results(local), results(other)
    differing = [name for name in expected if found.get(name) != expected[name]]
    print(f"of {len(expected)} results, these differ from a local build's: {differing or 'none'}")


def slurm(scratch: Path) -> None:
    """From the package, installed in an environment of its own."""
    measure(["uv", "venv", "--python", sys.executable, scratch / "venv"])
    measure(["uv", "pip", "install", "--compile-bytecode", "--python", scratch / "venv", f"{ROOT}[slurm]"])
    os.environ.pop("PYTHONPATH", None)
    options = "--profile profiles/slurm --slurm-no-account --slurm-status-command squeue"
    impatient = "--slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1"
    with servers.slurm(scratch):
        for make in (with_input, with_long_export):
            folder = make(scratch / make.__name__)
            cost = measure([scratch / "venv/bin/tagmill", *options.split(), *impatient.split()], folder)
            submitted = cost.output.count("has been submitted with SLURM jobid")
            parts = len(list(folder.glob("processed/logs/*_part/*.log")))
            print(
                *re.findall(r"\d+ jobs done.*", cost.output), f"{submitted} went through Slurm, {parts} of partitions."
            )
            compare(make(scratch / f"local_{make.__name__}"), folder)


def s3(scratch: Path, *captures: str) -> None:
    """The examples and an export with `#` in its name, and then some more captures, one at a time."""
    local, copy = with_input(scratch / "local"), scratch / "download"
    build = [*snakemake_in(scratch / "work", 2), "--config", "storage_url=s3://trial/site"]
    (export := local / "raw/battery/cell #1 a+b.csv").write_bytes(
        (ROOT / "examples/cells/raw/battery/lab/a1.csv").read_bytes()
    )
    with servers.ceph(scratch) as bucket:
        for path in [*local.glob("raw/**/*.gz"), export]:
            bucket.upload_file(str(path), f"site/{path.relative_to(local)}")
        measure(build)
        for number, capture in enumerate(captures):
            name = f"raw/stream-z{number}.ndjson"
            bucket.upload_file(str(shutil.copyfile(capture, local / name)), f"site/{name}")
            print(*re.findall(r"fetching .*|(?:decode\w*|validate) \S*ndjson\S*", measure(build).output), sep="; ")
        print(f"one more build has nothing to do: {'Nothing to be done' in measure(build).output}")
        for stored in bucket.objects.all():
            (path := copy / stored.key.removeprefix("site/")).parent.mkdir(parents=True, exist_ok=True)
            bucket.download_file(stored.key, str(path))
    compare(local, copy)


def readers(scratch: Path, pyspark_python: str) -> None:
    import duckdb

    measure(snakemake_in(local := with_input(scratch), 2))
    dataset = local / "processed/battery/telemetry"
    query = f"FROM read_parquet('{dataset}/**/*.parquet', hive_partitioning = true) WHERE device_id = 'simulated-002'"
    files = re.findall(r"Total Files Read: (\d+)", duckdb.sql(f"EXPLAIN ANALYZE {query}").fetchall()[0][1])
    print(f"the dataset has {len(list(dataset.rglob('*.parquet')))} files")
    print(f"DuckDB: {len(duckdb.sql(query).to_arrow_table())} rows from {files[0]} file")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    print(*re.findall("Spark: .*", measure([pyspark_python, "-c", SPARK, dataset]).output))


def main(part: str, *arguments: str) -> None:
    parts: dict[str, Callable[..., None]] = {"slurm": slurm, "s3": s3, "readers": readers}
    with tempfile.TemporaryDirectory() as scratch:
        parts[part](Path(scratch), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
