"""What a build does to the working folder besides its jobs: take the lock, and remove results whose input is gone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scripts.reporting.prose import count
from scripts.workflow import locks
from scripts.workflow.folders import ROOT
from scripts.workflow.leftovers import Leftovers, Outlived, Products
from scripts.workflow.plan import Pipeline, Plan


@dataclass(frozen=True)
class Files:
    """The outputs of Tagmill's rules in a run's graph. Those of a workflow that has it as a module are left out."""

    wanted: frozenset[str] = frozenset()
    to_build: frozenset[str] = frozenset()

    @classmethod
    def of(cls, dag: Any) -> Self:
        ours = [job for job in dag.jobs if Path(str(job.rule.snakefile)).resolve().is_relative_to(ROOT)]
        wanted = frozenset(str(path) for job in ours for path in job.output)
        return cls(wanted, frozenset(str(path) for job in ours if dag.needrun(job) for path in job.output))


def prepare(
    plan: Plan, products: Mapping[Pipeline, Products], files: Files, last_build: int | None, pretend: bool
) -> list[str]:
    """Before the first job. Gives notes on what was removed, or with `pretend`, on what would be."""
    leftovers = Leftovers(plan, products, current=files.wanted - files.to_build)
    if not pretend and (files.to_build or leftovers.found):
        locks.begin_build(last_build)
        leftovers.remove(building=files.wanted)
    notes = (_note(each, files, "would remove" if pretend else "removed") for each in leftovers.found)
    return [note for note in notes if note]


def _note(outlived: Outlived, files: Files, verb: str) -> str | None:
    """What this build makes again is no news, and working files are mentioned only with results."""
    lost = [path for path in outlived.results if path not in files.wanted]
    if not lost:
        return None
    named = next((path for path in lost if Path(path).stem.lower() == "report"), lost[0])
    more = f" and {count(len(lost) - 1, 'other result')}" if len(lost) > 1 else ""
    cause = "a file that they were built from is gone" if outlived.has_input else "their input is gone"
    return f"{verb} {named}{more}, because {cause}."
