"""Who a working folder is, to a broker that keeps its session and to a catalog that holds its tables.

A folder gets a name when it is first used, and keeps it in .tagmill/. So the name outlives a new host name and a move.
A copy brings the name along, but not the fingerprint beside it, and takes a name of its own.
"""

import ctypes
import hashlib
import os
import socket
import struct
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from scripts.errors import Refusal
from scripts.formats.records import read_json, replace_bytes
from scripts.workflow.container import in_container, pod_namespace
from scripts.workflow.folders import has_had_a_session
from scripts.workflow.inventory import captures_in
from scripts.workflow.locks import file_lock

HOME = Path(".tagmill")  # apart from .snakemake/, which a user may delete
RECORD = HOME / "identity.json"
MACHINE_ID = Path("/etc/machine-id")
# From statx(2): the flag for the birth time, and the fields `stx_mask` and `stx_btime` of its 256 bytes.
AT_FDCWD, STATX_BTIME, STATX = -100, 0x800, struct.Struct("=I76xqI164x")


@dataclass(frozen=True)
class Fingerprint:
    """What a copy does not take along, as far as it can be known. No mount, `chown` or new host name changes it."""

    inode: int
    created_ns: int | None  # since two new volumes hand out the same inode numbers
    # These two tell a clone of the whole disk, in which every file is as it was.
    machine: str | None
    namespace: str | None

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path.stat().st_ino, _created_ns(path), _machine(), pod_namespace())

    def matches(self, other: Self) -> bool:
        """In every part that both know."""
        return all(self._known().get(part, value) == value for part, value in other._known().items())

    def with_parts_of(self, other: Self) -> Self:
        return replace(self, **other._known())

    def _known(self) -> dict[str, Any]:
        return {part: value for part, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Place:
    """Where a folder is. No two are in one place at a time, so a folder that is found there follows the last."""

    address: str  # the host's name and the folder's path
    machine: str | None

    def __str__(self) -> str:
        return f"{self.address} on {self.machine}" if self.machine else self.address


@dataclass(frozen=True)
class Identity:
    """What .tagmill/identity.json holds. Every later release must open it, so a new field has a default."""

    name: str  # which no other folder has
    session: str  # its name at a broker, which a folder that is restored to its place takes over
    folder_name: str  # as it was at first, since a container mounts every folder under the same
    fingerprint: Fingerprint
    place: Place | None  # where it was last used. In a container there is no telling.
    copied_from: str | None = None  # the original's session


def identity() -> Identity:
    """That of the current folder."""
    HOME.mkdir(exist_ok=True)
    with file_lock(HOME / "lock"):  # two pods may start at once
        kept = _read()
        if (current := _now(kept, Fingerprint.of(HOME))) != kept:
            replace_bytes(msgspec.json.format(msgspec.json.encode(current)) + b"\n", RECORD)
    return current


def _now(kept: Identity | None, fingerprint: Fingerprint) -> Identity:
    address, folder_name = f"{socket.gethostname()}:{Path.cwd()}", Path.cwd().name
    name, place = f"{address}#{os.urandom(4).hex()}", None if in_container() else Place(address, fingerprint.machine)
    if not kept:
        # A folder that collected before it had an identity has a session that is named after its address.
        has_session = place and (has_had_a_session() or captures_in(Path("raw")))
        return Identity(name, address if has_session else name, folder_name, fingerprint, place)
    if kept.fingerprint.matches(fingerprint):
        return replace(kept, fingerprint=kept.fingerprint.with_parts_of(fingerprint), place=place)
    if place and place == kept.place:
        return replace(kept, name=name, fingerprint=fingerprint)
    return Identity(name, name, folder_name if place else kept.folder_name, fingerprint, place, kept.session)


def _read() -> Identity | None:
    try:
        return read_json(RECORD, Identity) if RECORD.exists() else None
    except msgspec.DecodeError:
        raise Refusal(f"{RECORD} is damaged. Restore it, or delete it, and the folder takes a new identity.") from None


def _created_ns(path: Path) -> int | None:
    """On Linux, where no program can set it, and where Python's `stat` leaves it out."""
    statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
    if not statx:
        return None
    status = ctypes.create_string_buffer(STATX.size)
    has_failed = statx(AT_FDCWD, os.fsencode(path), 0, STATX_BTIME, status)
    mask, seconds, nanoseconds = STATX.unpack(status)
    return None if has_failed or not mask & STATX_BTIME else int(seconds * 10**9 + nanoseconds)


def _machine() -> str | None:
    """A digest, since systemd asks that the id itself be kept private. In a container, any is the image's."""
    with suppress(OSError):
        if not in_container() and (machine_id := MACHINE_ID.read_bytes().strip()):
            return hashlib.sha256(b"tagmill" + machine_id).hexdigest()[:16]
    return None
