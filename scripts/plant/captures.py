"""Find the capture files and read their lines."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from scripts.common.errors import Refusal
from scripts.plant.envelope import blank, is_birth

NAME = re.compile(r"stream-.*\.ndjson(\.gz)?", re.IGNORECASE)
LOOKALIKE = re.compile(r"[^.].*\.(ndjson|jsonl|json)(\..*)?", re.IGNORECASE)
BLOCK_BYTES = 32 * 2**20
MAX_LINE_BYTES = 32 * 2**20


def find(folder: Path) -> dict[str, Path]:
    """The captures in a folder by file name, in the order in which they are read."""
    return {path.name: path for path in sorted(folder.glob("*")) if NAME.fullmatch(path.name) and not path.is_dir()}


def lookalikes(folder: Path) -> list[Path]:
    """Files that were probably meant as captures, but whose names keep them out."""
    return [
        path for path in sorted(folder.glob("*")) if LOOKALIKE.fullmatch(path.name) and not NAME.fullmatch(path.name)
    ]


def blocks(path: Path, size: int = BLOCK_BYTES) -> Iterator[list[str]]:
    """The file's lines, about `size` bytes at a time. A byte that is not UTF-8 is spelt `\\xff`, which is not JSON."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            while block := file.read(size):
                rest = file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise Refusal(
                        f"{path.name}: a line is longer than {MAX_LINE_BYTES >> 20} MB. "
                        "A capture has one message a line."
                    )
                text = (block + rest).decode(errors="backslashreplace")
                yield text.removesuffix("\n").split("\n")
                if not text.endswith("\n"):  # the end, even if a collector has appended since
                    return
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(
            f"{path.name} cannot be read: {error}. Copy it again from its source, or take it out of raw/."
        ) from None


def opens_with_birth(path: Path, plant: str | None) -> bool:
    return is_birth(next((line for block in blocks(path, 1) for line in block if not blank(line)), ""), plant)


def context(captures: dict[str, Path], plant: str | None) -> dict[str, list[str]]:
    """For each capture, those whose headers its validation needs, so that a new file leaves the earlier ones alone.

    They are the captures that may hold the birth that governs its first lines, and the first capture and the
    previous one, which tell since when a broker may have queued messages.
    """
    names = list(captures)
    opening = [opens_with_birth(path, plant) for path in captures.values()]
    first = opening.index(True) if any(opening) else len(names) - 1
    needed, latest = {}, 0
    for index, name in enumerate(names):
        latest = index if opening[index] else latest
        positions = {0, max(index - 1, 0), *range(latest, max(index, first) + 1)}
        needed[name] = [names[position] for position in sorted(positions)]
    return needed
