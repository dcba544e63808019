"""Run this workflow again, in another folder."""

import os
import subprocess
import sys
from pathlib import Path

from scripts.errors import Refusal
from scripts.workflow.folders import CONFIG_VARIABLE, RAW_VARIABLE, ROOT

SHOWN_LINES = 10


def snakemake_in(folder: Path, cores: int) -> list[str]:
    return [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "-d", str(folder), f"-c{cores}"]


def environment_with(variables: dict[str, str]) -> dict[str, str]:
    """For a run in another folder, which has its own settings."""
    return os.environ | {CONFIG_VARIABLE: ""} | variables


def build_in(folder: Path, cores: int, name: str, raw: Path | None = None) -> None:
    """Build `all` there, from `raw` if that is given. A link to it would need special rights on Windows."""
    elsewhere = {RAW_VARIABLE: os.path.relpath(raw.absolute(), folder.resolve())} if raw else {}
    build = subprocess.run(snakemake_in(folder, cores), env=environment_with(elsewhere), capture_output=True, text=True)
    if build.returncode:
        raise Refusal("\n".join([f"{name} failed. It ended:", *build.stderr.splitlines()[-SHOWN_LINES:]]))
