"""Show a refusal as one short message, in place of Snakemake's account of a crashed job."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from scripts.errors import PREFIX, REFUSED, Refusal

T = TypeVar("T")
PROGRESS_SECONDS = 10


def say(message: str) -> None:
    print(PREFIX + message, file=sys.stderr, flush=True)


def progress(parts: Iterable[T], name: str) -> Iterator[T]:
    """Pass the parts on, and say how far a long job has got."""
    started = shown = time.monotonic()
    for done, part in enumerate(parts):
        if time.monotonic() - shown > PROGRESS_SECONDS:
            shown = time.monotonic()
            say(f"{name}: {done:,} blocks done after {shown - started:.0f} s")
        yield part


@contextmanager
def short_errors() -> Iterator[None]:
    """End Snakemake with a refusal's message. For code that runs in Snakemake's own process."""
    try:
        yield
    except Refusal as refusal:
        sys.exit(f"{PREFIX}{refusal}")


class Refusals(logging.Filter):
    """Holds back the log records of jobs that refused their input, and keeps each distinct message."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) != "job_error":
            return f"returned non-zero exit status {REFUSED}." not in str(record.msg)
        logs = [Path(name) for name in getattr(record, "log", [])]
        text = logs[0].read_text(encoding="utf-8").strip() if logs and logs[0].is_file() else ""
        if not text.startswith(PREFIX):
            return True
        self.messages.append(text.removeprefix(PREFIX))
        return False

    def show(self) -> None:
        for message in dict.fromkeys(self.messages):
            say(message)
