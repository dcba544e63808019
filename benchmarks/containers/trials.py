"""What is done to the pods, whoever runs them. Each step prints what it saw, and a wrong outcome ends the trial."""

import ctypes
import json
import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Process
from pathlib import Path
from typing import Any

import polars as pl
import psutil
import requests

from benchmarks import servers
from benchmarks.containers.plant import TAG_TABLE, TOPIC, Plant
from benchmarks.containers.runtime import Runtime, Site, run, wait_for
from scripts.formats.captures import SESSION_LOST
from scripts.live.receiver import Receiver, receiving
from scripts.workflow.folders import EXAMPLES

PAGE = "http://127.0.0.1:8080"
QUIET_SECONDS = 150  # longer than a stall takes to be seen
ALERTS = [
    f"Limit passed: {TOPIC}/pressure",
    f"Recovered, reporting again: {TOPIC}/level",
    f"Recovered, within limits: {TOPIC}/pressure",
    f"Silent: {TOPIC}/level",
]
PTRACE_SEIZE, PTRACE_INTERRUPT, ANY_CHILD = 0x4206, 0x4207, 0x40000000


def report(what: str, holds: object) -> None:
    print(f"{'ok' if holds else 'WRONG'}: {what}", flush=True)
    if not holds:
        raise SystemExit(1)


def health() -> dict[str, Any]:
    with suppress(requests.RequestException):
        return dict(requests.get(f"{PAGE}/health", timeout=2).json())
    return {}


def processes(has_argument: Callable[[str], bool]) -> list[psutil.Process]:
    """Those of the pods' user."""
    found = psutil.process_iter(["cmdline", "uids"])
    return [
        each for each in found if each.info["uids"].real == 10001 and any(map(has_argument, each.info["cmdline"] or []))
    ]


def collector() -> psutil.Process:
    return max(processes(lambda argument: argument.endswith(".watch.py")), key=lambda each: len(each.parents()))


def host_name(process: psutil.Process) -> str:
    return run("nsenter", f"--target={process.pid}", "--uts", "hostname").strip()


def kill_pod(target: str) -> None:
    """The kernel kills all of a container with its first process."""
    for process in processes(lambda argument: argument == target):
        if process.name() == "tini":
            process.kill()


def freeze_thread(thread_id: int) -> None:
    """As a write to a dead disk would, until its process ends. The other threads go on."""
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        ctypes.CDLL(None).ptrace(request, thread_id, None, None)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(thread_id, ANY_CHILD)


@dataclass
class Lake:
    """`variables` are those of the Secret."""

    bucket: Any
    variables: dict[str, str]

    def table(self, name: str) -> pl.DataFrame:
        from pyiceberg.catalog.sql import SqlCatalog

        prefix = "PYICEBERG_CATALOG__LAKE__"
        own = {key.removeprefix(prefix): value for key, value in self.variables.items() if key.startswith(prefix)}
        properties = {key.lower().replace("__", ".").replace("_", "-"): value for key, value in own.items()}
        return pl.DataFrame(SqlCatalog("lake", **properties).load_table(name).scan().to_arrow())


