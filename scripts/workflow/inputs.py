"""What lies under raw/, and which pipeline each file is for."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from scripts.errors import Refusal
from scripts.formats.lines import UNREADABLE, opened
from scripts.workflow.guards import STATE, fingerprint

CAPTURE = re.compile(r"stream-.*\.ndjson(\.gz)?", re.IGNORECASE)
LOOKALIKE = re.compile(r"[^.].*\.(ndjson|jsonl|json)(\..*)?", re.IGNORECASE)
CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|readme(\..*)?", re.IGNORECASE)
FOLDERS = ("", "historian", "battery", "conditions")
MARKS = {"sparkplug": [b'"spBv1.0/'], "battery": [b'"record_number"'], "plant": [b'"metrics"', b'/birth"']}
T = TypeVar("T")
CHUNK_BYTES = 2**20


def find_captures(folder: Path) -> dict[str, Path]:
    """The captures in a folder by file name, in the order in which they are read."""
    return {path.name: path for path in sorted(folder.glob("*")) if CAPTURE.fullmatch(path.name) and not path.is_dir()}


def lookalikes(folder: Path) -> list[Path]:
    """Files that were probably meant as captures, but whose names keep them out."""
    return [
        path for path in sorted(folder.glob("*")) if LOOKALIKE.fullmatch(path.name) and not CAPTURE.fullmatch(path.name)
    ]


def listing(raw: Path) -> dict[str, Path]:
    """Every file below a folder, by its path from there. A linked folder counts."""
    paths = (Path(folder, name) for folder, _, names in os.walk(raw, followlinks=True) for name in names)
    return {path.relative_to(raw).as_posix(): path for path in paths if path.is_file()}


def stored_names(raw: Any) -> list[str]:
    """The objects below a folder of the S3 plugin, whose own listing for `glob_wildcards` fails on any prefix."""
    try:
        keys = [item.key for item in raw.s3bucket().objects.filter(Prefix=f"{raw.key}/")]
    except Exception as error:  # botocore's errors share no base class
        raise Refusal(
            f"{raw.query} cannot be listed: {error}. Check `storage_url`, the endpoint and the keys."
        ) from None
    return [key.removeprefix(f"{raw.key}/") for key in keys if not key.endswith("/")]


def within(files: dict[str, T], folder: str) -> dict[str, T]:
    """Those of a listing that are input in one of raw's folders, in name order. With no folder, the captures."""
    if not folder:
        return {name: files[name] for name in sorted(files) if "/" not in name and CAPTURE.fullmatch(name)}
    inside = (name for name in sorted(files) if name.lower().startswith(f"{folder}/"))
    return {name: files[name] for name in inside if not any(map(CLUTTER.fullmatch, name.split("/")))}


def _holds(path: Path, marks: list[bytes]) -> bool:
    tail = b""
    # A file that cannot be read is left for its rule to refuse.
    with (
        suppress(*UNREADABLE),
        opened(path) as file,
    ):
        while chunk := file.read(CHUNK_BYTES):
            if any(mark in chunk or mark in tail + chunk[:20] for mark in marks):
                return True
            tail = chunk[-20:]
    return False


def carrying(captures: dict[str, Path], kind: str) -> dict[str, Path]:
    """The captures that hold messages of this kind. A file is searched once, until it changes."""
    cache, known = STATE / f"carrying-{kind}.json", {}
    with suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    keys = {json.dumps([str(path), fingerprint(path)]): name for name, path in captures.items()}
    current = {key: known[key] if key in known else _holds(captures[name], MARKS[kind]) for key, name in keys.items()}
    if current.items() - known.items():
        STATE.mkdir(exist_ok=True)
        cache.write_text(json.dumps(current))
    return {name: captures[name] for key, name in keys.items() if current[key]}
