"""Speak to the person at the terminal."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scripts.errors import Refusal, lack_of_room

PREFIX = "tagmill: "
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
TO_MAKE_ROOM = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "the disk quota is used up. Free some space",
    errno.EFBIG: "a file reached the cap on its size. Raise the cap (`ulimit -f`), or use another file system",
}


def advice_on_room(error: BaseException | None) -> str | None:
    """The cause and the remedy, if a write failed because there was no room for it."""
    number = lack_of_room(error)
    return f"{TO_MAKE_ROOM[number]}, and run the command again." if number else None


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
