"""The manifests under `podman kube play`, which has no controllers. So this starts each pod that they would."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import yaml

from benchmarks.containers.runtime import ARCHIVE, Delivery, Resource, Site, new_host_name, pod_of, run
from scripts.workflow.container import NAMESPACE_VARIABLE

# For a machine without systemd, whose own limits may be below Podman's defaults.
CONFIGURATION = """[containers]
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
STORAGE = """[storage]
driver = "overlay"
graphroot = "{folder}/store"
runroot = "{folder}/run"
options.overlay.skip_mount_home = "true"
"""
VOLUME = "tagmill-work"


def configure(scratch: Path) -> None:
    (scratch / "containers.conf").write_text(CONFIGURATION)
    os.environ["CONTAINERS_CONF"] = str(scratch / "containers.conf")


class Podman:
    def __init__(self) -> None:
        self._watched: Site | None = None
        self._restarts = 0

    def apply(self, site: Site) -> Path:
        _clear()
        _play(site.all("PersistentVolumeClaim"))
        for secret in site.all("Secret"):  # Podman 4.3 cannot read back one that it took from a manifest
            run("podman", "secret", "create", secret["metadata"]["name"], "-", given=json.dumps(secret["data"]))
        if site.all("Deployment"):
            self._watched = site
            self.replace_watch()
        return Path(run("podman", "volume", "inspect", "--format={{.Mountpoint}}", VOLUME).strip())

    def replace_watch(self) -> None:
        assert self._watched
        _remove_pod("watch")
        _start(self._watched, *self._watched.all("Deployment"))

    def stop_watch(self) -> int:
        run("podman", "stop", container := _container("watch"))
        return int(run("podman", "wait", container))

    def probe_restarts(self) -> int:
        """Podman leaves running a probe to systemd's timers, so this does, at its period, and acts on the result."""
        assert self._watched
        [container] = pod_of(*self._watched.all("Deployment"))["spec"]["containers"]
        time.sleep(container["livenessProbe"]["periodSeconds"])
        subprocess.run(["podman", "healthcheck", "run", watch := _container("watch")], capture_output=True)
        if run("podman", "inspect", "--format={{.State.Health.Status}}", watch).strip() == "unhealthy":
            self._restarts += 1
            self.replace_watch()
        return self._restarts

    def deliver(self, site: Site) -> Delivery:
        [job] = site.all("CronJob")
        _remove_pod("deliver")
        _start(site, {"apiVersion": "v1", "kind": "Pod", "metadata": job["metadata"], "spec": pod_of(job)["spec"]})
        status = int(run("podman", "wait", container := _container("deliver")))
        return Delivery(
            status == 0, subprocess.run(["podman", "logs", container], capture_output=True, text=True).stderr
        )


def _start(site: Site, workload: Resource) -> None:
    """Podman has no namespaces, and refuses a reference to a pod's."""
    workload = deepcopy(workload)
    spec = (workload if workload["kind"] == "Pod" else pod_of(workload))["spec"]
    spec["hostNetwork"], [container] = True, spec["containers"]
    container["env"] = [each for each in container["env"] if each["name"] != NAMESPACE_VARIABLE]
    spec["hostname"] = new_host_name()  # which would be the same for each pod of a name
    _play([*site.all("ConfigMap"), workload])


def _play(resources: list[Resource]) -> None:
    run("podman", "kube", "play", "-", given=yaml.safe_dump_all(resources))


def _container(name: str) -> str:
    return run("podman", "ps", "--all", "--quiet", f"--filter=name=^tagmill-.*-{name}$").strip()


def _remove_pod(name: str) -> None:
    for pod in run("podman", "pod", "ps", "--quiet", f"--filter=name=^tagmill-{name}").split():
        run("podman", "pod", "rm", "--force", pod)


def _clear() -> None:
    for kind in ("pod", "secret", "volume"):
        run("podman", kind, "rm", "--all", *([] if kind == "secret" else ["--force"]))


def load_image(scratch: Path) -> None:
    """Into a store of the trial's own, so that this machine's containers and volumes are not touched."""
    (scratch / "storage.conf").write_text(STORAGE.format(folder=scratch))
    os.environ["CONTAINERS_STORAGE_CONF"] = str(scratch / "storage.conf")
    run("podman", "load", f"--input={scratch / ARCHIVE}")


@contextmanager
def running(scratch: Path) -> Iterator[Podman]:
    load_image(scratch)
    try:
        yield Podman()
    finally:
        _clear()
