"""Real servers on 127.0.0.1, from Debian's packages, for as long as a trial lasts. They need root."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from scripts.live.embedded import free_port

KEY, SECRET = "trial", "the-trials-secret"
START_SECONDS = 120
CEPH = """[global]
fsid = {cluster}
mon_host = [v2:127.0.0.1:{ports[0]}]
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
auth_cluster_required = none
auth_service_required = none
auth_client_required = none
ms_mon_client_mode = crc
osd_objectstore = memstore
memstore_device_bytes = 2G
osd_pool_default_size = 1
osd_pool_default_pg_num = 4
osd_crush_chooseleaf_type = 0
mon_data_avail_crit = 1
mon_data = {folder}/mon
osd_data = {folder}/osd
run_dir = {folder}
log_file = {folder}/$name.log
mon_cluster_log_file = {folder}/cluster.log
rgw_frontends = beast endpoint=127.0.0.1:{ports[1]}
"""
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


@contextmanager
def serving(*command: str | Path) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(2)
            yield
        finally:
            server.terminate()


def _run(*command: str | Path, user: str | None = None) -> None:
    subprocess.run(command, check=True, capture_output=True, timeout=START_SECONDS, user=user, cwd="/")


@contextmanager
def slurm(scratch: Path) -> Iterator[None]:
    """One node, from slurm-wlm and munge."""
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
        yield


@contextmanager
def ceph(scratch: Path) -> Iterator[Any]:
    """Ceph's S3 gateway, from radosgw, ceph-mon and ceph-osd. Gives an empty bucket, and points the S3 plugin at it."""
    import boto3

    folder, ports, cluster = scratch / "ceph", [free_port(), free_port()], str(uuid.uuid4())
    (folder / "osd").mkdir(parents=True)
    (folder / "ceph.conf").write_text(CEPH.format(cluster=cluster, folder=folder, ports=ports))
    access = {"ENDPOINT_URL": f"http://127.0.0.1:{ports[1]}", "ACCESS_KEY": KEY, "SECRET_KEY": SECRET}
    os.environ |= {f"SNAKEMAKE_STORAGE_S3_{name}": value for name, value in access.items()}
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "CEPH_CONF": str(folder / "ceph.conf")}
    _run("monmaptool", "--create", "--addv", "a", f"[v2:127.0.0.1:{ports[0]}]", "--fsid", cluster, folder / "map")
    _run("ceph-mon", "--mkfs", "-i", "a", "--monmap", folder / "map")
    with ExitStack() as servers:
        servers.enter_context(serving("ceph-mon", "-f", "-i", "a"))
        _run("ceph", "osd", "create")
        _run("ceph-osd", "--mkfs", "-i", "0")
        servers.enter_context(serving("ceph-osd", "-f", "-i", "0"))
        _run(
            "radosgw-admin",
            "user",
            "create",
            f"--uid={KEY}",
            "--display-name=-",
            f"--access-key={KEY}",
            f"--secret={SECRET}",
        )
        servers.enter_context(serving("radosgw", "-f"))
        wait_for_port(ports[1])
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
        yield boto3.resource("s3", endpoint_url=access["ENDPOINT_URL"], **keys).create_bucket(Bucket="trial")


@contextmanager
def postgres(scratch: Path) -> Iterator[str]:
    """Gives its URL, with a password."""
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    (folder := scratch / "postgres").mkdir()
    (folder / "password").write_text(SECRET)
    scratch.chmod(0o755)
    shutil.chown(folder, "postgres")
    data = f"--pgdata={folder}/data"
    _run(programs / "initdb", data, "--auth=scram-sha-256", f"--pwfile={folder}/password", user="postgres")
    _run(
        programs / "pg_ctl",
        "start",
        data,
        "-o",
        f"-h 127.0.0.1 -p {port} -k {folder}",
        "-l",
        folder / "log",
        user="postgres",
    )
    try:
        yield f"postgresql+psycopg2://postgres:{SECRET}@127.0.0.1:{port}/postgres"
    finally:
        _run(programs / "pg_ctl", "stop", data, user="postgres")


@contextmanager
def mosquitto(scratch: Path) -> Iterator[str]:
    """With its default limits, and the login KEY and SECRET. Gives its URL."""
    port, logins = free_port(), scratch / "logins"
    _run("mosquitto_passwd", "-b", "-c", logins, KEY, SECRET)
    (scratch / "mosquitto.conf").write_text(f"user root\npassword_file {logins}\nlistener {port} 127.0.0.1\n")
    with serving("mosquitto", "-c", scratch / "mosquitto.conf"):
        yield f"mqtt://127.0.0.1:{port}"


def wait_for_port(port: int) -> None:
    for _ in range(START_SECONDS):
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(1)
    raise SystemExit(f"nothing came to listen on port {port}")
