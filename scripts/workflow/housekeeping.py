"""What a build does to the folder besides its jobs: take the lock, keep the user's files, and remove leftovers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scripts.reporting.prose import count, listed
from scripts.workflow import locks
from scripts.workflow.folders import ROOT
from scripts.workflow.ledger import TRACES
from scripts.workflow.leftovers import Leftovers, Products, StaleResults
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.plan import Plan
from scripts.workflow.safekeeping import FileKeeper


@dataclass(frozen=True)
class Files:
    """The outputs of Tagmill's rules in a run's graph. Those of a workflow that has it as a module are left out."""

    wanted: frozenset[str] = frozenset()
    to_build: frozenset[str] = frozenset()

    @classmethod
    def of(cls, dag: Any) -> Self:
        wanted = frozenset(path for job in dag.jobs for path in outputs_of(job))
        return cls(wanted, frozenset(path for job in dag.jobs if dag.needrun(job) for path in outputs_of(job)))

    @property
    def current(self) -> frozenset[str]:
        return self.wanted - self.to_build


def outputs_of(job: Any) -> list[str]:
    """None for a job of a workflow that has Tagmill as a module."""
    is_ours = Path(str(job.rule.snakefile)).resolve().is_relative_to(ROOT)
    return [str(path) for path in job.output] if is_ours else []


def prepare(
    plan: Plan,
    products: Mapping[Pipeline, Products],
    files: Files,
    keeper: FileKeeper,
    last_build: int | None,
    pretend: bool,
) -> list[StaleResults]:
    """Before the first job. Gives what was removed, or with `pretend`, what would be."""
    leftovers = Leftovers(plan, products, files.current)
    if not files.to_build and not leftovers.found:
        return []
    if not pretend:
        locks.begin_build(last_build)
    # Jobs sweep the working folders of all that no job made.
    swept = [path for made in products.values() for folder in made.working for path in Path(folder).glob("*")]
    outlived = [path for each in leftovers.found for path in each.paths]
    keeper.keep([*sorted(files.to_build), *outlived, *swept], spared=files.current)
    if not pretend:
        leftovers.remove(building=files.wanted)
    return leftovers.found


def removal_note(outlived: StaleResults, made_again: Collection[str], pretend: bool) -> str | None:
    """Working files are mentioned only with results, and the example's giving way to real input is no news."""
    lost = [path for path in outlived.results if path not in made_again]
    gone = [path for path in outlived.gone if path.startswith("raw/")]
    cause = f"{listed(gone, 2)} {'is' if len(gone) == 1 else 'are'} gone" if gone else "their input is gone"
    if not lost:
        return f"{cause}, and so left out of the results." if gone else None
    named = next((path for path in lost if Path(path).stem.lower() == "report"), lost[0])
    more = f" and {count(len(lost) - 1, 'other result')}" if len(lost) > 1 else ""
    return f"{'would remove' if pretend else 'removed'} {named}{more}, because {cause}."


def outdated_note(products: Mapping[Pipeline, Products], files: Files) -> str | None:
    """Of the results of other targets, such as `sweep`, whose tables this build has made anew."""
    rebuilt = (made for pipeline, made in products.items() if TRACES[pipeline].proof in files.to_build)
    others = dict.fromkeys(path for made in rebuilt for path in made.by_request if path not in files.wanted)
    if outdated := [path for path in others if Path(path).is_file()]:
        return f"out of date until their targets are built again: {listed(outdated, 3)}."
    return None
