"""Large captures, made quickly: the simulator's link and tags, with noise in place of its slow process model."""

import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from scripts.plant.model.birth import Birth, Tag
from scripts.simulator.link import LossyLink, deliveries, stamp
from scripts.simulator.process import tags
from scripts.simulator.saving import EPOCH
from scripts.units import SECOND

DAY_ROWS = 480
PLANT = Birth(sample_interval_seconds=180, acceleration_factor=144, plant_epoch=EPOCH, simulated=True, tags=tags())
WIDE = Birth(
    sample_interval_seconds=1,
    plant_epoch=EPOCH,
    tags=tuple(Tag(name=f"TI-{index:04}", unit="%") for index in range(5000)),
)
CELLS_AT_ONCE = 500_000
ISO = "%Y-%m-%dT%H:%M:%S%.3fZ"


def write(path: Path, first: int, rows: int, birth: Birth = PLANT, extra_key: bool = False) -> None:
    """A capture of the rows from `first` on. A row's values are the same in whichever file it stands."""
    link, rng, width = LossyLink(), np.random.default_rng(first), len(birth.tags)
    step, origin = round(birth.sample_interval_seconds * SECOND), round(EPOCH.timestamp() * SECOND)
    periods = np.array([max(1, round(tag.own_interval_us / step)) for tag in birth.tags])
    names = pl.Series([tag.name for tag in birth.tags])

    def text(column: str, pace: float = 1) -> pl.Expr:
        return (origin + (pl.col(column) * (step / pace)).cast(pl.Int64)).cast(pl.Datetime("us")).dt.to_string(ISO)

    table = pl.DataFrame(deliveries(rows, link, rng), ["sent", "row", "replayed"], orient="row")
    table = table.with_columns(pl.col("sent", "row") + first).with_row_index("seq")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        opened = stamp(EPOCH + timedelta(microseconds=first * step / birth.acceleration_factor))
        declared = birth.model_dump(mode="json", by_alias=True, exclude_none=True)
        file.write(json.dumps({"receivedAt": opened, "topic": "plant/big/birth", "payload": declared}).encode() + b"\n")
        for messages in table.iter_slices(CELLS_AT_ONCE // width):
            tag, row = np.tile(np.arange(width), len(messages)), np.repeat(messages["row"].to_numpy(), width)
            source, luck = row - row % periods[tag], rng.random(len(row))
            cells = pl.DataFrame({"source": source, "tag": names.gather(tag), "luck": luck})
            noise = sum(pl.struct("source", "tag").hash(seed) / 2**64 for seed in range(3))
            bad, doubtful = pl.col("luck") < link.bad, pl.col("luck") < link.bad + link.uncertain
            stamps = cells.select(pl.col("source").unique()).with_columns(stamp=text("source"))
            metric = pl.format(
                '{{"name":"{}","value":{},"statusCode":"{}","sourceTimestamp":"{}"}}',
                "tag",
                pl.when(~bad).then((pl.lit(48.5) + noise).round(6).cast(pl.String)).fill_null("null"),
                pl.when(bad)
                .then(pl.lit("Bad_DeviceFailure"))
                .when(doubtful)
                .then(pl.lit("Uncertain_SensorNotAccurate"))
                .otherwise(pl.lit("Good")),
                "stamp",
            )
            metrics = cells.join(stamps, on="source", maintain_order="left").select(metric).to_series()
            line = pl.format(
                '{{"receivedAt":"{}","topic":"plant/big/telemetry","payload":{{"seq":{},"timestamp":"{}","isHistorical":{},{}"metrics":[{}]}}}}',
                text("sent", birth.acceleration_factor),
                pl.col("seq") % 256,
                text("sent"),
                "replayed",
                pl.lit('"gateway":"north-2",' if extra_key else ""),
                metrics.reshape((-1, width)).arr.join(","),
            )
            messages.select(line).write_csv(file, include_header=False, quote_style="never")


def write_days(folder: Path, days: int, files: int, extra_key: bool = False) -> None:
    rows = days * DAY_ROWS // files
    for index in range(files):
        write(folder / f"raw/stream-{index:04}.ndjson", index * rows, rows, extra_key=extra_key)
