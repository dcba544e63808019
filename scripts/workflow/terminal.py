"""Speak to the person at the terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scripts.errors import Refusal

PREFIX = "tagmill: "
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With control characters spelt out, so that a file's name or a cell cannot steer the terminal."""
    return CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(message: str) -> None:
    """At once. A job that is part of a build leaves a `journal.remark` for the end instead."""
    with suppress(OSError):  # it may go to a file on a full disk, and the work must go on
        print(PREFIX + printable(message), file=sys.stderr, flush=True)


@contextmanager
def short_errors() -> Iterator[None]:
    """End Snakemake with a refusal's message. For code that runs in Snakemake's own process.

    Snakemake would take any other error in an input function as a hint to try another rule, or to keep an old file.
    """
    try:
        yield
    except Refusal as refusal:
        sys.exit(PREFIX + printable(str(refusal)))
