"""Stop a long-running job cleanly: on Ctrl-C, on SIGTERM, and when its Snakemake is gone."""

import atexit
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

import psutil

# A shell may stand between Snakemake and its job, so the job's parent does not say which process to watch.
SNAKEMAKE_VARIABLE = "TAGMILL_SNAKEMAKE_PID"
LOOK_SECONDS = 0.2
STOPPING = (signal.SIGINT, signal.SIGTERM)


class Stop:
    """In the job's process. It is true once the job should end."""

    def __init__(self) -> None:
        self._asked, self._look_due = False, 0.0
        try:
            self._snakemake = psutil.Process(int(os.environ.get(SNAKEMAKE_VARIABLE, os.getppid())))
        except psutil.NoSuchProcess:
            self._asked = True
        for number in STOPPING:
            signal.signal(number, self._ask)
            # A signal to the whole group comes again from Snakemake, perhaps after Python has dropped its handlers.
            atexit.register(signal.signal, number, signal.SIG_IGN)

    def _ask(self, *_: object) -> None:
        self._asked = True

    def __bool__(self) -> bool:
        if not self._asked and time.monotonic() >= self._look_due:
            self._look_due = time.monotonic() + LOOK_SECONDS
            if not _alive(self._snakemake):
                self._asked = True
        return self._asked


def announce_snakemake() -> None:
    os.environ[SNAKEMAKE_VARIABLE] = str(os.getpid())


def pass_signals_on(on_signal: Callable[[], None]) -> None:
    """In Snakemake's process. Left alone, it would wait for ever on SIGTERM, and call Ctrl-C a failure."""

    def terminate_job() -> None:
        while not (children := psutil.Process().children(recursive=True)):  # it has not been started yet
            time.sleep(LOOK_SECONDS)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.terminate()

    def forward(*_: object) -> None:
        on_signal()
        # On Windows, Ctrl-C reaches every process of the console, and `terminate` would leave no time to finish.
        if sys.platform != "win32":
            Thread(target=terminate_job, daemon=True).start()

    for number in STOPPING:
        signal.signal(number, forward)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
