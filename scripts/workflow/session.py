"""One run of Snakemake, from its first job to the last line in the terminal.

Hooks don't run under `--no-hooks` or in a module, but Snakemake's log events always come. So the session is a log
handler. It stands in front of Snakemake's handler for the terminal, and leaves the log in .snakemake/log/ whole.
"""

import logging
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from scripts.errors import Refusal
from scripts.reporting.prose import count
from scripts.workflow import locks, signals
from scripts.workflow.display import Display
from scripts.workflow.ending import Ending
from scripts.workflow.failures import Failures
from scripts.workflow.journal import Journal
from scripts.workflow.leftovers import Leftovers, Products
from scripts.workflow.plan import Pipeline, Plan
from scripts.workflow.reasons import why
from scripts.workflow.terminal import printable, say, short_errors

TERMINAL_HANDLER = "DefaultStreamHandler"
# Snakemake's modules whose running commentary the session's own lines replace. Conda, storage and clusters still speak.
COMMENTARY = {"workflow", "dag", "jobs", "job_scheduler", "logging"}


@dataclass(frozen=True)
class Declared:
    """What the rule files tell the session."""

    plan: Plan
    products: Mapping[Pipeline, Products]
    endings: Sequence[Ending]
    run_until_stopped: Collection[object]  # such rules


