"""One run of Snakemake, from its first job to the last line in the terminal.

Hooks don't run under `--no-hooks` or in a module, but Snakemake's log events always come. So the session is a log
handler. It stands in front of Snakemake's handler for the terminal, and leaves the log in .snakemake/log/ whole.
"""

import logging
import sys
import time
from collections.abc import Collection, Mapping, Sequence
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
from scripts.workflow.failures import Failures
from scripts.workflow.housekeeping import Files, outdated_note, outputs_of, prepare, removal_note
from scripts.workflow.journal import Journal
from scripts.workflow.leftovers import Products, StaleResults
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.plan import Plan
from scripts.workflow.reasons import why
from scripts.workflow.safekeeping import FileKeeper
from scripts.workflow.summary_lines import Line, PipelineSummary
from scripts.workflow.terminal import printable, say, short_errors

TERMINAL_HANDLER = "DefaultStreamHandler"
# Snakemake's modules whose running commentary the session's own lines replace. Conda, storage and clusters still speak.
COMMENTARY = {"workflow", "dag", "jobs", "job_scheduler", "logging"}
# `--delete-all-output` has no event. It logs this and the path, just before it deletes each.
DELETING = "Deleting "


@dataclass(frozen=True)
class RuleDeclarations:
    """What the rule files tell the session."""

    plan: Plan
    products: Mapping[Pipeline, Products]
    endings: Sequence[PipelineSummary]
    run_until_stopped: Collection[object]  # such rules


