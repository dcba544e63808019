"""Run a script's `main` as a Snakemake job."""

import gc
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from scripts.errors import PREFIX, REFUSED, Refusal
from scripts.workflow.terminal import say


class Job(Protocol):
    """What a rule declares, as its script sees it."""

    input: Any
    output: Any
    params: Any
    wildcards: Any
    log: Any
    threads: int


def run(main: Callable[[Job], None]) -> None:
    """Call `main`, and leave a refusal's message, or a bug's traceback, in the rule's log."""
    job: Job = sys.modules["__main__"].snakemake
    # Polars starts its pool at first use. Two jobs that each took every core would only get in each other's way.
    os.environ.setdefault("POLARS_MAX_THREADS", str(job.threads))
    gc.freeze()  # what the imports made is never garbage, and searching it again at exit takes a fifth of a second
    log = Path(job.log[0])
    log.write_text("")
    try:
        main(job)
    except Refusal as refusal:
        try:
            log.write_text(f"{PREFIX}{refusal}\n", encoding="utf-8")
        except OSError:  # the disk that is full may be the log's too
            say(str(refusal))
        sys.exit(REFUSED)
    except Exception:
        log.write_text(traceback.format_exc(), encoding="utf-8")
        raise
