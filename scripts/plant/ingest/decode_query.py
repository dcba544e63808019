"""The one lazy query from regular lines of JSON telemetry to a row per reading."""

import polars as pl

from scripts.plant.ingest.envelope import TOPIC
from scripts.plant.model.readings import TEXT

METRIC = pl.Struct({"name": pl.String, "value": pl.Float64, "statusCode": pl.String, "sourceTimestamp": pl.String})
PAYLOAD = pl.Struct({"seq": pl.Int64, "timestamp": pl.String, "isHistorical": pl.Boolean, "metrics": pl.List(METRIC)})
ENVELOPE = pl.Schema({"receivedAt": pl.String(), "topic": pl.String(), "payload": PAYLOAD})


def utc(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")


def query(ndjson: bytes) -> pl.LazyFrame:
    """`row` counts the lines."""
    return (
        pl.scan_ndjson(ndjson or b"{}", schema=ENVELOPE)
        .with_row_index("row")
        .unnest("payload")
        .filter(pl.col("metrics").is_not_null())
        .with_columns(plant=pl.col("topic").str.extract(TOPIC.pattern).cast(TEXT))
        .with_columns(received_at=utc("receivedAt"), server_time=utc("timestamp"))
        .explode("metrics", empty_as_null=False)
        .unnest("metrics")
        .select(
            *["row", "plant", "server_time", "received_at", "seq", "value"],
            is_historical="isHistorical",
            tag=pl.col("name").cast(TEXT),
            status=pl.col("statusCode").cast(TEXT),
            event_time=utc("sourceTimestamp"),
        )
    )


def decode(ndjson: bytes) -> pl.DataFrame:
    return query(ndjson).collect()
