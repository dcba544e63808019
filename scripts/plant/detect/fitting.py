"""Fit the residual detector's models on several cores, and each only once.

A model's signs are kept in a file that is named after everything they depend on. So one more day fits only the
block that it falls in, and what is read back is what a fit would give.
"""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from scripts.plant.detect.quiet_model import examine
from scripts.plant.detect.signs import Signs
from scripts.plant.model.arrays import Floats, Mask

BATCH_PER_WORKER = 16
# A worker takes about a second to start, and a model less than that to fit.
LEAST_PER_WORKER = 3


class Model(NamedTuple):
    """What one is fitted to: a block of rows of a group of tags."""

    values: Floats
    analyser: Mask
    known_quiet: Mask | None
    stricter: float


class Memory:
    """`code` is a digest of the code that fits."""

    def __init__(self, folder: Path, code: str) -> None:
        self._folder, self._version, self._used = folder, f"{code} {np.__version__}", set[Path]()
        folder.mkdir(parents=True, exist_ok=True)

    def path_of(self, model: Model) -> Path:
        digest = hashlib.sha256(f"{self._version} {model.values.shape} {model.stricter}".encode())
        for array in (model.values, model.analyser, model.known_quiet):
            digest.update(b"" if array is None else array.tobytes("F"))
        self._used.add(path := self._folder / f"{digest.hexdigest()[:32]}.npz")
        return path

    def forget_the_unused(self) -> None:
        for path in set(self._folder.glob("*.npz")) - self._used:
            path.unlink()


class Fitter:
    def __init__(self, workers: int = 1, memory: Memory | None = None) -> None:
        self._workers, self._memory = workers, memory

    def signs(self, models: Iterable[Model]) -> Iterator[Signs]:
        waiting = iter(models)
        while batch := list(islice(waiting, BATCH_PER_WORKER * self._workers)):
            yield from self._fit(batch) if self._memory is None else self._recall_or_fit(batch, self._memory)

    def _recall_or_fit(self, models: list[Model], memory: Memory) -> list[Signs]:
        paths = [memory.path_of(model) for model in models]
        known = {path: signs for path in paths if (signs := _recalled(path))}
        new = {path: model for path, model in zip(paths, models, strict=True) if path not in known}
        for path, signs in zip(new, self._fit(list(new.values())), strict=True):
            np.savez(path, **asdict(signs))
            known[path] = signs
        return [known[path] for path in paths]

    def _fit(self, models: list[Model]) -> list[Signs]:
        workers = self._workers if len(models) >= LEAST_PER_WORKER * self._workers else 1
        return list(Parallel(workers, max_nbytes=None, batch_size=1)(delayed(_fitted)(model) for model in models))


def _recalled(path: Path) -> Signs | None:
    """None also for a file that was left half written, which its checksums show."""
    try:
        with path.open("rb") as file:
            return Signs(**np.load(file))
    except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile):
        return None


def _fitted(model: Model) -> Signs:
    # With one thread the sums are taken in one order, however many cores there are.
    with _numerics().limit(limits=1):
        return examine(*model) or Signs.none(len(model.values))


@cache
def _numerics() -> ThreadpoolController:
    return ThreadpoolController()
