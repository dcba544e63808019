"""Why a job would run, in the user's words: a setting by its name, a file by its path, or the rules before it."""

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scripts.reporting.prose import listed
from scripts.workflow.folders import ROOT
from scripts.workflow.inventory import role_of
from scripts.workflow.rebuilds import provenance
from scripts.workflow.setting_types import BatteryFile
from scripts.workflow.settings import Settings

SHOWN = 3
SHOWN_CHARACTERS = 40
CODE = "its code changed"


def why(job: Any, dag: Any) -> str:
    """Of a job in Snakemake's graph."""
    reason = dag.reason(job)
    if not job.output:
        return "it was asked for"
    if reason.forced:
        return "it is forced, or a killed build left it unfinished"
    if len(reason.missing_output) == len(job.output) and not dag.workflow.persistence.has_metadata(job):
        return "it has not been built"
    # Snakemake does not compare the parameters of a job that it already knows will run.
    params = dag.workflow.persistence.params_changed(job)
    causes = changes(params.only_old, params.only_new)
    if reason.code_changed:
        causes.append(CODE)
    causes += map(_updated, sorted(reason.updated_input - reason.updated_input_run))
    if reason.input_changed:
        causes.append("an input file was added or removed")
    if not causes and (missing := sorted(reason.missing_output)):
        causes.append(f"{missing[0]} is missing")
    if not causes and (earlier := {other.name for other in dag.job_dependencies(job) if dag.needrun(other)}):
        causes.append(f"it follows {listed(sorted(earlier), SHOWN)}")
    causes = list(dict.fromkeys(causes))
    if len(causes) > 2 * SHOWN:
        causes[SHOWN:] = [f"and {len(causes) - SHOWN:,} more"]
    return "; ".join(causes) or "its parameters or its environment changed"


def changes(old_params: Iterable[str], new_params: Iterable[str]) -> list[str]:
    """What differs between a job's parameters, given as Snakemake records them: the `repr` of each dict."""
    old, new = _entries(old_params), _entries(new_params)
    found = []
    for key in new | old:
        before, now = old.get(key), new.get(key)
        if before == now:
            continue
        if key == "code":
            found.append(CODE)
        elif before and now and key in Settings.model_fields:
            found.append(f"the setting {key} changed{_from_to(before, now)}")
        elif before and now and key in BatteryFile.model_fields:
            found.append(f"{key} in the setting battery_files changed{_from_to(before, now)}")
        elif role_of(key) and any(map(role_of, old)):
            found.append(f"raw/{key} {'is new' if before is None else 'is gone' if now is None else 'changed'}")
    return found


def _entries(params: Iterable[str]) -> dict[str, str]:
    entries: dict[str, str] = {}
    for text in sorted(params):
        if text.startswith("{") and isinstance(node := _parse(text), ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            entries |= {str(key.value): ast.unparse(value) for key, value in pairs if isinstance(key, ast.Constant)}
    return entries


def _parse(text: str) -> ast.expr | None:
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError:  # a user's own rule may hold any object
        return None


def _from_to(before: str, now: str) -> str:
    if max(len(before), len(now)) > SHOWN_CHARACTERS:
        return ""
    return f" from {_as_typed(before)} to {_as_typed(now)}"


def _as_typed(value: str) -> str:
    """As it would stand in config.yaml."""
    return {"None": "null", "True": "true", "False": "false"}.get(value, value.removesuffix(".0").strip("'"))


def _updated(path: str) -> str:
    if path == provenance():
        return "the records in .snakemake/ are new"
    return CODE if Path(path).is_relative_to(ROOT / "scripts") else f"{path} changed"
