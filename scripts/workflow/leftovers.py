"""Results do not outlive their input.

Snakemake looks only at the files that it is asked for, so a report whose input is gone would stay and look current.
A ledger says which files each pipeline was last built from. When one of them is gone, so are that pipeline's results.
"""

import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from scripts.workflow.folders import STATE
from scripts.workflow.plan import Pipeline, Plan

LEDGER = STATE / "built-from.json"
Ledger = dict[Pipeline, list[str]]


@dataclass(frozen=True)
class Products:
    """What a pipeline leaves in the working folder."""

    results: Sequence[str]  # of `all`
    by_request: Sequence[str]  # of the other targets that read its tables
    working: str  # the folder of its working files


@dataclass(frozen=True)
class Outlived:
    pipeline: Pipeline
    has_input: bool  # some of what they were built from is left
    paths: list[str]

    @property
    def cause(self) -> str:
        return "a file that they were built from is gone" if self.has_input else "their input is gone"


def sources(plan: Plan) -> Ledger:
    origin = "example" if plan.example else "raw"
    return {pipeline: sorted({f"{origin}/{file.name}" for file in files}) for pipeline, files in plan.inputs.items()}


def outlived(
    plan: Plan, products: Mapping[Pipeline, Products], ledger: Ledger, built: Collection[Pipeline]
) -> list[Outlived]:
    """`built` are the pipelines that have working files. Only those and the ledger show that a result is ours."""
    found = []
    for pipeline, now in sources(plan).items():
        if pipeline in ledger:
            is_outlived = not set(ledger[pipeline]) <= set(now)
        else:
            is_outlived = pipeline in built and (plan.example or not now)
        if is_outlived:
            made, has_input = products[pipeline], not set(ledger.get(pipeline, [])).isdisjoint(now)
            working = [] if has_input else [made.working]
            found.append(Outlived(pipeline, has_input, [*made.results, *made.by_request, *working]))
    return found


class Leftovers:
    """Those of the working folder. `current` are the files that this build found up to date."""

    def __init__(self, plan: Plan, products: Mapping[Pipeline, Products], current: Collection[str]) -> None:
        self._plan, self._products, self._ledger = plan, products, Ledger()
        with suppress(OSError, msgspec.DecodeError):
            self._ledger = msgspec.json.decode(LEDGER.read_bytes(), type=Ledger)
        built = [pipeline for pipeline, made in products.items() if Path(made.working).is_dir()]
        self._outlived = outlived(plan, products, self._ledger, built)
        self.found: list[Outlived] = []
        for each in self._outlived:
            stale = [path for path in each.paths if Path(path).exists() and not _holds_any(path, current)]
            if stale:
                self.found.append(Outlived(each.pipeline, each.has_input, stale))

    def remove(self, building: Collection[str]) -> None:
        """Remove them, and enter in the ledger each pipeline that has a result among `building`."""
        for path in (Path(path) for each in self.found for path in each.paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        gone = {each.pipeline for each in self._outlived}
        ledger = {pipeline: files for pipeline, files in self._ledger.items() if pipeline not in gone}
        for pipeline, files in sources(self._plan).items():
            if any(path in building for path in self._products[pipeline].results):
                ledger[pipeline] = files
        if ledger != self._ledger:
            LEDGER.write_bytes(msgspec.json.encode(ledger))


def _holds_any(path: str, files: Collection[str]) -> bool:
    return path in files or (Path(path).is_dir() and any(file.startswith(f"{path}/") for file in files))
