"""Run a script's `main` as a Snakemake job."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn, Protocol, TypeVar

import msgspec

from scripts.errors import Refusal
from scripts.workflow import journal, locks
from scripts.workflow.folders import WorkingFolder
from scripts.workflow.terminal import advice_on_room, say

T = TypeVar("T")
# Exit statuses, as in sysexits.h. The second is for a refusal that there was no room to log.
REFUSED, UNLOGGED = 65, 74
INTERRUPTED = 130


class Job(Protocol):
    """What a rule declares, as its script sees it. Snakemake names the parts of each as the rule does."""

    rule: str
    input: Any
    output: Any
    params: Any
    wildcards: Any
    log: Any
    threads: int


class OwnFiles(list[str]):
    """A job's inputs, outputs or logs as seen from its working folder, in order and by name."""

    def __init__(self, files: Any, folder: WorkingFolder) -> None:
        super().__init__(folder.each_own(*files))
        for name, named in files.items():
            setattr(self, name, folder.own(named) if isinstance(named, str) else folder.each_own(*named))

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else super().__getitem__(key)

    def items(self) -> Iterable[tuple[str, Any]]:
        return vars(self).items()


def typed(record: type[T], params: Mapping[str, object]) -> T:
    """A dataclass with those of a rule's settings that it has fields for.

    Settings travel as a dict, because Snakemake notices a change only in built-in types.
    """
    return msgspec.convert(params, record)


def run(main: Callable[[Job], None]) -> None:
    """Call `main`, and leave a refusal's message, or a bug's traceback, in the rule's log."""
    job: Job = _in_its_folder(sys.modules["__main__"].snakemake)
    gc.freeze()  # what the imports made is never garbage, and searching it again at exit takes a fifth of a second
    if job.output:  # Ctrl-C ends it as a kill does, since Polars may panic on a KeyboardInterrupt
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _run_locked(main, job)
    except KeyboardInterrupt:  # Polars raises one, and Python then raises its own
        sys.exit(INTERRUPTED)


def _in_its_folder(job: Job) -> Job:
    """Under a module's `prefix:`, a script sees just what it would see under `-d`."""
    folder = WorkingFolder.of_log(job.log[0])
    if folder == WorkingFolder():
        return job
    files = {name: OwnFiles(getattr(job, name), folder) for name in ("input", "output", "log")}
    os.chdir(folder.path)
    return SimpleNamespace(rule=job.rule, params=job.params, wildcards=job.wildcards, threads=job.threads, **files)


def _run_locked(main: Callable[[Job], None], job: Job) -> None:
    with ExitStack() as held:
        try:
            if job.output:
                held.enter_context(locks.job_lock())
                if locks.superseded():
                    sys.exit(REFUSED)
            journal.begin(Path(job.log[0]))
            main(job)
        except Refusal as refusal:
            _refuse(job, str(refusal))
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except Exception as error:
            if advice := advice_on_room(error):
                _refuse(job, f"{_unfinished(job, error)} cannot be written: {advice}")
            journal.write(traceback.format_exc())
            raise


def _unfinished(job: Job, error: Exception) -> str:
    """The output that was being written, as far as can be told."""
    if isinstance(error, OSError) and error.filename in map(str, job.output):
        return str(error.filename)
    begun = [Path(path) for path in job.output if Path(path).exists()]
    if begun:
        return max(begun, key=lambda path: path.stat().st_mtime_ns).as_posix()
    return f"the output of `{job.rule}`"


def _refuse(job: Job, message: str) -> NoReturn:
    with suppress(OSError):
        for path in map(Path, job.output):
            if path.is_file():
                path.unlink()  # Snakemake would too, but the log may need the room first
        journal.write(message, journal.REFUSED)
    if journal.Journal.read(Path(job.log[0])).refusal:
        sys.exit(REFUSED)
    say(message)
    sys.exit(UNLOGGED)
