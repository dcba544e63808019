"""Write and read the workflow's own JSON and text files, the same bytes every time and on every system."""

import csv
import dataclasses
import json
import os
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def write_text(text: str, path: str | Path) -> None:
    Path(path).write_text(text, encoding="utf-8", newline="\n")


def replace_bytes(content: bytes, path: Path) -> None:
    """A reader, a kill or a power cut finds the old file or the new one, whole."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, path.as_posix()) from error


def write_json(content: object, path: str | Path) -> None:
    """A dataclass becomes an object with its fields in their order."""
    write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=_plain) + "\n", path)


def read_json(path: str | Path, kind: type[T]) -> T:
    """`kind` is a dataclass, or a list or dict of them. Keys that it has no field for are passed over."""
    return msgspec.json.decode(Path(path).read_bytes(), type=kind)


def read_rows(path: str | Path) -> list[dict[str, str]]:
    """A small CSV file as text, for code that should not wait for Polars to load."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        csv.field_size_limit(2**31 - 1)
        return list(csv.DictReader(file))


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a {type(value).__name__} has no form in JSON")
