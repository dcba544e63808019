"""Build everything a second time, from nothing and in another folder, and compare the bytes."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import yaml

from scripts.errors import Refusal
from scripts.formats.files import write_csv
from scripts.workflow.job import Job, run
from scripts.workflow.nested import snakemake_in
from scripts.workflow.terminal import say

FILE_SETTINGS = ("conditions_names",)


def checksum(path: Path) -> str:
    """Of a file, or of a folder's files and their names."""
    if path.is_dir():
        listing = "".join(
            f"{child.name} {checksum(child)}\n" for child in sorted(path.iterdir()) if child.name[0] != "."
        )
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compare(files: list[str], first: Path, second: Path) -> pl.DataFrame:
    rows = [(name, checksum(first / name), checksum(second / name)) for name in files]
    table = pl.DataFrame(rows, schema=["file", "first_sha256", "second_sha256"], orient="row")
    return table.with_columns(identical=pl.col("first_sha256") == pl.col("second_sha256"))


def main(job: Job) -> None:
    with tempfile.TemporaryDirectory(dir=".snakemake") as scratch:
        folder = Path(scratch).resolve()
        files = {name: str(Path(path).resolve()) for name in FILE_SETTINGS if (path := job.params.settings[name])}
        (folder / "raw").symlink_to(Path("raw").resolve())
        (folder / "config.yaml").write_text(yaml.safe_dump(job.params.settings | files))
        second = subprocess.run(snakemake_in(folder, job.threads), capture_output=True, text=True)
        if second.returncode:
            raise Refusal(f"the second build failed:\n{second.stderr[-2000:]}")
        table = compare(list(job.input.built), Path(), folder)
    differing = table.filter(~pl.col("identical"))["file"]
    if len(differing):
        raise Refusal(
            f"the two builds differ in {', '.join(differing)}. If raw/ changed meanwhile or a result was edited, "
            "run it again with --forceall."
        )
    write_csv(table, job.output.checksums)
    say(f"all {len(table)} files are byte-identical in two builds: {job.output.checksums}")


if __name__ == "__main__":
    run(main)
