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


def build_in(folder: Path, cores: int, name: str, raw: Path | None = None) -> None:
    """Build `all` there, from `raw` if that is given. A link to it would need special rights on Windows."""
    elsewhere = {RAW_VARIABLE: os.path.relpath(raw.absolute(), folder.resolve())} if raw else {}
    environment = os.environ | elsewhere | {CONFIG_VARIABLE: ""}  # the folder has its own settings
    build = subprocess.run(snakemake_in(folder, cores), env=environment, capture_output=True, text=True)
    if build.returncode:
        raise Refusal("\n".join([f"{name} failed. It ended:", *build.stderr.splitlines()[-SHOWN_LINES:]]))
