"""A text export that is too long to hold as cells, as one sheet after another."""

import codecs
import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import polars as pl
from charset_normalizer import from_bytes

from scripts.battery.read.binary import SIGNATURES
from scripts.formats.lines import UNREADABLE, opened
from scripts.formats.sheets import HEAD_ROWS, MAX_BYTES, WORKBOOKS, Sheet, from_text

PART_BYTES = 8 * 2**20
EVIDENCE_BYTES = 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
ENDING_LINES = 200  # from which `from_text` judges the separator


@dataclass(frozen=True)
class LongText:
    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """None for a file to be read whole: it is short or no text, or reading it whole will say what is wrong."""
        try:
            with opened(path) as file:
                opening = _whole_lines(file)
                if len(opening) < PART_BYTES or opening.startswith((*SIGNATURES, *WORKBOOKS)):
                    return None
                evidence = _evidence_of_encoding(opening, file)
                if file.tell() > MAX_BYTES:
                    return None
        except UNREADABLE:
            return None
        best = from_bytes(evidence, threshold=1, cp_isolation=ENCODINGS).best()
        return cls(path, best.encoding.replace("utf_8", "utf_8_sig")) if best else None

    def sheets(self) -> Iterator[Sheet]:
        """Each has some of the file's rows, under the file's line numbers. The first has all of its head."""
        with self._opened() as file:
            ending = "".join(deque(file, ENDING_LINES))
        lines_before = 0
        for lines in self._runs_of_lines():
            torn = not lines[-1].endswith("\n")
            # With the file's own ending and a byte order mark, every part gets the same separator and encoding.
            sheet = from_text("".join([*lines, "\n" * torn, ending]).encode("utf_8_sig"))
            rows = sheet.rows.filter(pl.col("line") <= len(lines)).with_columns(pl.col("line") + lines_before)
            yield Sheet("", rows, sheet.separator, torn and bool(lines[-1].strip()))
            lines_before += len(lines)

    def _runs_of_lines(self) -> Iterator[list[str]]:
        """The last run is never a short one, so that it shows how many cells a row that is cut short should have."""
        with self._opened() as file:
            lines = [*islice(file, HEAD_ROWS), *file.readlines(PART_BYTES)]
            while following := file.readlines(PART_BYTES):
                if sum(map(len, following)) < PART_BYTES or not following[-1].endswith("\n"):
                    lines += following
                    break
                yield lines
                lines = following
            yield lines

    def _opened(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(opened(self.path), self.encoding, errors="replace")  # type: ignore[arg-type]


def _whole_lines(file: io.BufferedIOBase) -> bytes:
    return file.read(PART_BYTES) + file.readline(EVIDENCE_BYTES)


def _evidence_of_encoding(opening: bytes, rest: io.BufferedIOBase) -> bytes:
    """The opening, and later lines that are not ASCII. It reads to the file's end, or until that is too far."""
    telling = bytearray()
    while rest.tell() <= MAX_BYTES and (block := _whole_lines(rest)):
        if len(telling) < EVIDENCE_BYTES and not block.isascii():
            telling += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return opening[:4]
    return opening + telling
