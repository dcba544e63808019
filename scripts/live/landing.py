"""Append messages to the day's capture, durably."""

import base64
import hashlib
import json
import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import msgspec

from scripts.errors import Refusal
from scripts.formats.records import replace_bytes

# A larger payload gets a file of its own, so that no line can pass the length that a build reads.
MAX_PAYLOAD_BYTES = 8 * 2**20
TAIL_BYTES = 3 * MAX_PAYLOAD_BYTES
SYNTAX_ONLY = msgspec.json.Decoder(msgspec.Raw)
STAMP = re.compile(rb'^\{"receivedAt":"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)"', re.MULTILINE)


def is_json(payload: bytes) -> bool:
    """A NaN token counts, so that it costs a build one reading and not the whole message."""
    for parse in (SYNTAX_ONLY.decode, json.loads):  # the first is far faster, but refuses NaN
        with suppress(ValueError, RecursionError):
            parse(payload.decode())
            return True
    return False


def payload_fields(payload: bytes) -> bytes:
    """One-line JSON as it was sent. Anything else also in base64, beside its one-line form or null."""
    valid = is_json(payload)
    if valid and b"\n" not in payload and b"\r" not in payload:
        return b'"payload":' + payload
    readable = payload.replace(b"\n", b" ").replace(b"\r", b" ") if valid else b"null"
    return b'"payload":%b,"payloadBase64":"%b"' % (readable, base64.b64encode(payload))


def _sync_folder(folder: Path) -> None:
    """So that a new file's name outlives a power cut. Windows cannot open a folder, and journals the name itself."""
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Unwritable(Refusal):
    def __init__(self, path: Path, error: OSError) -> None:
        self.cause = str(error.strerror)
        super().__init__(
            f"{path} cannot be written: {self.cause}. Nothing unwritten was acknowledged, so the broker "
            "still holds it. Free some space or mend the folder, then collect again."
        )


class Landing:
    """`add` holds a message in memory. Once `commit` returns, it is on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[Path] = []
        self._held: list[tuple[str, bytes]] = []
        self._oversize: dict[str, bytes] = {}
        today = datetime.now(UTC).date().isoformat()
        # Stamps carry on from an earlier run's, even if the clock has been set back since.
        self._last = max((stamp for stamp in self._recent_stamps(today) if stamp.startswith(today)), default="")

    @property
    def last_stamp(self) -> datetime | None:
        return datetime.fromisoformat(self._last) if self._last else None

    def _path(self, date: str) -> Path:
        return self.folder / f"stream-{date}.ndjson"

    def _recent_stamps(self, date: str) -> list[str]:
        if not self._path(date).is_file():
            return []
        with self._path(date).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
            return [match[1].decode() for line in file if (match := STAMP.match(line))]

    def add(self, topic: str, payload: bytes, now: datetime, is_retained: bool = False) -> None:
        """A birth is always retained, and needs no mark."""
        self._last = stamp = max(self._last, now.isoformat(timespec="milliseconds")[:23] + "Z")
        if len(payload) > MAX_PAYLOAD_BYTES:
            name = f"payload-{hashlib.sha256(payload).hexdigest()}-{os.urandom(4).hex()}.bin"
            self._oversize[name] = payload
            fields = b'"payload":null,"payloadFile":"%b"' % name.encode()
        else:
            fields = payload_fields(payload)
        if is_retained and not topic.endswith("/birth"):
            fields = b'"retained":true,' + fields
        quoted = json.dumps(topic, ensure_ascii=False).encode()
        self._held.append((stamp[:10], b'{"receivedAt":"%b","topic":%b,%b}\n' % (stamp.encode(), quoted, fields)))

    def commit(self) -> list[bytes]:
        """Gives the lines that it wrote. After a failure it may be called again."""
        path = self.folder
        try:
            for name, payload in self._oversize.items():
                replace_bytes(payload, path := self.folder / name)
                _sync_folder(self.folder)
            for date, lines in groupby(self._held, key=lambda held: held[0]):
                self._append(path := self._path(date), b"".join(line for _, line in lines))
                if path not in self.files:
                    self.files.append(path)
        except OSError as error:
            raise Unwritable(path, error) from None
        written, self._held = [line for _, line in self._held], []
        self._oversize.clear()
        return written

    def _append(self, path: Path, content: bytes) -> None:
        # Opened each time, so that a capture that is moved or compressed meanwhile takes no later message with it.
        with path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if not size or path not in self.files:
            _sync_folder(self.folder)
