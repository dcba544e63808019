"""A Kubernetes of one node on 127.0.0.1: the real API server, controllers, scheduler and kubelet, on containerd.

It has no pod network, and so no kube-proxy or DNS.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml

from benchmarks.containers import podman
from benchmarks.containers.runtime import IMAGE, Delivery, Resource, Site, new_host_name, pod_of, run, wait_for
from benchmarks.servers import wait_for_port

NODE, PAUSE, TOKEN = "node", "localhost/tagmill-pause:trial", "the-trials-token"
API = "https://127.0.0.1:6443"
# The kubelet would set these for the whole machine. It is shown stand-ins, which only this trial's mounts have.
KERNEL_PARAMETERS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"]
CONTAINERD = """version = 2
root = "{folder}/containerd"
state = "{folder}/containerd-state"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni.conf_dir = "{folder}/cni"
cni.bin_dir = "/usr/lib/cni"
"""
LOOPBACK = {"cniVersion": "0.3.1", "name": "none", "type": "loopback"}  # without which no node is ready
WATCH = "--selector=app.kubernetes.io/component=watch"


class Cluster:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder, self._namespace = programs, folder, "default"

    def kubectl(self, *arguments: str, given: str | None = None) -> str:
        where = [f"--kubeconfig={self.folder}/kubeconfig", f"--cache-dir={self.folder}/cache", "-n", self._namespace]
        return run(self.programs / "kubectl", *where, *arguments, given=given)

    def get(self, *arguments: str) -> list[Resource]:
        return list(json.loads(self.kubectl("get", *arguments, "--output=json"))["items"])

    def apply(self, site: Site) -> Path:
        """The CronJob is suspended until a delivery is asked for."""
        self._namespace = site.namespace
        self.kubectl("create", "namespace", site.namespace)
        self._require_restricted(site)
        (work := self.folder / f"volume-{site.namespace}").mkdir()
        site.all("CronJob")[0]["spec"] |= {"suspend": True, "schedule": "* * * * *", "startingDeadlineSeconds": 50}
        for pod in map(pod_of, site.all("Deployment", "CronJob")):
            pod["spec"]["hostNetwork"] = True
            for name, probe in pod["spec"]["containers"][0].items():
                if name.endswith("Probe"):  # a pod on a node with only loopback has no address
                    probe["httpGet"]["host"] = "127.0.0.1"
        resources = yaml.safe_dump_all([_volume(work), *site.resources])
        self.kubectl("apply", "--validate=strict", "--filename=-", given=resources)
        return work

    def replace_watch(self) -> None:
        _rename_host()
        self.kubectl("delete", "pod", WATCH, "--wait=false")

    def stop_watch(self) -> int:
        [pod] = self.get("pods", WATCH)
        keep = json.dumps({"metadata": {"finalizers": ["trial.example/status"]}})  # for its status to be read
        self.kubectl("patch", "pod", pod["metadata"]["name"], f"--patch={keep}")
        self.kubectl("scale", "deployment/tagmill-watch", "--replicas=0")
        ended = wait_for("the pod to end", lambda: self._watch_status()["state"].get("terminated"))
        return int(ended["exitCode"])

    def probe_restarts(self) -> int:
        events = self.get("events", "--field-selector=reason=Killing")
        return sum(each["count"] for each in events if "failed liveness probe" in each["message"])

    def deliver(self, site: Site) -> Delivery:
        """At the CronJob's next minute. Its first pod counts, and is not tried again."""
        _rename_host()
        self._suspend(False)
        [job] = wait_for("the CronJob", lambda: self.get("jobs"))
        self._suspend(True)
        pods = f"--selector=job-name={job['metadata']['name']}"
        pod, *_ = wait_for("its pod", lambda: [each for each in self.get("pods", pods) if _has_ended(each)], 600)
        said = "".join(log.read_text() for log in self.folder.glob(f"logs/*_{pod['metadata']['uid']}/*/*.log"))
        self.kubectl("delete", "jobs", "--all")
        return Delivery(pod["status"]["phase"] == "Succeeded", said)

    def _require_restricted(self, site: Site) -> None:
        """The API server must take the manifests as they are, under the strictest Pod Security Standard."""
        self.kubectl("label", "namespace", site.namespace, "pod-security.kubernetes.io/warn=restricted")
        trial = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
        self.kubectl("apply", *trial, given=yaml.safe_dump_all(site.resources))

    def _suspend(self, is_suspended: bool) -> None:
        self.kubectl("patch", "cronjob/tagmill-deliver", f"--patch={json.dumps({'spec': {'suspend': is_suspended}})}")

    def _watch_status(self) -> dict[str, Any]:
        return dict(self.get("pods", WATCH)[0]["status"]["containerStatuses"][0])