@dataclass
class StreamTrial:
    runtime: Runtime
    site: Site
    folder: Path
    receiver: Receiver
    lake: Lake

    def captured(self) -> str:
        return "".join(path.read_text() for path in sorted(self.folder.glob("raw/stream-*")))

    def connected(self) -> None:
        wait_for("a connection", lambda: health().get("broker") == "connected")

    def replace(self, *, kill: bool, meanwhile: Callable[[], object] = lambda: None) -> None:
        old_name = host_name(old := collector())
        if kill:
            kill_pod("watch")
        meanwhile()
        self.runtime.replace_watch()
        wait_for("the old pod to end", lambda: not old.is_running())
        self.connected()
        new_name = host_name(collector())
        report(f"{old_name} was {'killed' if kill else 'deleted'}, and {new_name} follows it", new_name != old_name)

    def before_any_message(self) -> None:
        self.connected()
        said = self.runtime.deliver(self.site)
        report("with no message yet, the delivery is refused", "holds no input yet" in said.said)
        (self.folder / "raw/tags.csv").write_text(TAG_TABLE)

    def kills(self, plant: Plant) -> None:
        def excursion() -> None:
            plant.pressure = 8
            time.sleep(1)
            plant.pressure = 5

        def is_owed() -> bool:
            return any(
                alert["owed_to"] for alert in json.loads((self.folder / "results/.alerts.json").read_text())["alerts"]
            )

        wait_for("the page", lambda: requests.get(PAGE).ok)
        time.sleep(20)
        self.receiver.is_down, plant.has_level = True, False
        wait_for("an alert that cannot be sent", is_owed)
        self.replace(kill=True)
        self.receiver.is_down, plant.has_level = False, True
        wait_for("that alert and its recovery", lambda: self.receiver.has("Silent", "Recovered, reporting"))
        self.replace(kill=True, meanwhile=excursion)
        for kill in (True, False, True, False):
            wait_for("a build", lambda: processes(lambda argument: argument == "--configfile"))
            time.sleep(3)
            self.replace(kill=kill)
        wait_for("the alerts of the time with no pod", lambda: self.receiver.has("Limit", "Recovered, within"))

    def deliveries(self) -> None:
        report("a delivery runs beside the watch", self.runtime.deliver(self.site).has_succeeded)
        with ThreadPoolExecutor() as pool:
            doomed = pool.submit(self.runtime.deliver, self.site)
            wait_for("the delivery's last job", lambda: processes(lambda argument: argument.endswith(".lakehouse.py")))
            kill_pod("lakehouse")
            report("one is killed while it holds the folder's lock", not doomed.result().has_succeeded)

    def probes(self, plant: Plant) -> None:
        frozen, began = collector(), time.monotonic()
        (tracer := Process(target=freeze_thread, args=[frozen.pid])).start()
        stalled = wait_for("the stall to show", lambda: health().get("stalled"))
        time.sleep(5)
        plant.stop()  # before the broker's queue is full
        wait_for("a restart", self.runtime.probe_restarts)
        tracer.join()
        self.connected()
        report(f"a frozen collector ({stalled}) was replaced after {time.monotonic() - began:.0f} s", True)
        restarts, quiet_from = self.runtime.probe_restarts(), time.monotonic()
        while time.monotonic() < quiet_from + QUIET_SECONDS and self.runtime.probe_restarts() == restarts:
            time.sleep(5)
        report(f"a quiet plant's pod lives on: {health()}", self.runtime.probe_restarts() == restarts)

    def alerts(self) -> None:
        """One that was taken just before a kill may come again, with the same number."""
        heard = [(re.findall(r"Alert (\d+) from", each["message"])[-1], each["title"]) for each in self.receiver.alerts]
        logged = pl.read_csv(self.folder / "results/alerts.csv", infer_schema=False)["alert"]
        planted = sorted(title for _, title in set(heard) if "disturbance" not in title.lower())
        report(
            f"the receiver got the {len(logged)} logged alerts, {len(heard) - len(set(heard))} twice, with {planted}",
            planted == ALERTS and {number for number, _ in heard} == set(logged),
        )

    def messages(self, plant: Plant) -> None:
        report("the next delivery succeeds", self.runtime.deliver(self.site).has_succeeded)
        numbers = self.lake.table("pumps.readings").filter(tag=f"{TOPIC}/number")["value"].sort().to_list()
        repeats = self.captured().count('"number"') - plant.sent
        report(
            f"the lakehouse has each of {plant.sent:,} messages once, and the broker sent {repeats} again",
            numbers == list(range(plant.sent)) and SESSION_LOST not in self.captured(),
        )
        written = (path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
        report("no credential is in the volume", not any(servers.SECRET.encode() in each for each in written))

    def stop_and_copy(self) -> None:
        wait_for("a build", lambda: processes(lambda argument: argument == "--configfile"))
        began, status = time.monotonic(), self.runtime.stop_watch()
        report(f"SIGTERM in mid-build ended the watch in {time.monotonic() - began:.1f} s", status == 0)
        run("cp", "--archive", self.folder, copy := self.folder.with_name("copy"))
        shutil.rmtree(self.folder)
        copy.rename(self.folder)
        said = self.runtime.deliver(self.site)
        report("a copy of the volume may not write the original's tables", "belongs to" in said.said)


def stream(runtime: Runtime, scratch: Path, lake: Lake) -> None:
    with servers.mosquitto(scratch) as url, receiving() as receiver:
        os.environ |= (login := {"TAGMILL_MQTT_USERNAME": servers.KEY, "TAGMILL_MQTT_PASSWORD": servers.SECRET})
        secrets = {"tagmill-watch": login | {"TAGMILL_ALERT_URLS": receiver.url}, "tagmill-deliver": lake.variables}
        site = Site.of("stream", scratch, {"mqtt_url": url, "watch_seconds": 15}, secrets)
        trial = StreamTrial(runtime, site, runtime.apply(site), receiver, lake)
        trial.before_any_message()
        plant = Plant(url)
        trial.kills(plant)
        trial.deliveries()
        trial.alerts()
        trial.probes(plant)
        trial.messages(plant)
        trial.stop_and_copy()


def exports(runtime: Runtime, scratch: Path, lake: Lake) -> None:
    site = Site.of("exports", scratch, {"storage_url": "s3://trial/works"}, {"tagmill-deliver": lake.variables})
    runtime.apply(site)
    for path in (EXAMPLES / "site/raw").rglob("*.*"):
        lake.bucket.upload_file(str(path), f"works/{path.relative_to(EXAMPLES / 'site')}")
    first, second = runtime.deliver(site), runtime.deliver(site)
    report("two runs on an object store succeed", first.has_succeeded and second.has_succeeded)
    tidy = pl.read_parquet(lake.bucket.Object("works/processed/tidy.parquet").get()["Body"].read())
    rows = len(lake.table("works.readings"))
    report(f"the store and the lakehouse have {rows:,} readings", rows == len(tidy) and "unchanged" in second.said)


def run_all(runtime: Runtime, scratch: Path) -> None:
    with servers.postgres(scratch) as uri, servers.ceph(scratch) as bucket:
        catalog = {
            "URI": uri,
            "WAREHOUSE": "s3://trial/warehouse",
            "S3__ENDPOINT": os.environ["SNAKEMAKE_STORAGE_S3_ENDPOINT_URL"],
            "S3__ACCESS_KEY_ID": servers.KEY,
            "S3__SECRET_ACCESS_KEY": servers.SECRET,
            "S3__REGION": "us-east-1",
        }
        variables = {f"PYICEBERG_CATALOG__LAKE__{name}": value for name, value in catalog.items()}
        variables |= {
            name: value for name, value in os.environ.items() if name.startswith(("SNAKEMAKE_STORAGE_S3", "AWS_EC2"))
        }
        stream(runtime, scratch, lake := Lake(bucket, variables))
        exports(runtime, scratch, lake)
