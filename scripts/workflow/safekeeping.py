"""No file is lost that Tagmill did not write as it stands.

Whatever is about to be overwritten or deleted, by a job, by Snakemake or by our own clean-up, is first shown to the
FileKeeper. It moves each file that the manifest does not vouch for to kept/<date and time>/, under its own path.
"""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path

from scripts.errors import Refusal
from scripts.reporting.prose import listed
from scripts.workflow.folders import STATE
from scripts.workflow.manifest import Manifest, files_at
from scripts.workflow.summary_lines import Line

KEPT = Path("kept")
KEPT_NOTE = "kept your own or edited"  # how the note begins


class FileKeeper:
    """Of a working folder, from which all its paths are seen. With `pretend`, it only notes what it would keep."""

    def __init__(self, folder: Path = Path(), pretend: bool = False) -> None:
        self._folder, self._pretend, self._kept = folder.absolute(), pretend, list[Path]()

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(self._folder)

    def keep(self, doomed: Iterable[str | Path], spared: Collection[str] = ()) -> None:
        """`doomed` are files and folders. Those that are `spared` are in no danger, though they lie in one."""
        for path in _outside_state(doomed):
            with _refusing_for(path):
                for file in files_at(self._folder, path):
                    is_spared = any(each.as_posix() in spared for each in (file, *file.parents))
                    if not is_spared and not self.manifest.is_ours(file):
                        self._move(file)

    def before_job(self, outputs: Collection[str]) -> None:
        """A file may have been edited since the build began."""
        self.keep(sorted(outputs))
        self.manifest.enter_begun(outputs)

    def after_job(self, outputs: Collection[str]) -> None:
        written = [file for path in _outside_state(outputs) for file in files_at(self._folder, path)]
        self.manifest.enter_ended(outputs, written)
        for file in set(written).intersection(self._kept):
            self._drop_if_made_again(file)

    def note(self) -> Line | None:
        if not self._kept:
            return None
        names = listed([file.as_posix() for file in dict.fromkeys(self._kept)], 3)
        if self._pretend:
            return Line(f"would move your own or edited {names} to {KEPT}/.")
        place = self._shelter / self._kept[0] if len(self._kept) == 1 else self._shelter
        return Line(f"{KEPT_NOTE} {names}, which would have been lost", place.as_posix())

    @cached_property
    def _shelter(self) -> Path:
        return _unused(self._folder / KEPT / f"{datetime.now():%Y-%m-%d-%H%M%S}")

    def _move(self, file: Path) -> None:
        if not self._pretend:
            (self._shelter / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self._folder / file, _unused(self._shelter / file))
        self._kept.append(file)

    def _drop_if_made_again(self, file: Path) -> None:
        """It was ours after all, and only the record of that was lost."""
        with suppress(OSError):
            copy = self._shelter / file
            if self._kept.count(file) == 1 and filecmp.cmp(copy, self._folder / file, shallow=False):
                copy.unlink()
                self._kept.remove(file)
                os.removedirs(copy.parent)


@contextmanager
def _refusing_for(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"{path.as_posix()} may hold work of yours, and cannot be moved to {KEPT}/ before it is replaced: "
            f"{error.strerror}. Close any program that has it open, or move it yourself."
        ) from None


def _outside_state(paths: Iterable[str | Path]) -> list[Path]:
    """In .snakemake/ are the outputs that are on their way to an object store."""
    return [path for path in map(Path, paths) if STATE.name not in path.parts]


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(each for each in numbered if not os.path.lexists(each))
