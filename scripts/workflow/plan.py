"""From what lies under raw/ and the settings to the jobs of a build. Nothing here looks at the disk.

A Plan refuses only when it is asked for a pipeline's jobs, so a bad file never stops a target that does not read it.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from scripts.errors import Refusal
from scripts.formats.captures import LineKind
from scripts.reporting.prose import listed
from scripts.workflow.auto import OF_BIRTH_FORMAT
from scripts.workflow.folders import COMPARED
from scripts.workflow.inventory import FileRole, Inventory, RawFile
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.settings import Settings
from scripts.workflow.vanished import is_confirmed, refusal_of, vanished_folders

# A job costs about a second to start, so small files are taken in batches.
WHOLE_BATCH = 32  # of the plant's files
MANY_FILES, MANY_BATTERY_FILES = 32, 4  # captures and battery files have a job each until there are more
BATTERY_BATCH, BATTERY_BATCH_BYTES = 128, 128 * 2**20  # on average, a batch's files and bytes use up one of these
SMALL_BYTES = 16 * 2**20
# Below this much plant input, a build is quicker with its jobs side by side on a core each.
LARGE_BYTES = 100 * 2**20
LARGE_THREADS = 4
ONE_PARTITION_BYTES = 32 * 2**20  # so little plant input is one partition, and no job is spent on finding that out
SPARKPLUG, MQTT = "sparkplug/", "mqtt/"  # before the name of a capture, which several decoders may read


@dataclass(frozen=True)
class DecodeJob:
    name: str
    files: tuple[RawFile, ...]
    context: tuple[str, ...]  # the jobs whose headers its validation needs, itself among them
    follows: tuple[str, ...] = ()  # the job whose decoder it goes on with, if any


class Plan:
    def __init__(self, inventory: Inventory, settings: Settings) -> None:
        self.inventory, self.example = inventory, inventory.example
        captures = self._having(FileRole.CAPTURE)
        # A capture that holds nothing known is the plant's too, whose rules will say what is wrong with it.
        self.json_captures = [file for file in captures if LineKind.PLANT in file.kinds or not file.kinds]
        self.sparkplug_captures = [file for file in captures if LineKind.SPARKPLUG in file.kinds]
        self.mqtt_captures = [file for file in captures if LineKind.MQTT in file.kinds]
        self.exports, self.tag_tables = self._having(FileRole.EXPORT), self._having(FileRole.TAG_TABLE)
        self.inputs = {
            Pipeline.PLANT: [*self.json_captures, *self.sparkplug_captures, *self.mqtt_captures, *self.exports],
            Pipeline.BATTERY: self._having(FileRole.BATTERY)
            + [file for file in captures if LineKind.BATTERY in file.kinds],
            Pipeline.CONDITIONS: self._having(FileRole.CONDITIONS),
        }
        self.has_births = any(LineKind.PLANT in file.kinds for file in captures)
        self.settings = _for_birth_format(settings) if self.has_births else settings

    @property
    def pipelines(self) -> list[Pipeline]:
        """What `all` builds: each pipeline that has input. With none, the plant's example."""
        with_input = [pipeline for pipeline, files in self.inputs.items() if files and not self.example]
        return with_input or [Pipeline.PLANT]

    @property
    def notes(self) -> list[str]:
        """What to tell someone who builds from this folder."""
        notes = self._unread()
        if self.example and self.sees_all_input and self.settings.example_if_empty:
            notes.append("raw/ holds no input, so this build uses the simulated example.")
        return notes

    @cached_property
    def vanished(self) -> list[str]:
        """The folders that have lost all their input since the last build, unless the user has confirmed that."""
        real = {pipeline: [] if self.example else files for pipeline, files in self.inputs.items()}
        found = vanished_folders(self.inventory.ledger, real)
        return [folder for folder in found if not is_confirmed(folder, self.settings.input_gone)]

    @property
    def sees_all_input(self) -> bool:
        return not self.inventory.unreachable and not self.vanished

    def is_given_up(self, pipeline: Pipeline) -> bool:
        """Of one without input: whether the user has confirmed that it is gone, in this run or in an earlier one."""
        ledger = self.inventory.ledger
        had_input = bool(ledger.real_sources(pipeline)) or ledger.sources.get(pipeline) == {}
        return (had_input and self.sees_all_input) or is_confirmed(pipeline.home, self.settings.input_gone)

    @cached_property
    def decode_jobs(self) -> dict[str, DecodeJob]:
        """In reading order. The JSON stream comes first, so its reading is the one kept where two sources have one."""
        self._require(self.inputs[Pipeline.PLANT], "plant capture or historian export")
        self.settings.require_matches("historian", [file.name for file in self.exports])
        jobs = capture_jobs(self.json_captures, self.settings.plant) + sparkplug_jobs(self.sparkplug_captures)
        jobs += mqtt_jobs(self.mqtt_captures)
        jobs += [DecodeJob(batch_name(group), group, (batch_name(group),)) for group in batches(self.exports)]
        return {job.name: job for job in jobs}

    @cached_property
    def compared_jobs(self) -> dict[str, DecodeJob]:
        """Those of the captures that `compare_with` names."""
        if not self.inventory.compared:
            raise Refusal(
                f"`compare_with` names {self.settings.compare_with}, which holds no capture. "
                "Give a file or a folder of them."
            )
        if self.example or self.inventory.compared_is_ours:
            raise Refusal("compare needs your capture in raw/, and the other collector's outside it.")
        files = [replace(file, name=COMPARED + file.name) for file in self.inventory.compared]
        return {job.name: job for job in capture_jobs(files, self.settings.plant)}

    def decode_job(self, name: str) -> DecodeJob:
        return (self.compared_jobs if name.startswith(COMPARED) else self.decode_jobs)[name]

    @cached_property
    def battery_files(self) -> dict[str, RawFile]:
        files = self.inputs[Pipeline.BATTERY]
        self._require(files, "battery file under raw/battery/")
        self.settings.require_matches("battery", [file.name for file in files])
        return {file.name: file for file in files}

    @cached_property
    def battery_jobs(self) -> dict[str, tuple[RawFile, ...]]:
        """The files that each job reads, in the order of `battery_files`."""
        return {batch_name(group): group for group in battery_batches(list(self.battery_files.values()))}

    @cached_property
    def condition_files(self) -> list[RawFile]:
        self._require(self.inputs[Pipeline.CONDITIONS], "labelled runs under raw/conditions/")
        for setting in self.inventory.missing_tables:
            raise Refusal(f"`{setting}` names {getattr(self.settings, setting)}, which is not a file. Check the path.")
        return self.inputs[Pipeline.CONDITIONS]

    @cached_property
    def plant_bytes(self) -> int:
        return sum(file.size for file in set(self.inputs[Pipeline.PLANT]))

    @property
    def whole_plant_threads(self) -> int:
        return LARGE_THREADS if self.plant_bytes > LARGE_BYTES else 1

    @property
    def has_arrival_clock(self) -> bool:
        """Unlike a plant that has only exports."""
        return not self.exports or len(self.exports) < len(self.inputs[Pipeline.PLANT])

    @property
    def may_have_partitions(self) -> bool:
        return self.plant_bytes > ONE_PARTITION_BYTES

    @property
    def decode_threads(self) -> int:
        return 1 if len(self.decode_jobs) > 1 else self.whole_plant_threads

    def _having(self, role: FileRole) -> list[RawFile]:
        return [file for file in self.inventory.files if file.role is role]

    def _unread(self) -> list[str]:
        """Why files that were probably meant as input are not."""
        notes = [_misnamed(file) for file in self._having(FileRole.LOOKALIKE)]
        if strays := [f"raw/{file.name}" for file in self._having(FileRole.STRAY)]:
            notes.append(
                f"{listed(strays, 3)} {'is' if len(strays) == 1 else 'are'} not read: "
                "a table belongs under raw/historian/, raw/battery/ or raw/conditions/."
            )
        return notes

    def _require(self, files: Sequence[RawFile], wanted: str) -> None:
        if unreachable := self.inventory.unreachable:
            raise Refusal(
                f"{unreachable[0]} cannot be reached. Give this user the right to read it. "
                "If it is a link, mount what it stands for, or remove it."
            )
        if self.vanished:
            raise refusal_of(self.vanished)
        if self.example and (unread := self._unread()):
            raise Refusal(unread[0])
        if self.example and not self.settings.example_if_empty:
            raise Refusal(
                "raw/ holds no input yet, and `example_if_empty` is false. Add some, or wait for the first messages."
            )
        for file in files:
            if marked := re.search(r"<\w+>|\{.*\}", file.path):
                raise Refusal(f"{file.path}: Snakemake would read {marked[0]} as a variable. Rename the file.")
        if not files:
            raise Refusal(f"raw/ holds no {wanted}. The example runs only in a folder with no input: try `-d FOLDER`.")


