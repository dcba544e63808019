"""Run a decoder over a job's captures, and go on from where it was left if a capture has only grown.

A capture's chunks are the same however long it grows. So after the last whole one, a bookmark saves the decoder and
how far each file had got. Going on from there gives the same bytes as starting again.
"""

import gc
import pickle
import sys
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
import polars as pl
import pydantic

from scripts.formats import lines
from scripts.formats.captures import LineKind, kinds_named
from scripts.formats.lines import START, Chunk, Position
from scripts.formats.packed import digest
from scripts.formats.prefetch import ahead
from scripts.formats.records import replace_bytes
from scripts.plant.ingest.blocks import Block, BlockWriter, Written
from scripts.plant.model.headers import Header
from scripts.workflow import journal
from scripts.workflow.job import Job


class Capture(NamedTuple):
    path: Path
    header: Header
    kinds: Collection[LineKind]  # of its lines


class Decoder(Protocol):
    """All that it knows must be in its attributes, and in the capture's header."""

    def block(self, chunk: Chunk, capture: Capture) -> Block: ...

    def end(self, capture: Capture) -> None: ...


D = TypeVar("D", bound=Decoder)


@dataclass(frozen=True)
class Bookmark:
    conditions: str  # a digest of all else that the job depends on
    capture_bytes: int  # that it had in all
    position: Position
    written: Written
    checksums: list[int]  # of the capture and of each output that far, and of the state
    state: bytes  # the decoder and the header, pickled


@dataclass(frozen=True)
class Decoded(Generic[D]):
    decoder: D
    headers: list[Header]


def decode_captures(job: Job, decoder: D, depends_on: object = None) -> Decoded[D]:
    """Writes all but the headers. `depends_on` is what the decoder was made from."""
    headers = [Header(file=name) for name in job.params.files]
    paths, saved = list(map(Path, job.input.captures)), Path(job.output.bookmark)
    conditions = digest((depends_on, list(job.params.files), job.params.kinds, job.params.code, _environment(saved)))
    may_grow, size = len(paths) == 1 and not lines.is_zipped(paths[0]), paths[0].stat().st_size
    files = [paths[0], *map(Path, BlockWriter.paths(job.output))]
    bookmark = _usable(saved, conditions, files)
    saved.write_bytes(b"")  # until the outputs agree with one again
    if bookmark:
        decoder, headers[0] = pickle.loads(bookmark.state)
        journal.write(f"The capture has grown, and is decoded from line {bookmark.position.line}.")
    position = bookmark.position if bookmark else START
    with BlockWriter(job.output, bookmark.written if bookmark else None) as writer, _without_garbage_collection():
        for capture in map(Capture, paths, headers, kinds_named(job.params.kinds)):
            for chunk in ahead(lines.numbered(capture.path, journal.progress, position)):
                writer.add(decoder.block(chunk, capture), capture.header)
                if may_grow and chunk.following and size - chunk.following.byte < 2 * lines.BLOCK_BYTES:
                    state = pickle.dumps((decoder, capture.header))
                    bookmark = Bookmark(conditions, size, chunk.following, writer.written(), [], state)
            decoder.end(capture)
    if bookmark:
        current = replace(bookmark, capture_bytes=size, checksums=_checksums(bookmark, files))
        replace_bytes(msgspec.msgpack.encode(current), saved)
    return Decoded(decoder, headers)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would search the payloads again and again, and they have no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _environment(bookmark: Path) -> list[object]:
    """A pickle is loaded only by the libraries that made it, and never from a folder that was copied here."""
    return [sys.version, np.__version__, pl.__version__, pydantic.VERSION, str(bookmark.parent.stat().st_ino)]


def _usable(path: Path, conditions: str, files: Sequence[Path]) -> Bookmark | None:
    """A job that is run again on the same capture was forced, and starts from nothing."""
    with suppress(OSError, msgspec.DecodeError):
        bookmark = msgspec.msgpack.decode(path.read_bytes(), type=Bookmark)
        has_grown = files[0].stat().st_size > bookmark.capture_bytes
        if has_grown and bookmark.conditions == conditions and bookmark.checksums == _checksums(bookmark, files):
            return bookmark
    return None


def _checksums(bookmark: Bookmark, files: Sequence[Path]) -> list[int]:
    of_files = map(_checksum, files, [bookmark.position.byte, *bookmark.written.sizes])
    return [*of_files, zlib.crc32(bookmark.state)]


def _checksum(path: Path, length: int) -> int:
    """Of its first bytes."""
    found = 0
    with path.open("rb") as file:
        while block := file.read(min(length - file.tell(), lines.BLOCK_BYTES)):
            found = zlib.crc32(block, found)
    return found
