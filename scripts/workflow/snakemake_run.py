"""What Tagmill asks of Snakemake. No other module reads its workflow, its graph or its jobs.

Of the `workflow` that Snakemake gives to a Snakefile, it takes `dag`, `output_settings` and `is_main_process`. All else
is declared in Snakemake's plugin interfaces, which are versioned: those for executors, schedulers, loggers and reports.
"""

import json
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.settings.enums import Quietness

from scripts.workflow.folders import ROOT


@dataclass(frozen=True)
class GraphJob:
    """A job of the run's graph, whether it has to run or not. Its paths are as Snakemake has them."""

    _job: Any
    _dag: Any

    @property
    def number(self) -> int:
        return int(self._job.jobid)

    @property
    def rule(self) -> str:
        return str(self._job.name)

    @property
    def inputs(self) -> list[str]:
        return [str(path) for path in self._job.input]

    @property
    def outputs(self) -> list[str]:
        return [str(path) for path in self._job.output]

    @property
    def log(self) -> Path | None:
        return next(map(Path, self._job.log), None)

    @property
    def does_work(self) -> bool:
        """Unlike a target such as `all`, which only names files."""
        return bool(self.outputs or self.log)

    @cached_property
    def is_ours(self) -> bool:
        """Unlike a job of a workflow that has Tagmill as a module."""
        return Path(str(self._job.rule.snakefile)).resolve().is_relative_to(ROOT)

    @property
    def params(self) -> dict[str, Any]:
        """Snakemake gives none where one of them is not JSON."""
        return dict(json.loads(self._job.properties()).get("params", {}))

    def dependencies(self) -> list["GraphJob"]:
        return [GraphJob(job, self._dag) for job in self._dag.job_dependencies(self._job)]


class SnakemakeRun:
    def __init__(self, workflow: Any) -> None:
        self._workflow, self._numbered = workflow, dict[int, GraphJob]()
        output = workflow.output_settings
        self.is_silent = Quietness.ALL in (output.quiet or ())
        self.lists_jobs = not self.is_silent and Quietness.RULES not in (output.quiet or ())
        self.wants_detail = bool(output.verbose or output.printshellcmds or output.debug_dag)
        self.is_main_process = bool(workflow.is_main_process)  # a cluster's job reads the Snakefile too
        self.is_module = Path(workflow.main_snakefile).resolve() != ROOT / "Snakefile"

    @property
    def is_dry(self) -> bool:
        return bool(self._executor and self._executor.dryrun_exec)

    @property
    def pretends(self) -> bool:
        """Under `--touch` too, no job is run."""
        return self.is_dry or bool(self._executor and self._executor.touch_exec)

    @property
    def changes_files(self) -> bool:
        """Whether this process will start jobs, or touch their outputs. `--summary` and its like have no executor."""
        return self.is_main_process and bool(self._executor) and not self.is_dry

    def jobs(self) -> list[GraphJob]:
        dag = self._workflow.dag
        return [GraphJob(job, dag) for layer in dag.toposorted() for job in layer]

    def jobs_to_run(self) -> list[GraphJob]:
        dag = self._workflow.dag
        return [GraphJob(job, dag) for job in dag.needrun_jobs()]

    def job(self, number: int) -> GraphJob:
        if number not in self._numbered:  # a checkpoint adds jobs
            self._numbered = {job.number: job for job in self.jobs()}
        return self._numbered[number]

    @property
    def _executor(self) -> Any:
        """Its settings. It is chosen after the Snakefile is read, and before any input function is called."""
        plugin = self._workflow.executor_plugin
        return plugin and plugin.common_settings


def cancel_timers() -> None:
    """After its last job, Snakemake's process would wait a second for the timer with which it paces jobs."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
