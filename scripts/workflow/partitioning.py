"""A stage's partitions in the form that rules declare, from the checkpoint that plans them (docs/developing.md)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import ancient, expand

from scripts.formats.records import read_json
from scripts.workflow.partition_jobs import JOBS_FILE, PartitionJob

Wildcards = Any
Files = Callable[[Wildcards], list[str]]


class Stage:
    """`checkpoint` names the rule that plans it. It is not run unless `may_have_parts` says so."""

    def __init__(self, checkpoints: Any, checkpoint: str, may_have_parts: Callable[[], object]) -> None:
        self._checkpoints, self._checkpoint, self._may_have_parts = checkpoints, checkpoint, may_have_parts

    def jobs(self) -> dict[str, PartitionJob]:
        """By partition, but for the newest."""
        return next(
            (_jobs_in(path, path.stat().st_mtime_ns) for path in (Path(each, JOBS_FILE) for each in self.plan())), {}
        )

    # For the rule that joins the partitions, and for those after it

    def plan(self, wildcards: Wildcards = None) -> list[str]:
        return [getattr(self._checkpoints, self._checkpoint).get().output.plan] if self._may_have_parts() else []

    def older(self, pattern: str) -> Files:
        return lambda wildcards: list(expand(pattern, partition=list(self.jobs())))

    def each(self, pattern: str, newest: str) -> "EachPartition":
        return EachPartition(self.older(pattern), newest)

    # For a partition's own job. What it needs of an `ancient` file is in the digest that `context` gives.

    def own_plan(self, wildcards: Wildcards) -> object:
        return ancient(self.plan()[0])

    def context(self, wildcards: Wildcards) -> dict[str, str]:
        return {"context": self.jobs()[wildcards.partition].context}

    def sources(self, pattern: str, wildcard: str, is_digested: bool = False) -> Callable[[Wildcards], list[object]]:
        def files(wildcards: Wildcards) -> list[object]:
            paths = expand(pattern, **{wildcard: self.jobs()[wildcards.partition].sources})
            return list(map(ancient, paths) if is_digested else paths)

        return files

    def previous(self, pattern: str) -> Files:
        """For a stage whose jobs each go on from the one before."""

        def files(wildcards: Wildcards) -> list[str]:
            names = list(self.jobs())
            return list(expand(pattern, partition=names[: names.index(wildcards.partition)][-1:]))

        return files


@dataclass(frozen=True)
class EachPartition:
    """An input function for all of a stage's."""

    older: Files
    newest: str

    def __call__(self, wildcards: Wildcards) -> list[str]:
        return [*self.older(wildcards), self.newest]


@cache
def _jobs_in(path: Path, modified_ns: int) -> dict[str, PartitionJob]:
    return read_json(path, dict[str, PartitionJob])
