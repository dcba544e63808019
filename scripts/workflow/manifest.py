"""Which files Tagmill wrote, and whether they still stand as it wrote them.

The manifest has a line for each file that a job made. Lines are added as jobs end, so a killed build loses none, and
a later line for a path replaces an earlier one.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec

from scripts.formats.records import replace_bytes
from scripts.workflow.folders import EXAMPLES, WORKING
from scripts.workflow.job_records import JobRecord, job_records

MANIFEST = WORKING / ".manifest.jsonl"  # not in .snakemake/, which a user may delete to have everything rebuilt
COMMITTED_REPORT = EXAMPLES / "REPORT.md.sha256"  # of the one that a fresh clone holds
FOLDER_MARK = ".snakemake_timestamp"
# Working files that hold every reading, and that no editor opens. Their size and their ends tell them from a user's.
BULK, END_BYTES = re.compile(r"\.packed$|processed/partitions/.*\.parquet$"), 2**16


@dataclass(frozen=True)
class Entry:
    path: str
    size: int = -1
    modified_ns: int = -1
    sha256: str = ""  # of a BULK file, only of its ends
    is_unfinished: bool = False  # a job has begun to write this working file or folder

    @classmethod
    def of(cls, name: str, file: Path, sha256: str = "") -> Self:
        status = file.lstat()
        return cls(name, status.st_size, status.st_mtime_ns, sha256)


class Manifest:
    """Of a working folder, from which all its paths are seen.

    Failing to write it is no reason to stop a build. A file that it lacks is kept as if it were the user's.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / MANIFEST
        entries = _read(self._file) if self._file.exists() else _of_an_earlier_release(folder)
        self._entries = {entry.path: entry for entry in entries}

    def is_ours(self, path: Path) -> bool:
        name, file = path.as_posix(), self._folder / path
        if file.is_symlink():
            return False
        if path.name == FOLDER_MARK or self._is_unfinished(path):
            return True
        if name == "REPORT.md" and _digest(file) in COMMITTED_REPORT.read_text(encoding="ascii").split():
            return True
        if not (written := self._entries.get(name)):
            return False
        now = Entry.of(name, file, written.sha256)
        # A file that was only copied or touched has another date.
        is_same = now == written or (now.size == written.size and _digest(file) == written.sha256)
        if is_same:
            self._entries[name] = now
        return is_same

    def enter_begun(self, outputs: Iterable[str]) -> None:
        """What a killed job leaves of a working file is of no use. Any other file may have been edited since."""
        self._append([Entry(path, is_unfinished=True) for path in outputs if Path(path).is_relative_to(WORKING)])

    def enter_ended(self, outputs: Iterable[str], written: Iterable[Path]) -> None:
        entries = [Entry(path) for path in outputs if self._is_unfinished(Path(path))]
        for path in written:
            with suppress(OSError):  # a temporary output may be gone already
                entries.append(Entry.of(path.as_posix(), self._folder / path, _digest(self._folder / path)))
        self._append(entries)

    def compact(self) -> None:
        """Write it afresh, with one line for each file that still exists."""
        with suppress(OSError):
            standing = (entry for entry in self._entries.values() if os.path.lexists(self._folder / entry.path))
            self._entries = {entry.path: _with_digest(entry, self._folder / entry.path) for entry in standing}
            self._file.parent.mkdir(exist_ok=True)
            replace_bytes(msgspec.json.Encoder().encode_lines(self._entries.values()), self._file)

    def _is_unfinished(self, path: Path) -> bool:
        entries = (self._entries.get(each.as_posix()) for each in (path, *path.parents))
        return any(entry and entry.is_unfinished for entry in entries)

    def _append(self, entries: list[Entry]) -> None:
        self._entries |= {entry.path: entry for entry in entries}
        with suppress(OSError), self._file.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(entries))


def files_at(folder: Path, path: Path) -> Iterator[Path]:
    """The file at a folder's path, or all those below it. A link is a file: deleting it leaves its target alone."""
    whole = folder / path
    if whole.is_dir() and not whole.is_symlink():
        for child in sorted(whole.iterdir()):
            yield from files_at(folder, path / child.name)
    elif whole.is_symlink() or whole.is_file():
        yield path


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        if not BULK.search(file.as_posix()) or os.fstat(content.fileno()).st_size <= 2 * END_BYTES:
            return hashlib.file_digest(content, "sha256").hexdigest()
        opening = content.read(END_BYTES)
        content.seek(-END_BYTES, os.SEEK_END)
        return hashlib.sha256(opening + content.read()).hexdigest()


def _with_digest(entry: Entry, file: Path) -> Entry:
    return replace(entry, sha256=_digest(file)) if entry == Entry.of(entry.path, file) else entry


def _read(manifest: Path) -> Iterator[Entry]:
    for line in manifest.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):  # a kill may have torn it
            yield msgspec.json.decode(line, type=Entry)


def _of_an_earlier_release(folder: Path) -> Iterator[Entry]:
    for output, record in job_records(folder).items():
        for path in files_at(folder, Path(output)):
            if _is_as_its_job_left_it(folder / path, folder / output, record):
                yield Entry.of(path.as_posix(), folder / path)


def _is_as_its_job_left_it(file: Path, output: Path, record: JobRecord) -> bool:
    status = file.lstat()
    if file == output:
        return status.st_mtime == record.endtime
    # In a folder. A file that was moved there later keeps its own date, but not its time of change.
    return status.st_mtime <= record.endtime and (
        record.starttime <= status.st_mtime or status.st_ctime <= record.endtime
    )
