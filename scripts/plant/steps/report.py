"""Write REPORT.md: the report on a stream in the birth format, and for any other plant the one for a manager."""

from scripts.formats.packed import read_packed
from scripts.formats.records import write_text
from scripts.plant.report.stream import stream_report
from scripts.reporting.document import Document
from scripts.reporting.rendering import render
from scripts.workflow.job import Job, run

LINKS = {"results/report.html": "the charts", "results/review.xlsx": "every tag's figures"}


def report_for_a_manager(job: Job) -> str:
    links = LINKS if job.params.settings["page"] else {}
    return render(job.input.template, {"document": read_packed(job.input.overview, Document), "links": links})


def main(job: Job) -> None:
    write_text(stream_report(job) if job.params.settings["of_stream"] else report_for_a_manager(job), job.output.report)


if __name__ == "__main__":
    run(main)
