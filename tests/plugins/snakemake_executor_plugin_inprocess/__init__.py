"""A Snakemake executor that runs each job's script in Snakemake's own process, with just what its rule declares."""

import runpy
import subprocess
import traceback
from pathlib import Path
from types import SimpleNamespace

from snakemake.exceptions import print_exception
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.real import RealExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings, ExecMode

from scripts.workflow.folders import WorkingFolder
from scripts.workflow.job import OwnFiles

common_settings = CommonSettings(non_local_exec=False, implies_no_shared_fs=False, job_deploy_sources=False)


def as_its_script_sees_it(job):
    files = {name: OwnFiles(getattr(job, name), WorkingFolder()) for name in ("input", "output", "log")}
    return SimpleNamespace(rule=job.name, params=job.params, wildcards=job.wildcards, threads=job.threads, **files)


def exit_status(job):
    script = Path(str(job.rule.basedir), job.rule.script)
    try:
        runpy.run_path(str(script), {"snakemake": as_its_script_sees_it(job)}, run_name="__main__")
    except SystemExit as ending:
        return ending.code
    except Exception:
        traceback.print_exc()
        return 1
    return 0


class Executor(RealExecutor):
    def run_job(self, job):
        self.workflow.async_run(job.prepare())
        self.report_job_submission(submitted := SubmittedJobInfo(job))
        try:
            if job.rule.script and (status := exit_status(job)):
                raise subprocess.CalledProcessError(status, job.name)
        except subprocess.CalledProcessError as error:
            print_exception(error, self.workflow.linemaps)
            self.report_job_error(submitted)
        else:
            self.report_job_success(submitted)

    def get_exec_mode(self):
        return ExecMode.SUBPROCESS

    def get_python_executable(self):
        raise NotImplementedError

    def cancel(self):
        pass

    def shutdown(self):
        pass

    @property
    def cores(self):
        return self.workflow.resource_settings.cores
