"""One run of Snakemake, from its first job to the last line in the terminal.

Hooks don't run under `--no-hooks` or in a module, but Snakemake's log events always come. So the session is a log
handler. It stands in front of Snakemake's handler for the terminal, and leaves the log in .snakemake/log/ whole.
"""

import logging
import sys
import time
from pathlib import Path
from typing import Any, Self

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from scripts.errors import Refusal
from scripts.reporting.prose import count
from scripts.workflow import signals
from scripts.workflow.build import FolderBuild
from scripts.workflow.display import Display
from scripts.workflow.failures import Failures
from scripts.workflow.folders import WorkingFolder
from scripts.workflow.reasons import why
from scripts.workflow.snakemake_run import GraphJob, SnakemakeRun, cancel_timers
from scripts.workflow.terminal import printable, say, short_errors

# Snakemake's modules whose running commentary the session's own lines replace. Conda, storage and clusters still speak.
COMMENTARY = {"workflow", "dag", "jobs", "job_scheduler", "logging"}
# `--delete-all-output` has no event. It logs this and the path, just before it deletes each.
DELETING = "Deleting "
RESTORED = "Restored previous version of "  # a failed job's output, which is no news beside why it failed


class BuildSession(logging.Handler):
    def __init__(self, run: SnakemakeRun) -> None:
        super().__init__()
        self._run, self._began, self._failures = run, time.monotonic(), Failures()
        self._builds: dict[WorkingFolder, FolderBuild] = {}
        self._terminal = next(filter(_is_terminal, logger.handlers), None)
        self._display: Display | None = None
        self._to_run: set[GraphJob] = set()
        self._launched_in, self._job_counts = Path(), ""
        self._finished = self._total = self._idle = 0
        self._executing = self._planned = self._failing = self._over = False
        # As a module, it leaves the host's jobs to be shown as the host's user expects.
        self._calm = bool(self._terminal) and not run.is_module and not run.wants_detail

    @classmethod
    def of(cls, workflow: Any) -> Self:
        """The one session of this run, however often a host includes the module."""
        signals.announce_snakemake()
        for handler in logger.handlers:
            if isinstance(handler, cls):
                return handler
        session = cls(SnakemakeRun(workflow))
        if session._run.is_main_process:
            logging.raiseExceptions = False  # or a full disk prints a traceback for each line of Snakemake's log
            if session._terminal:
                logger.removeHandler(session._terminal)
            logger.addHandler(session)
        return session

    def build_in(self, folder: WorkingFolder) -> FolderBuild:
        if folder not in self._builds:
            self._builds[folder] = FolderBuild(folder, self._run)
        return self._builds[folder]

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        self._failures.interrupted |= isinstance(sys.exception(), KeyboardInterrupt)
        if record.levelno >= logging.ERROR:
            self._on_error(record, event)
            return
        if event == LogEvent.WORKFLOW_STARTED:
            self._executing, self._launched_in = True, Path(fields.get("rundir", ""))
        elif event == LogEvent.RUN_INFO and self._executing and not self._planned:
            self._job_counts = record.getMessage()
            with short_errors():
                self._on_planned()
        elif event == LogEvent.JOB_INFO:
            self._on_job(self._run.job(fields["jobid"]), fields.get("wildcards", {}), fields.get("reason", ""))
        elif event == LogEvent.JOB_FINISHED:
            self._on_finished(self._run.job(fields["job_id"]))
        elif event == LogEvent.PROGRESS:  # a checkpoint may have added jobs
            self._total = fields.get("total", self._total)
        elif not self._executing and record.getMessage().startswith(DELETING):
            self._on_deleting(record.getMessage().removeprefix(DELETING))
        is_commentary = self._executing and record.levelno == logging.INFO and record.module in COMMENTARY
        if not (self._calm and (is_commentary or record.getMessage().startswith(RESTORED))):
            self._pass_on(record)

    def close(self) -> None:
        """Snakemake closes its handlers when it has nothing more to say."""
        if self._over:
            return
        self._over, has_failed = True, bool(self._failing or sys.exception())
        if self._display:
            self._display.close()
            self._display = None
        # The Plan's refusals end Snakemake's process. Input may be gone all the same.
        was_refused = isinstance(sys.exception(), SystemExit) and not self._run.is_module
        jobs = self._run.jobs() if self._executing and not has_failed else []
        for build in self._builds.values():
            if self._executing and not self._planned:
                build.prepare_without_jobs(self._jobs_of(build, jobs), was_refused)
            build.end()
        for record in self._failures.unexplained():
            self._pass_on(record)
        for kept in filter(None, (build.kept_note() for build in self._builds.values())):
            say(kept.as_seen_from(self._launched_in))
        if has_failed:
            self._end_failed()
        elif not self._run.is_silent and any(build.files.wanted for build in self._builds.values()):
            self._end_well(jobs)
        super().close()

    # What happens

    def _on_planned(self) -> None:
        """The jobs are known, and none has started."""
        self._planned, self._to_run, jobs = True, set(self._run.jobs_to_run()), self._run.jobs()
        for build in self._builds.values():
            build.prepare(self._jobs_of(build, jobs), self._to_run)
        if self._run.is_dry:
            return
        working = [job for job in self._to_run if job.does_work]
        self._total, self._idle = len(self._to_run), len(self._to_run) - len(working)
        if any(build.runs_until_stopped(job) for build in self._builds.values() for job in working):
            signals.pass_signals_on(self._failures.note_stop)
        if self._calm and self._run.lists_jobs and working and all(job.outputs for job in working):
            self._display = Display()

    def _on_job(self, job: GraphJob, wildcards: dict[str, str], snakemakes_reason: str) -> None:
        if not job.does_work:
            return
        if build := self._build_of(job):
            try:
                build.before_job(job)
            except Refusal as refusal:
                self._failures.refusals.append(str(refusal))
                sys.exit(1)  # which Snakemake's scheduler takes for a failed run, without starting this job
        if self._display:
            name = " ".join([job.rule, *wildcards.values()])
            self._display.start(job.number, name, job.log, self._total - self._idle)
        elif self._calm and self._run.lists_jobs and self._run.is_dry:
            self._print(f"rule {job.rule}:")
            if wildcards:
                self._print("    wildcards: " + ", ".join(f"{name}={value}" for name, value in wildcards.items()))
            self._print(f"    reason: {why(job, self._to_run, snakemakes_reason)}")

    def _on_finished(self, job: GraphJob) -> None:
        self._failing = False  # if it was, a retry has mended that. A run that fails always ends with an error.
        self._finished += job.does_work
        if build := self._build_of(job):
            build.after_job(job)
        if self._display:
            self._display.finish(job.number)

    def _on_error(self, record: logging.LogRecord, event: object) -> None:
        self._failing = True
        if event == LogEvent.JOB_ERROR:
            job = self._run.job(vars(record)["jobid"])
            folder = WorkingFolder.of_log(job.log.as_posix() if job.log else "")
            is_fault = self._failures.is_fault_of_job(job.log, folder)
            if self._display:
                self._display.finish(job.number)
        else:
            is_fault = self._failures.is_fault(record)
        if is_fault:
            self._pass_on(record)

    def _on_deleting(self, path: str) -> None:
        if build := self._build_holding(Path(path)):
            with short_errors():
                build.keep(path)

    # What is said

    def _end_failed(self) -> None:
        stopped = ["stopped. The same command goes on from here."] if self._failures.interrupted else []
        # A refusal that ends Snakemake's process is printed after these, and may be one of the notes.
        last = str(getattr(sys.exception(), "code", ""))
        for message in dict.fromkeys([*self._notes(), *stopped, *self._failures.refusals]):
            if message not in last:
                say(message)

    def _end_well(self, jobs: list[GraphJob]) -> None:
        if self._calm:
            self._print(self._tally())
            cancel_timers()
        needed = {earlier for job in jobs for earlier in job.dependencies()}
        for build in self._builds.values():
            build.conclude(targets=self._jobs_of(build, [job for job in jobs if job not in needed]))
        for note in self._notes():
            say(note)
        for build in [] if self._run.is_dry else self._builds.values():
            for line in build.findings(self._jobs_of(build, jobs), self._launched_in):
                self._print(line)

    def _notes(self) -> list[str]:
        return list(dict.fromkeys(note for build in self._builds.values() for note in build.notes(self._launched_in)))

    def _tally(self) -> str:
        if not self._planned:
            has_removed = any(build.removed for build in self._builds.values())
            return "Nothing else to be done." if has_removed else "Nothing to be done."
        if self._run.is_dry:
            return f"\n{self._job_counts}\nThis was a dry run, and nothing was built."
        return f"{count(self._finished, 'job')} done in {time.monotonic() - self._began:.0f} s."

    def _print(self, text: str) -> None:
        print(printable(text), file=getattr(self._terminal, "stream", sys.stderr), flush=True)

    def _pass_on(self, record: logging.LogRecord) -> None:
        if not self._terminal:
            return
        if self._display and self._terminal.filter(record):
            self._display.print(self._terminal.format(record))
        else:
            self._terminal.handle(record)

    # Whose a job is. A host may have Tagmill as a module several times, each with its own `prefix:`.

    def _jobs_of(self, build: FolderBuild, jobs: list[GraphJob]) -> list[GraphJob]:
        return [job for job in jobs if self._build_of(job) is build]

    def _build_of(self, job: GraphJob) -> FolderBuild | None:
        return self._build_holding(job.log or Path(job.outputs[0])) if job.does_work and job.is_ours else None

    def _build_holding(self, path: Path) -> FolderBuild | None:
        holding = (folder for folder in self._builds if path.is_relative_to(folder.path))
        innermost = max(holding, key=lambda folder: len(folder.path.parts), default=None)
        return self._builds[innermost] if innermost else None


def _is_terminal(handler: logging.Handler) -> bool:
    return isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler)
