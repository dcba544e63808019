"""The report as a workbook, and then the review's figures, states, health, episodes, events and fleets."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

import polars as pl

from scripts.formats.packed import read_packed
from scripts.formats.records import read_json
from scripts.formats.workbooks import MOST_ROWS, add_sheets, new_workbook
from scripts.plant.model.contract import Contract
from scripts.plant.model.local_time import wall_times
from scripts.plant.model.summaries import Review
from scripts.plant.review.tables import STATES, SUMMARY
from scripts.reporting.document import Document
from scripts.reporting.document_sheet import ReportSheet
from scripts.reporting.prose import moment
from scripts.workflow import journal
from scripts.workflow.job import Job, run

LONGEST_NAME = 31  # of a sheet
FOR_PEOPLE = {"availability_pct": "data_coverage_pct"}  # which an engineer would take for uptime
HEALTH = [
    "availability_pct",
    "longest_hole_min",
    "longest_stuck_min",
    "spikes",
    "bad_readings",
    "readings_low",
    "readings_high",
]


@dataclass(frozen=True)
class Fitted:
    table: pl.DataFrame
    note: str | None = None  # of what it has no room for


def by_period(path: str) -> pl.DataFrame:
    """With `start` as the clocks showed it, and their offset beside it, since a workbook's dates have none."""
    table = pl.read_parquet(path)
    start = pl.col("start").str.extract_groups(r"^(?<start>.*?)(?<utc_offset>[-+][\d:]+)$").struct.unnest()
    named = [name for name in ("event", "period", "shift") if name in table.columns]
    first = table.select(*named, start).with_columns(pl.col("start").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f"))
    rest = table.drop(*named, "start")
    if "total" in rest.columns:
        total_unit = rest.drop_in_place("total_unit")
        rest.insert_column(rest.get_column_index("total") + 1, total_unit)
    return first.hstack(rest)


def fitted(table: pl.DataFrame, file: str) -> Fitted:
    """The months come first. Of too many rows, the months and then the newest are kept."""
    table = table.sort(pl.col("period").cast(pl.Enum(["whole", "month", "day", "shift"])), maintain_order=True)
    if len(table) <= MOST_ROWS:
        return Fitted(table)
    is_month = pl.col("period").is_in(["whole", "month"])
    newest = table.sort(is_month, "start", descending=True).with_columns(is_month=is_month).row(MOST_ROWS, named=True)
    is_later = pl.col("start") > newest["start"]
    kept = table.filter(is_month & is_later if newest["is_month"] else is_month | is_later)
    room = f"Excel has room for only {len(kept):,} of {len(table):,} rows: the months, then the newest."
    return Fitted(kept, f"{room} Set period, or read {file}.")


def own_sheets(job: Job) -> dict[str, Fitted]:
    """The user's events and fleets. A sheet's name is short, so one that is cut is numbered."""
    sheets = {"Events": fitted(by_period(*job.input.event_totals), "events.csv")} if job.input.events else {}
    tables = [("Event", path) for path in job.input.events] + [("Fleet", path) for path in job.input.fleets]
    for number, (kind, path) in enumerate(tables, 1):
        table, name = pl.read_parquet(path), f"{kind} {Path(path).stem}"
        table = table.with_columns(pl.selectors.datetime().dt.replace_time_zone(None))
        note = f"Excel has room for only the newest {MOST_ROWS:,} of {len(table):,} rows. Read its CSV file."
        own = Fitted(table) if len(table) <= MOST_ROWS else Fitted(table.sort("start").tail(MOST_ROWS), note)
        sheets[name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 5]}~{number}"] = own
    return sheets


def health(job: Job) -> pl.DataFrame:
    """The sensors that need attention, and then the rest."""
    tags = pl.read_parquet(job.input.tags)
    verdicts = pl.read_parquet(job.input.health).select("tag", "rank", "problem", "reason")
    table = tags.join(verdicts, on="tag", how="left", maintain_order="left").sort(
        "rank", nulls_last=True, maintain_order=True
    )
    return table.select("rank", "tag", "description", "unit", "kind", "problem", "reason", *HEALTH)


def episodes(job: Job, zone: str) -> pl.DataFrame:
    table = pl.read_parquet(job.input.episodes)
    hours = (pl.col("end") - pl.col("start")).dt.total_hours(fractional=True)
    when = table.select("episode", wall_times(table["start"], zone), wall_times(table["end"], zone), hours=hours)
    return when.hstack(
        table.select(
            "confidence",
            "what",
            "sequence",
            "looks_like",
            "repeat_of",
            "label",
            "suggested_label",
            "ended_by",
            "peak_score",
            "tags",
        )
    )


def meanings() -> dict[str, str]:
    """Of the figures in Summary and States. Those that share one stand together."""
    columns = {**SUMMARY.columns, **STATES.columns, **SUMMARY.columns}  # in Summary's order, and in its words
    figures = {
        FOR_PEOPLE.get(name, name): column.meaning for name, column in columns.items() if column.type.is_numeric()
    }
    return {", ".join(names): meaning for meaning, names in groupby(figures, figures.__getitem__)}


def about(plant: Contract, review: Review, sheets: Mapping[str, Fitted]) -> pl.DataFrame:
    def when(time: datetime) -> str:
        return moment(time, seconds=bool(time.second))

    facts = {
        "Plant": plant.plant,
        "Reviewed": f"{when(review.start)} up to {when(review.end)}",
        "Time zone": review.timezone,
        "Running when": review.running_when,
        **{f"Sheet {name}": sheet.note for name, sheet in sheets.items()},
    }
    return pl.DataFrame(list((facts | meanings()).items()), ["item", "meaning"], orient="row").drop_nulls()


def main(job: Job) -> None:
    plant, review = Contract.read(job.input.contract), read_json(job.input.review, Review)
    long = {
        "Summary": fitted(by_period(job.input.summary), "summary.csv"),
        "States": fitted(by_period(job.input.states), "states.csv"),
    }
    sheets, own = {name: sheet.table for name, sheet in long.items()}, own_sheets(job)
    sheets |= {
        "Sensor health": health(job),
        "Episodes": episodes(job, review.timezone),
        **{name: sheet.table for name, sheet in own.items()},
        "About": about(plant, review, long | own),
    }
    with new_workbook(job.output.workbook) as book:
        report = ReportSheet(book)
        report.write(read_packed(job.input.overview, Document))
        add_sheets(book, {name: table.rename(FOR_PEOPLE, strict=False) for name, table in sheets.items()})
        report.write_plotted()
    for name, sheet in (long | own).items():
        if sheet.note:
            journal.remark(
                f"the sheet {name} has only its newest rows, since Excel allows no more", job.output.workbook
            )


if __name__ == "__main__":
    run(main)
