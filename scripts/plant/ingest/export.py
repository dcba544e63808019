"""A historian's or logger's export, wide or long, to readings and the birth that it lacks."""

from pathlib import Path
from typing import Any

import polars as pl

from scripts.errors import Refusal
from scripts.formats.numerals import Numerals
from scripts.formats.sheets import Sheet, content, from_parquet, sheets
from scripts.plant.ingest.layout import Layout, instants, layout, time_columns
from scripts.plant.ingest.signals import signals
from scripts.plant.ingest.tag_table import read_tag_table
from scripts.plant.model.birth import MAX_TAGS, Birth, Tag
from scripts.plant.model.pace import usual_interval
from scripts.plant.model.readings import MESSAGES, READINGS, REJECTED, Block, Header, save
from scripts.workflow.job import Job, run

SWITCH = {"true": 1.0, "false": 0.0}
GOOD_WORDS = ("ok", "valid", "true", "g")


def statuses(cells: pl.Series, stated: list[str]) -> pl.Series:
    """A quality column as OPC UA severities. With no 192 among its codes, the commonest of 0, 1 and 100 is good."""
    codes = cells.cast(pl.Float64, strict=False)
    classic = codes.is_between(192, 219).any()
    usual = None if classic else next(iter(codes.filter(codes.is_in([0.0, 1.0, 100.0])).mode().sort()), None)
    text, code = pl.lit(cells).str.to_lowercase(), pl.lit(codes)
    good = (
        text.str.starts_with("good")
        | text.is_in(GOOD_WORDS)
        | code.is_between(192, 219)
        | (code == pl.lit(usual, pl.Float64))
    )
    good = text.is_in([word.lower() for word in stated]) if stated else good
    doubtful = text.str.contains("^(uncertain|questionable|suspect|doubtful)") | code.is_between(64, 127) & classic
    severity = (
        pl.when(good | text.is_null())
        .then(pl.lit("Good"))
        .when(doubtful)
        .then("Uncertain_" + pl.lit(cells))
        .otherwise("Bad_" + pl.lit(cells))
    )
    return pl.select(severity).to_series()


def values(cells: pl.Series, numerals: Numerals, settings: dict[str, Any]) -> pl.DataFrame:
    number = numerals.read(cells)
    if number.null_count() > cells.null_count():
        number = number.fill_null(
            cells.alias("cell").str.to_lowercase().replace_strict(SWITCH, default=None, return_dtype=pl.Float64)
        )
    value = pl.when(pl.col("value").is_finite()).then("value")
    return pl.DataFrame({"value": number, "text": cells}).select(
        value,
        value_text=pl.when(value.is_null()).then("text").cast(READINGS["value_text"]),
        fault=pl.when(value.is_in(settings["historian_sentinels"])).then(pl.lit("sentinel")).cast(READINGS["fault"]),
        empty=pl.col("text").is_null(),
    )


def long_tags(body: pl.DataFrame, found: Layout) -> dict[str, dict[str, Any]]:
    columns = {
        role: pl.col(str(found.role(role))) for role in ("tag", "unit", "description") if found.role(role) is not None
    }
    table = (
        body.select(**columns)
        .drop_nulls("tag")
        .group_by("tag", maintain_order=True)
        .agg(pl.all().first(ignore_nulls=True))
    )
    return {entry.pop("tag"): entry for entry in table.to_dicts()}


