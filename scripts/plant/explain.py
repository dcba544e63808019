"""Keep the decode plan of the first capture. The others differ only in their size."""

import shutil

from scripts.common.job import Job, run


def main(job: Job) -> None:
    shutil.copyfile(job.input.plans[0], job.output.plan)


if __name__ == "__main__":
    run(main)
