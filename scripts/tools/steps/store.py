"""Copy each result to where the storage plugin uploads it from."""

import shutil
from pathlib import Path

from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    for source, target in zip(job.input, job.output, strict=True):
        if Path(source).is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            shutil.copyfile(source, target)


if __name__ == "__main__":
    run(main)
