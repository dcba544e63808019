"""Keep the first arrival of each (tag, event_time), say how late it was, and account for every other reading."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_json, write_parquet
from scripts.formats.parquet import PART_ROWS, parts_to
from scripts.plant.model.contract import Contract, require_tags
from scripts.plant.model.limits import severity
from scripts.plant.model.readings import MESSAGES, READINGS, read_headers
from scripts.plant.tables.arrival import read_messages
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import progress

OF_MESSAGE = ["server_time", "received_at", "seq", "is_historical"]
TIDY = ["tag", "value", "status", "event_time", *OF_MESSAGE]
ARRIVALS = ["file", "line", "collector", "regime", "server_time", "received_at", "received_plant", "is_historical"]
QUARANTINE = [*TIDY, "reason", "file", "line", "value_text", "time_text", "regime", "sample_time"]
REMEDIES = {
    "out of range": "Widen `unit_ranges` or `tag_ranges` if the values are right.",
    "outside collection window": "Check the birth's clock, or raise `clock_slack_minutes` if the collector's was out.",
    "undeclared tag": "Check that the birth belongs to this telemetry.",
    "another plant": "Add that plant's birth, and choose it with the setting `plant`.",
}


@dataclass(frozen=True)
class Sorted:
    """A stretch of event time. Each of its sound readings is in one of these tables, or is a duplicate."""

    tidy: pl.DataFrame
    conflicts: pl.DataFrame
    duplicates: int


def scan(paths: Sequence[str], messages: pl.DataFrame) -> list[pl.LazyFrame]:
    """Each part's readings, with `message` counted through all parts."""
    firsts = messages["part"].search_sorted(pl.Series(range(len(paths)), dtype=pl.Int32), side="left")
    return [
        pl.scan_parquet(path, glob=False).with_columns(pl.col("message") + first)
        for path, first in zip(paths, firsts, strict=True)
    ]


