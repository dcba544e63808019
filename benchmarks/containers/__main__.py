"""The image and the manifests, in real pods: python -m benchmarks.containers PART

image               make a base with debootstrap, and build the image on it
podman              run the manifests with `podman kube play`
kubernetes FOLDER   run them on a cluster of one node, whose programs are in FOLDER/bin

It needs root, and the programs that docs/containers.md lists. A trial has its own processes, mounts and host name, and
a network with only loopback.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.containers import cluster, image, podman, trials
from benchmarks.containers.runtime import ARCHIVE, IMAGE, Runtime, run

APART = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc", "catatonit", "--"]
SCRATCH_VARIABLE = "TAGMILL_TRIAL_SCRATCH"


def trial(scratch: Path, part: str, *arguments: str) -> None:
    run("ip", "link", "set", "lo", "up")
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    runtimes: dict[str, Callable[..., AbstractContextManager[Runtime]]] = {
        "podman": podman.running,
        "kubernetes": cluster.running,
    }
    with runtimes[part](scratch, *arguments) as runtime:
        trials.run_all(runtime, scratch)


def main(part: str, *arguments: str) -> None:
    if made := os.environ.get(SCRATCH_VARIABLE):
        return trial(Path(made), part, *arguments)
    with tempfile.TemporaryDirectory() as scratch:
        podman.configure(Path(scratch))
        if part == "image":
            return image.build(Path(scratch))
        run("podman", "save", f"--output={scratch}/{ARCHIVE}", IMAGE)
        sys.exit(subprocess.run([*APART, *sys.orig_argv], env=os.environ | {SCRATCH_VARIABLE: scratch}).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
