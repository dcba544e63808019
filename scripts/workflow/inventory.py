"""What lies under raw/, or in a store's copy. This module looks at the disk, so that the Plan need not."""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

import msgspec

from scripts.errors import Refusal
from scripts.formats.captures import LineKind, kinds_in
from scripts.formats.lines import chunks, first_line
from scripts.workflow.folders import EXAMPLES, FETCHED, RAW_VARIABLE, STATE
from scripts.workflow.ledger import UNKNOWN, InputLedger, read_ledger
from scripts.workflow.rebuilds import code
from scripts.workflow.settings import Settings

CAPTURE = re.compile(r"stream-[^/]*\.ndjson(\.gz)?", re.IGNORECASE)
LOOKALIKE = re.compile(r"[^./][^/]*\.(ndjson|jsonl|json)(\.[^/]*)?", re.IGNORECASE)
# The simulator's true episodes stand beside its capture.
STRAY = re.compile(r"(?!stream-|readme|~\$)[^./][^/]*\.(csv|tsv|xlsx?|parquet)(\.gz)?", re.IGNORECASE)
TAG_TABLE = re.compile(r"(tags|tag_table)\.(csv|tsv|xlsx?)", re.IGNORECASE)
CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|readme(\..*)?", re.IGNORECASE)
NAMED_TABLES = ("conditions_names", "conditions_sensors")  # settings
KINDS_CACHE = STATE / "kinds.json"
SEARCH_BYTES, SEARCH_THREADS = 2**22, 4
# Given a line: the plant whose usable birth it is, if it is one.
BirthOf = Callable[[str], str | None]


class FileRole(Enum):
    CAPTURE = "capture"
    EXPORT = "historian"
    TAG_TABLE = "tag table"
    BATTERY = "battery"
    CONDITIONS = "conditions"
    LOOKALIKE = "lookalike"  # probably meant as a capture, but its name keeps it out
    STRAY = "stray"  # a table that is in no pipeline's folder


@dataclass(frozen=True)
class RawFile:
    name: str  # its path from raw/
    path: str  # what a rule declares as its input
    size: int
    modified_ns: int = 0
    kinds: frozenset[LineKind] = frozenset()  # of a capture's lines
    opening_birth: str | None = None  # the plant whose birth is a capture's first line
    opening_checksum: str = UNKNOWN  # of a capture's first line

    @property
    def role(self) -> FileRole | None:
        return role_of(self.name)

    @property
    def identity(self) -> str:
        """What tells it from another file of its name. A capture stays the same file as it grows."""
        return self.opening_checksum if self.role is FileRole.CAPTURE else str(self.size)


@dataclass(frozen=True)
class Inventory:
    files: tuple[RawFile, ...]  # in name order
    example: bool = False  # raw/ holds no input, and the packaged examples stand in
    unreachable: tuple[str, ...] = ()  # links to nowhere and whatever may not be read, where input would be
    compared: tuple[RawFile, ...] = ()  # the captures that `compare_with` names
    compared_is_ours: bool = False
    missing_tables: tuple[str, ...] = ()  # those of NAMED_TABLES that name no file
    ledger: InputLedger = field(default_factory=InputLedger)  # of what lay there at the last build


def role_of(name: str) -> FileRole | None:
    if CAPTURE.fullmatch(name):
        return FileRole.CAPTURE
    if LOOKALIKE.fullmatch(name):
        return FileRole.LOOKALIKE
    if TAG_TABLE.fullmatch(name):
        return FileRole.TAG_TABLE
    if STRAY.fullmatch(name):
        return FileRole.STRAY
    folder, *inside = name.lower().split("/")
    if not inside or any(map(CLUTTER.fullmatch, inside)):
        return None
    if folder == FileRole.EXPORT.value and Path(inside[-1]).stem in ("tags", "tag_table"):
        return FileRole.TAG_TABLE
    return next(
        (role for role in (FileRole.EXPORT, FileRole.BATTERY, FileRole.CONDITIONS) if role.value == folder), None
    )


