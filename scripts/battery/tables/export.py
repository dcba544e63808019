"""One test's telemetry as its part of the Hive dataset, and the names of its other files."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import polars as pl

from scripts.battery.accounts import Test
from scripts.errors import Refusal

MAX_NAME = 230
QUICKEST = 1  # of zstd's levels. It takes 60% of the usual one's time, for a file that is a quarter larger


def path_part(name: str) -> str:
    """Percent-encoded, as Hive readers expect. No id can then leave its folder or hide as a dot file."""
    encoded = re.sub(r"^\.", "%2E", quote(name, safe=""))
    if len(encoded) > MAX_NAME:
        raise Refusal(f"the id `{name}` is too long for a folder's name. Give a shorter one in `battery_files`.")
    return encoded


def path_of_test(folder: Path, test: Test, ending: str) -> Path:
    return folder / path_part(test.device_id) / f"{path_part(test.test_id)}{ending}"


def file_of_test(folder: Path, test: Test, ending: str) -> Path:
    """In its device's folder, which is made."""
    path = path_of_test(folder, test, ending)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def partition_folder(dataset: Path, test: Test) -> Path:
    return dataset / f"device_id={path_part(test.device_id)}" / f"test_id={path_part(test.test_id)}"


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)


def link_into(target: str, folders: Iterable[Path]) -> None:
    """The batches' folders as one. It is made afresh each time, so that a test that is gone leaves nothing behind."""
    for folder in folders:
        shutil.copytree(folder, target, copy_function=_link, dirs_exist_ok=True)


class Partitions:
    """A Parquet file for each month. It is written in pieces, which `finish` joins."""

    def __init__(self, dataset: Path, test: Test) -> None:
        self._folder = partition_folder(dataset, test)
        self._pieces: dict[Path, list[Path]] = defaultdict(list)

    def append(self, telemetry: pl.DataFrame) -> None:
        table, day = telemetry.drop("device_id", "test_id"), telemetry["timestamp"].dt.date()
        days = day.unique()
        month = day.replace_strict(days, days.dt.month_start()).alias("month")
        parts = [table.hstack([month])] if month.n_unique() == 1 else table.hstack([month]).partition_by("month")
        for part in parts:
            folder = self._folder / f"month={part['month'].head(1).dt.strftime('%Y-%m').item()}"
            folder.mkdir(parents=True, exist_ok=True)
            pieces = self._pieces[folder]
            pieces.append(folder / f"piece-{len(pieces)}")
            part.drop("month").rechunk().write_parquet(pieces[-1], compression_level=QUICKEST)

    def finish(self) -> None:
        for folder, pieces in self._pieces.items():
            target = folder / "part-0.parquet"
            if len(pieces) == 1:
                pieces[0].rename(target)
                continue
            pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(
                target, compression_level=QUICKEST
            )
            for piece in pieces:
                piece.unlink()