def stretches(paths: Sequence[str], messages: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    """The sound readings in arrival order, for one stretch of event time after another. Repeats share a stretch."""
    timed = messages.select("part", "sound", "oldest", "newest").drop_nulls()
    ends = (
        timed.sort("newest").group_by(pl.col("sound").cast(pl.Int64).cum_sum() // PART_ROWS).agg(pl.col("newest").max())
    )
    ranges = timed.group_by("part").agg(pl.col("oldest").min(), pl.col("newest").max()).sort("part").rows()
    parts, start = scan(paths, messages), None
    for end in ends["newest"].unique().sort():
        inside = pl.col("event_time").is_between(start, end, closed="right") if start else pl.col("event_time") <= end
        yield pl.concat(
            parts[part].filter(inside)
            for part, oldest, newest in ranges
            if oldest <= end and (not start or newest > start)
        )
        start = end


def deduplicate(sound: pl.DataFrame) -> Sorted:
    """`sound` is in arrival order, with `tag` an enum. `seq` plays no part: it wraps, and a repeat gets a new one."""
    time, tag, value = (sound[name].to_physical().to_numpy() for name in ("event_time", "tag", "value"))
    changes = np.r_[True, np.diff(time) != 0]
    moment = np.unique(time[changes], return_inverse=True)[1].repeat(np.diff(np.flatnonzero(changes), append=len(time)))
    key = moment * (int(tag.max()) + 1) + tag
    order = np.argsort(key, kind="stable")
    first = np.r_[True, np.diff(key[order]) != 0]
    kept, repeats = order[first], order[~first]
    firsts_before = np.flatnonzero(~first) - np.arange(len(repeats))
    conflicts = repeats[value[repeats] != value[kept[firsts_before - 1]]]
    return Sorted(sound[kept], sound[conflicts], len(repeats) - len(conflicts))


def sort_out(paths: Sequence[str], messages: pl.DataFrame, plant: Contract) -> Iterator[Sorted]:
    types = pl.col("tag").cast(plant.tag_type), pl.col("status").cast(READINGS["status"])
    return (deduplicate(stretch.with_columns(types).collect().rechunk()) for stretch in stretches(paths, messages))


def runs(tidy: pl.DataFrame) -> pl.DataFrame:
    """A row for each run of tidy rows that share a message and an event time."""
    starts = tidy.select(
        ((pl.col("message").diff() != 0) | (pl.col("event_time").to_physical().diff() != 0)).fill_null(True)
    )
    first = starts.to_series().arg_true()
    return tidy.select("message", "event_time")[first].with_columns(
        readings=pl.Series(np.diff(first, append=len(tidy)), dtype=pl.Int64)
    )


def arrivals(runs: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    behind = (pl.col("frontier") - pl.col("event_time")).dt.total_microseconds().clip(0).fill_null(0) / 60e6
    table = runs.hstack(messages.select(*ARRIVALS, "frontier")[runs["message"]])
    return table.select(
        "event_time", "readings", *ARRIVALS, lateness_min=pl.when(pl.col("collector").is_not_null()).then(behind)
    )


def quarantine(refused: list[pl.DataFrame], messages: pl.DataFrame) -> pl.DataFrame:
    table = pl.concat((part.cast({"tag": pl.String, "status": pl.String}) for part in refused), how="diagonal")
    table = table.sort("message", maintain_order=True)
    # A reading whose own time is unusable most likely belongs to the sample that the rest of its message carries.
    untimely = pl.col("reason").is_in(["unreadable event time", "outside collection window"])
    table = table.hstack(messages.select(*OF_MESSAGE, "file", "line", "regime", "newest")[table["message"]])
    return table.with_columns(sample_time=pl.when(untimely).then("newest").otherwise("event_time")).select(QUARANTINE)


def counts(
    messages: pl.DataFrame, refused: pl.DataFrame, headers: list[dict[str, Any]], **found: int
) -> dict[str, Any]:
    kinds = sum((Counter(header["messages"]) for header in headers), Counter[str]())
    reasons = refused["reason"].value_counts().sort("count", "reason", descending=[True, False])
    return {
        "files": len({header["file"] for header in headers}),
        "collectors": messages["collector"].drop_nulls().n_unique(),
        "messages": kinds["telemetry"],
        "replayed_messages": messages["is_historical"].sum(),
        "births": kinds["birth"],
        "export_rows": kinds["rows"],
        "export_empty_cells": kinds["empty_cells"],
        "ignored_columns": sorted({name for header in headers for name in header["ignored_columns"]}),
        "other_messages": kinds["other"],
        "readings": int(messages["sound"].cast(pl.Int64).sum()) + len(refused.filter(pl.col("reason") != "conflict")),
        "uncertain": refused.select(severity("Uncertain").sum()).item(),
        "bad": refused.select(severity("Bad").sum()).item(),
        "quarantined": len(refused),
        **found,
        "quarantined_by_reason": dict(reasons.iter_rows()),
    }


def require_sound(messages: pl.DataFrame, refused: pl.DataFrame, headers: list[dict[str, Any]]) -> None:
    if messages["sound"].sum():
        return
    if refused.is_empty():
        damage = headers[0]["first_rejection"]
        raise Refusal(
            f"{headers[0]['file']}: there is a birth but no telemetry{f' ({damage})' if damage else ''}. "
            "Collect for longer, while the plant is publishing."
        )
    reason = refused["reason"].mode().sort()[0]
    rows = refused.filter(reason=reason)
    file, line = messages.select("file", "line").row(rows["message"][0])
    raise Refusal(
        f"{file}: all {len(refused):,} readings were quarantined, {len(rows):,} of them as `{reason}` "
        f"(first on line {line}). {REMEDIES.get(reason, 'Check what stands on that line.')}"
    )


def main(job: Job) -> None:
    plant, headers = Contract.read(job.input.contract), read_headers(job.input.headers)
    require_tags(plant, "tag_ranges", list(job.params.settings["tag_ranges"]))
    messages = read_messages(job.input.messages, plant)
    refused = [pl.concat(scan(job.input.refused, messages)).collect()]
    require_sound(messages, refused[0], headers)
    of_message, found, duplicates = messages.select(OF_MESSAGE), [], 0
    schema = pl.Schema({name: (READINGS | MESSAGES)[name] for name in TIDY} | {"tag": plant.tag_type})
    with parts_to(job.output.tidy, schema) as add:
        for result in progress(sort_out(job.input.sound, messages, plant), "deduplicate"):
            add(result.tidy.hstack(of_message[result.tidy["message"]]))
            found.append(runs(result.tidy))
            refused.append(result.conflicts.with_columns(reason=pl.lit("conflict")))
            duplicates += result.duplicates
    arrived, set_aside = arrivals(pl.concat(found), messages), quarantine(refused, messages)
    rejected = pl.read_parquet(job.input.rejected, glob=False)
    write_parquet(arrived, job.output.arrivals)
    write_parquet(set_aside, job.output.quarantine)
    write_parquet(rejected, job.output.rejected)
    totals = {"duplicates": duplicates, "tidy": int(arrived["readings"].sum()), "rejected_lines": len(rejected)}
    write_json(counts(messages, set_aside, headers, **totals), job.output.counts)


if __name__ == "__main__":
    run(main)