def capture_jobs(captures: Sequence[RawFile], plant: str | None) -> list[DecodeJob]:
    """The jobs of some JSON captures, such that a new capture leaves all but the last batch as they were.

    A job's validation needs the captures that may hold the birth which governs its first lines. It also needs the
    first capture and the previous one, which tell since when a broker may have queued messages.
    """
    groups = capture_batches(captures)
    names = [batch_name(group) for group in groups]
    opens_with_birth = [
        group[0].opening_birth is not None and plant in (None, group[0].opening_birth) for group in groups
    ]
    first_birth = opens_with_birth.index(True) if any(opens_with_birth) else len(groups) - 1
    jobs, latest_birth = [], 0
    for index, group in enumerate(groups):
        if opens_with_birth[index]:
            latest_birth = index
        needed = {0, max(index - 1, 0), *range(latest_birth, max(index, first_birth) + 1)}
        jobs.append(DecodeJob(names[index], group, tuple(names[each] for each in sorted(needed))))
    return jobs


def sparkplug_jobs(captures: Sequence[RawFile]) -> list[DecodeJob]:
    """A chain, because a birth's aliases hold across files. Validation needs the earlier two as a JSON job's does."""
    jobs: list[DecodeJob] = []
    for group in capture_batches(captures):
        name, earlier = SPARKPLUG + batch_name(group), [job.name for job in jobs]
        context = dict.fromkeys([*earlier[:1], *earlier[-1:], name])
        jobs.append(DecodeJob(name, group, tuple(context), follows=tuple(earlier[-1:])))
    return jobs


