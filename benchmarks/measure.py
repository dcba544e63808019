"""Time a command, and watch the memory of all its processes together."""

import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    output: str
    cpu_seconds: float  # of every process that was waited for. Zero on Windows


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, {psutil.virtual_memory().total / 2**30:.0f} GiB"


def tree_mb(pid: int) -> float:
    """The resident memory of a process and its descendants."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total / 1e6


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(command: Sequence[str | Path], cwd: Path | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        started, cpu_before, peak = time.perf_counter(), children_cpu_seconds(), 0.0
        process = subprocess.Popen(command, cwd=cwd, stdout=output, stderr=output)
        while process.poll() is None:
            peak = max(peak, tree_mb(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        said = output.read()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{said[-3000:]}")
    return Cost(seconds, peak, said, children_cpu_seconds() - cpu_before)
