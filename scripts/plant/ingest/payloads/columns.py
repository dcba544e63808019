"""The values and times that were gathered from payloads, as typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.formats import dates
from scripts.formats.files import UTC_TIME
from scripts.plant.ingest.payloads.items import Objects, Type, objects, types_of
from scripts.plant.ingest.payloads.respelling import TIME_SPELLINGS, single_time
from scripts.plant.model.arrays import Mask
from scripts.plant.model.readings import TEXT

SWITCH_WORDS = objects(["false", "true"])
LONGEST_TEXT = 200
MEANINGS = ("day first, early", "day first, late", "month first, early", "month first, late")
# As a device may send it: `+21.5` or `21.5 °C`. An exponent needs a point or a sign, since `01E0` may be hexadecimal.
_DIGITS = r"[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+(?:[eE][-+]\d+)?)"
A_NUMBER = rf"^({_DIGITS})(?:\s+|[%°]|$)(?:[\pL%°]\S{{0,11}})?$"
WITHOUT_COMMAS = {None: {",": ","}, "point": {",": ""}, "comma": {",": "."}}
A_UNIT = r"^[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*(.+)?$"


def _parted(cells: Objects) -> pl.DataFrame:
    """Each cell's `type`, and its `number` or else its `text`."""
    types = types_of(cells)

    def only(chosen: Mask, kind: type[pl.DataType], own: Objects = cells) -> pl.Series:
        if not chosen.any():
            return pl.repeat(None, len(cells), dtype=kind, eager=True)
        return pl.Series(
            (own if chosen.all() else np.where(chosen, own, np.array(None))).tolist(), dtype=kind, strict=False
        )

    texts = cells
    if (is_switch := types == Type.SWITCH).any():
        texts = cells.copy()
        texts[is_switch] = SWITCH_WORDS[cells[is_switch].astype(int)]
    columns = {"number": only(types == Type.NUMBER, pl.Float64), "text": only(types > Type.NUMBER, pl.String, texts)}
    return pl.DataFrame(columns | {"type": pl.Series(types)})


def values_of(cells: Objects, decimal_mark: str | None, sentinels: Sequence[float]) -> pl.DataFrame:
    """`value`, `value_text`, `fault`, and the `unit` that stood after a number. `20,55` may be two numbers."""
    text = pl.col("text").str.strip_chars()
    spelt = text.str.replace_many(WITHOUT_COMMAS[decimal_mark]).str.extract(A_NUMBER).cast(pl.Float64, strict=False)
    return (
        _parted(cells)
        .with_columns(spelt=spelt)
        .select(
            value=pl.coalesce("number", "spelt"),
            value_text=pl.when(pl.col("spelt").is_null() & (text != "")).then(text.str.head(LONGEST_TEXT)).cast(TEXT),
            fault=pl.when(pl.col("type") == Type.WAVEFORM.value)
            .then(pl.lit("not a measurement", TEXT))
            .when(pl.coalesce("number", "spelt").is_in(list(map(float, sentinels))))
            .then(pl.lit("sentinel", TEXT)),
            unit=pl.when(pl.col("spelt").is_not_null()).then(text).str.extract(A_UNIT),
        )
    )


@dataclass(frozen=True)
class Times:
    event_time: pl.Series  # null where the payload has none, or an unreadable one
    text: pl.Series  # of an unreadable one
    is_local: pl.Series  # it names no zone


def times_of(cells: Objects, arrivals: pl.Series, zone: str, form: str | None) -> Times:
    """Where a date can be read in two ways, or an hour comes twice, the time nearer to the arrival is meant."""
    if (holds_more := types_of(cells) >= Type.OBJECT).any():
        cells = cells.copy()
        cells[holds_more] = objects(map(single_time, cells[holds_more]))
    table = _parted(cells).with_columns(arrival=arrivals)
    if table["text"].str.contains(r"^[/DLdl]").any():
        for pattern, usual in TIME_SPELLINGS.items():
            table = table.with_columns(pl.col("text").str.replace(pattern, usual))
    if form:
        table = table.with_columns(text=pl.coalesce("text", pl.col("number").cast(pl.Int64, strict=False)), number=None)
    else:
        is_count = pl.col("text").str.contains(r"^\d{10}(?:\d{3})*(?:\.\d+)?$")
        table = table.with_columns(number=pl.coalesce("number", pl.when(is_count).then("text").cast(pl.Float64)))
    spelt = table.filter(pl.col("number").is_null())["text"].drop_nulls().unique()
    table = table.join(_readings_of(spelt, zone, form), on="text", how="left", maintain_order="left")
    meant = pl.col(MEANINGS[0])
    for other in map(pl.col, MEANINGS[1:]):
        is_nearer = (other - pl.col("arrival")).abs() < (pl.col("time") - pl.col("arrival")).abs()
        table = table.with_columns(time=meant)
        meant = pl.when(is_nearer | pl.col("time").is_null()).then(other).otherwise("time")
    time = table.select(pl.coalesce(_from_count(pl.col("number").cast(pl.Float64)), meant)).to_series()
    unread = pl.when(time.is_null()).then(pl.coalesce("text", pl.col("number").cast(pl.String)))
    return Times(time, table.select(unread).to_series(), table["is_local"].fill_null(False))


def _from_count(number: pl.Expr) -> pl.Expr:
    """Each by its own size, since one topic may count seconds and the next milliseconds."""
    scaled = (
        pl.when(number.is_between(each.lowest, each.highest)).then(number * each.unit_us) for each in dates.COUNTS
    )
    return pl.coalesce(scaled).round().cast(pl.Int64).cast(UTC_TIME)


def _readings_of(texts: pl.Series, zone: str, form: str | None) -> pl.DataFrame:
    """For each `text`, the times that it may mean. Those of one spelling are read together."""
    parts = [pl.DataFrame(schema={"text": pl.String, **dict.fromkeys(MEANINGS, UTC_TIME), "is_local": pl.Boolean})]
    spelling = pl.col("text").str.replace_all(r"\d+", "0").str.replace_all(r"\pL{2,}", "a").str.head(40)
    for _, alike in texts.to_frame("text").group_by(spelling.alias("spelling")):
        cells = alike["text"]
        ways = [dates.by_format(cells, form)] if form else _ways_to_read(cells)
        times = [_in_utc(way, zone, of_two) for way in (ways[0], ways[-1]) for of_two in ("earliest", "latest")]
        meanings = dict(zip(MEANINGS, times, strict=True))
        parts.append(cells.to_frame().with_columns(**meanings, is_local=ways[0].offset.is_null()))
    return pl.concat(parts)


def _ways_to_read(cells: pl.Series) -> list[dates.Stamps]:
    if cells.str.contains(r"^\d\d?[-/.]\d\d?[-/.]").any():
        return [dates.readings(cells, order)[""] for order in ("DMY", "MDY")]
    return [dates.readings(cells, "DMY")[""]]


def _in_utc(stamps: dates.Stamps, zone: str, of_two: str) -> pl.Series:
    clock, offset = pl.lit(stamps.clock), pl.lit(stamps.offset)
    local = clock.dt.replace_time_zone(zone, ambiguous=pl.lit(of_two), non_existent="null").dt.convert_time_zone("UTC")
    stated = (clock - pl.duration(minutes=offset)).dt.replace_time_zone("UTC")
    return pl.select(pl.when(offset.is_null()).then(local).otherwise(stated).cast(UTC_TIME)).to_series()
