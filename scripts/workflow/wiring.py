"""The Plan in the form that rules declare: functions from a job's wildcards to its inputs and parameters."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from snakemake.io import directory, expand

from scripts.errors import Refusal
from scripts.formats.captures import Kind
from scripts.workflow.inventory import RawFile
from scripts.workflow.plan import Pipeline, Plan
from scripts.workflow.terminal import short_errors

Wildcards = Any
Files = Callable[[Wildcards], list[str]]
Fingerprints = dict[str, dict[str, int]]


class PartEntry(TypedDict):
    file: str


class TestEntry(TypedDict):
    """What planning reads of a test in the battery checkpoint's index. The rest is passed on to the test's job."""

    parts: list[PartEntry]


def fingerprints(files: Iterable[RawFile]) -> Fingerprints:
    """As a parameter, they catch a file that grew while it was read, or changed under an older date."""
    return {file.name: {"size": file.size, "modified": file.modified_ns} for file in files}


def paths(files: Iterable[RawFile]) -> list[str]:
    return [file.path for file in files]


def folder_of(pattern: str) -> str:
    """The folder that holds this output for every value of its wildcards."""
    return pattern.partition("/{")[0]


def memory(base: int, per_input_mb: float = 0) -> Callable[[Wildcards, Any], int]:
    """A rule's `mem_mb`: so much, and so much more for each MB of its input."""
    return lambda wildcards, input: base + int(per_input_mb * input.size_mb)


def in_store(storage: Any, url: str | None, path: str, is_folder: bool = False) -> Any:
    """The object under `storage_url` that stands for a path in the working folder."""
    query = f"{(url or '').rstrip('/')}/{path}"
    return storage.s3(directory(query) if is_folder else query)


class Wiring:
    def __init__(self, plan: Plan, checkpoints: Any) -> None:
        self._plan, self._checkpoints = plan, checkpoints

    def setting(self, name: str, example: str) -> Files:
        """Adds no file, and stops a target whose setting was not given."""

        @short_errors()
        def check(wildcards: Wildcards) -> list[str]:
            if not getattr(self._plan.settings, name):
                raise Refusal(f"this target needs the setting `{name}`. Add: --config {example}")
            return []

        return check

    # The plant. The wildcard `capture` names a decode job.

    @short_errors()
    def captures(self, wildcards: Wildcards) -> list[str]:
        return paths(self._plan.decode_job(wildcards.capture).files)

    def capture_fingerprints(self, wildcards: Wildcards) -> Fingerprints:
        return fingerprints(self._plan.decode_job(wildcards.capture).files)

    @short_errors()
    def decode_threads(self, wildcards: Wildcards) -> int:
        return self._plan.decode_threads

    def governing(self, pattern: str) -> Files:
        """That file of each job that this one's validation depends on."""
        return _each(pattern, "capture", lambda wildcards: self._plan.decode_job(wildcards.capture).context)

    def preceding(self, pattern: str) -> Files:
        """That file of the job that this one goes on from, if any."""
        return _each(pattern, "capture", lambda wildcards: self._plan.decode_job(wildcards.capture).follows)

    def captures_beside_json(self, wildcards: Wildcards) -> list[str]:
        """Those of a Sparkplug job that the JSON decoder reads too, each its own lines."""
        return [file.name for file in self._plan.decode_job(wildcards.capture).files if Kind.PLANT in file.kinds]

    def per_capture(self, pattern: str) -> Files:
        return _each(pattern, "capture", lambda _: self._plan.decode_jobs)

    def per_compared_capture(self, pattern: str) -> Files:
        return _each(pattern, "capture", lambda _: self._plan.compared_jobs)

    # Battery tests. The wildcard `file` names an input, and `test` a test that the checkpoint found.

    @short_errors()
    def battery_file(self, wildcards: Wildcards) -> str:
        return self._plan.battery_files[wildcards.file].path

    def battery_fingerprint(self, wildcards: Wildcards) -> Fingerprints:
        return fingerprints([self._plan.battery_files[wildcards.file]])

    def battery_options(self, wildcards: Wildcards) -> dict[str, object]:
        return self._plan.settings.battery_options(wildcards.file)

    def is_shared_with_plant(self, wildcards: Wildcards) -> bool:
        return self._plan.battery_files[wildcards.file] in self._plan.inputs[Pipeline.PLANT]

    def per_battery_file(self, pattern: str) -> Files:
        return _each(pattern, "file", lambda _: self._plan.battery_files)

    def test(self, wildcards: Wildcards) -> TestEntry:
        """The checkpoint's entry for this test."""
        return self._tests()[wildcards.test]

    def per_test(self, pattern: str) -> Files:
        return _each(pattern, "test", lambda _: self._tests())

    def per_file_of_test(self, pattern: str) -> Files:
        return _each(pattern, "file", lambda wildcards: (part["file"] for part in self.test(wildcards)["parts"]))

    def _tests(self) -> dict[str, TestEntry]:
        index = Path(self._checkpoints.battery_index.get().output.tests)
        return _parsed(index, index.stat().st_mtime_ns)

    # Labelled runs

    @short_errors()
    def condition_files(self, wildcards: Wildcards) -> list[str]:
        return paths(self._plan.condition_files)

    def condition_fingerprints(self) -> Fingerprints:
        return fingerprints(self._plan.inputs[Pipeline.CONDITIONS])

    def condition_names(self, tennessee_eastman: Path) -> list[str]:
        """The user's table of names, or else the packaged one if the conditions are its faults."""
        settings = self._plan.settings
        if settings.conditions_names is not None:
            return [settings.conditions_names]
        return [str(tennessee_eastman)] if settings.conditions_column.lower() == "faultnumber" else []


def _each(pattern: str, wildcard: str, values: Callable[[Wildcards], Iterable[str]]) -> Files:
    @short_errors()
    def files(wildcards: Wildcards) -> list[str]:
        return list(expand(pattern, **{wildcard: list(values(wildcards))}))

    return files


@cache
def _parsed(path: Path, modified_ns: int) -> dict[str, TestEntry]:
    return dict(json.loads(path.read_bytes()))
