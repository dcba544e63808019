"""The workflow beyond one process: python -m benchmarks.elsewhere slurm | s3 | readers PYSPARK_PYTHON

Each starts what it needs on 127.0.0.1, and compares the results with a local build's.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.measure import measure
from scripts.live.embedded import free_port
from scripts.tools.checksums import checksum
from scripts.workflow.folders import ROOT
from scripts.workflow.nested import snakemake_in

SLURM = """ClusterName=trial
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
"""
SPARK = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
rows = spark.read.parquet(sys.argv[1]).where("device_id = 'simulated-002'")
scan = rows._jdf.queryExecution().executedPlan().collectLeaves().head()
print("Spark:", len(rows.collect()), "rows from", scan.metrics().apply("numFiles").value(), "file")
"""


@contextmanager
def serving(*command: str | Path) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(2)
            yield
        finally:
            server.terminate()


def with_input(folder: Path) -> Path:
    shutil.copytree(ROOT / "examples", folder / "raw", ignore=shutil.ignore_patterns("conditions", "*.csv"))
    return folder


def results(folder: Path) -> dict[str, str]:
    patterns = ["REPORT.md", "results/**/*.*", "processed/*.*", "processed/battery/telemetry/**/*.parquet"]
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.name[0] != ".")
    return {str(path.relative_to(folder)): checksum(path) for path in paths}


def slurm(scratch: Path) -> Path:
    """Needs root, and Debian's slurm-wlm and munge."""
    (scratch / "slurm.conf").write_text(
        SLURM.format(host=socket.gethostname(), folder=scratch, ports=[free_port(), free_port()])
    )
    # SLURM_CONF does not reach a job's srun, which would then look for a controller in DNS.
    (srun := scratch / "srun").write_text(
        f'#!/bin/sh\nSLURM_CONF={scratch}/slurm.conf exec {shutil.which("srun")} "$@"\n'
    )
    srun.chmod(0o755)
    os.environ |= {"SLURM_CONF": str(scratch / "slurm.conf"), "PATH": f"{scratch}:{os.environ['PATH']}"}
    subprocess.run(["mungekey", "-c", "-k", scratch / "key"], check=True)
    munge = [f"--{name}={scratch}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
    with ExitStack() as servers:
        for command in (["munged", "-Ff", f"--key-file={scratch}/key", *munge], ["slurmctld", "-D"], ["slurmd", "-D"]):
            servers.enter_context(serving(*command))
        folder = with_input(scratch / "cluster")
        options = "--slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 1"
        cost = measure(
            [
                *snakemake_in(folder, 4),
                "--profile",
                ROOT / "profiles/slurm",
                *options.split(),
                "--seconds-between-status-checks",
                "1",
            ]
        )
    print(f"{cost.output.count('has been submitted with SLURM jobid')} Slurm jobs in {cost.seconds:.0f} s")
    return folder


def s3(scratch: Path) -> Path:
    """moto's server stands in for an object store."""
    import boto3

    port, folder = free_port(), with_input(scratch / "download")
    access = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ACCESS_KEY": "trial", "SECRET_KEY": "trial"}
    os.environ |= {f"SNAKEMAKE_STORAGE_S3_{name}": value for name, value in access.items()}
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
    with serving(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)):
        store = boto3.resource(
            "s3", endpoint_url=access["ENDPOINT_URL"], aws_access_key_id="trial", aws_secret_access_key="trial"
        )
        bucket = store.create_bucket(Bucket="trial")
        for path in folder.glob("raw/**/*.gz"):
            bucket.upload_file(str(path), f"site/{path.relative_to(folder)}")
        build = [*snakemake_in(scratch / "work", 2), "--config", "storage_url=s3://trial/site"]
        measure(build)
        print(f"a second build has nothing to do: {'Nothing to be done' in measure(build).output}")
        for stored in bucket.objects.all():
            (path := folder / stored.key.removeprefix("site/")).parent.mkdir(parents=True, exist_ok=True)
            bucket.download_file(stored.key, str(path))
    return folder


def readers(local: Path, pyspark_python: str) -> None:
    import duckdb

    dataset = local / "processed/battery/telemetry"
    query = f"FROM read_parquet('{dataset}/**/*.parquet', hive_partitioning = true) WHERE device_id = 'simulated-002'"
    files = re.findall(r"Total Files Read: (\d+)", duckdb.sql(f"EXPLAIN ANALYZE {query}").fetchall()[0][1])
    print(f"the dataset has {len(list(dataset.rglob('*.parquet')))} files")
    print(f"DuckDB: {len(duckdb.sql(query).to_arrow_table())} rows from {files[0]} file")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    print(*re.findall("Spark: .*", measure([pyspark_python, "-c", SPARK, dataset]).output))


def main(part: str, *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        local = with_input(Path(scratch, "local"))
        measure(snakemake_in(local, 2))
        if part == "readers":
            return readers(local, *arguments)
        expected, found = results(local), results({"slurm": slurm, "s3": s3}[part](Path(scratch)))
        differing = [name for name in expected if found.get(name) != expected[name]]
        print(f"of {len(expected)} results, these differ from a local build's: {differing or 'none'}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
