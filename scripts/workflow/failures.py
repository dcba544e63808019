"""Tell a refusal from a fault among the errors that Snakemake logs, by what happened and not by its wording.

Snakemake logs an error while it handles it, so the exception itself is still at hand.
"""

import logging
import signal
import subprocess
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from scripts.errors import causes, lack_of_room
from scripts.workflow.folders import WorkingFolder
from scripts.workflow.job import INTERRUPTED, REFUSED, UNLOGGED
from scripts.workflow.journal import Journal
from scripts.workflow.terminal import advice_on_room

NO_ROOM_TO_LOG = "a job had no room to write, even to its log. Free some space, and run the command again."
NO_FAULT: tuple[int, ...] = (REFUSED, UNLOGGED, INTERRUPTED, -signal.SIGINT)
TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)  # the second is a shell's word for it


class Failures:
    """A fault is shown at once. Snakemake's general words on a failed run wait to see if a refusal explains it."""

    def __init__(self) -> None:
        self.refusals: list[str] = []
        self.interrupted = False
        self._general: list[logging.LogRecord] = []
        self._no_fault = NO_FAULT

    def note_stop(self) -> None:
        """A job that runs until it is stopped was asked to. If it has only just begun, the signal ends it."""
        self.interrupted, self._no_fault = True, NO_FAULT + TERMINATED

    def is_fault_of_job(self, log: Path | None, folder: WorkingFolder) -> bool:
        if refusal := log and Journal.read(log).refusal:
            self.refusals.append(folder.naming(refusal))
            return False
        error = sys.exception()
        return _exit_status(error) not in self._no_fault and not lack_of_room(error)

    def is_fault(self, record: logging.LogRecord) -> bool:
        error = sys.exception()
        if advice := advice_on_room(error):
            self.refusals.append(f"Snakemake cannot write its own files: {advice}")
        elif _exit_status(error) == UNLOGGED:
            self.refusals.append(NO_ROOM_TO_LOG)
        elif _exit_status(error) not in self._no_fault and not _is_general(error):
            return True
        self._general.append(record)
        return False

    def unexplained(self) -> list[logging.LogRecord]:
        return [] if self.interrupted or self.refusals else self._general


def _exit_status(error: BaseException | None) -> int | None:
    return next((cause.returncode for cause in causes(error) if isinstance(cause, subprocess.CalledProcessError)), None)


def _is_general(error: BaseException | None) -> bool:
    """Such as that some job failed, which has no cause of its own."""
    return error is None or (
        type(error) is WorkflowError and len(list(causes(error))) == 1 and not vars(error).get("rule")
    )