def _rename_host() -> None:
    """A pod on the host's network has the host's name, where any other would get a new one."""
    run("hostname", new_host_name())


def _has_ended(pod: Resource) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _volume(path: Path) -> Resource:
    """A `local` one, which the kubelet gives to the pod's `fsGroup`."""
    here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE]}]}
    spec = {"capacity": {"storage": "50Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": str(path)}}
    spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [here]}}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": path.name}, "spec": spec}


def _write_configuration(folder: Path) -> None:
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "trial", "cluster": {"server": API, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "trial", "user": {"token": TOKEN}}],
        "contexts": [{"name": "trial", "context": {"cluster": "trial", "user": "trial"}}],
        "current-context": "trial",
    }
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": "127.0.0.1",
        "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
        "podLogsDir": str(folder / "logs"),
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    (folder / "kubelet.yaml").write_text(yaml.safe_dump(kubelet))
    (folder / "containerd.toml").write_text(CONTAINERD.format(folder=folder, pause=PAUSE))
    (folder / "cni").mkdir()
    (folder / "cni/none.conf").write_text(json.dumps(LOOPBACK))


def _load_images(folder: Path) -> None:
    """A pod's first container only waits, and the usual image for that is in a registry."""
    run(
        "podman",
        "build",
        f"--tag={PAUSE}",
        "--file=-",
        folder / "cni",
        given=f'FROM {IMAGE}\nENTRYPOINT ["tini", "--", "sleep", "infinity"]',
    )
    for image in (IMAGE, PAUSE):
        run("podman", "save", f"--output={(archive := folder / 'image.tar')}", image)
        run("ctr", f"--address={folder}/containerd.sock", "--namespace=k8s.io", "images", "import", archive)
        archive.unlink()


@contextmanager
def running(scratch: Path, installed: str) -> Iterator[Cluster]:
    (folder := scratch / "cluster").mkdir()
    cluster, kubeconfig = Cluster(Path(installed, "bin"), folder), f"--kubeconfig={folder}/kubeconfig"
    _write_configuration(folder)
    podman.load_image(scratch)
    with ExitStack() as stack:

        def start(program: str | Path, *arguments: str) -> None:
            log = stack.enter_context((folder / f"{Path(program).name}.log").open("w"))
            stack.enter_context(process := subprocess.Popen([program, *arguments], stdout=log, stderr=log))
            stack.callback(process.kill)

        for parameter in (Path("/proc/sys", name) for name in KERNEL_PARAMETERS):
            (stand_in := folder / parameter.name).write_text(parameter.read_text())
            run("mount", "--bind", stand_in, parameter)
        start("etcd", f"--data-dir={folder}/etcd")
        start("containerd", f"--config={folder}/containerd.toml")
        start(
            cluster.programs / "kube-apiserver",
            *("--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24", f"--cert-dir={folder}"),
            f"--token-auth-file={folder}/tokens.csv",
            *(f"--service-account-{key}-file={folder}/accounts.key" for key in ("key", "signing-key")),
            f"--service-account-issuer={API}",
        )
        wait_for_port(6443)
        _load_images(folder)
        alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"]
        start(cluster.programs / "kube-controller-manager", *alone, f"--flex-volume-plugin-dir={folder}/plugins")
        start(cluster.programs / "kube-scheduler", *alone)
        start(
            cluster.programs / "kubelet",
            *(kubeconfig, f"--config={folder}/kubelet.yaml", f"--hostname-override={NODE}"),
            *(f"--root-dir={folder}/kubelet", f"--cert-dir={folder}/kubelet-pki"),
        )
        wait_for("the node", lambda: cluster.get("nodes"))
        cluster.kubectl("wait", f"node/{NODE}", "--for=condition=Ready", "--timeout=300s")
        yield cluster
