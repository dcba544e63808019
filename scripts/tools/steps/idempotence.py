"""Build everything a second time, from nothing and in another folder, and compare the bytes."""

import signal
import tempfile
from pathlib import Path

import polars as pl
import yaml

from scripts.errors import Refusal
from scripts.formats.files import write_csv
from scripts.formats.records import write_text
from scripts.tools.checksums import checksum
from scripts.workflow.folders import STATE
from scripts.workflow.job import Job, run
from scripts.workflow.journal import remark
from scripts.workflow.nested import build_in

FILE_SETTINGS = (
    "conditions_names",
    "conditions_sensors",
)


def compare(files: list[str], first: Path, second: Path) -> pl.DataFrame:
    rows = [(name, checksum(first / name), checksum(second / name)) for name in files]
    table = pl.DataFrame(rows, schema=["file", "first_sha256", "second_sha256"], orient="row")
    return table.with_columns(identical=pl.col("first_sha256") == pl.col("second_sha256"))


def main(job: Job) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # so that Ctrl-C leaves no scratch folder
    with tempfile.TemporaryDirectory(dir=STATE) as scratch:
        folder = Path(scratch).resolve()
        files = {name: str(Path(path).resolve()) for name in FILE_SETTINGS if (path := job.params.settings[name])}
        write_text(yaml.safe_dump(job.params.settings | files), folder / "config.yaml")
        build_in(folder, job.threads, "the second build", raw=Path("raw"))
        table = compare(list(job.input.built), Path(), folder)
    differing = table.filter(~pl.col("identical"))["file"]
    if len(differing):
        raise Refusal(
            f"the two builds differ in {', '.join(differing)}. If raw/ changed meanwhile or a result was edited, "
            "run it again with --forceall."
        )
    write_csv(table, job.output.checksums)
    remark(f"all {len(table)} files are byte-identical in two builds", job.output.checksums)


if __name__ == "__main__":
    run(main)
