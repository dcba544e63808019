"""What lies under raw/, and which pipeline each file is for."""

import gzip
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

from scripts.common.guards import STATE, fingerprint

CAPTURE = re.compile(r"stream-.*\.ndjson(\.gz)?", re.IGNORECASE)
LOOKALIKE = re.compile(r"[^.].*\.(ndjson|jsonl|json)(\..*)?", re.IGNORECASE)
CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|readme(\..*)?", re.IGNORECASE)
MARKS = {"battery": [b'"record_number"'], "plant": [b'"metrics"', b'/birth"']}
CHUNK_BYTES = 2**20


def find_captures(folder: Path) -> dict[str, Path]:
    """The captures in a folder by file name, in the order in which they are read."""
    return {path.name: path for path in sorted(folder.glob("*")) if CAPTURE.fullmatch(path.name) and not path.is_dir()}


def lookalikes(folder: Path) -> list[Path]:
    """Files that were probably meant as captures, but whose names keep them out."""
    return [
        path for path in sorted(folder.glob("*")) if LOOKALIKE.fullmatch(path.name) and not CAPTURE.fullmatch(path.name)
    ]


def find_files(raw: Path, folder: str) -> dict[str, Path]:
    """Every file below one of raw's folders, by its path from raw."""
    names = ((path.relative_to(raw), path) for path in sorted((raw / folder).rglob("*")) if path.is_file())
    return {name.as_posix(): path for name, path in names if not any(map(CLUTTER.fullmatch, name.parts))}


def _scan(path: Path) -> list[str]:
    found, tail = set[str](), b""
    # A file that cannot be read is left for its rule to refuse.
    with (
        suppress(OSError, EOFError, zlib.error),
        (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file,
    ):
        while chunk := file.read(CHUNK_BYTES):
            seam = tail + chunk[:20]
            found |= {
                kind
                for kind, marks in MARKS.items()
                if kind not in found and any(mark in chunk or mark in seam for mark in marks)
            }
            tail = chunk[-20:]
    return sorted(found) or ["plant"]


def carried(captures: dict[str, Path]) -> dict[str, list[str]]:
    """For each capture, the pipelines whose messages it holds. A file is searched once, until it changes."""
    cache, known = STATE / "captures.json", {}
    with suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    keys = {name: json.dumps([str(path), fingerprint(path)]) for name, path in captures.items()}
    current = {keys[name]: known.get(keys[name]) or _scan(path) for name, path in captures.items()}
    if current != known:
        STATE.mkdir(exist_ok=True)
        cache.write_text(json.dumps(current))
    return {name: current[key] for name, key in keys.items()}
