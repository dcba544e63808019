"""The decode query's plan, as written and as Polars runs it."""

from pathlib import Path

from scripts.plant.ingest.decode import readings
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    query = readings(b"")
    plans = f"AS WRITTEN\n{query.explain(optimized=False)}\n\nAS RUN\n{query.explain()}\n"
    Path(job.output.plan).write_text(plans, encoding="utf-8")


if __name__ == "__main__":
    run(main)
