"""Tell a refusal from a fault among the errors that Snakemake logs, by what happened and not by its wording."""

import logging
import subprocess
import sys
from pathlib import Path

from scripts.errors import causes, lack_of_room
from scripts.workflow.job import UNLOGGED
from scripts.workflow.journal import Journal

NO_ROOM_TO_LOG = "a job had no room to write, even to its log. Free some space, and run the command again."


class Failures:
    """Snakemake's account of a failure is held back until the end, when it is known whether a refusal explains it."""

    def __init__(self) -> None:
        self.refusals: list[str] = []
        self.interrupted = False
        self._held: list[logging.LogRecord] = []
        self._job_crashed = self._no_room = False

    def of_job(self, record: logging.LogRecord, log: Path | None) -> None:
        if refusal := log and Journal.read(log).refusal:
            self.refusals.append(refusal)
        else:
            self._job_crashed = True
            self._held.append(record)

    def of_workflow(self, record: logging.LogRecord) -> None:
        """Snakemake logs an error while it handles it, so the error itself is still at hand."""
        error = sys.exception()
        failed_commands = (cause for cause in causes(error) if isinstance(cause, subprocess.CalledProcessError))
        if advice := lack_of_room(error):
            self._no_room = True
            self.refusals.append(f"Snakemake cannot write its own files: {advice}")
        elif any(command.returncode == UNLOGGED for command in failed_commands):
            self._no_room = True
            self.refusals.append(NO_ROOM_TO_LOG)
        self._held.append(record)

    def unexplained(self) -> list[logging.LogRecord]:
        """The records to show after all."""
        explained = self.interrupted or self._no_room or (self.refusals and not self._job_crashed)
        return [] if explained else self._held
