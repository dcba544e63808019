"""A historian's or logger's export, wide or long, to readings and the birth that it lacks."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.errors import Refusal, about
from scripts.formats.files import SET_ASIDE
from scripts.formats.numerals import Numerals
from scripts.formats.sheets import Sheet, content, from_parquet, sheets
from scripts.plant.ingest.blocks import Block, save
from scripts.plant.ingest.layout import Layout, instants, layout, time_columns
from scripts.plant.ingest.quality import statuses
from scripts.plant.ingest.signals import signals
from scripts.plant.ingest.tag_table import Described, read_tag_table
from scripts.plant.model.birth import MAX_TAGS, Birth, Tag
from scripts.plant.model.headers import BirthAt, Header
from scripts.plant.model.pace import usual_interval
from scripts.plant.model.readings import MESSAGES, READINGS
from scripts.units import SECONDS_PER_HOUR
from scripts.workflow.job import Job, run, typed

SWITCH = {"true": 1.0, "false": 0.0}
LONG_ROLES = ("tag", "unit", "description")
Declared = dict[str, Described]


@dataclass(frozen=True)
class ExportSettings:
    timezone: str
    date_order: str | None
    decimal_mark: str | None
    historian_sentinels: list[float]
    historian_good_quality: list[str]
    historian_ignore: list[str]


def values(cells: pl.Series, numerals: Numerals, sentinels: list[float]) -> pl.DataFrame:
    number = numerals.read(cells)
    if number.null_count() > cells.null_count():
        words = cells.alias("cell").str.to_lowercase()
        number = number.fill_null(words.replace_strict(SWITCH, default=None, return_dtype=pl.Float64))
    value = pl.when(pl.col("value").is_finite()).then("value")
    return pl.DataFrame({"value": number, "text": cells}).select(
        value,
        value_text=pl.when(value.is_null()).then("text").cast(READINGS["value_text"]),
        fault=pl.when(value.is_in(sentinels)).then(pl.lit("sentinel")).cast(READINGS["fault"]),
        empty=pl.col("text").is_null(),
    )


def long_tags(body: pl.DataFrame, found: Layout) -> Declared:
    columns = {role: pl.col(str(found.role(role))) for role in LONG_ROLES if found.role(role) is not None}
    named = body.select(**columns).drop_nulls("tag")
    table = named.group_by("tag", maintain_order=True).agg(pl.all().first(ignore_nulls=True))
    return {
        row["tag"]: Described(row.get("description") or "", row.get("unit") or "")
        for row in table.iter_rows(named=True)
    }


def rows_as_messages(body: pl.DataFrame, file: str) -> pl.DataFrame:
    """A row stands for a message, of which nothing is known but where it is."""
    unknown = (pl.lit(None, kind).alias(name) for name, kind in MESSAGES.items() if name not in ("file", "line"))
    return body.select("line", file=pl.lit(file)).with_columns(unknown)


def read_sheet(
    sheet: Sheet, found: Layout, header: Header, declared: Declared, settings: ExportSettings
) -> Block | None:
    """None for a sheet without times. Its tags' units and descriptions are added to `declared`."""
    body = sheet.body(found.header, found.first)
    faulty, body = body.drop_nulls("fault"), body.filter(pl.col("fault").is_null())
    if not (clocks := time_columns(body, found.names)):
        return None
    left_out = (*found.bookkeeping, *settings.historian_ignore)
    chosen = signals(body, found, clocks, left_out)
    series = next((body[str(signal.tag)] for signal in chosen if signal.tag is not None), None)
    times = {
        index: instants(clocks[index], series, settings.date_order, settings.timezone)
        for index in {signal.time for signal in chosen}
    }
    qualities = {signal.quality for signal in chosen if signal.quality is not None}
    status = {index: statuses(body[str(index)], settings.historian_good_quality) for index in qualities}
    numerals = Numerals([body[str(signal.value)] for signal in chosen], sheet.separator, settings.decimal_mark)
    parts, used = [READINGS.to_frame()], {*times, *qualities, *(index for index in clocks if clocks[index].is_empty())}
    for signal in chosen:
        part = values(body[str(signal.value)], numerals, settings.historian_sentinels).with_columns(
            message=pl.int_range(pl.len()),
            tag=pl.lit(signal.name) if series is None else series,
            status=pl.lit("Good") if signal.quality is None else status[signal.quality],
            event_time=times[signal.time],
            time_text=pl.when(times[signal.time].is_null()).then(clocks[signal.time]),
        )
        part = part.filter(~pl.col("tag").is_in(left_out).fill_null(False))
        header.empty_cells += int(part["empty"].sum())
        parts.append(part.filter(~pl.col("empty")).select(READINGS.names()).cast(READINGS))
        used.add(signal.value)
        if series is None:
            declared.setdefault(signal.name, Described(found.descriptions[signal.value], found.units[signal.value]))
        else:
            tags = long_tags(body, found)
            declared |= {name: about for name, about in tags.items() if name not in left_out}
            header.ignored_columns += [name for name in tags if name in left_out]
            used |= {index for index in map(found.role, LONG_ROLES) if index is not None}
    header.ignored_columns += [name for index, name in enumerate(found.names) if name and index not in used]
    header.rows += len(body)
    rejected = faulty.select("line", file=pl.lit(header.file), reason="fault", text=sheet.text(faulty["line"]))
    readings = pl.concat(parts).sort("message", maintain_order=True)
    return Block(rows_as_messages(body, header.file), readings, rejected.select(SET_ASIDE.names()))


