"""Ordinary MQTT: python -m benchmarks.mqtt [PART ...]

`shapes` decodes the same number of readings in each shape, beside the birth format. `refresh` times one more minute
after a day and after a year, for sites of two sizes.
"""

import sys
import tempfile
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import plant_data
from benchmarks.builds import build
from benchmarks.measure import machine, measure
from scripts.units import MINUTES_PER_DAY
from scripts.workflow.nested import snakemake_in

START, TAGS, DAYS = datetime(2026, 1, 1), 53, 100  # as many readings as 100 days of the birth format
TAG, VALUE, MS, ISO = pl.col("tag"), pl.col("value"), pl.col("time").dt.epoch("ms"), pl.col("iso")
# For each: a reading as text, and the payload around a sample's readings. With none, each reading is a message.
SHAPES: dict[str, tuple[pl.Expr, Callable[[pl.Expr], pl.Expr] | None]] = {
    "a bare number on each topic": (VALUE.cast(pl.String), None),
    "an object on each topic": (pl.format('{{"value":{},"timestamp":"{}","quality":"Good"}}', VALUE, ISO), None),
    "a flat object": (pl.format('"{}":{}', TAG, VALUE), lambda all_: pl.format('{{"ts":{},{}}}', MS, all_)),
    "Kepware": (
        pl.format('{{"id":"{}","v":{},"q":true,"t":{}}}', TAG, VALUE, MS),
        lambda all_: pl.format('{{"timestamp":{},"values":[{}]}}', MS, all_),
    ),
    "OPC UA": (
        pl.format('"{}":{{"Value":{},"SourceTimestamp":"{}"}}', TAG, VALUE, ISO),
        lambda all_: pl.format(
            '{{"MessageType":"ua-data","Messages":[{{"DataSetWriterId":1,"Payload":{{{}}}}}]}}', all_
        ),
    ),
    "Telegraf": (
        pl.format('"{}":{}', TAG, VALUE),
        lambda all_: pl.format('{{"fields":{{{}}},"name":"modbus","tags":{{"host":"a"}},"timestamp":{}}}', all_, MS),
    ),
}


def append(path: Path, shape: str, first_minute: int, minutes: int, tags: int) -> None:
    times = pl.datetime_range(START, START + timedelta(minutes=minutes), "1m", closed="left", eager=True)
    table = (times + timedelta(minutes=first_minute)).to_frame("time")
    table = table.with_columns(iso=pl.col("time").dt.to_string(plant_data.ISO))
    table = table.join(pl.DataFrame({"tag": [f"TI{number:03}" for number in range(tags)]}), how="cross")
    table = table.with_columns(value=np.random.default_rng(first_minute).normal(50, 1, len(table)).round(4))
    reading, around = SHAPES[shape]
    if around:
        table = table.group_by("time", "iso", maintain_order=True).agg(reading.str.join(",").alias("readings"))
    topic, payload = (pl.lit("line"), around(pl.col("readings"))) if around else (TAG, reading)
    line = pl.format('{{"receivedAt":"{}","topic":"site/{}","payload":{}}}', ISO, topic, payload)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        table.select(line).write_csv(file, include_header=False, quote_style="never")


def shapes(scratch: Path) -> None:
    def seconds(folder: Path, job: str) -> float:
        target = f"processed/captures/{job}/readings.packed"
        return min(measure([*snakemake_in(folder, 1), target, "--force"]).seconds for _ in range(2))

    rows = DAYS * plant_data.DAY_ROWS
    plant_data.write(scratch / "birth/raw/stream-a.ndjson", 0, rows)
    print(
        f"the birth format, {rows * TAGS:,} readings: {(birth := seconds(scratch / 'birth', 'stream-a.ndjson')):.1f} s"
    )
    for shape in SHAPES:
        append(scratch / shape / "raw/stream-a.ndjson", shape, 0, rows, TAGS)
        own = seconds(scratch / shape, "mqtt/stream-a.ndjson")
        print(f"{shape}: {own:.1f} s, {own / birth:.1f} times that", flush=True)


def refresh(scratch: Path) -> None:
    for tags, days in [(10, 1), (10, 365), (50, 1), (50, 365)]:
        folder = scratch / f"{tags}-{days}"
        for day in range(days):
            last = folder / f"raw/stream-{START + timedelta(days=day):%F}.ndjson"
            append(last, "a flat object", day * MINUTES_PER_DAY, MINUTES_PER_DAY - (day == days - 1), tags)
        build(folder, f"{tags} tags at 1 min for {days} days, from nothing", "all")
        append(last, "a flat object", days * MINUTES_PER_DAY - 1, 1, tags)
        build(folder, "    one more minute", "refresh")


if __name__ == "__main__":
    print(machine())
    for part in sys.argv[1:] or ["shapes", "refresh"]:
        with tempfile.TemporaryDirectory() as name:
            {"shapes": shapes, "refresh": refresh}[part](Path(name))
