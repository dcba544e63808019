"""Working files that hold a typed record with arrays in it. An array that is read is read-only.

A packed record is the length of its header, that header as MessagePack, and then the bytes of each array. Every piece
starts at a multiple of eight bytes, since NumPy is several times slower on an array that does not.
"""

import hashlib
import mmap
import os
import struct
from collections import Counter
from pathlib import Path
from typing import IO, Any, TypeVar, get_origin

import msgspec
import numpy as np

T = TypeVar("T")
WORD = 8  # bytes
RECORD_HEADER = struct.Struct("<qq")  # before each of a file's many records: its rows and its bytes


def pack(record: object) -> list[bytes | memoryview]:
    """In pieces. They are the same for the same record, as long as it holds no set."""
    arrays: list[bytes | memoryview] = []
    size = 0

    def plain(value: Any) -> object:
        nonlocal size
        if isinstance(value, np.ndarray):
            arrays.extend([value.ravel().view(np.uint8).data, _padding(value.nbytes)])
            start, size = size, size + value.nbytes + len(arrays[-1])
            return value.dtype.str, value.shape, start
        return value.item() if isinstance(value, np.generic) else value.model_dump(exclude_defaults=True)

    header = msgspec.msgpack.encode(record, enc_hook=plain)
    return [len(header).to_bytes(WORD, "little"), header, _padding(len(header)), *arrays]


def unpack(content: memoryview, kind: type[T]) -> T:
    """Its arrays are views of `content`."""
    length = int.from_bytes(content[:WORD], "little")
    first_array = WORD + length + len(_padding(length))

    def typed(wanted: Any, value: Any) -> object:
        wanted = get_origin(wanted) or wanted
        if wanted is np.ndarray:
            dtype, shape, start = value
            return np.ndarray(shape, dtype, content, first_array + start)
        return Counter(value) if wanted is Counter else wanted.model_validate(value)

    return msgspec.msgpack.decode(content[WORD : WORD + length], type=kind, dec_hook=typed)


def digest(record: object) -> str:
    found = hashlib.sha256()
    for piece in pack(record):
        found.update(piece)
    return found.hexdigest()[:32]


def write_packed(record: object, path: str | Path) -> None:
    with Path(path).open("wb") as file:
        file.writelines(pack(record))


def read_packed(path: str | Path, kind: type[T]) -> T:
    return unpack(memoryview(Path(path).read_bytes()), kind)


def map_packed(path: str | Path, kind: type[T]) -> T:
    """An array is loaded only as far as it is used. The file stays open for as long as any of them is kept."""
    with Path(path).open("rb") as file:
        return unpack(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), kind)


def append_record(record: object, rows: int, file: IO[bytes]) -> None:
    pieces = pack(record)
    file.writelines([RECORD_HEADER.pack(rows, sum(map(len, pieces))), *pieces])


class PackedRecords:
    """Those that `append_record` wrote, to read in any order."""

    def __init__(self, path: str | Path) -> None:
        self._path, self._places, self.rows = Path(path), list[tuple[int, int]](), list[int]()
        with self._path.open("rb", buffering=0) as file:
            while header := file.read(RECORD_HEADER.size):
                rows, length = RECORD_HEADER.unpack(header)
                self._places.append((file.tell(), length))
                self.rows.append(rows)
                file.seek(length, os.SEEK_CUR)

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, number: int, kind: type[T]) -> T:
        start, length = self._places[number]
        return unpack(np.fromfile(self._path, np.uint8, length, offset=start).data, kind)


def _padding(length: int) -> bytes:
    return bytes(-length % WORD)