class Session(logging.Handler):
    def __init__(self, workflow: Any) -> None:
        super().__init__()
        self.declared: Declared | None = None
        self._workflow, self._began, self._failures = workflow, time.monotonic(), Failures()
        self._terminal = next((each for each in logger.handlers if each.name == TERMINAL_HANDLER), None)
        self._display: Display | None = None
        self._jobs: dict[int, Any] = {}
        self._logs: dict[int, Path] = {}
        self._notes: list[str] = []
        self._finished = 0
        self._executing = self._planned = self._failing = self._over = False
        output = workflow.output_settings
        chose_output = output.verbose or output.quiet or output.printshellcmds or output.debug_dag
        # As a module, it leaves the host's jobs to be shown as the host's user expects.
        self._calm = bool(self._terminal) and workflow.modifier.is_main_snakefile() and not chose_output

    @classmethod
    def of(cls, workflow: Any) -> Self:
        """The one session of this run, however often a host includes the module."""
        signals.announce_snakemake()
        for handler in logger.handlers:
            if isinstance(handler, cls):
                return handler
        session = cls(workflow)
        if workflow.is_main_process:
            logging.raiseExceptions = False  # or a full disk prints a traceback for each line of Snakemake's log
            if session._terminal:
                logger.removeHandler(session._terminal)
            logger.addHandler(session)
        elif locks.superseded():  # a cluster's job, which would begin by deleting its outputs
            sys.exit("tagmill: a later build has begun in this folder, so this job is not run.")
        return session

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        self._failures.interrupted |= isinstance(sys.exception(), KeyboardInterrupt)
        if record.levelno >= logging.ERROR:
            self._on_error(record, event)
            return
        if event == LogEvent.WORKFLOW_STARTED:
            self._executing = True
        elif event == LogEvent.RUN_INFO and self._executing and not self._planned:
            with short_errors():
                self._on_planned()
        elif event == LogEvent.JOB_INFO:
            self._on_job(vars(record)["jobid"])
        elif event == LogEvent.JOB_FINISHED:
            self._on_finished(vars(record)["job_id"])
        is_commentary = self._executing and record.levelno == logging.INFO and record.module in COMMENTARY
        if not (self._calm and is_commentary):
            self._pass_on(record)

    def close(self) -> None:
        """Snakemake closes its handlers when it has nothing more to say."""
        if self._over:
            return
        self._over = True
        if self._display:
            self._display.close()
            self._display = None
        for record in self._failures.unexplained():
            self._pass_on(record)
        if self._failing or sys.exception():
            self._end_failed()
        elif self._executing and self.declared:
            self._end_well(self.declared)
        super().close()

    # What happens

    def _on_planned(self) -> None:
        """The jobs are known, and none has started. A target that makes no file needs no lock."""
        self._planned, dag = True, self._workflow.dag
        if not self.declared:
            return
        if not self._workflow.dryrun and any(job.rule in self.declared.run_until_stopped for job in dag.needrun_jobs()):
            signals.pass_signals_on()
        if not (outputs := self._outputs()):
            return
        to_build = {str(path) for job in dag.needrun_jobs() for path in job.output}
        if to_build and not self._workflow.dryrun:
            locks.begin_build()
            if self._calm and all(job.output or job.is_norun for job in dag.needrun_jobs()):
                self._display = Display()
        self._clear_leftovers(self.declared, outputs, to_build)

    def _clear_leftovers(self, declared: Declared, outputs: set[str], to_build: set[str]) -> None:
        leftovers = Leftovers(declared.plan, declared.products, current=outputs - to_build)
        if not self._workflow.dryrun:
            if leftovers.found and not to_build:
                locks.begin_build()
            leftovers.remove(building=outputs)
        for each in leftovers.found:
            # What this build makes again is no news.
            if lost := [path for path in each.paths if path not in outputs and not path.startswith("processed/")]:
                verb = "would remove" if self._workflow.dryrun else "removed"
                more = f" and {count(len(lost) - 1, 'other result')}" if len(lost) > 1 else ""
                self._notes.append(f"{verb} {lost[-1]}{more}, because {each.cause}.")

    def _on_job(self, number: int) -> None:
        dag, job = self._workflow.dag, self._job(number)
        rule, wildcards = job.name, job.wildcards_dict
        if job.log:
            self._logs[number] = Path(job.log[0])
        if job.is_norun:
            return
        if self._display:
            total = len(dag) - sum(target.is_norun for target in dag.targetjobs)
            self._display.start(number, " ".join([rule, *wildcards.values()]), self._logs.get(number), total)
        elif self._calm and self._workflow.dryrun:
            self._print(f"rule {rule}:")
            if wildcards:
                self._print("    wildcards: " + ", ".join(f"{name}={value}" for name, value in wildcards.items()))
            self._print(f"    reason: {why(job, dag)}")

    def _on_finished(self, number: int) -> None:
        self._failing = False  # if it was, a retry has mended that. A run that fails always ends with an error.
        if self._display:
            self._display.finish(number)
        if log := self._logs.get(number):
            self._finished += 1
            self._notes += Journal.read(log).remarks

    def _on_error(self, record: logging.LogRecord, event: object) -> None:
        self._failing = True
        if event != LogEvent.JOB_ERROR:
            self._failures.of_workflow(record)
            return
        number = vars(record)["jobid"]
        self._failures.of_job(record, self._logs.get(number))
        if self._display:
            self._display.finish(number)

    # What is said

    def _end_failed(self) -> None:
        for note in self._notes:
            say(note)
        if self._failures.interrupted:
            say("stopped. The same command goes on from here.")
        for message in dict.fromkeys(self._failures.refusals):
            say(message)

    def _end_well(self, declared: Declared) -> None:
        had_jobs, outputs = self._planned, self._outputs()
        if not had_jobs:
            with suppress(Refusal):  # another build is running, and has cleared them
                self._on_planned()
        if not outputs or Quietness.ALL in (self._workflow.output_settings.quiet or ()):
            return
        if self._calm:
            self._print(self._tally() if had_jobs else "Nothing to be done: every result is up to date.")
        for note in [*declared.plan.notes, *self._notes]:
            say(note)
        if not self._workflow.dryrun:
            for ending in declared.endings:
                for line in ending.lines(outputs, Path(self._workflow.rundir)):
                    self._print(line)

    def _tally(self) -> str:
        if self._workflow.dryrun:
            return f"\n{self._workflow.dag.stats()[0]}\nThis was a dry run, and nothing was built."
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

    def _outputs(self) -> set[str]:
        """Every file that this run is to leave up to date."""
        return {str(path) for job in self._workflow.dag.jobs for path in job.output}

    def _job(self, number: int) -> Any:
        if number not in self._jobs:
            self._jobs = {self._workflow.dag.jobid(job): job for job in self._workflow.dag.jobs}
        return self._jobs[number]
