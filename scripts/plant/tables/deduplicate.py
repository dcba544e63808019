"""Give every reading its place: in the tidy table, in quarantine with a reason, or in the count of duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_parquet
from scripts.formats.parquet import parts_to
from scripts.formats.records import write_json
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.limits import severity
from scripts.plant.model.readings import MESSAGES, READINGS
from scripts.plant.model.summaries import Counts
from scripts.plant.tables.arrival import arrivals, read_messages, runs
from scripts.plant.tables.repeats import scan_numbered, sort_out
from scripts.workflow.job import Job, run

OF_MESSAGE = ["server_time", "received_at", "seq", "is_historical"]
TIDY = ["tag", "value", "status", "event_time", *OF_MESSAGE]
QUARANTINE = [*TIDY, "reason", "file", "line", "value_text", "time_text", "regime", "sample_time"]
CONFLICT = "conflict"
UNTIMELY = ["unreadable event time", "outside collection window"]
REMEDIES = {
    "out of range": "Widen `unit_ranges` or `tag_ranges` if the values are right.",
    "outside collection window": "Check the birth's clock, or raise `clock_slack_minutes` if the collector's was out.",
    "undeclared tag": "Check that the birth belongs to this telemetry.",
    "another plant": "Add that plant's birth, and choose it with the setting `plant`.",
}


@dataclass(frozen=True)
class Outcome:
    """What became of the sound readings, once the tidy ones are written."""

    arrivals: pl.DataFrame
    conflicts: list[pl.DataFrame]
    duplicates: int


def write_tidy(sound_files: Sequence[str], messages: pl.DataFrame, plant: Contract, path: str) -> Outcome:
    schema = pl.Schema({name: (READINGS | MESSAGES)[name] for name in TIDY} | {"tag": plant.tag_type})
    of_message = messages.select(OF_MESSAGE)
    tidy_runs, conflicts, duplicates = [], [], 0
    with parts_to(path, schema) as append:
        for stretch in sort_out(sound_files, messages, plant):
            append(stretch.tidy.hstack(of_message[stretch.tidy["message"]]))
            tidy_runs.append(runs(stretch.tidy))
            conflicts.append(stretch.conflicts.with_columns(reason=pl.lit(CONFLICT)))
            duplicates += stretch.duplicates
    return Outcome(arrivals(pl.concat(tidy_runs), messages), conflicts, duplicates)


def quarantine(set_aside: Sequence[pl.DataFrame], messages: pl.DataFrame) -> pl.DataFrame:
    """The readings that were set aside, in reading order, each with where it stands."""
    as_text = (part.cast({"tag": pl.String, "status": pl.String}) for part in set_aside)
    readings = pl.concat(as_text, how="diagonal").sort("message", maintain_order=True)
    of_message = messages.select(*OF_MESSAGE, "file", "line", "regime", "newest")[readings["message"]]
    # A reading whose own time is unusable most likely belongs to the sample that the rest of its message carries.
    sample_time = pl.when(pl.col("reason").is_in(UNTIMELY)).then("newest").otherwise("event_time")
    return readings.hstack(of_message).with_columns(sample_time=sample_time).select(QUARANTINE)


def counts(
    headers: Sequence[Header], messages: pl.DataFrame, outcome: Outcome, quarantined: pl.DataFrame, rejected_lines: int
) -> Counts:
    reasons = quarantined["reason"].value_counts().sort("count", "reason", descending=[True, False])
    sound = int(messages["sound"].cast(pl.Int64).sum())  # conflicts are among them
    return Counts(
        files=len({header.file for header in headers}),
        collectors=messages["collector"].drop_nulls().n_unique(),
        messages=sum(header.telemetry_messages for header in headers),
        replayed_messages=int(messages["is_historical"].sum()),
        births=sum(header.birth_messages for header in headers),
        export_rows=sum(header.rows for header in headers),
        export_empty_cells=sum(header.empty_cells for header in headers),
        ignored_columns=sorted({name for header in headers for name in header.ignored_columns}),
        other_messages=sum(header.other_messages for header in headers),
        readings=sound + len(quarantined.filter(pl.col("reason") != CONFLICT)),
        uncertain=quarantined.select(severity("Uncertain").sum()).item(),
        bad=quarantined.select(severity("Bad").sum()).item(),
        quarantined=len(quarantined),
        duplicates=outcome.duplicates,
        tidy=int(outcome.arrivals["readings"].sum()),
        rejected_lines=rejected_lines,
        quarantined_by_reason=dict(reasons.iter_rows()),
    )


def why_nothing_is_sound(first_file: Header, messages: pl.DataFrame, refused: pl.DataFrame) -> str:
    if refused.is_empty():
        damage = f" ({first_file.first_rejection})" if first_file.first_rejection else ""
        return (
            f"{first_file.file}: there is a birth but no telemetry{damage}. "
            "Collect for longer, while the plant is publishing."
        )
    reason = refused["reason"].mode().sort()[0]
    rows = refused.filter(reason=reason)
    file, line = messages.select("file", "line").row(rows["message"][0])
    return (
        f"{file}: all {len(refused):,} readings were quarantined, {len(rows):,} of them as `{reason}` "
        f"(first on line {line}). {REMEDIES.get(reason, 'Check what stands on that line.')}"
    )


def main(job: Job) -> None:
    plant, headers = Contract.read(job.input.contract), read_headers(job.input.headers)
    plant.require_tags("tag_ranges", job.params.settings["tag_ranges"])
    messages = read_messages(job.input.messages, plant)
    refused = pl.concat(scan_numbered(job.input.refused, messages)).collect()
    if not messages["sound"].sum():
        raise Refusal(why_nothing_is_sound(headers[0], messages, refused))

    outcome = write_tidy(job.input.sound, messages, plant, job.output.tidy)
    quarantined = quarantine([refused, *outcome.conflicts], messages)
    rejected = pl.read_parquet(job.input.rejected, glob=False)
    write_parquet(outcome.arrivals, job.output.arrivals)
    write_parquet(quarantined, job.output.quarantine)
    write_parquet(rejected, job.output.rejected)
    write_json(counts(headers, messages, outcome, quarantined, len(rejected)), job.output.counts)


if __name__ == "__main__":
    run(main)
