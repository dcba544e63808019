"""The builds that keep a watched folder's results up to date."""

import json
import math
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import psutil

from scripts.workflow.folders import STATE
from scripts.workflow.inventory import holds_input
from scripts.workflow.ledger import read_ledger
from scripts.workflow.locks import ANOTHER_BUILD
from scripts.workflow.nested import SHOWN_LINES, snakemake_in
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.safekeeping import KEPT_NOTE
from scripts.workflow.terminal import PREFIX, say
from scripts.workflow.vanished import refusal_of, vanished_folders

OVERRIDES, LOGS = STATE / "watch-config.json", STATE / "log"
LOOK_SECONDS = 0.1
LEAST_FREE_BYTES = 2**20
AN_ERROR = re.compile(r"[\w.]*(Error|Exception)\b")
WHOLE_SHARE = 0.1  # of the time, that the files which hold the whole record may take
TIMEOUT_SECONDS = 900  # with another build in the folder


class BuildStatus(Enum):
    BUILT = auto()
    FAILED = auto()
    NOT_NOW = auto()  # there is no input yet, another build is running, or the watch is ending


class BuildOutcome(NamedTuple):
    ending: BuildStatus
    cause: str = ""


class Schedule:
    """Which target is next: `all` as often as its share of the time allows, and otherwise `refresh`."""

    def __init__(self) -> None:
        self._seconds, self._all_ended = {"all": 0.0, "refresh": 0.0}, -math.inf

    def target(self, now: float) -> str:
        extra = self._seconds["all"] - self._seconds["refresh"]
        return "all" if extra <= WHOLE_SHARE * (now - self._all_ended + extra) else "refresh"

    def note(self, target: str, began: float, ended: float) -> None:
        self._seconds[target] = ended - began
        self._all_ended = ended if target == "all" else self._all_ended


class Builds:
    """`overrides` are the settings from the command line. Each build reads config.yaml afresh."""

    def __init__(self, overrides: Mapping[str, object], cores: int) -> None:
        OVERRIDES.write_text(json.dumps(overrides, default=str), encoding="utf-8")
        self._snakemake, self._schedule = snakemake_in(Path.cwd(), cores), Schedule()
        self._last_logs, self._built_at = set[Path](), time.monotonic()

    def refresh(self, is_stopping: Callable[[], bool]) -> BuildOutcome:
        target = self._schedule.target(began := time.monotonic())
        if (outcome := self.run(target, is_stopping)).ending is BuildStatus.BUILT:
            self._schedule.note(target, began, time.monotonic())
        return outcome

    def run(self, target: str, is_stopping: Callable[[], bool]) -> BuildOutcome:
        if not holds_input(Path("raw")):  # which would build the example
            vanished = vanished_folders(read_ledger(), dict.fromkeys(Pipeline, ()))
            return (
                BuildOutcome(BuildStatus.FAILED, str(refusal_of(vanished)))
                if vanished
                else BuildOutcome(BuildStatus.NOT_NOW)
            )
        earlier_logs, command = (
            set(LOGS.glob("*")),
            [*self._snakemake, target, "--configfile", str(OVERRIDES.absolute())],
        )
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as build:
            if (said := self._output_of(build, is_stopping)) is None:
                return BuildOutcome(BuildStatus.NOT_NOW)
        self._keep_only_the_last_log(earlier_logs)
        for line in said.splitlines():
            if line.startswith(PREFIX + KEPT_NOTE):
                say(line.removeprefix(PREFIX))
        if not build.returncode:
            self._built_at = time.monotonic()
            return BuildOutcome(BuildStatus.BUILT)
        _, is_a_refusal, refusal = f"\n{said}".rpartition(f"\n{PREFIX}")
        may_be_over_soon = refusal.startswith(ANOTHER_BUILD) and time.monotonic() < self._built_at + TIMEOUT_SECONDS
        time.sleep(3 * LOOK_SECONDS)  # in which a signal that ended the build reaches the watch too
        if may_be_over_soon or is_stopping():
            return BuildOutcome(BuildStatus.NOT_NOW)
        return BuildOutcome(BuildStatus.FAILED, refusal if is_a_refusal else cause_of(said, build.returncode))

    def _output_of(self, build: subprocess.Popen[bytes], is_stopping: Callable[[], bool]) -> str | None:
        """None if the watch ends first. It comes through a pipe, which a full disk cannot empty."""
        while not is_stopping():
            with suppress(subprocess.TimeoutExpired):
                return build.communicate(timeout=LOOK_SECONDS)[0].decode(errors="replace").strip()
        _kill(build.pid)
        return None

    def _keep_only_the_last_log(self, earlier: set[Path]) -> None:
        """Snakemake would leave one for every refresh."""
        for path in self._last_logs:
            with suppress(OSError):
                path.unlink()
        self._last_logs = set(LOGS.glob("*")) - earlier


def cause_of(said: str, code: int) -> str:
    """Of a build that failed with no refusal."""
    if shutil.disk_usage(Path.cwd()).free < LEAST_FREE_BYTES:
        return f"the disk is full. Free some space for {Path.cwd()}."
    if code < 0:
        return f"Snakemake was killed by signal {-code}. Check whether the machine ran out of memory."
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    errors = [line for line in lines if AN_ERROR.match(line)]
    return " ".join(errors[:1] + errors[1:][-1:] or lines[-SHOWN_LINES:]) or f"Snakemake ended with code {code}."


def _kill(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
