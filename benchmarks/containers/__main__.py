"""The image and the manifests, in real pods: python -m benchmarks.containers PART

image               make a base with debootstrap, and build the image on it
podman              run the manifests with `podman kube play`
kubernetes FOLDER   run them on a cluster of one node, whose programs are in FOLDER/bin

It needs root, and the programs that docs/containers.md lists. A trial has a network of its own, with only loopback.
"""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.containers import cluster, image, podman, trials
from benchmarks.containers.runtime import Runtime, run

APART = ["unshare", "--net", "--uts", "--mount"]  # so that it can also change the host's name


def main(part: str, *arguments: str) -> None:
    if part != "image" and [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(subprocess.run([*APART, *sys.orig_argv]).returncode)
    with tempfile.TemporaryDirectory() as scratch:
        podman.configure(Path(scratch))
        if part == "image":
            image.build(Path(scratch))
            return
        run("ip", "link", "set", "lo", "up")
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        runtimes: dict[str, Callable[..., AbstractContextManager[Runtime]]] = {
            "podman": podman.running,
            "kubernetes": cluster.running,
        }
        with runtimes[part](Path(scratch), *arguments) as runtime:
            trials.run_all(runtime, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
