# What the pipelines share: the settings, the inputs under raw/, and short errors.

from functools import cache
from pathlib import Path

from scripts.common.errors import Refusal
from scripts.common.guards import ROOT, code, fingerprint, lock, provenance
from scripts.common.settings import load
from scripts.common.terminal import Refusals, say, short_errors
from scripts.plant import captures
from scripts.stream.stopping import pass_signals_on

ENVIRONMENT = str(ROOT / "envs/tagmill.yaml")
SIMULATOR_ENVIRONMENT = str(ROOT / "envs/simulator.yaml")

refusals = Refusals()
logger.addFilter(refusals)

with short_errors():
    settings = load(config)

EXAMPLE = not captures.find(Path("raw"))
CAPTURES = captures.find(ROOT / "examples" if EXAMPLE else Path("raw"))


@cache
def capture_context():
    """Look at the inputs. Only a target that builds from them comes here, so a bad file never stops the others."""
    with short_errors():
        for path in captures.lookalikes(Path("raw")):
            message = f"{path} is not read: a capture is named stream-<anything>.ndjson or .ndjson.gz. Rename it."
            if EXAMPLE:
                raise Refusal(message)
            say(message)
        if EXAMPLE:
            say("raw/ holds no input, so this build uses the simulated example.")
        return captures.context(CAPTURES, settings.plant)


def per_capture(pattern):
    """An input function for one such file from every capture."""
    return lambda wildcards: expand(pattern, capture=list(capture_context()))


def start(dag):
    """One build at a time in a folder. A target that makes no file can run beside it."""
    if any(job.name in ("collect", "publish") for job in dag.needrun_jobs()):
        pass_signals_on()
    if any(job.output for job in dag.needrun_jobs()):
        with short_errors():
            lock("build", "another build")
