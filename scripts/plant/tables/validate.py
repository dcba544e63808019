"""Give each reading a reason for quarantine, or none, by a pandera schema made from the birth that governs it."""

import math
from datetime import datetime
from typing import Any

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.parquet import parts_of, parts_to
from scripts.plant.model.birth import Birth, births_of_one_plant
from scripts.plant.model.limits import plausible_ranges, severity
from scripts.plant.model.readings import READINGS, TEXT, read_headers
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import progress

SOUND = pl.Schema({name: READINGS[name] for name in ("message", "tag", "value", "status", "event_time")})
REFUSED = pl.Schema(dict(SOUND) | dict.fromkeys(["value_text", "time_text", "reason"], TEXT))
MINUTE = 60e6  # microseconds
# Plant time is clipped to the years 1 to 9999, which a wild receivedAt at a high acceleration would leave.
CALENDAR = (-62_135_596_800e6, 253_402_300_799e6)


def on_plant_clock(wall: pl.Expr, birth: Birth) -> pl.Expr:
    """plantEpoch + (wall − plantEpoch) × accelerationFactor."""
    if birth.plant_epoch is None or birth.acceleration_factor == 1:
        return wall
    epoch = pl.lit(birth.plant_epoch).dt.epoch("us")
    plant = epoch + (wall.dt.epoch("us") - epoch) * birth.acceleration_factor
    return plant.clip(*CALENDAR).round().cast(pl.Int64).cast(UTC_TIME)


def with_window(messages: pl.DataFrame, birth: Birth, began: datetime | None, settings: dict[str, Any]) -> pl.DataFrame:
    """The collection window closes at the arrival and opens one backlog earlier, each widened by the clock's slack.

    A broker queues messages for a collector that is away. So a message that says it was sent earlier than it
    arrived is believed, but only as far back as the collection's first arrival.
    """
    slack = settings["clock_slack_minutes"] * MINUTE * birth.acceleration_factor
    arrived = pl.col("received_plant").dt.epoch("us")
    queued = pl.max_horizontal(pl.col("server_time"), on_plant_clock(pl.lit(began, UTC_TIME), birth)).dt.epoch("us")
    sent = pl.when(pl.col("server_time").is_null()).then(arrived).otherwise(pl.min_horizontal(arrived, queued))
    return messages.with_columns(received_plant=on_plant_clock(pl.col("received_at"), birth)).with_columns(
        opens=sent - settings["backlog_hours"] * 60 * MINUTE - slack,
        closes=arrived + slack,
        birth=pl.lit(birth.id),
        epoch=pl.lit(birth.plant_epoch, UTC_TIME),
    )


def governed(
    messages: pl.DataFrame, headers: list[dict[str, Any]], settings: dict[str, Any]
) -> tuple[pl.DataFrame, dict[str, Birth]]:
    """The messages with their birth and window, and those births by id. The first also governs what came before it."""
    plant, births = births_of_one_plant(headers, settings["plant"])
    arrivals = (datetime.fromisoformat(header["first_arrival"]) for header in headers if header["first_arrival"])
    began, files = min(arrivals, default=None), {header["file"]: index << 40 for index, header in enumerate(headers)}
    places = messages.select(pl.col("file").replace_strict(files, return_dtype=pl.Int64) + pl.col("line")).to_series()
    changes = [entry for index, entry in enumerate(births) if not index or entry[2] != births[index - 1][2]]
    starts = [0, *(places.search_sorted(files[file] + line) for file, line, _ in changes[1:]), len(messages)]
    parts = [
        with_window(messages[start:end], birth, began, settings)
        for (_, _, birth), start, end in zip(changes, starts, starts[1:], strict=False)
    ]
    ours = (pl.col("plant") == plant).fill_null(True)
    return pl.concat(parts).with_columns(ours=ours), {birth.id: birth for _, _, birth in changes}


