"""Build the image where no registry can be reached."""

import shutil
import time
from pathlib import Path

from benchmarks.containers.runtime import IMAGE, run
from scripts.workflow.folders import ROOT

BASE = "localhost/tagmill-base"
OWN_AUTHORITIES = Path("usr/local/share/ca-certificates")  # which a package cache may need


def build(scratch: Path) -> None:
    run("debootstrap", "--variant=minbase", "trixie", root := scratch / "base")
    for downloads in ("var/cache/apt", "var/lib/apt/lists"):
        shutil.rmtree(root / downloads)
    if ("/" / OWN_AUTHORITIES).is_dir():
        shutil.copytree("/" / OWN_AUTHORITIES, root / OWN_AUTHORITIES)
    run("tar", "-C", root, "-cf", scratch / "base.tar", ".")
    run("podman", "import", scratch / "base.tar", BASE)
    began = time.monotonic()
    run("podman", "build", "--network=host", f"--build-arg=BASE={BASE}", f"--tag={IMAGE}", ROOT)
    print(f"built in {time.monotonic() - began:.0f} s")
    run("podman", "save", "--format=oci-archive", f"--output={scratch}/image.tar", IMAGE)  # which compresses it
    whole, base = (int(run("podman", "image", "inspect", "--format={{.Size}}", name)) for name in (IMAGE, BASE))
    compressed = (scratch / "image.tar").stat().st_size
    print(f"{whole / 1e6:.0f} MB, of which the base has {base / 1e6:.0f}; {compressed / 1e6:.0f} MB compressed")