def birth(readings: pl.DataFrame, declared: Declared, tag_table: Declared) -> Birth:
    if len(declared) > MAX_TAGS:
        raise Refusal(f"it has {len(declared):,} tags, and the limit is {MAX_TAGS:,}. Check which column names them.")
    by_tag = readings.group_by("tag").agg("event_time")
    paces = {tag: usual_interval(times) for tag, times in zip(by_tag["tag"], by_tag["event_time"], strict=True)}
    if not (known := sorted(filter(None, paces.values()))):
        raise Refusal("no tag has values at two different times. Export a longer period.")
    tags = []
    for name, in_file in declared.items():
        in_table, seconds = tag_table.get(name, Described()), paces.get(name) or known[0]
        tag = Tag(
            name=name,
            description=in_table.description or in_file.description,
            unit=in_table.unit or in_file.unit,
            analyser_interval_hours=seconds / SECONDS_PER_HOUR if in_table.analyser else None,
            usual_interval_seconds=seconds,
            is_stepped=in_table.stepped,
            plausible_limits=in_table.limits,
        )
        tags.append(tag)
    return Birth(
        sample_interval_seconds=known[(len(known) - 1) // 2],
        tags=tuple(tags),
        inferred_from="export",
        inferred_rows=readings["event_time"].n_unique(),
    )


def read(path: Path, header: Header, tag_table: Declared, settings: ExportSettings) -> list[Block]:
    data, declared, blocks = content(path), Declared(), []
    for sheet in [from_parquet(data)] if data.startswith(b"PAR1") else sheets(data):
        found = layout(sheet)
        if found and (block := read_sheet(sheet, found, header, declared, settings)):
            blocks.append(block)
    if not blocks:
        raise Refusal("no rows have a date and time, with values beside them. See docs/historian.md.")
    readings = pl.concat(block.readings for block in blocks)
    header.births.append(BirthAt(file=header.file, birth=birth(readings, declared, tag_table)))
    return blocks


def main(job: Job) -> None:
    settings, header = typed(ExportSettings, job.params.settings), Header(file=job.wildcards.capture)
    tag_table = Declared()
    for path in job.input.tags:
        with about(path):
            tag_table |= read_tag_table(Path(path), settings.decimal_mark)
    with about(f"raw/{header.file}"):
        blocks = read(Path(job.input.exports[0]), header, tag_table, settings)
    save(blocks, [header], job.output)


if __name__ == "__main__":
    run(main)
