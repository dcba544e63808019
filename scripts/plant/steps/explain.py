"""The decode query's plan, as written and as Polars runs it."""

from scripts.formats.records import write_text
from scripts.plant.ingest.decode_query import query
from scripts.workflow.job import Job, run


def main(job: Job) -> None:
    decoding = query(b"")
    plans = f"AS WRITTEN\n{decoding.explain(optimized=False)}\n\nAS RUN\n{decoding.explain()}\n"
    write_text(plans, job.output.plan)


if __name__ == "__main__":
    run(main)
