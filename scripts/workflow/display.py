"""The progress of a build: a line as each job starts, and how far the running ones have got."""

import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from scripts.workflow.journal import Journal
from scripts.workflow.terminal import printable

POLL_SECONDS = 0.25
# Where the output is no terminal, and so has no bars, a long job gets a line this often.
LINE_SECONDS = 10


@dataclass
class RunningJob:
    name: str
    log: Path | None
    bar: TaskID
    started: float
    line_due: float


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        name = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=50))
        columns = (name, BarColumn(bar_width=20), TaskProgressColumn(), TimeElapsedColumn())
        self._bars = Progress(*columns, console=self._console, transient=True, auto_refresh=False)
        self._running: dict[int, RunningJob] = {}
        self._started = 0
        self._closed = threading.Event()
        self._drawing = threading.RLock()  # text that is printed while the bars are redrawn would be wiped with them
        if self._console.is_interactive:
            self._bars.start()
        threading.Thread(target=self._poll, daemon=True).start()

    def print(self, text: str) -> None:
        """While there are bars, rich stands in for stderr and keeps them below the text."""
        with self._drawing:
            print(text, file=sys.stderr, flush=True)

    def start(self, job: int, name: str, log: Path | None, total: int) -> None:
        self._started += 1
        name, total, now = printable(name), max(total, self._started), time.monotonic()
        with self._drawing:
            self.print(f"[{self._started:>{len(str(total))}}/{total}] {name}")
            self._running[job] = RunningJob(name, log, self._bars.add_task(name, total=None), now, now + LINE_SECONDS)

    def finish(self, job: int) -> None:
        with self._drawing:
            if running := self._running.pop(job, None):
                self._bars.remove_task(running.bar)

    def close(self) -> None:
        with self._drawing:
            self._closed.set()
            self._running.clear()
            if self._console.is_interactive:
                self._bars.stop()

    def _poll(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with self._drawing:
                for running in self._running.values():
                    self._update(running)

    def _update(self, running: RunningJob) -> None:
        percent = Journal.read(running.log).percent if running.log else None
        if self._console.is_interactive:
            # A bar with no total sweeps to and fro, and a full one would stop its clock.
            total = None if percent is None else 100
            self._bars.update(running.bar, total=total, completed=min(percent or 0, 99), refresh=True)
        elif time.monotonic() >= running.line_due:
            running.line_due += LINE_SECONDS
            state = "still running" if percent is None else f"{percent}%"
            self.print(f"    {running.name}: {state} after {time.monotonic() - running.started:.0f} s")