def rules(birth: Birth, statuses: pl.DataFrame, settings: dict[str, Any]) -> dict[str, pl.Expr]:
    """Each reason for quarantine, and what a reading must satisfy to escape it. The first that fails is given."""
    ranges = plausible_ranges(birth.tags, settings["unit_ranges"], settings["tag_ranges"])
    names = list(dict.fromkeys(tag.name for tag in birth.tags))
    declared = pl.col("tag").cast(pl.Enum(names), strict=False).to_physical()
    lowest, highest = (
        pl.lit(pl.Series([ranges.get(name, (None, None))[side] for name in names], dtype=pl.Float64))
        .fill_null(unbounded)
        .gather(declared)
        for side, unbounded in enumerate([-math.inf, math.inf])
    )

    def status_is(level: str) -> pl.Expr:
        return pl.col("status").is_in(statuses.filter(severity(level))["status"].to_list()).fill_null(False)

    return {
        "another plant": pl.col("ours"),
        "fault": pl.col("fault").is_null(),
        "undeclared tag": declared.is_not_null(),
        "bad status": ~status_is("Bad"),
        "uncertain status": ~status_is("Uncertain"),
        "unknown status": status_is("Good"),
        "missing value": pl.col("value").is_not_null() | pl.col("value_text").is_not_null(),
        "not a finite number": pl.col("value").is_finite(),
        "out of range": pl.col("value").is_between(lowest, highest),
        "unreadable event time": pl.col("event_time").is_not_null(),
        # An export has no arrival, and so no window.
        "outside collection window": pl.col("event_time").dt.epoch("us").is_between("opens", "closes")
        | pl.col("closes").is_null(),
    }


def schema(passes: dict[str, pl.Expr]) -> pa.DataFrameSchema:
    def check(reason: str, rule: pl.Expr) -> pa.Check:
        # pandera lets a check that evaluates to null pass.
        return pa.Check(lambda data: data.lazyframe.select(rule.fill_null(False)), name=reason, error=reason)

    columns = {name: pa.Column(READINGS[name], nullable=True) for name in ("value", "event_time")}
    return pa.DataFrameSchema(columns, checks=[check(reason, rule) for reason, rule in passes.items()])


def validate(readings: pl.DataFrame, birth: Birth, settings: dict[str, Any]) -> pl.DataFrame:
    """Add `reason`, null for a sound reading. The readings carry their message's `ours`, `opens` and `closes`."""
    passes = rules(birth, readings.select(pl.col("status").unique().cast(pl.String)), settings)
    reasons = pl.repeat(None, len(readings), dtype=TEXT, eager=True)
    try:
        # pandera checks no data in a LazyFrame, and an environment variable can switch it off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema(passes).validate(readings, lazy=True)
    except pa.errors.SchemaErrors as errors:
        failures = errors.failure_cases
        if failures["index"].has_nulls():  # a wrong type or a check that raised: a bug, which must not pass rows
            raise
        first = failures.group_by("index").agg(pl.col("check").cast(pl.Enum(list(passes))).min().cast(pl.String))
        reasons = reasons.scatter(first["index"], first["check"].cast(TEXT))
    return readings.with_columns(reason=pl.when(reasons == "fault").then("fault").otherwise(reasons))


def spans(sound: pl.DataFrame) -> pl.DataFrame:
    """Each message's sound readings: how many, their oldest and newest event time, and the oldest one's tag."""
    time = pl.col("event_time")
    return sound.group_by(pl.col("message").set_sorted()).agg(
        sound=pl.len(), oldest=time.min(), newest=time.max(), oldest_tag=pl.col("tag").get(time.arg_min())
    )


def main(job: Job) -> None:
    settings = job.params.settings
    messages, births = governed(
        pl.read_parquet(job.input.messages, glob=False), read_headers(job.input.headers), settings
    )
    context, found = messages.select("ours", "opens", "closes", pl.col("birth").cast(TEXT)), [spans(SOUND.to_frame())]
    with parts_to(job.output.sound, SOUND) as add_sound, parts_to(job.output.refused, REFUSED) as add_refused:
        for readings in progress(parts_of(job.input.readings), f"validate {job.wildcards.capture}"):
            readings = readings.hstack(context[readings["message"]]).rechunk()
            lengths = (
                readings["birth"].rle().struct.unnest().with_columns(start=pl.col("len").cum_sum() - pl.col("len"))
            )
            for length, birth, start in lengths.iter_rows():
                checked = validate(readings[start : start + length].drop("birth"), births[birth], settings)
                add_sound(sound := checked.select(*SOUND, "reason").filter(pl.col("reason").is_null()))
                add_refused(checked.drop_nulls("reason"))
                found.append(spans(sound))
    summary = pl.concat(found).with_columns(pl.col("oldest_tag").cast(pl.String))
    numbered = messages.drop("plant").with_columns(message=pl.int_range(pl.len()))
    write_parquet(
        numbered.join(summary, on="message", how="left", maintain_order="left").drop("message"), job.output.messages
    )


if __name__ == "__main__":
    run(main)
