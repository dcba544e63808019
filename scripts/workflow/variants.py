"""Where a sweep's combinations live, and which of their files they can share."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from snakemake.io import directory

from scripts.workflow.folders import WorkingFolder
from scripts.workflow.partition_jobs import NEWEST
from scripts.workflow.settings import Settings, Values


def label(combination: Values, keys: set[str]) -> str:
    spelt = (f"{key}={'null' if value is None else value}" for key, value in combination.items() if key in keys)
    return ",".join(setting.removesuffix(".0") for setting in spelt)


class Variants:
    """Gives the directives of a rule's sweep twin. Declare the twins in the order of the pipeline.

    A twin's files go in a folder named for only those swept settings that reach it, so that combinations which
    differ further downstream share them. A rule that no swept setting reaches is not built again.
    """

    folder, partitions = "results/sweep", "processed/partitions/sweep"

    def __init__(self, settings: Settings, working_folder: WorkingFolder, newest: Mapping[str, str]) -> None:
        """`newest` has a stage's newest partition, under the name by which rules take all of them as an input."""
        self._working_folder, self._newest = working_folder, newest
        self.combinations = settings.combinations()
        self._swept = set[str](settings.sweep)
        self._reach: dict[str, set[str]] = {}  # a main output: the swept settings that affect it

    def outputs(self, rule: Any) -> dict[str, object]:
        reach = self._swept & set(rule.params.get("settings", ()))
        reach = reach.union(*(self._reach.get(path, ()) for path in rule.input if isinstance(path, str)))
        self._reach |= dict.fromkeys(rule.output, reach)
        twins = {name: self._twin(path, "{variant}") for name, path in rule.output.items()}
        return {name: directory(path) if path.startswith(self.partitions) else path for name, path in twins.items()}

    def inputs(self, rule: Any, without: Collection[str] = ()) -> dict[str, object]:
        def moved(name: str, given: object) -> object:
            if not isinstance(given, str) and self._reach.get(
                newest := self._newest.get(name, "")
            ):  # a twin has only that one
                return lambda wildcards: [self._place(newest, self._combination(wildcards.variant))]
            if isinstance(given, str):
                return lambda wildcards: self._place(given, self._combination(wildcards.variant))
            return given

        return {name: moved(name, given) for name, given in rule.input.items() if name not in without}

    def settings(self, rule: Any, **fixed: object) -> Callable[[Any], Values]:
        def varied(wildcards: Any) -> Values:
            combination = self._combination(wildcards.variant)
            return {key: combination.get(key, value) for key, value in rule.params.settings.items()} | fixed

        return varied

    def each(self, path: str) -> list[str]:
        """This main output's counterpart in every combination."""
        return [self._place(path, combination) for combination in self.combinations]

    def _place(self, path: str, combination: Values) -> str:
        reach = self._reach.get(path)
        return self._twin(path, label(combination, reach)) if reach else self._working_folder.own(path)

    def _twin(self, path: str, variant: str) -> str:
        name = Path(path).name
        return f"{self.partitions if name == NEWEST else self.folder}/{variant}/{name}"

    def _combination(self, variant: str) -> Values:
        """Any combination that agrees with the folder's name: they differ only in settings that don't reach it."""
        keys = {setting.partition("=")[0] for setting in variant.split(",")}
        return next(combination for combination in self.combinations if label(combination, keys) == variant)
