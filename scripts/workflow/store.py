"""A copy of the input under `storage_url`, so that a build reads it exactly as it reads raw/.

The jobs cannot be planned without looking into the captures, so the copy is brought up to date before they are.
"""

import hashlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from scripts.errors import Refusal
from scripts.reporting.prose import count, number
from scripts.workflow.folders import FETCHED, STATE
from scripts.workflow.inventory import has_input, role_of
from scripts.workflow.locks import between_builds
from scripts.workflow.terminal import advice_on_room, say

VERSIONS = STATE / "store/versions"  # an empty file for each object that was fetched whole
FETCHES = 8  # at once


@dataclass(frozen=True)
class StoredObject:
    name: str  # its path from raw/
    key: str
    size: int
    etag: str

    @property
    def copy(self) -> Path:
        return FETCHED / self.name

    @property
    def version(self) -> Path:
        return VERSIONS / hashlib.sha256(repr(self).encode()).hexdigest()[:32]


def fetch(stored: Callable[[str], Any]) -> None:
    """`stored` turns a path in the working folder into the storage plugin's object of that name."""
    raw = stored("raw").flags["storage_object"]
    try:
        with between_builds():  # since one that runs is reading the copy
            wanted = _listing(raw)
            _forget_all_but(wanted)
            _download(raw.s3bucket(), [each for each in wanted if not (each.version.exists() and each.copy.exists())])
    except Refusal:
        raise
    except Exception as error:  # botocore's errors share no base class
        advice = advice_on_room(error) or f"{error}. Check `storage_url`, the endpoint and the keys."
        raise Refusal(f"{raw.query} cannot be fetched: {advice}") from None


def _listing(raw: Any) -> list[StoredObject]:
    """The plugin's own listing, for `glob_wildcards`, fails on any prefix, and its objects on a key with `#`."""
    prefix = f"{raw.key}/"
    objects = (item for item in raw.s3bucket().objects.filter(Prefix=prefix) if not item.key.endswith("/"))
    found = [StoredObject(item.key.removeprefix(prefix), item.key, item.size, item.e_tag) for item in objects]
    wanted = [each for each in found if role_of(each.name)]
    for each in wanted:
        if PurePosixPath(each.name).as_posix() != each.name or re.search(r"\\|<\w+>|\{.*\}", each.name):
            raise Refusal(f"{raw.query}/{each.name} cannot be an input. Give it a key without //, \\, {{}} or <>.")
    if not has_input(each.name for each in wanted):
        raise Refusal(
            f"{raw.query} holds no input. Check `storage_url`, and that the keys begin with raw/historian/, "
            "raw/battery/, raw/conditions/ or raw/stream-."
        )
    return wanted


def _forget_all_but(wanted: list[StoredObject]) -> None:
    kept = {path for each in wanted for path in (each.version, each.copy)}
    for path in [*VERSIONS.glob("*"), *FETCHED.rglob("*")]:
        if path not in kept and not path.is_dir():
            path.unlink()


def _download(bucket: Any, new: list[StoredObject]) -> None:
    def download(each: StoredObject) -> None:
        each.copy.parent.mkdir(parents=True, exist_ok=True)
        bucket.meta.client.download_file(bucket.name, each.key, str(each.copy))  # which renames it into place
        each.version.touch()

    if new:
        say(f"fetching {count(len(new), 'object')}, {number(sum(each.size for each in new) / 1e6, 2)} MB.")
    VERSIONS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(FETCHES) as pool:
        list(pool.map(download, new))