def read_sheet(
    sheet: Sheet, found: Layout, header: Header, declared: dict[str, dict[str, Any]], settings: dict[str, Any]
) -> Block | None:
    """None for a sheet without times. Its tags' units and descriptions are added to `declared`."""
    body = sheet.body(found.header, found.first)
    faulty, body = body.drop_nulls("fault"), body.filter(pl.col("fault").is_null())
    if not (clocks := time_columns(body, found.names)):
        return None
    left_out = (*found.bookkeeping, *settings["historian_ignore"])
    chosen = signals(body, found, clocks, left_out)
    series = next((body[str(signal.tag)] for signal in chosen if signal.tag is not None), None)
    times = {index: instants(clocks[index], series, settings) for index in {signal.time for signal in chosen}}
    qualities = {signal.quality for signal in chosen if signal.quality is not None}
    status = {index: statuses(body[str(index)], settings["historian_good_quality"]) for index in qualities}
    numerals = Numerals([body[str(signal.value)] for signal in chosen], sheet.separator, settings["decimal_mark"])
    parts, used = [READINGS.to_frame()], {*times, *qualities, *(index for index in clocks if clocks[index].is_empty())}
    for signal in chosen:
        part = values(body[str(signal.value)], numerals, settings).with_columns(
            message=pl.int_range(pl.len()),
            tag=pl.lit(signal.name) if series is None else series,
            status=pl.lit("Good") if signal.quality is None else status[signal.quality],
            event_time=times[signal.time],
            time_text=pl.when(times[signal.time].is_null()).then(clocks[signal.time]),
        )
        part = part.filter(~pl.col("tag").is_in(left_out).fill_null(False))
        header.messages["empty_cells"] += int(part["empty"].sum())
        parts.append(part.filter(~pl.col("empty")).select(READINGS.names()).cast(READINGS))
        used.add(signal.value)
        if series is None:
            declared.setdefault(
                signal.name, {"unit": found.units[signal.value], "description": found.descriptions[signal.value]}
            )
        else:
            tags = long_tags(body, found)
            declared |= {name: about for name, about in tags.items() if name not in left_out}
            header.ignored_columns += [name for name in tags if name in left_out]
            used |= {index for index in map(found.role, ("tag", "unit", "description")) if index is not None}
    header.ignored_columns += [name for index, name in enumerate(found.names) if name and index not in used]
    header.messages["rows"] += len(body)
    messages = body.select("line", file=pl.lit(header.file)).with_columns(
        pl.lit(None, kind).alias(name) for name, kind in MESSAGES.items() if name not in ("file", "line")
    )
    rejected = faulty.select("line", file=pl.lit(header.file), reason="fault", text=sheet.text(faulty["line"]))
    return Block(messages, pl.concat(parts).sort("message", maintain_order=True), rejected.select(REJECTED.names()))


def birth(readings: pl.DataFrame, declared: dict[str, dict[str, Any]], table: dict[str, dict[str, Any]]) -> Birth:
    if len(declared) > MAX_TAGS:
        raise Refusal(f"it has {len(declared):,} tags, and the limit is {MAX_TAGS:,}. Check which column names them.")
    by_tag = readings.group_by("tag").agg("event_time")
    paces = {tag: usual_interval(times) for tag, times in zip(by_tag["tag"], by_tag["event_time"], strict=True)}
    if not (known := sorted(filter(None, paces.values()))):
        raise Refusal("no tag has values at two different times. Export a longer period.")
    tags = []
    for name, about in declared.items():
        about = about | table.get(name, {})
        own = paces.get(name) or known[0]
        tags.append(
            Tag(
                name=name,
                description=about.get("description") or "",
                unit=about.get("unit") or "",
                analyser_interval_hours=own / 3600 if about.get("analyser") else None,
                usual_interval_seconds=own,
                is_stepped=about.get("stepped", False),
                plausible_limits=about.get("limits"),
            )
        )
    return Birth(
        sample_interval_seconds=known[(len(known) - 1) // 2],
        tags=tuple(tags),
        inferred_from="export",
        inferred_rows=readings["event_time"].n_unique(),
    )


def decode(path: Path, header: Header, table: dict[str, dict[str, Any]], settings: dict[str, Any]) -> list[Block]:
    data, declared = content(path), dict[str, dict[str, Any]]()
    laid_out = [
        (sheet, layout(sheet)) for sheet in ([from_parquet(data)] if data.startswith(b"PAR1") else sheets(data))
    ]
    blocks = [
        block for sheet, found in laid_out if found and (block := read_sheet(sheet, found, header, declared, settings))
    ]
    if not blocks:
        raise Refusal("no rows have a date and time, with values beside them. See docs/historian.md.")
    declaration = birth(pl.concat(block.readings for block in blocks), declared, table)
    header.births.append({"line": 0, "plant": None, "birth": declaration.model_dump()})
    return blocks


def main(job: Job) -> None:
    settings, header, table = job.params.settings, Header(job.wildcards.capture), dict[str, dict[str, Any]]()
    try:
        for name in job.input.tags:
            table |= read_tag_table(Path(name), settings["decimal_mark"])
        name = f"raw/{header.file}"
        blocks = decode(Path(job.input.export), header, table, settings)
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal}") from None
    save(blocks, [header], job.output)


if __name__ == "__main__":
    run(main)
