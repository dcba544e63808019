# What all the pipelines share: the settings, short errors, and the lock on a build.

from functools import cache
from pathlib import Path

from scripts.errors import Refusal
from scripts.workflow.guards import ROOT, code, fingerprint, lock, provenance
from scripts.workflow.settings import STREAM_DEFAULTS, load
from scripts.workflow.terminal import Refusals, say, short_errors
from scripts.live.stopping import pass_signals_on

ENVIRONMENT = str(ROOT / "envs/tagmill.yaml")
SIMULATOR_ENVIRONMENT = str(ROOT / "envs/simulator.yaml")
PAGE_FRAME = ROOT / "scripts/reporting/templates/page.html.j2"

refusals = Refusals()
logger.addFilter(refusals)

with short_errors():
    settings = load(config)


def required(setting, example):
    """An input function that adds no file, and stops a target whose setting was not given."""

    def check(wildcards):
        with short_errors():
            if not getattr(settings, setting):
                raise Refusal(f"this target needs the setting `{setting}`. Add: --config {example}")
        return []

    return check


def memory(base, per_input_mb=0):
    """A rule's `mem_mb`: so much, and so much more for each MB of its input."""
    return lambda wildcards, input: base + int(per_input_mb * input.size_mb)


def start(dag):
    """One build at a time in a folder. A target that makes no file can run beside it."""
    if any(job.name in ("collect", "publish") for job in dag.needrun_jobs()):
        pass_signals_on()
    if any(job.output for job in dag.needrun_jobs()):
        with short_errors():
            lock("build", "another build")
