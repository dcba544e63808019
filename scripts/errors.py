"""The one error that users are meant to see, and how to know a failure for lack of room."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Refusal(Exception):
    """Input or a setting that cannot be used. The message names the file, the cause and the remedy."""


class Ambiguous(Refusal):
    """Input that could mean two things, of which only the user knows the right one."""


@contextmanager
def about(file: object) -> Iterator[None]:
    """Put a file's name before the refusals of a reader, which speaks of the file as "it"."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{file}: {refusal}") from None


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, then the one that it was raised from, and so on."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def lack_of_room(error: BaseException | None) -> int | None:
    """The error's number, if a write failed because there was no room for it.

    A reader that turns any error into a refusal asks this first, so that a full disk is not blamed on the file.
    """
    for cause in causes(error):
        for number in NO_ROOM:
            # Polars passes the number on only in its text, as Rust spells it.
            if getattr(cause, "errno", None) == number or f"(os error {number})" in str(cause):
                return number
    return None
