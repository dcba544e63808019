"""Working files that hold a typed record with arrays in it, as MessagePack. An array that is read is read-only."""

import hashlib
import mmap
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np
from pydantic import BaseModel

T = TypeVar("T")
DTYPES = ("?", "u1", "<u2", "<u4", "<i4", "<i8", "<f8")  # each one's place is its code as an extension type


def pack(record: object) -> bytes:
    """The same bytes for the same record, as long as it holds no set."""
    return msgspec.msgpack.encode(record, enc_hook=_plain)


def digest(record: object) -> str:
    return hashlib.sha256(pack(record)).hexdigest()[:32]


def write_packed(record: object, path: str | Path) -> None:
    Path(path).write_bytes(pack(record))


def read_packed(path: str | Path, kind: type[T]) -> T:
    return msgspec.msgpack.decode(Path(path).read_bytes(), type=kind, dec_hook=_typed, ext_hook=_array)


def map_packed(path: str | Path, kind: type[T]) -> T:
    """An array is loaded only as far as it is used. The file stays open for as long as any of them is kept."""
    with Path(path).open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return msgspec.msgpack.decode(memoryview(content), type=kind, dec_hook=_typed, ext_hook=_array)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, msgspec.msgpack.Ext(DTYPES.index(value.dtype), value.ravel().view(np.uint8).data)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    raise NotImplementedError(f"a {type(value).__name__} cannot be packed")


def _array(code: int, content: memoryview) -> np.ndarray:
    return np.frombuffer(content, DTYPES[code])


def _typed(kind: Any, value: Any) -> object:
    kind = get_origin(kind) or kind
    if kind is np.ndarray:
        shape, flat = value
        return flat.reshape(shape)
    return Counter(value) if kind is Counter else kind.model_validate(value)
