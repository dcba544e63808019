"""A user's working folder, and Snakemake run in it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from scripts.formats.files import read_csv
from tests import forked

ROOT = Path(__file__).resolve().parents[1]


class Folder:
    """Its builds run in one process, unless it is for `whole` ones, which start as a user's do."""

    def __init__(self, path, whole=False):
        self.path, self.whole = path, whole or not forked.IS_POSSIBLE
        (path / "raw").mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
        return path

    def command(self, *arguments, root=ROOT):
        return [sys.executable, "-m", "snakemake", "-s", root / "Snakefile", "-d", self.path, "-c2", *arguments]

    def run(self, *arguments, root=ROOT):
        command = self.command(*arguments, root=root)
        if not self.whole:
            return forked.run(command[3:], has_own_scripts=root != ROOT, timeout=300)
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)

    def build(self, *arguments, root=ROOT):
        result = self.run(*arguments, root=root)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def refusal(self, *arguments, root=ROOT):
        """The short message with which the run must end."""
        result = self.run(*arguments, root=root)
        assert result.returncode != 0, result.stdout
        assert not re.search("Traceback|RuleException|CalledProcessError", result.stdout), result.stdout
        assert "tagmill: " in result.stdout and "WorkflowError" not in result.stdout, result.stdout
        return ("\n" + result.stdout).rpartition("\ntagmill: ")[2].strip()

    def planned(self, *arguments, root=ROOT):
        """The jobs that a dry run lists, as `rule` or `rule:wildcard`."""
        return self.jobs(self.build("-n", *arguments, root=root))

    @staticmethod
    def jobs(output):
        """Those that a dry run lists, or that a build starts."""
        listed = re.findall(r"^rule (\w+):\n(?:    wildcards: \w+=(.*)\n)?", output, re.MULTILINE)
        started = re.findall(r"^\[ *\d+/\d+\] (\w+) ?(.*)", output, re.MULTILINE)
        return {f"{rule}:{wildcard}" if wildcard else rule for rule, wildcard in listed + started}

    def reasons(self, *arguments, root=ROOT):
        """Why a dry run would run each rule."""
        listed = r"^rule (\w+):\n(?:    wildcards: .*\n)?    reason: (.*)"
        return dict(re.findall(listed, self.build("-n", *arguments, root=root), re.MULTILINE))

    def read(self, name):
        readers = {".parquet": pl.read_parquet, ".csv": read_csv, ".json": lambda path: json.loads(path.read_bytes())}
        return readers.get(Path(name).suffix, Path.read_text)(self.path / name)

    def results(self):
        """Every table and report, by name."""
        paths = [*self.path.glob("results/**/*"), *self.path.glob("processed/*.*"), self.path / "REPORT.md"]
        return {
            str(path.relative_to(self.path)): path.read_bytes()
            for path in paths
            if path.is_file() and path.name[0] != "."
        }
