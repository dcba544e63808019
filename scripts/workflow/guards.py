"""Close the gaps through which Snakemake would pass a stale or half-built result as current."""

import re
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from scripts.errors import Refusal

ROOT = Path(__file__).resolve().parents[2]
STATE = Path(".snakemake")
IMPORT = re.compile(r"^\s*from (scripts[\w.]*) import ([\w, ]*)", re.MULTILINE)


@cache
def code(module: str) -> list[str]:
    """A script and all that it imports from this project, to declare as inputs: Snakemake watches only the script."""
    found: set[Path] = set()
    waiting = [f"scripts.{module}"]
    while waiting:
        path = ROOT.joinpath(*waiting.pop().split(".")).with_suffix(".py")
        if path not in found:
            found.add(path)
            for source, names in IMPORT.findall(path.read_text(encoding="utf-8")):
                package = ROOT.joinpath(*source.split(".")).is_dir()
                waiting += [f"{source}.{name.split()[0]}" for name in names.split(",")] if package else [source]
    return sorted(map(str, found))


def provenance() -> str:
    """A file as old as Snakemake's records, to declare as an input of each pipeline's first rule.

    Without its records Snakemake cannot tell which settings made a result, and would keep it.
    When `.snakemake/` is deleted this file comes back newer than every result, so all are rebuilt.
    """
    marker = STATE / "provenance"
    if not marker.exists():
        STATE.mkdir(exist_ok=True)
        marker.touch()
    return str(marker)


def fingerprint(path: str | Path) -> dict[str, int]:
    """To declare as a parameter: it catches a file that grew while it was read, or changed under an older date."""
    status = Path(path).stat()
    return {"size": status.st_size, "modified": status.st_mtime_ns}


@cache
def lock(name: str, activity: str) -> FileLock:
    """Hold this folder's lock of that name until the process ends, however it ends."""
    held = FileLock(STATE / f"{name}.lock", thread_local=False)
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise Refusal(f"{activity} is already running in this folder. Wait for it to end, or stop it.") from None
    return held