def mqtt_jobs(captures: Sequence[RawFile]) -> list[DecodeJob]:
    """A chain, so that a tag keeps its name across files. Each has its own birth."""
    jobs: list[DecodeJob] = []
    for group in capture_batches(captures):
        name = MQTT + batch_name(group)
        jobs.append(DecodeJob(name, group, (name,), follows=tuple(job.name for job in jobs[-1:])))
    return jobs


def capture_batches(captures: Sequence[RawFile]) -> list[tuple[RawFile, ...]]:
    """The last stands alone, since it may still be growing."""
    alone: list[tuple[RawFile, ...]] = [(file,) for file in captures]
    return [*batches(captures[:-1]), *alone[-1:]] if len(captures[:-1]) > MANY_FILES else alone


def batches(files: Sequence[RawFile]) -> list[tuple[RawFile, ...]]:
    """Consecutive small files in whole batches. Any other file stands alone.

    Those that are left over are decoded again as more come, so their batches are kept to the bytes of one small file.
    """
    groups: list[tuple[RawFile, ...]] = []
    for are_small, alike in groupby(files, lambda file: file.size <= SMALL_BYTES):
        run = tuple(alike)
        whole = len(run) - len(run) % WHOLE_BATCH if are_small else 0
        groups += [run[start : start + WHOLE_BATCH] for start in range(0, whole, WHOLE_BATCH)]
        groups += _up_to_small(run[whole:])
    return groups


def _up_to_small(files: Sequence[RawFile]) -> list[tuple[RawFile, ...]]:
    groups: list[tuple[RawFile, ...]] = []
    for file in files:
        if groups and sum(each.size for each in (*groups[-1], file)) <= SMALL_BYTES:
            groups[-1] += (file,)
        else:
            groups.append((file,))
    return groups


def battery_batches(files: Sequence[RawFile]) -> list[tuple[RawFile, ...]]:
    """Among many files, runs of small ones. Any other file stands alone.

    Unlike a capture, a new export may sort anywhere. So a run ends at a name that is picked by its hash, and not at
    a count, which would shift every later batch. A larger file is likelier to be picked. Only a run that grows to
    twice the usual size is cut short.
    """
    if len(files) <= MANY_BATTERY_FILES:
        return [(file,) for file in files]
    groups: list[list[RawFile]] = [[]]
    filled = 0.0
    for file in files:
        is_large, share = file.size > SMALL_BYTES, 1 / BATTERY_BATCH + file.size / BATTERY_BATCH_BYTES
        if is_large:
            groups.append([])
        groups[-1].append(file)
        filled += share
        is_picked = hashlib.sha256(file.name.encode(errors="replace")).digest()[0] < 256 * share
        if is_large or is_picked or filled >= 2:
            groups.append([])
            filled = 0
    return [tuple(group) for group in groups if group]


def batch_name(files: Sequence[RawFile]) -> str:
    return files[0].name if len(files) == 1 else f"{files[0].name}+{len(files) - 1}"


def _for_birth_format(settings: Settings) -> Settings:
    """With `auto` spelt out, so that an override with the same value rebuilds nothing."""
    window, max_gap = OF_BIRTH_FORMAT.window(settings.window_minutes), OF_BIRTH_FORMAT.max_gap(settings.max_gap_minutes)
    return settings.model_copy(update={"window_minutes": window, "max_gap_minutes": max_gap})


def _misnamed(file: RawFile) -> str:
    return f"raw/{file.name} is not read: a capture is named stream-<anything>.ndjson or .ndjson.gz. Rename it."