class BuildSession(logging.Handler):
    def __init__(self, workflow: Any) -> None:
        super().__init__()
        self.declared: RuleDeclarations | None = None
        self._workflow, self._began, self._failures = workflow, time.monotonic(), Failures()
        self._terminal = next((each for each in logger.handlers if each.name == TERMINAL_HANDLER), None)
        self._display: Display | None = None
        self._jobs: dict[int, Any] = {}
        self._logs: dict[int, Path] = {}
        self._notes: list[str] = []
        self._remarks: list[Line] = []
        self._removed: list[StaleResults] = []
        self._keeper = FileKeeper()
        self._files, self._last_build, self._finished = Files(), locks.last_build(), 0
        self._executing = self._planned = self._failing = self._over = False
        output = workflow.output_settings
        chose_output = output.verbose or output.printshellcmds or output.debug_dag
        self._lists_jobs = not {Quietness.ALL, Quietness.RULES} & set(output.quiet or ())
        # As a module, it leaves the host's jobs to be shown as the host's user expects.
        self._is_main = workflow.modifier.is_main_snakefile()
        self._calm = bool(self._terminal) and self._is_main and not chose_output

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
        elif event == LogEvent.RUN_INFO and self._executing and not self._planned and self.declared:
            with short_errors():
                self._on_planned(self.declared)
        elif event == LogEvent.JOB_INFO:
            self._on_job(vars(record)["jobid"])
        elif event == LogEvent.JOB_FINISHED:
            self._on_finished(vars(record)["job_id"])
        elif not self._executing and record.module == "dag" and record.getMessage().startswith(DELETING):
            with short_errors():
                self._keeper.keep([record.getMessage().removeprefix(DELETING)])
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
        if self._executing and not self._planned and self.declared:
            self._on_no_jobs(self.declared)
        locks.end_build()
        for record in self._failures.unexplained():
            self._pass_on(record)
        if kept := self._keeper.note():
            say(kept.as_seen_from(Path(self._workflow.rundir)))
        if self._failing or sys.exception():
            self._end_failed()
        elif self.declared and self._files.wanted:
            self._end_well(self.declared)
        super().close()

    # What happens

    def _on_planned(self, declared: RuleDeclarations) -> None:
        """The jobs are known, and none has started."""
        self._planned, self._files, jobs = True, Files.of(self._workflow.dag), list(self._workflow.dag.needrun_jobs())
        if self._files.wanted:  # a target that makes no file, such as collect, runs beside a build
            self._prepare_folder(declared)
        if self._workflow.dryrun:
            return
        if any(job.rule in declared.run_until_stopped for job in jobs):
            signals.pass_signals_on()
        if self._calm and self._lists_jobs and self._files.to_build and all(job.output or job.is_norun for job in jobs):
            self._display = Display()

    def _on_no_jobs(self, declared: RuleDeclarations) -> None:
        """All is up to date, or the Plan has refused. Either way, input may be gone."""
        refused = isinstance(sys.exception(), SystemExit) and self._is_main
        if not (self._failing or sys.exception()):
            self._files = Files.of(self._workflow.dag)
        if refused or self._files.wanted:
            try:
                self._prepare_folder(declared)
            except (Refusal, OSError) as problem:
                self._notes.append(f"results whose input is gone could not be removed: {problem}")

    def _prepare_folder(self, declared: RuleDeclarations) -> None:
        self._notes += declared.plan.notes
        self._keeper = FileKeeper(self._pretends)
        self._removed = prepare(
            declared.plan, declared.products, self._files, self._keeper, self._last_build, self._pretends
        )
        if self._files.to_build and not self._workflow.dryrun:  # also for `--touch`, which is about to change the dates
            self._keeper.manifest.compact()

    @property
    def _pretends(self) -> bool:
        return bool(self._workflow.dryrun or self._workflow.touch)

    def _on_job(self, number: int) -> None:
        dag, job = self._workflow.dag, self._job(number)
        rule, wildcards = job.name, job.wildcards_dict
        if job.log:
            self._logs[number] = Path(job.log[0])
        if job.is_norun:
            return
        if outputs := self._written_by(number):
            try:
                self._keeper.before_job(outputs)
            except Refusal as refusal:
                self._failures.refusals.append(str(refusal))
                sys.exit(1)  # which Snakemake's scheduler takes for a failed run, without starting this job
        if self._display:
            total = len(dag) - sum(target.is_norun for target in dag.targetjobs)
            self._display.start(number, " ".join([rule, *wildcards.values()]), self._logs.get(number), total)
        elif self._calm and self._lists_jobs and self._workflow.dryrun:
            self._print(f"rule {rule}:")
            if wildcards:
                self._print("    wildcards: " + ", ".join(f"{name}={value}" for name, value in wildcards.items()))
            self._print(f"    reason: {why(job, dag)}")

    def _on_finished(self, number: int) -> None:
        self._failing = False  # if it was, a retry has mended that. A run that fails always ends with an error.
        if outputs := self._written_by(number):
            self._keeper.after_job(outputs, has_succeeded=True)
        if self._display:
            self._display.finish(number)
        if log := self._logs.get(number):
            self._finished += 1
            self._remarks += Journal.read(log).remarks

    def _on_error(self, record: logging.LogRecord, event: object) -> None:
        self._failing = True
        if event == LogEvent.JOB_ERROR:
            number = vars(record)["jobid"]
            is_fault = self._failures.is_fault_of_job(self._logs.get(number))
            if outputs := self._written_by(number):
                self._keeper.after_job(outputs, has_succeeded=False)
            if self._display:
                self._display.finish(number)
        else:
            is_fault = self._failures.is_fault(record)
        if is_fault:
            self._pass_on(record)

    # What is said

    def _end_failed(self) -> None:
        stopped = ["stopped. The same command goes on from here."] if self._failures.interrupted else []
        # A refusal that ends Snakemake's process is printed after these, and may be one of the notes.
        last = str(getattr(sys.exception(), "code", ""))
        for message in dict.fromkeys([*self._all_notes(), *stopped, *self._failures.refusals]):
            if message not in last:
                say(message)

    def _end_well(self, declared: RuleDeclarations) -> None:
        if Quietness.ALL in (self._workflow.output_settings.quiet or ()):
            return
        if self._calm:
            idle = "Nothing else to be done." if self._removed else "Nothing to be done."
            self._print(self._tally() if self._planned else idle)
        if not self._pretends:
            self._notes += filter(None, [outdated_note(declared.products, self._files)])
            for job in self._workflow.dag.targetjobs:  # one that was up to date says what it said before
                self._remarks += Journal.read(Path(job.log[0])).remarks if job.log and job.output else []
        for note in self._all_notes():
            say(note)
        if not self._workflow.dryrun:
            current = Files.of(self._workflow.dag).wanted  # a checkpoint may have added jobs
            for ending in declared.endings:
                for line in ending.lines(current, Path(self._workflow.rundir)):
                    self._print(line)

    def _all_notes(self) -> list[str]:
        wanted = self._files.wanted
        made_again = wanted if self._pretends else {path for path in wanted if self._removed and Path(path).exists()}
        removals = (removal_note(each, made_again, self._pretends) for each in self._removed)
        remarks = (line.as_seen_from(Path(self._workflow.rundir)) for line in self._remarks)
        return list(dict.fromkeys([*self._notes, *filter(None, removals), *remarks]))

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

    def _written_by(self, number: int) -> list[str]:
        return [] if self._pretends else outputs_of(self._job(number))

    def _job(self, number: int) -> Any:
        if number not in self._jobs:
            self._jobs = {self._workflow.dag.jobid(job): job for job in self._workflow.dag.jobs}
        return self._jobs[number]
