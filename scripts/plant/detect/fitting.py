"""Fit the detectors' models on several cores, and each only once.

A model's result is kept in a file that is named after everything it depends on. So one more day fits only the
block that it falls in, and what is read back is what a fit would give.
"""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

# A worker takes about a second to start, and a model less than that to fit.
LEAST_PER_WORKER = 3
T = TypeVar("T", covariant=True)


class Task(Protocol[T]):
    """One model to fit. Its result is a dataclass of arrays."""

    @property
    def result(self) -> type[T]: ...

    @property
    def per_worker(self) -> int:
        """How many are held at once."""

    def inputs(self) -> list[object]: ...

    def fit(self) -> T: ...


class Memory:
    """`code` is a digest of the code that fits."""

    def __init__(self, folder: Path, code: str) -> None:
        self._folder, self._used = folder, set[Path]()
        self._version = f"{code} {np.__version__} {version('scikit-learn')}"
        folder.mkdir(parents=True, exist_ok=True)

    def path_of(self, task: Task[T]) -> Path:
        digest = hashlib.sha256(self._version.encode())
        for each in task.inputs():
            parts = (
                [repr(each.shape).encode(), each.tobytes("F")]
                if isinstance(each, np.ndarray)
                else [repr(each).encode()]
            )
            digest.update(b"".join(parts))
        self._used.add(path := self._folder / f"{digest.hexdigest()[:32]}.npz")
        return path

    def forget_the_unused(self) -> None:
        for path in set(self._folder.glob("*.npz")) - self._used:
            path.unlink()


class Fitter:
    def __init__(self, workers: int = 1, memory: Memory | None = None) -> None:
        self._workers, self._memory = workers, memory

    def results(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        waiting = iter(tasks)
        for first in waiting:
            batch = list(chain([first], islice(waiting, first.per_worker * self._workers - 1)))
            yield from self._fit(batch) if self._memory is None else self._recall_or_fit(batch, self._memory)

    def _recall_or_fit(self, tasks: list[Task[T]], memory: Memory) -> list[T]:
        paths = [memory.path_of(task) for task in tasks]
        known = {path: found for path in paths if (found := _recalled(path, tasks[0].result))}
        new = {path: task for path, task in zip(paths, tasks, strict=True) if path not in known}
        for path, found in zip(new, self._fit(list(new.values())), strict=True):
            np.savez(path, **vars(found))
            known[path] = found
        return [known[path] for path in paths]

    def _fit(self, tasks: list[Task[T]]) -> list[T]:
        workers = self._workers if len(tasks) >= LEAST_PER_WORKER * self._workers else 1
        return list(Parallel(workers, max_nbytes=None, batch_size=1)(delayed(_fitted)(task) for task in tasks))


def _recalled(path: Path, result: type[T]) -> T | None:
    """None also for a file that was left half written, which its checksums show."""
    try:
        with path.open("rb") as file:
            return result(**np.load(file))
    except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile):
        return None


def _fitted(task: Task[T]) -> T:
    # With one thread the sums are taken in one order, however many cores there are.
    with _numerics().limit(limits=1):
        return task.fit()


@cache
def _numerics() -> ThreadpoolController:
    return ThreadpoolController()
