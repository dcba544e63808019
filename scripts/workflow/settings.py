"""The settings as a whole: how they are loaded, and what rules ask of them."""

import difflib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from zlib import crc32

import yaml
from pydantic import (
    BaseModel,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails, to_jsonable_python

from scripts.errors import Refusal
from scripts.workflow import setting_sections as sections
from scripts.workflow.folders import CONFIG_VARIABLE, ROOT
from scripts.workflow.setting_events import Event, Fleet
from scripts.workflow.setting_types import BatteryFile, BatteryReading, HistorianFile, MqttTopic

# Some settings by name: as config.yaml gives them, and as a rule declares them.
Values = dict[str, object]
MAX_COMBINATIONS = 200
MOST_EVENT_JOBS = 10


def _matches(file: str, pattern: str) -> bool:
    """A pattern is for a path from the pipeline's folder."""
    name = file.partition("/")[2] or file
    return name == pattern or fnmatchcase(name, pattern)


def _wildcard_text(file: str, pattern: str) -> str:
    """What the pattern's first * stands for in this file's path. Without one, the file's name less its ending."""
    name, (before, star, after) = file.partition("/")[2], pattern.partition("*")
    rest = name[len(before) :] if star else name
    if not after:
        return str(PurePosixPath(rest).with_suffix(""))
    ends = (end for end in range(len(rest) + 1) if fnmatchcase(rest[end:], after))
    return rest[: next(ends, None)]


class Settings(
    sections.Delivery,
    sections.Simulating,
    sections.Live,
    sections.WhatIf,
    sections.LabelledRuns,
    sections.Batteries,
    sections.Lateness,
    sections.Detecting,
    sections.GridSection,
    sections.ValidationSection,
    sections.ReadingSection,
    sections.StartSection,
):
    """Fields come from the last base first, so this is the order of config.yaml, backwards."""

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("It is not a switch")
        return value

    def combinations(self) -> list[Values]:
        """Every distinct combination of the swept settings, each value checked and typed as that setting is."""
        if (size := prod(map(len, self.sweep.values()))) > MAX_COMBINATIONS:
            raise Refusal(f"the setting `sweep` has {size:,} combinations, and the limit is {MAX_COMBINATIONS}.")
        given = (dict(zip(self.sweep, values, strict=True)) for values in product(*self.sweep.values()))
        typed = (Settings.model_validate(dict(self) | changes).pick(*self.sweep) for changes in given)
        return list({tuple(combination.values()): combination for combination in typed}.values())

    def battery_stated(self, file: str, names: Collection[str]) -> Values:
        """What `battery_files` states of these for a file. A later entry overlays an earlier."""
        stated: Values = {}
        for pattern, entry in self.battery_files.items():
            if _matches(file, pattern):
                stated |= entry.model_dump(include=set(names), exclude_defaults=True)
        return stated

    def battery_options(self, file: str) -> Values:
        """How a file is read: the general settings, overlaid by `battery_files`."""
        general = BatteryReading().model_dump() | self.pick("timezone", "date_order", "decimal_mark")
        return general | self.battery_stated(file, BatteryReading.model_fields)

    def historian_options(self, files: Collection[str]) -> dict[str, Values]:
        """What `historian_files` states for each of these files that it matches. A later entry overlays an earlier."""
        options: dict[str, Values] = {}
        for file, (pattern, entry) in product(files, self.historian_files.items()):
            if _matches(file, pattern):
                own = options.setdefault(file, {})
                own |= entry.model_dump(exclude_unset=True)
                if entry.prefix:
                    own["prefix"] = entry.prefix.replace("*", _wildcard_text(file, pattern))
        return options

    def topic_options(self) -> list[Values]:
        """What `mqtt_tags` states, as a list, since the order counts."""
        return [{"pattern": each, **entry.model_dump(exclude_unset=True)} for each, entry in self.mqtt_tags.items()]

    def require_matches(self, folder: Literal["battery", "historian"], files: Collection[str]) -> None:
        for pattern in self.battery_files if folder == "battery" else self.historian_files:
            if not any(_matches(file, pattern) for file in files):
                raise Refusal(
                    f"`{pattern}` in `{folder}_files` matches no file. Write a path from raw/{folder}/, "
                    f"with * for any text."
                )

    def event_jobs(self) -> dict[str, list[str]]:
        """The names for each job. Many share a few jobs, since one takes longer to start than an event to find."""
        jobs: dict[str, list[str]] = {}
        for name in self.events:
            shared = f"events_{crc32(name.encode()) % MOST_EVENT_JOBS}"
            jobs.setdefault(f"event_{name}" if len(self.events) <= MOST_EVENT_JOBS else shared, []).append(name)
        return jobs

    def pick_rows(self, table: str, rows: Iterable[str]) -> Values:
        """Only some of a setting that is a table."""
        return {table: {row: to_jsonable_python(getattr(self, table)[row]) for row in rows}}

    def pick(self, *names: str) -> Values:
        """A rule's settings as one dict of JSON values: Snakemake compares separate parameters as an unordered set."""
        return {name: to_jsonable_python(getattr(self, name)) for name in names}


@lru_cache(4)
def _parsed(content: bytes) -> object:
    """`watch` loads the settings after each build."""
    return yaml.safe_load(content)


def _read(path: Path) -> Values:
    try:
        content = deepcopy(_parsed(path.read_bytes())) or {}
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Give this user the right to read it.") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it is not UTF-8 text")
        raise Refusal(
            f"{path.name}{f', line {mark.line + 1},' if mark else ''} is not valid YAML: {problem}. Mend it. "
            "A value that begins with * or a quote needs single quotes around the whole of it."
        ) from None
    if not isinstance(content, dict):
        raise Refusal(f"{path.name} is not a list of settings. Write one `key: value` a line.")
    return content