def survey(settings: Settings, birth_of: BirthOf) -> Inventory:
    files, unreachable = _listing(FETCHED if settings.storage_url else Path(os.environ.get(RAW_VARIABLE, "raw")))
    example = not has_input(file.name for file in files) and not unreachable
    if example:
        files += _listing(EXAMPLES)[0]
    files = [_with_opening(file, birth_of) for file in _with_kinds(files)]
    compared = [_with_opening(file, birth_of) for file in _compared(settings.compare_with)]
    ours = {Path(file.path).resolve() for file in files} if compared else set()
    return Inventory(
        files=tuple(sorted(files, key=lambda file: file.name)),
        example=example,
        unreachable=tuple(sorted(unreachable)),
        compared=tuple(compared),
        compared_is_ours=any(Path(file.path).resolve() in ours for file in compared),
        missing_tables=tuple(
            name for name in NAMED_TABLES if (path := getattr(settings, name)) is not None and not Path(path).is_file()
        ),
        ledger=read_ledger(),
    )


def captures_in(folder: Path) -> list[Path]:
    """In the order in which they are read."""
    return [path for path in sorted(folder.glob("*")) if CAPTURE.fullmatch(path.name) and not path.is_dir()]


def holds_input(raw: Path) -> bool:
    return has_input(file.name for file in _listing(raw)[0])


def has_input(names: Iterable[str]) -> bool:
    return any(role_of(name) not in (FileRole.LOOKALIKE, FileRole.STRAY) for name in names)


def _local(name: str, path: Path) -> RawFile:
    status = path.stat()
    return RawFile(name, path.as_posix(), status.st_size, status.st_mtime_ns)


def _listing(raw: Path) -> tuple[list[RawFile], list[str]]:
    """Every file below a folder that has a role, and the paths that may hide more. A linked folder counts."""
    if not os.path.lexists(raw):
        return [], []
    shut: list[Path] = []
    walk = os.walk(raw, followlinks=True, onerror=lambda error: shut.append(Path(error.filename)))
    named = {
        Path(folder, name).relative_to(raw).as_posix(): Path(folder, name)
        for folder, _, names in walk
        for name in names
    }
    shut += [path for path in named.values() if not os.access(path, os.R_OK)]
    files = [
        _local(name, path) for name, path in named.items() if role_of(name) and path not in shut and path.is_file()
    ]
    return files, [path.as_posix() for path in shut if path == raw or _may_hold_input(path.relative_to(raw).as_posix())]


def _may_hold_input(name: str) -> bool:
    return bool(role_of(name) in (FileRole.CAPTURE, FileRole.TAG_TABLE) or role_of(f"{name}/file"))


def _compared(setting: str | None) -> list[RawFile]:
    if setting is None:
        return []
    given = Path(setting)
    paths = [given] if given.is_file() else captures_in(given) or captures_in(given / "raw")
    return [_local(path.name, path) for path in paths]


def _with_opening(file: RawFile, birth_of: BirthOf) -> RawFile:
    if "/" not in file.name:
        with suppress(Refusal):  # a file that cannot be read is left for its rule to refuse
            line = first_line(Path(file.path))
            checksum = f"{zlib.crc32(line.encode(errors='replace')):08x}" if line else UNKNOWN
            return replace(file, opening_birth=birth_of(line), opening_checksum=checksum)
    return file


def _readable_chunks(path: Path) -> Iterator[bytes]:
    with suppress(Refusal):
        yield from chunks(path, SEARCH_BYTES)


def _with_kinds(files: list[RawFile]) -> list[RawFile]:
    """A capture is searched once, until it or the code that searches it changes."""
    known: dict[str, frozenset[LineKind]] = {}
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(KINDS_CACHE.read_bytes(), type=dict[str, frozenset[LineKind]])
    searcher = code("formats.captures")["code"]
    keys = {
        file: f"{file.path} {file.size} {file.modified_ns} {searcher}"
        for file in files
        if file.role is FileRole.CAPTURE
    }
    current = {key: known[key] for key in keys.values() if key in known}
    if new := {key: Path(file.path) for file, key in keys.items() if key not in known}:
        with ThreadPoolExecutor(SEARCH_THREADS) as pool:
            current.update(zip(new, pool.map(kinds_in, map(_readable_chunks, new.values())), strict=True))
        STATE.mkdir(exist_ok=True)
        KINDS_CACHE.write_bytes(msgspec.json.encode(current))
    return [replace(file, kinds=current[keys[file]]) if file in keys else file for file in files]
