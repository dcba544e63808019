"""The tags, units, analysers, sample interval and clock that the births declare, and how each source was read."""

import json
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from scripts.formats.records import write_text
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.merging import merge, topics_of
from scripts.plant.model.read_as import ExportRow, account
from scripts.plant.model.tables import EXPORTS, TOPICS
from scripts.plant.model.topics import Topic
from scripts.plant.tables.topic_checks import remarks, require_stated_fields
from scripts.workflow import journal
from scripts.workflow.job import Job, run


def exports_table(headers: Sequence[Header], facts: Collection[str]) -> pl.DataFrame:
    rows = [
        ExportRow(
            file=header.file,
            rows=header.rows,
            tags=sum(tag.name not in facts for tag in header.births[0].birth.tags),
            utc_assumed=any(table.zone_source == "assumed" for table in header.read_as),
            read_with=account(header.read_as),
            columns_not_read="; ".join(dict.fromkeys(header.ignored_columns)),
            encoding=header.read_as[0].encoding,
            facts="; ".join(f"{tag}: {entry}" for tag, entry in header.constants.items() if tag in facts),
        )
        for header in headers
        if header.read_as
    ]
    return EXPORTS.from_records(rows)


def topics_table(topics: Mapping[str, Topic]) -> pl.DataFrame:
    rows = [
        (
            name,
            each.messages,
            each.readings,
            each.time_from,
            json.dumps(each.names) if each.names else None,
            each.is_ignored,
            each.clock_fault,
        )
        for name, each in topics.items()
    ]
    return pl.DataFrame(rows, TOPICS.schema, orient="row")


def main(job: Job) -> None:
    headers, settings = read_headers(job.input.headers), job.params.settings
    table = read_tag_tables(job.input.tags, settings["decimal_mark"], names=job.params.tags)
    require_stated_fields(topics := topics_of(headers), settings["mqtt_tags"])
    contract = merge(headers, table, settings["plant"], settings["sample_interval_seconds"])
    write_text(contract.model_dump_json(indent=1) + "\n", job.output.contract)
    EXPORTS.write(exports_table(headers, set(contract.facts)), job.output.exports_parquet, job.output.exports)
    TOPICS.write(topics_table(topics), job.output.topics_parquet, job.output.topics)
    for remark in remarks(topics, settings["mqtt_tags"]):
        journal.remark(remark, job.output.topics)


if __name__ == "__main__":
    run(main)
