"""Stop a long-running job cleanly."""

import os
import signal


class Stop:
    """True after Ctrl-C or SIGTERM, and once the Snakemake that started this process is gone."""

    def __init__(self) -> None:
        self._asked, self._parent = False, os.getppid()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._ask)

    def _ask(self, *_: object) -> None:
        self._asked = True

    def __bool__(self) -> bool:
        return self._asked or os.getppid() != self._parent


def pass_signals_on() -> None:
    """In Snakemake's process. Left alone, it would wait for ever on SIGTERM, and call Ctrl-C a failure."""
    import psutil

    def forward(*_: object) -> None:
        for child in psutil.Process().children(recursive=True):
            child.terminate()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
