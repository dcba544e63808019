"""Why a job would run, in the user's words: a setting by its name, a file by its path, or the rules before it.

Snakemake decides what runs. To name the cause, a job's parameters and inputs are saved when it ends, and compared.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from scripts.reporting.prose import listed
from scripts.workflow.folders import ROOT, STATE
from scripts.workflow.inventory import role_of
from scripts.workflow.rebuilds import provenance
from scripts.workflow.setting_types import BatteryFile
from scripts.workflow.settings import Settings
from scripts.workflow.snakemake_run import GraphJob

SNAPSHOTS = STATE / "built-with"
SHOWN = 3
SHOWN_CHARACTERS = 40
CODE = "its code changed"


@dataclass(frozen=True)
class Snapshot:
    """What a job is run with."""

    params: dict[str, dict[str, Any]]  # those that are dicts: settings, files' sizes and dates, and the code's digest
    inputs: str  # a digest of their names

    @classmethod
    def of(cls, job: GraphJob) -> Self:
        return cls({name: each for name, each in job.params.items() if isinstance(each, dict)}, _digest(*job.inputs))

    def changes_since(self, before: Self) -> list[str]:
        return [cause for name, now in self.params.items() for cause in changes(before.params.get(name, {}), now)]


def remember(job: GraphJob) -> None:
    with suppress(OSError):  # a dry run then says less
        SNAPSHOTS.mkdir(exist_ok=True)
        _snapshot_file(job).write_text(json.dumps(vars(Snapshot.of(job))), encoding="ascii")


def why(job: GraphJob, to_run: Collection[GraphJob], snakemakes_reason: str) -> str:
    """Where no cause is found, as for a job that is forced, Snakemake's own reason stands."""
    if not job.outputs:
        return "it was asked for"
    before, missing = _remembered(job), [path for path in job.outputs if not Path(path).exists()]
    if before is None and missing == job.outputs:
        return "it has not been built"
    now, earlier = Snapshot.of(job), [other for other in job.dependencies() if other in to_run]
    causes = now.changes_since(before) if before else []
    yet_to_come = {path for other in earlier for path in other.outputs}
    causes += [_updated(path) for path in sorted(set(job.inputs) - yet_to_come) if path in snakemakes_reason]
    if before and before.inputs != now.inputs:
        causes.append("an input file was added or removed")
    if not causes and missing:
        causes.append(f"{missing[0]} is missing")
    if not causes and earlier:
        causes.append(f"it follows {listed(sorted({other.rule for other in earlier}), SHOWN)}")
    causes = list(dict.fromkeys(causes))
    if len(causes) > 2 * SHOWN:
        causes[SHOWN:] = [f"and {len(causes) - SHOWN:,} more"]
    return "; ".join(causes) or snakemakes_reason.partition(":")[0].lower()


def changes(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    found = []
    for key in {**new, **old}:
        is_in_both = key in old and key in new
        if is_in_both and old[key] == new[key]:
            continue
        if key == "code":
            found.append(CODE)
        elif key == "context":
            found.append("its readings, or those beside them, changed")
        elif is_in_both and key in Settings.model_fields:
            found.append(f"the setting {key} changed{_from_to(old[key], new[key])}")
        elif is_in_both and key in BatteryFile.model_fields:
            found.append(f"{key} in the setting battery_files changed{_from_to(old[key], new[key])}")
        elif role_of(key) and any(map(role_of, old)):
            found.append(f"raw/{key} {'changed' if is_in_both else 'is new' if key in new else 'is gone'}")
    return found


def _remembered(job: GraphJob) -> Snapshot | None:
    with suppress(OSError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads(_snapshot_file(job).read_bytes()), Snapshot)
    return None


def _snapshot_file(job: GraphJob) -> Path:
    return SNAPSHOTS / f"{_digest(job.outputs[0])}.json"


def _digest(*paths: str) -> str:
    return hashlib.sha256(json.dumps(sorted(paths)).encode()).hexdigest()[:32]


def _from_to(before: object, now: object) -> str:
    """As they would stand in config.yaml."""
    old, new = (json.dumps(value, ensure_ascii=False).removesuffix(".0").strip('"') for value in (before, now))
    return f" from {old} to {new}" if max(len(old), len(new)) <= SHOWN_CHARACTERS else ""


def _updated(path: str) -> str:
    if path == provenance():
        return "the records in .snakemake/ are new"
    return CODE if Path(path).is_relative_to(ROOT / "scripts") else f"{path} changed"
