"""Show the validation gate at work: clean readings from the capture, five of them broken on purpose."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import polars as pl

from scripts.formats.files import write_csv
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.birth import Birth
from scripts.plant.model.headers import read_headers
from scripts.plant.model.limits import plausible_ranges
from scripts.plant.model.readings import SAMPLE, TEXT
from scripts.plant.model.tag_table import TagTable
from scripts.plant.tables.validate_readings import Validation, validate
from scripts.units import SECOND
from scripts.workflow.job import Job, run, typed

LATEST = datetime(9000, 1, 1, tzinfo=UTC)


def break_five(clean: pl.DataFrame, birth: Birth, settings: Validation) -> pl.DataFrame:
    """Copies of clean rows, each with one fault. Where no range or window applies, the fault is a grosser one."""
    ranges = plausible_ranges(birth.tags, settings.unit_ranges, settings.tag_ranges)
    capped = [(name, high) for name, (_, high) in ranges.items() if high is not None]
    excess = {"tag": capped[0][0], "value": capped[0][1] + abs(capped[0][1]) + 1} if capped else {"value": float("inf")}
    closes = clean["closes"].sort()[-1]
    later = closes and datetime.fromtimestamp(min(closes / SECOND, LATEST.timestamp()), UTC) + timedelta(days=366)
    faults: dict[str, Mapping[str, object]] = {
        "undeclared tag": {"tag": "undeclared_" + max((tag.name for tag in birth.tags), key=len)},
        "out of range": excess,
        "missing value": {"value": None},
        "unknown status": {"status": "Excellent"},
        "another year" if later else "no event time": {"event_time": later},
    }
    rows = [
        clean.row(index % len(clean), named=True) | dict(change) | {"broken_on_purpose": fault}
        for index, (fault, change) in enumerate(faults.items())
    ]
    return pl.DataFrame(rows, schema=clean.schema)


def gate(sample: pl.DataFrame, births: list[Birth], table: TagTable, settings: Validation) -> pl.DataFrame:
    """Empty for a plant that has only states of words, and so no sample."""
    birth = next((birth for birth in births if birth.id in sample["birth"].head(1)), births[0])
    nothing = dict.fromkeys(["broken_on_purpose", "value_text", "fault", "state"], pl.lit(None, TEXT))
    clean, birth = sample.filter(birth=birth.id).with_columns(**nothing), table.applied_to(birth)
    rows = validate(pl.concat([break_five(clean, birth, settings), clean]) if len(clean) else clean, birth, settings)
    return rows.select(
        pl.col("broken_on_purpose").cast(pl.String),
        pl.col("reason").cast(pl.String).alias("caught_by"),
        pl.col("reason").is_null().alias("passed"),
        *["tag", "value", "status", "event_time"],
    ).with_row_index("row")


def main(job: Job) -> None:
    settings = typed(Validation, job.params.settings)
    births = [entry.birth for header in read_headers(job.input.headers) for entry in header.births]
    sample = next(filter(len, (pl.read_parquet(path, glob=False) for path in job.input.samples)), SAMPLE.to_frame())
    table = read_tag_tables(job.input.tags, settings.decimal_mark)
    write_csv(gate(sample, births, table, settings), job.output.gate)


if __name__ == "__main__":
    run(main)
