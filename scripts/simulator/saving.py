"""Put a simulated capture on disk, whole or not at all, and never over or beside a real one."""

import gzip
import os
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from scripts.errors import Refusal
from scripts.workflow.inventory import captures_in

EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


def require_unused(capture: Path, *companions: Path) -> None:
    for existing in (capture, *companions, *captures_in(capture.parent)):
        if existing.exists():
            raise Refusal(
                f"{existing} exists, and a simulation never replaces a capture or joins one. "
                "Use another folder (`-d FOLDER`), or set `simulate_to`."
            )


def save(lines: Iterable[str], capture: Path) -> None:
    capture.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=capture.parent, prefix=".simulating-") as scratch:
        whole = Path(scratch, "capture")
        with (
            whole.open("wb") as plain,
            gzip.GzipFile("", "wb", fileobj=plain, mtime=0) if capture.suffix == ".gz" else plain as file,
        ):
            file.writelines(line.encode() for line in lines)
        os.link(whole, capture)  # fails if the name was taken meanwhile
