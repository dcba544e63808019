"""Keep further cores busy, with threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T]) -> Iterator[T]:
    """The same items in the same order. The next is made on another thread while the caller works on this one."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(source, 1))
        while made := coming.result():
            coming = pool.submit(list, islice(source, 1))
            yield made.pop()


def side_by_side(work: Callable[[T], None], items: Iterable[T], threads: int) -> None:
    """For work on long arrays, in which NumPy lets go of Python's lock. No two items may change the same thing."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, items))
