"""The lines of a capture, in bounded memory."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from scripts.errors import Refusal

BLOCK_BYTES = 16 * 2**20
MAX_LINE_BYTES = 32 * 2**20
UNREADABLE = (OSError, EOFError, zlib.error)


class Position(NamedTuple):
    """Where a line starts."""

    byte: int
    line: int


START = Position(0, 1)


class Chunk(NamedTuple):
    content: bytes
    lines: pl.DataFrame  # the `text` and the number of each `line`
    following: Position | None  # None for a last chunk, which takes in more if the file grows


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def opened(path: Path) -> io.BufferedIOBase:
    """A file's bytes, unzipped if its name ends in .gz. Opening or reading it may raise any of UNREADABLE."""
    return gzip.open(path) if is_zipped(path) else path.open("rb")


def share_read(file: io.BufferedIOBase) -> float:
    """Of the bytes on disk, so that it holds for a gzipped file too."""
    return os.lseek(file.fileno(), 0, os.SEEK_CUR) / max(os.fstat(file.fileno()).st_size, 1)


def chunks(path: Path, size: int = BLOCK_BYTES, progress: Callable[[float], None] | None = None) -> Iterator[bytes]:
    """Whole lines of valid UTF-8, about `size` bytes at a time. Any other byte is spelt `\\xff`, which is not JSON.

    `progress` is told what share of the file has been read.
    """
    return (content for content, _ in _chunks(path, size, progress))


def _chunks(
    path: Path, size: int, progress: Callable[[float], None] | None, start: int = 0
) -> Iterator[tuple[bytes, int | None]]:
    """With each, the byte at which the next begins, if that is settled."""
    try:
        with opened(path) as file:
            file.seek(start)
            while block := file.read(size):
                room = MAX_LINE_BYTES - (len(block) - block.rfind(b"\n") - 1)
                rest = file.readline(room + 1)
                if len(rest) > room and not rest.endswith(b"\n"):
                    raise Refusal(
                        f"{path.name}: a line is longer than {MAX_LINE_BYTES >> 20} MB. "
                        "A capture has one message a line."
                    )
                is_settled, block = len(block) == size and rest.endswith(b"\n"), block + rest
                content = block if block.isascii() else block.decode(errors="backslashreplace").encode()
                yield content, file.tell() if is_settled else None
                if progress:
                    progress(share_read(file))
                if not is_settled:  # the end, even if a collector has appended since
                    return
    except UNREADABLE as error:
        raise Refusal(
            f"{path.name} cannot be read: {error}. Copy it again from its source, or take it out of raw/."
        ) from None


def blocks(path: Path, size: int = BLOCK_BYTES, progress: Callable[[float], None] | None = None) -> Iterator[list[str]]:
    return map(texts_of, chunks(path, size, progress))


def texts_of(content: bytes) -> list[str]:
    return content.decode().removesuffix("\n").split("\n")


def numbered(path: Path, progress: Callable[[float], None], start: Position = START) -> Iterator[Chunk]:
    first = start.line
    for content, end in _chunks(path, BLOCK_BYTES, progress, start.byte):
        lines = pl.scan_lines(content, name="text").collect().with_columns(line=pl.int_range(first, first + pl.len()))
        first += len(lines)
        yield Chunk(content, lines, None if end is None else Position(end, first))


def first_line(path: Path) -> str:
    """The first that is not blank."""
    return next((line for block in blocks(path, 1) for line in block if line.lstrip("\ufeff").strip()), "")
