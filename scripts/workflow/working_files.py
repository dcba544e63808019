"""Remove the working files of jobs that no longer exist: their input is gone, or is now in another batch."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def sweep(folder: Path, current: Iterable[str | Path]) -> None:
    """Leave nothing in `folder` but the `current` files and folders."""
    kept = set(map(Path, current))
    leading_to_kept = {parent for path in kept for parent in path.parents}
    if folder not in leading_to_kept or not folder.is_dir():  # the jobs keep their files elsewhere
        return
    waiting = [folder]
    while waiting:
        for path in list(waiting.pop().iterdir()):
            if path in kept:
                continue
            if path in leading_to_kept:
                waiting.append(path)
            elif path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def remove_cached_models(folder: Path) -> None:
    """Those of format 2's detector, each named by a hash. Any other file there is the user's."""
    for path in list(folder.rglob("[0-9a-f]" * 32 + ".npz")):
        path.unlink()
        with suppress(OSError):
            os.removedirs(path.parent)