def _explain(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"])).removesuffix(".[key]")
    if error["type"] in ("extra_forbidden", "invalid_key"):
        entries: dict[str, type[BaseModel]] = {
            "battery_files": BatteryFile,
            "historian_files": HistorianFile,
            "mqtt_tags": MqttTopic,
            "events": Event,
            "fleets": Fleet,
        }
        known = entries.get(str(error["loc"][0]), Settings).model_fields
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), list(known), n=1)
        guess = f"Did you mean `{close[0]}`? " if close else ""
        return (
            f"there is no setting `{name}`. "
            + guess
            + "docs/settings.md lists them, and CHANGELOG.md those that are gone."
        )
    if isinstance(error["input"], bool) and error["loc"][-1] == "[key]":
        return f"YAML takes a name in `{error['loc'][0]}`, such as on, off or no, for true or false. Put it in quotes."
    if error["type"] == "missing":
        return f"the setting `{name}` is missing. Add it."
    value = "this URL" if name.endswith("_url") or "://" in str(error["input"]) else repr(error["input"])
    return f"the setting `{name}` cannot be {value}. {error['msg'].removeprefix('Value error, ')}."


@contextmanager
def _by_name(file: str, on_command_line: Callable[[object], bool]) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        problems = (
            f"{'--config' if on_command_line(error['loc'][0]) else file}: {_explain(error)}"
            for error in invalid.errors()
        )
        raise Refusal("\n".join(problems)) from None


def _own_file(folder: Path) -> Path:
    """The folder's config.yaml, or the file that stands in for it, such as a ConfigMap's."""
    if not (named := os.environ.get(CONFIG_VARIABLE)):
        return folder / "config.yaml"
    if not Path(named).is_file():
        raise Refusal(f"{CONFIG_VARIABLE} names {named}, which is not a file. Mount it, or unset that variable.")
    return Path(named)


def load(overrides: Mapping[str, object], folder: Path = Path()) -> Settings:
    """The packaged defaults, overlaid by the folder's config.yaml, then by the command line. Tables merge by row."""
    merged = _read(ROOT / "config.yaml")
    local = _own_file(folder)
    for layer in (_read(local) if local.is_file() else {}, overrides):
        for key, value in layer.items():
            earlier = merged.get(key)
            if key != "sweep" and isinstance(value, dict) and isinstance(earlier, dict):
                value = earlier | value
            merged[key] = value
    with _by_name(local.name, lambda key: key in overrides):
        settings = Settings.model_validate(merged)
    with _by_name(local.name, lambda _: "sweep" in overrides):
        settings.combinations()
    return settings
