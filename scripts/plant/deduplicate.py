"""Keep the first arrival of each (tag, event_time), say how late it was, and account for every other reading."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from scripts.common.errors import Refusal
from scripts.common.files import read_json, write_json, write_parquet
from scripts.common.job import Job, run
from scripts.plant.contract import Contract, require_tags
from scripts.plant.limits import severity

KEY = ["tag", "event_time"]
MESSAGE = ["file", "line"]
TIDY = ["tag", "value", "status", "event_time", "server_time", "received_at", "seq", "is_historical"]
ARRIVALS = ["file", "line", "collector", "regime", "received_plant", "lateness_min"]
QUARANTINE = [*TIDY, "reason", "file", "line", "value_text", "time_text", "regime", "sample_time"]
REMEDIES = {
    "out of range": "Widen `unit_ranges` or `tag_ranges` if the values are right.",
    "outside collection window": "Check the birth's clock, or raise `clock_slack_minutes` if the collector's was out.",
    "undeclared tag": "Check that the birth belongs to this telemetry.",
    "another plant": "Add that plant's birth, and choose it with the setting `plant`.",
}


@dataclass(frozen=True)
class Sorted:
    """Every reading is in one of these, or is counted in `duplicates`."""

    tidy: pl.DataFrame
    quarantine: pl.DataFrame
    duplicates: int


def collectors(checked: pl.DataFrame) -> dict[str, int]:
    """Number each file's collector. One collector's files follow each other; files that overlap come from two."""
    arrival = pl.col("received_at")
    spans = checked.group_by("file", maintain_order=True).agg(first=arrival.first(), last=arrival.last())
    busy_until: list[datetime] = []
    numbers = {}
    for file, first, last in spans.iter_rows():
        number = next((index for index, until in enumerate(busy_until) if until <= first), len(busy_until))
        busy_until[number : number + 1] = [last]
        numbers[file] = number
    return numbers


def frontiers(checked: pl.DataFrame) -> pl.DataFrame:
    """For each message, its own newest sound event time, and the newest that its collector had accepted before it."""
    return (
        checked.group_by(MESSAGE, maintain_order=True)
        .agg(pl.col("epoch").first(), newest=pl.col("event_time").filter(pl.col("reason").is_null()).max())
        .with_columns(collector=pl.col("file").replace_strict(collectors(checked), return_dtype=pl.Int32))
        .with_columns(era=pl.col("epoch").rle_id().over("collector"))
        .with_columns(frontier=pl.col("newest").cum_max().forward_fill().shift().over("collector", "era"))
        .drop("epoch", "era")
    )


def deduplicate(checked: pl.DataFrame, plant: Contract) -> Sorted:
    """`checked` is in arrival order. `seq` plays no part: it wraps, and a redelivered message gets a new one."""
    regimes = {birth: index for index, regime in enumerate(plant.regimes) for birth in regime.births}
    readings = checked.join(frontiers(checked), on=MESSAGE, how="left", maintain_order="left").with_columns(
        order=pl.int_range(pl.len()), regime=pl.col("birth").replace_strict(regimes, return_dtype=pl.Int32)
    )
    sound = readings.filter(pl.col("reason").is_null()).with_columns(
        first=pl.struct(KEY).is_first_distinct(), conflict=pl.col("value") != pl.col("value").first().over(KEY)
    )
    conflicts = sound.filter("conflict").drop("first", "conflict").with_columns(reason=pl.lit("conflict"))
    behind = (pl.col("frontier") - pl.col("event_time")).dt.total_microseconds()
    tidy = sound.filter("first").with_columns(lateness_min=behind.clip(0).fill_null(0) / 60e6)
    # A reading whose own time is unusable most likely belongs to the sample that the rest of its message carries.
    untimely = pl.col("reason").is_in(["unreadable event time", "outside collection window"])
    quarantine = pl.concat([readings.filter(pl.col("reason").is_not_null()), conflicts]).with_columns(
        sample_time=pl.when(untimely).then("newest").otherwise("event_time")
    )
    return Sorted(
        tidy.sort("event_time", "tag").select(*TIDY, *ARRIVALS),
        quarantine.sort("order").select(QUARANTINE),
        len(sound) - len(tidy) - len(conflicts),
    )


def counts(checked: pl.DataFrame, result: Sorted, headers: list[dict[str, Any]], rejected: int) -> dict[str, Any]:
    messages = sum((Counter(header["messages"]) for header in headers), Counter[str]())
    reasons = result.quarantine["reason"].value_counts().sort("count", "reason", descending=[True, False])
    return {
        "files": len(headers),
        "collectors": len(set(collectors(checked).values())),
        "messages": messages["telemetry"],
        "replayed_messages": checked.filter("is_historical").n_unique(MESSAGE),
        "births": messages["birth"],
        "other_messages": messages["other"],
        "rejected_lines": rejected,
        "readings": len(checked),
        "uncertain": checked.select(severity("Uncertain").sum()).item(),
        "bad": checked.select(severity("Bad").sum()).item(),
        "quarantined": len(result.quarantine),
        "duplicates": result.duplicates,
        "tidy": len(result.tidy),
        "quarantined_by_reason": dict(reasons.iter_rows()),
    }


def why_nothing_is_left(checked: pl.DataFrame, headers: list[dict[str, Any]]) -> str:
    if checked.is_empty():
        damage = headers[0]["first_rejection"]
        return (
            f"{headers[0]['file']}: there is a birth but no telemetry{f' ({damage})' if damage else ''}. "
            "Collect for longer, while the plant is publishing."
        )
    reason = checked["reason"].mode().sort()[0]
    rows = checked.filter(reason=reason)
    return (
        f"{rows['file'][0]}: all {len(checked):,} readings were quarantined, {len(rows):,} of them as `{reason}` "
        f"(first on line {rows['line'][0]}). {REMEDIES.get(reason, 'Check what the plant publishes on that line.')}"
    )


def main(job: Job) -> None:
    plant = Contract.read(job.input.contract)
    require_tags(plant, "tag_ranges", list(job.params.settings["tag_ranges"]))
    headers = [read_json(path) for path in job.input.headers]
    checked = pl.read_parquet(job.input.checked, glob=False)
    if not checked["reason"].has_nulls():
        raise Refusal(why_nothing_is_left(checked, headers))
    result = deduplicate(checked, plant)
    rejected = pl.read_parquet(job.input.rejected, glob=False)
    write_parquet(result.tidy.select(TIDY), job.output.tidy)
    write_parquet(result.tidy.select(ARRIVALS), job.output.arrivals)
    write_parquet(result.quarantine, job.output.quarantine)
    write_parquet(rejected, job.output.rejected)
    write_json(counts(checked, result, headers, len(rejected)), job.output.counts)


if __name__ == "__main__":
    run(main)
