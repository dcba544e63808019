"""The tags, units, analysers, sample interval and clock that the births declare, and how each source was read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields

import polars as pl

from scripts.formats.files import write_csv
from scripts.formats.records import write_text
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.merging import merge, topics_of
from scripts.plant.model.read_as import ExportRow, account
from scripts.plant.model.topics import Topic
from scripts.reporting.prose import listed
from scripts.workflow import journal
from scripts.workflow.job import Job, run

SHOWN = 3


def exports_table(headers: Sequence[Header]) -> pl.DataFrame:
    rows = [
        ExportRow(
            file=header.file,
            rows=header.rows,
            tags=len(header.births[0].birth.tags),
            utc_assumed=any(table.zone_source == "assumed" for table in header.read_as),
            read_with=account(header.read_as),
            columns_not_read="; ".join(dict.fromkeys(header.ignored_columns)),
        )
        for header in headers
        if header.read_as
    ]
    return pl.DataFrame(map(astuple, rows), [field.name for field in fields(ExportRow)], orient="row")


def topics_table(topics: Mapping[str, Topic]) -> pl.DataFrame:
    rows = [(name, each.messages, each.readings, each.time_from, each.is_ignored) for name, each in topics.items()]
    return pl.DataFrame(rows, ["topic", "messages", "readings", "time_from", "ignored"], orient="row")


def remarks(topics: Mapping[str, Topic], patterns: Sequence[str]) -> Iterator[str]:
    for name in [name for name, topic in topics.items() if topic.was_renamed][:SHOWN]:
        entry = json.dumps({name: {"name": topics[name].names}})
        yield f"the first tags of {name} may blend its series, which showed only later. Add {entry} to `mqtt_tags`"
    used = {pattern for topic in topics.values() for pattern in topic.patterns}
    if unused := [f"`{pattern}`" for pattern in patterns if pattern not in used]:
        yield f"no topic matches {listed(unused, SHOWN)} in `mqtt_tags`. These came"


def main(job: Job) -> None:
    headers, settings = read_headers(job.input.headers), job.params.settings
    table = read_tag_tables(job.input.tags, settings["decimal_mark"])
    contract = merge(headers, table, settings["plant"], settings["sample_interval_seconds"])
    write_text(contract.model_dump_json(indent=1) + "\n", job.output.contract)
    write_csv(exports_table(headers), job.output.exports)
    write_csv(topics_table(topics := topics_of(headers)), job.output.topics)
    for remark in remarks(topics, [entry["pattern"] for entry in settings["mqtt_tags"]]):
        journal.remark(remark, job.output.topics)


if __name__ == "__main__":
    run(main)
