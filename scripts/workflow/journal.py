"""A job's log, through which it tells Snakemake's process how far it has got, what it remarks and what it refuses.

A job may run on another machine, so a file is the one way back. Outside a job, nothing is written.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from scripts.workflow.summary_lines import Line

T = TypeVar("T")
PROGRESS, REMARK, REFUSED = "progress: ", "remark: ", "refused: "
PROGRESS_SECONDS = 1


@dataclass
class Journal:
    percent: int | None = None
    remarks: list[Line] = field(default_factory=list)
    refusal: str | None = None

    @classmethod
    def read(cls, log: Path) -> Self:
        journal, refusal = cls(), []
        with suppress(OSError):
            for line in log.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]:
                if line.startswith(PROGRESS) and (percent := line.removeprefix(PROGRESS).rstrip("%")).isdigit():
                    journal.percent = int(percent)
                elif line.startswith(REMARK):
                    text, _, path = line.removeprefix(REMARK).rpartition(": ")
                    journal.remarks.append(Line(text, path))
                elif line.startswith(REFUSED):
                    refusal.append(line.removeprefix(REFUSED))
        journal.refusal = "\n".join(refusal) or None
        return journal


@dataclass
class _Writer:
    log: Path | None = None
    progress_due: float = 0


_writer = _Writer()


def begin(log: Path) -> None:
    log.write_bytes(b"")
    _writer.log, _writer.progress_due = log, time.monotonic() + PROGRESS_SECONDS


def write(text: str, kind: str = "") -> None:
    if _writer.log:
        with _writer.log.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(f"{kind}{line}\n" for line in text.splitlines())


def remark(message: str, path: str) -> None:
    """A line for the end of the build, and the file in which to read more."""
    write(f"{message}: {path}", REMARK)


def progress(share: float) -> None:
    """Say how much of this job is done, from 0 to 1."""
    if time.monotonic() >= _writer.progress_due:
        _writer.progress_due = time.monotonic() + PROGRESS_SECONDS
        write(f"{min(share, 1):.0%}", PROGRESS)


def tracked(parts: Iterable[T], total: int) -> Iterator[T]:
    """Pass on the parts of a job, and report its progress after each."""
    for done, part in enumerate(parts, 1):
        yield part
        progress(done / total)
