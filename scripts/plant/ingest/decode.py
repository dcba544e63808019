"""Captures to a row per reading. A damaged line costs that line, and a damaged reading that reading."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from scripts.formats.lines import chunks
from scripts.plant.ingest.envelope import REGULAR, SPARKPLUG_MARK, TOPIC, DamagedBirth, Rejected, blank, parse
from scripts.plant.model.readings import MESSAGES, READINGS, REJECTED, TEXT, Block, Header, save
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import progress

METRIC = pl.Struct({"name": pl.String, "value": pl.Float64, "statusCode": pl.String, "sourceTimestamp": pl.String})
PAYLOAD = pl.Struct({"seq": pl.Int64, "timestamp": pl.String, "isHistorical": pl.Boolean, "metrics": pl.List(METRIC)})
ENVELOPE = pl.Schema({"receivedAt": pl.String(), "topic": pl.String(), "payload": PAYLOAD})
UNREADABLE = pl.Schema({"line": pl.Int64(), "position": pl.Int64(), "value_text": TEXT, "time_text": TEXT})


def utc(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")


def readings(ndjson: bytes) -> pl.LazyFrame:
    """The query from regular telemetry lines to readings. `row` counts those lines."""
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


def screen(lines: pl.DataFrame, header: Header) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Split lines into regular telemetry, the text of unreadable fields, and rejected lines. The rest go in `header`.

    `scan_ndjson` fails whole on one bad line and has no line numbers, so it sees only what has passed here.
    """
    regular = lines["text"].str.contains(REGULAR)
    rewritten, unreadable, rejected = [], [], []
    for text, line in lines.filter(~regular).iter_rows():
        if blank(text) or SPARKPLUG_MARK in text[:80]:
            continue
        try:
            envelope = parse(text)
            if envelope.kind == "telemetry":
                regular_text, damage = envelope.regular()
                rewritten.append((regular_text, line))
                unreadable += [(line, *each) for each in damage]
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
    telemetry = lines.filter(regular).vstack(pl.DataFrame(rewritten, schema=lines.schema, orient="row")).sort("line")
    header.messages["telemetry"] += len(telemetry)
    return (
        telemetry,
        pl.DataFrame(unreadable, UNREADABLE, orient="row"),
        pl.DataFrame(rejected, schema=REJECTED, orient="row"),
    )


def decode(path: Path, header: Header) -> Iterator[Block]:
    first_line = 1
    for chunk in progress(chunks(path), header.file):
        lines = pl.scan_lines(chunk, name="text").collect()
        lines = lines.with_columns(line=pl.int_range(first_line, first_line + pl.len()))
        first_line += len(lines)
        telemetry, unreadable, rejected = screen(lines, header)
        if not telemetry.equals(lines):
            telemetry.select("text").write_csv(rewritten := io.BytesIO(), include_header=False, quote_style="never")
            chunk = rewritten.getvalue()
        table = readings(chunk).collect()
        table = table.with_columns(message=pl.col("row").rle_id().cast(pl.Int64), fault=pl.lit(None, TEXT))
        firsts = (table["row"].diff().fill_null(1) != 0).arg_true()
        messages = table[firsts]
        messages = messages.with_columns(file=pl.lit(header.file), line=telemetry["line"].gather(messages["row"]))
        header.first_arrival = min(filter(None, [header.first_arrival, *messages["received_at"][:1]]), default=None)
        places = firsts.gather(messages["line"].search_sorted(unreadable["line"])) + unreadable["position"]
        nothing = pl.repeat(None, len(table), dtype=TEXT, eager=True)
        table = table.with_columns(
            nothing.clone().scatter(places, texts).alias(texts.name) for texts in unreadable[:, 2:]
        )
        yield Block(messages.select(MESSAGES.names()).cast(MESSAGES), table.select(READINGS.names()), rejected)


def main(job: Job) -> None:
    headers = [Header(name) for name in job.params.files]
    files = zip(job.input.captures, headers, strict=True)
    save((block for path, header in files for block in decode(Path(path), header)), headers, job.output)


if __name__ == "__main__":
    run(main)
