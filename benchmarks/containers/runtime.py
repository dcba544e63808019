"""What a trial asks of Podman or of Kubernetes, and the manifests that it gives them."""

import base64
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import yaml

from scripts.workflow.folders import ROOT

T = TypeVar("T")
Resource = dict[str, Any]
IMAGE, ARCHIVE = "localhost/tagmill:trial", "image.tar"  # the second is its copy in a trial's scratch folder


def run(*command: str | Path, given: str | None = None) -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def wait_for(what: str, condition: Callable[[], T | None], seconds: float = 300) -> T:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.2)
    return found


def new_host_name() -> str:
    return f"pod-{os.urandom(3).hex()}"


@dataclass(frozen=True)
class Site:
    """An overlay as a user would fill it in."""

    namespace: str
    resources: list[Resource]

    @classmethod
    def of(
        cls, overlay: str, scratch: Path, settings: Mapping[str, object], secrets: Mapping[str, Mapping[str, str]]
    ) -> "Site":
        copy = shutil.copytree(ROOT / "deploy/kubernetes", scratch / "manifests", dirs_exist_ok=True) / overlay
        _change(copy / "config.yaml", settings)
        name, _, tag = IMAGE.partition(":")
        images = [{"name": "tagmill", "newName": name, "newTag": tag}]
        namespace = _change(copy / "kustomization.yaml", {"images": images})["namespace"]
        resources = list(yaml.safe_load_all(run("kustomize", "build", copy)))
        return cls(namespace, [*(_secret(name, namespace, data) for name, data in secrets.items()), *resources])

    def all(self, *kinds: str) -> list[Resource]:
        return [each for each in self.resources if each["kind"] in kinds]


def pod_of(workload: Resource) -> Resource:
    return dict(workload["spec"].get("jobTemplate", workload)["spec"]["template"])


def _change(path: Path, changes: Mapping[str, object]) -> dict[str, Any]:
    path.write_text(yaml.safe_dump(content := yaml.safe_load(path.read_text()) | changes))
    return dict(content)


def _secret(name: str, namespace: str, data: Mapping[str, str]) -> Resource:
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}, "data": encoded}


@dataclass(frozen=True)
class Delivery:
    has_succeeded: bool
    said: str


class Runtime(Protocol):
    def apply(self, site: Site) -> Path:
        """In place of any other, and with its watch started if it has one. Gives the working folder."""

    def replace_watch(self) -> None:
        """Delete the pod, with the default grace period, and have another started under a new host name."""

    def stop_watch(self) -> int:
        """With the default grace period. Gives its exit status."""

    def probe_restarts(self) -> int:
        """How often the liveness probe has had the watch started again."""

    def deliver(self, site: Site) -> Delivery:
        """One run of the CronJob, to its end."""
