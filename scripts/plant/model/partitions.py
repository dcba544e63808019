"""Where a record is cut into partitions, and the plan that gives each of them a job (docs/developing.md)."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from scripts.formats.packed import digest, read_packed, write_packed
from scripts.formats.records import write_json
from scripts.plant.model.arrays import Ints
from scripts.plant.model.timeline import ALL_TIME, Span
from scripts.workflow.partition_jobs import JOBS_FILE, PartitionJob

# A partition is what one job works on, and a batch is what that job holds at once. The grid counts cells.
PARTITION_READINGS, BATCH_READINGS = 2**23, 2**20
T = TypeVar("T")


class Planned(NamedTuple):
    name: str
    context: object  # all that its job may know of the rest of the record
    sources: list[str]  # the names of the earlier jobs whose files it reads
    content: str = ""  # a digest of what it reads in them, where the rest of those files may change


def period_starts(first_us: Ints, last_us: Ints, readings: Ints, most: int, within: Span = ALL_TIME) -> Iterator[int]:
    """Halve time until no period has more than `most` readings, and give the starts of those that have any.

    Each group of readings is taken to be spread evenly from its first time to its last. Periods count from 1970, so
    new readings can split only the period that they fall in.
    """
    start_us, end_us = within
    inside = (last_us >= start_us) & (first_us < end_us)
    if not inside.any():
        return
    first_us, last_us, readings = first_us[inside], last_us[inside], readings[inside]
    shares = (np.minimum(last_us + 1, end_us) - np.maximum(first_us, start_us)) / (last_us + 1 - first_us)
    if (shares * readings).sum() <= most or within.length_us == 1:
        yield start_us
        return
    middle_us = (start_us + end_us) // 2
    for half in (Span(start_us, middle_us), Span(middle_us, end_us)):
        yield from period_starts(first_us, last_us, readings, most, half)


def write_plan(partitions: Iterable[Planned], folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    jobs = {}
    for name, context, sources, content in partitions:
        write_packed(context, Path(folder, f"{name}.packed"))
        jobs[name] = PartitionJob(digest((context, content)), sources)
    write_json(jobs, Path(folder, JOBS_FILE))


def read_context(plan: str, partition: str, kind: type[T]) -> T:
    return read_packed(Path(plan, f"{partition}.packed"), kind)
