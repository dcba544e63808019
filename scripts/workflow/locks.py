"""One build at a time in a folder, and no job left over from an earlier one.

A build's lock dies with Snakemake's process, however that ends, but its jobs may live on. So each build has a ticket,
which its jobs inherit. A job first takes a lock of its own, and then checks that its ticket is the current one. A new
build first replaces the ticket, and then ends every job that holds a lock. No old job can slip between the two.
"""

import errno
import json
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from scripts.errors import Refusal
from scripts.workflow.folders import STATE
from scripts.workflow.terminal import advice_on_room, say

TICKET_VARIABLE = "TAGMILL_TICKETS"
TICKET = STATE / "build.ticket"
JOBS = STATE / "running"
ORPHAN_SECONDS = 5
ANOTHER_BUILD = "another build"  # how a refusal begins that time alone will mend


class Busy(Refusal):
    """Another process has the lock."""


def file_lock(path: Path) -> FileLock:
    """The kernel's, which no kill can leave behind. In one process there is one for each path, and it counts."""
    return FileLock(path.resolve(), thread_local=False, is_singleton=True, fallback_to_soft=False)


def take(name: str, activity: str, folder: Path = Path(), wait_seconds: float = 0) -> FileLock:
    """Take the folder's lock of that name, or refuse."""
    lock = file_lock(folder / STATE / f"{name}.lock")
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        remedy = "Raise `wait_minutes`" if wait_seconds else "Wait for it to end"
        raise Busy(f"{activity} is already running in this folder. {remedy}, or stop it.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise Refusal(
            f"the file system of {folder.resolve()} has no locks, so two builds could write at once. "
            "Mount it with `flock` support, or put the working folder on another."
        ) from None
    return lock


@cache
def hold(name: str, activity: str) -> FileLock:
    """The same, until the process ends."""
    return take(name, activity)


@contextmanager
def between_builds() -> Iterator[None]:
    lock = take("build", ANOTHER_BUILD)
    try:
        yield
    finally:
        lock.release()


class BuildLock:
    """In Snakemake's process. Make it before anything is planned."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._held = folder.resolve(), list[FileLock]()
        self._last_seen, self._reserved = self._last_build(), list[FileLock]()

    def reserve(self, wait_seconds: float) -> None:
        """Wait for the folder to be free, and keep it so while this build is planned."""
        try:
            lock = take("build", ANOTHER_BUILD, self._folder)
        except Busy:
            say(f"waiting for {ANOTHER_BUILD} in this folder to end.")
            lock = take("build", ANOTHER_BUILD, self._folder, wait_seconds)
        self._reserved.append(lock)
        self._last_seen = self._last_build()

    def end_reservation(self) -> None:
        """A run that has taken the lock keeps it."""
        while self._reserved:
            self._reserved.pop().release()

    def take(self) -> None:
        """Until the process ends. Taking it again does nothing."""
        if self._held:
            return
        lock = take("build", ANOTHER_BUILD, self._folder)
        if self._last_build() != self._last_seen:
            lock.release()
            raise Refusal(f"{ANOTHER_BUILD} ran in this folder while this one was planned. Run the command again.")
        try:
            (self._folder / TICKET).write_text(ticket := uuid.uuid4().hex)
        except OSError as error:
            advice = advice_on_room(error) or f"{error.strerror}. Give this user the right to write there."
            raise Refusal(f"{TICKET.as_posix()} cannot be written: {advice}") from None
        os.environ[TICKET_VARIABLE] = json.dumps(_tickets() | {str(self._folder): ticket})
        for path in (self._folder / JOBS).glob("*.lock"):
            _end_orphan(path)
        self._held.append(lock)

    def mark_end(self) -> None:
        if self._held:
            (self._folder / TICKET).touch()

    def _last_build(self) -> int | None:
        """When a build last began or ended."""
        ticket = self._folder / TICKET
        return ticket.stat().st_mtime_ns if ticket.exists() else None


def superseded(folder: Path = Path()) -> bool:
    """Whether another build has begun in the folder since the one that started this process."""
    ticket, current = _tickets().get(str(folder.resolve())), folder / TICKET
    return ticket is not None and (not current.exists() or current.read_text() != ticket)


def job_lock() -> FileLock:
    """The lock that a job holds while it writes. Its name says which process that is."""
    return FileLock(JOBS / f"{os.getpid()}@{socket.gethostname()}.lock", fallback_to_soft=False)


def _tickets() -> dict[str, str]:
    """By folder, since one run builds several where Tagmill is a module more than once."""
    return dict(json.loads(os.environ.get(TICKET_VARIABLE) or "{}"))


def _end_orphan(path: Path) -> None:
    process, _, host = path.stem.partition("@")
    if not _is_free(path, seconds=0):
        if host == socket.gethostname():
            _kill_holder(int(process), path)
        if not _is_free(path, ORPHAN_SECONDS):
            raise Refusal(
                f"a job of an earlier build is still writing to this folder (process {process} on {host}). "
                "Wait for it to end, or stop it."
            )
    path.unlink(missing_ok=True)


def _is_free(path: Path, seconds: float) -> bool:
    with suppress(Timeout), FileLock(path, timeout=seconds, fallback_to_soft=False):
        return True
    return False


def _kill_holder(pid: int, lock: Path) -> None:
    import psutil  # here, so that no job pays for the import

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        # In another container of the same name, that number is another process.
        if any(Path(file.path).name == lock.name for file in process.open_files()):
            for each in [process, *process.children(recursive=True)]:
                each.kill()
