"""One capture to a row per reading. A damaged line costs that line, and a damaged reading that reading."""

import io
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from scripts.common.files import write_json, write_parquet
from scripts.common.job import Job, run
from scripts.common.lines import blocks
from scripts.plant.envelope import REGULAR, TOPIC, DamagedBirth, Rejected, blank, parse

METRIC = pl.Struct(
    {"value": pl.Float64} | dict.fromkeys(["name", "statusCode", "sourceTimestamp", "valueText", "timeText"], pl.String)
)
PAYLOAD = pl.Struct({"seq": pl.Int64, "timestamp": pl.String, "isHistorical": pl.Boolean, "metrics": pl.List(METRIC)})
ENVELOPE = pl.Schema({"receivedAt": pl.String(), "topic": pl.String(), "payload": PAYLOAD})
REJECTED = pl.Schema({"file": pl.String, "line": pl.Int64, "reason": pl.String, "text": pl.String})


@dataclass
class Header:
    """What a capture holds besides its readings."""

    file: str
    births: list[dict[str, Any]] = field(default_factory=list)
    messages: Counter[str] = field(default_factory=Counter)
    first_arrival: datetime | None = None
    first_rejection: str | None = None
    damaged_birth: str | None = None


def utc(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")


def readings(telemetry: pl.DataFrame) -> pl.LazyFrame:
    """The query from regular telemetry lines (`line`, `text`) to readings."""
    ndjson = io.BytesIO()
    telemetry.select("text").write_csv(ndjson, include_header=False, quote_style="never")
    return (
        pl.scan_ndjson(ndjson.getvalue() or b"{}", schema=ENVELOPE)
        .with_row_index("row")
        .unnest("payload")
        .filter(pl.col("metrics").is_not_null())
        .with_columns(line=pl.lit(telemetry["line"]).gather("row"), plant=pl.col("topic").str.extract(TOPIC.pattern))
        .with_columns(received_at=utc("receivedAt"), server_time=utc("timestamp"))
        .explode("metrics", empty_as_null=False)
        .unnest("metrics")
        .select(
            pl.col("name").alias("tag"),
            "value",
            pl.col("statusCode").alias("status"),
            utc("sourceTimestamp").alias("event_time"),
            "server_time",
            "received_at",
            "seq",
            pl.col("isHistorical").alias("is_historical"),
            "line",
            "plant",
            pl.col("valueText").alias("value_text"),
            pl.col("timeText").alias("time_text"),
        )
    )


def screen(lines: list[str], first_line: int, header: Header) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split lines into regular telemetry and rejected lines, and note the rest in `header`.

    `scan_ndjson` fails whole on one bad line and has no line numbers, so it sees only what has passed here.
    """
    table = pl.DataFrame({"text": lines}, schema={"text": pl.String})
    table = table.with_columns(line=pl.int_range(first_line, first_line + pl.len()))
    regular = table["text"].str.contains(REGULAR)
    rewritten, rejected = [], []
    for text, line in table.filter(~regular).iter_rows():
        if blank(text):
            continue
        try:
            envelope = parse(text)
            if envelope.kind == "telemetry":
                rewritten.append((envelope.regular(), line))
                continue
            if envelope.kind == "birth":
                header.births.append({"line": line, "plant": envelope.plant, "birth": envelope.birth().model_dump()})
            header.messages[envelope.kind] += 1
            header.first_arrival = min(header.first_arrival or envelope.received_at, envelope.received_at)
        except Rejected as reason:
            rejected.append((header.file, line, str(reason), text))
            header.first_rejection = header.first_rejection or f"line {line}: {reason}"
            if isinstance(reason, DamagedBirth):
                header.damaged_birth = f"line {line}: {reason}"
    telemetry = table.filter(regular).vstack(pl.DataFrame(rewritten, schema=table.schema, orient="row")).sort("line")
    header.messages["telemetry"] += len(telemetry)
    return telemetry, pl.DataFrame(rejected, schema=REJECTED, orient="row")


def decode(lines: list[str], first_line: int, header: Header) -> tuple[pl.DataFrame, pl.DataFrame, str]:
    """The readings in these lines, the lines rejected, and the query's plan."""
    telemetry, rejected = screen(lines, first_line, header)
    query = readings(telemetry)
    decoded = query.collect()
    header.first_arrival = min(filter(None, [header.first_arrival, *decoded["received_at"][:1]]), default=None)
    return decoded, rejected, f"AS WRITTEN\n{query.explain(optimized=False)}\n\nAS RUN\n{query.explain()}\n"


def main(job: Job) -> None:
    header = Header(job.wildcards.capture)
    nothing, rejected, plan = decode([], 1, header)
    rejections, next_line = [rejected], 1
    with pq.ParquetWriter(job.output.readings, nothing.to_arrow().schema) as writer:
        for lines in blocks(Path(job.input.capture)):
            decoded, rejected, plan = decode(lines, next_line, header)
            writer.write_table(decoded.rechunk().to_arrow())
            rejections.append(rejected)
            next_line += len(lines)
    write_parquet(pl.concat(rejections), job.output.rejected)
    write_json(vars(header), job.output.header)
    Path(job.output.plan).write_text(plan, encoding="utf-8")


if __name__ == "__main__":
    run(main)
