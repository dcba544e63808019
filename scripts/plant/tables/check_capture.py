"""Check one decode job's readings, each against the birth that governs its message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import UTC_TIME, write_parquet
from scripts.formats.parquet import parts_of, parts_to
from scripts.plant.model.birth import Birth
from scripts.plant.model.headers import BirthAt, Header, births_of_one_plant, read_headers
from scripts.plant.model.readings import REFUSED, SOUND, TEXT
from scripts.plant.tables.validate import Validation, validate
from scripts.units import MINUTE, MINUTES_PER_HOUR, SECOND
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed

# Plant time is clipped to the years 1 to 9999, which a wild receivedAt at a high acceleration would leave.
CALENDAR = (-62_135_596_800.0 * SECOND, 253_402_300_799.0 * SECOND)
LINES_PER_FILE = 2**40  # more than any has, so that a file and a line make one number


@dataclass(frozen=True)
class Governed:
    messages: pl.DataFrame  # with `birth`, `ours`, and the collection window from `opens` to `closes`
    births: dict[str, Birth]  # by id


def on_plant_clock(wall: pl.Expr, birth: Birth) -> pl.Expr:
    """plantEpoch + (wall − plantEpoch) × accelerationFactor."""
    if birth.plant_epoch is None or birth.acceleration_factor == 1:
        return wall
    epoch = pl.lit(birth.plant_epoch).dt.epoch("us")
    plant = epoch + (wall.dt.epoch("us") - epoch) * birth.acceleration_factor
    return plant.clip(*CALENDAR).round().cast(pl.Int64).cast(UTC_TIME)


def with_window(messages: pl.DataFrame, birth: Birth, began: datetime | None, settings: Validation) -> pl.DataFrame:
    """The collection window closes at the arrival and opens one backlog earlier, each widened by the clock's slack.

    A broker queues messages for a collector that is away. So a message that says it was sent earlier than it
    arrived is believed, but only as far back as the collection's first arrival.
    """
    slack = settings.clock_slack_minutes * MINUTE * birth.acceleration_factor
    arrived = pl.col("received_plant").dt.epoch("us")
    queued = pl.max_horizontal(pl.col("server_time"), on_plant_clock(pl.lit(began, UTC_TIME), birth)).dt.epoch("us")
    sent = pl.when(pl.col("server_time").is_null()).then(arrived).otherwise(pl.min_horizontal(arrived, queued))
    return messages.with_columns(received_plant=on_plant_clock(pl.col("received_at"), birth)).with_columns(
        opens=sent - settings.backlog_hours * MINUTES_PER_HOUR * MINUTE - slack,
        closes=arrived + slack,
        birth=pl.lit(birth.id),
        epoch=pl.lit(birth.plant_epoch, UTC_TIME),
    )


def changes_of_birth(births: Sequence[BirthAt]) -> list[BirthAt]:
    return [entry for index, entry in enumerate(births) if not index or entry.birth != births[index - 1].birth]


def governed(messages: pl.DataFrame, headers: Sequence[Header], settings: Validation) -> Governed:
    """A birth governs the messages after it. The first also governs those before it."""
    found = births_of_one_plant(headers, settings.plant)
    changes = changes_of_birth(found.births)
    began = min((header.first_arrival for header in headers if header.first_arrival), default=None)
    file_starts = {header.file: index * LINES_PER_FILE for index, header in enumerate(headers)}
    places = messages["file"].replace_strict(file_starts, return_dtype=pl.Int64) + messages["line"]
    later_starts = [places.search_sorted(file_starts[change.file] + change.line) for change in changes[1:]]
    parts = [
        with_window(messages[start:end], change.birth, began, settings)
        for change, start, end in zip(changes, [0, *later_starts], [*later_starts, len(messages)], strict=True)
    ]
    ours = (pl.col("plant") == found.plant).fill_null(True)
    return Governed(pl.concat(parts).with_columns(ours=ours), {change.birth.id: change.birth for change in changes})


def by_birth(readings: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    start = 0
    for length, birth in readings["birth"].rle().struct.unnest().iter_rows():
        yield birth, readings[start : start + length].drop("birth")
        start += length


def spans(sound: pl.DataFrame) -> pl.DataFrame:
    """Each message's sound readings: how many, their oldest and newest event time, and the oldest one's tag."""
    time = pl.col("event_time")
    return sound.group_by(pl.col("message").set_sorted()).agg(
        sound=pl.len(), oldest=time.min(), newest=time.max(), oldest_tag=pl.col("tag").get(time.arg_min())
    )


def main(job: Job) -> None:
    settings = typed(Validation, job.params.settings)
    under = governed(pl.read_parquet(job.input.messages, glob=False), read_headers(job.input.headers), settings)
    context = under.messages.select("ours", "opens", "closes", pl.col("birth").cast(TEXT))
    found = [spans(SOUND.to_frame())]
    with parts_to(job.output.sound, SOUND) as add_sound, parts_to(job.output.refused, REFUSED) as add_refused:
        for part in parts_of(job.input.readings, progress=journal.progress):
            for birth, readings in by_birth(part.hstack(context[part["message"]]).rechunk()):
                checked = validate(readings, under.births[birth], settings)
                sound = checked.select(*SOUND, "reason").filter(pl.col("reason").is_null())
                add_sound(sound)
                add_refused(checked.drop_nulls("reason"))
                found.append(spans(sound))
    summary = pl.concat(found).with_columns(pl.col("oldest_tag").cast(pl.String))
    numbered = under.messages.drop("plant").with_columns(message=pl.int_range(pl.len()))
    messages = numbered.join(summary, on="message", how="left", maintain_order="left").drop("message")
    write_parquet(messages, job.output.messages)


if __name__ == "__main__":
    run(main)
