"""Results do not outlive their input.

Snakemake looks only at the files that it is asked for, so a report whose input is gone would stay and look current.
A ledger says which files each pipeline was last built from. When one of them is gone, so are that pipeline's results.
"""

import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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
    working: Sequence[str]
    proof: str  # a result that no user would have made, which shows without the ledger that the rest are ours too


@dataclass(frozen=True)
class Outlived:
    pipeline: Pipeline
    gone: list[str]  # the input files, as far as the ledger knows them
    results: list[str]
    working: list[str]


def sources(plan: Plan) -> Ledger:
    origin = "example" if plan.example else "raw"
    read = plan.inputs | {
        Pipeline.PLANT: plan.inputs[Pipeline.PLANT] + (plan.tag_tables if plan.inputs[Pipeline.PLANT] else [])
    }
    return {pipeline: sorted({f"{origin}/{file.name}" for file in files}) for pipeline, files in read.items()}


def outlived(
    plan: Plan, products: Mapping[Pipeline, Products], ledger: Ledger, proven: Collection[Pipeline]
) -> list[Outlived]:
    if plan.inventory.unreachable:  # what cannot be seen is not known to be gone
        return []
    found = []
    for pipeline, now in sources(plan).items():
        gone = sorted(set(ledger.get(pipeline, [])) - set(now))
        if gone or (pipeline not in ledger and pipeline in proven and (plan.example or not now)):
            made, has_input = products[pipeline], not set(ledger.get(pipeline, [])).isdisjoint(now)
            working = [] if has_input else list(made.working)
            found.append(Outlived(pipeline, gone, [*made.results, *made.by_request], working))
    return found


class Leftovers:
    """Those of the working folder. `current` are the files that this build found up to date."""

    def __init__(self, plan: Plan, products: Mapping[Pipeline, Products], current: Collection[str]) -> None:
        def stale(paths: list[str]) -> list[str]:
            return [path for path in paths if Path(path).exists() and not _holds_any(path, current)]

        self._plan, self._products, self._ledger = plan, products, Ledger()
        with suppress(OSError, msgspec.DecodeError):
            self._ledger = msgspec.json.decode(LEDGER.read_bytes(), type=Ledger)
        proven = [pipeline for pipeline, made in products.items() if Path(made.proof).is_file()]
        self._outlived = outlived(plan, products, self._ledger, proven)
        on_disk = (replace(each, results=stale(each.results), working=stale(each.working)) for each in self._outlived)
        self.found = [each for each in on_disk if each.results or each.working]

    def remove(self, building: Collection[str]) -> None:
        """Remove them, and enter in the ledger each pipeline that has a result among `building`."""
        for each in self.found:
            # The proof goes last, so that a build that is killed here is finished by the next.
            for path in sorted([*each.working, *each.results], key=self._products[each.pipeline].proof.__eq__):
                _remove(Path(path))
        gone = {each.pipeline for each in self._outlived}
        ledger = {pipeline: files for pipeline, files in self._ledger.items() if pipeline not in gone}
        for pipeline, files in sources(self._plan).items():
            if any(path in building for path in self._products[pipeline].results):
                ledger[pipeline] = files
        if ledger != self._ledger:
            (draft := LEDGER.with_suffix(".new")).write_bytes(msgspec.json.encode(ledger))
            draft.replace(LEDGER)


def _holds_any(path: str, files: Collection[str]) -> bool:
    return path in files or (Path(path).is_dir() and any(file.startswith(f"{path}/") for file in files))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    if len(path.parts) > 2:
        with suppress(OSError):  # a pipeline's own folder, once it is empty
            path.parent.rmdir()
