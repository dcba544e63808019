"""The values and times that were gathered from payloads, as typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.formats import dates
from scripts.plant.ingest.payloads.items import Objects, Type, objects, types_of
from scripts.plant.ingest.payloads.respelling import single_time
from scripts.plant.model.arrays import Mask
from scripts.plant.model.readings import TEXT

SWITCH_WORDS = objects(["false", "true"])
LONGEST_TEXT = 200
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
    """Where a date can be read in several ways, or an hour comes twice, the time nearest to the arrival is meant."""
    # A message's readings mostly share one and the same object as their time, which is read once.
    identity, arrival = np.fromiter(map(id, cells.tolist()), np.int64, len(cells)), arrivals.to_physical().to_numpy()
    is_new = np.append(True, (identity[1:] != identity[:-1]) | (arrival[1:] != arrival[:-1]))[: len(cells)]
    distinct, each = _each_time(cells[is_new], arrivals.filter(is_new), zone, form), np.cumsum(is_new) - 1
    return Times(*(column.gather(each) for column in (distinct.event_time, distinct.text, distinct.is_local)))


def _each_time(cells: Objects, arrivals: pl.Series, zone: str, form: str | None) -> Times:
    if (holds_more := types_of(cells) >= Type.OBJECT).any():
        cells = cells.copy()
        cells[holds_more] = objects(map(single_time, cells[holds_more]))
    table = _parted(cells).with_columns(arrival=arrivals)
    if form:
        table = table.with_columns(text=pl.coalesce("text", pl.col("number").cast(pl.Int64, strict=False)), number=None)
    meanings = _meanings(table["text"].drop_nulls().unique(), zone, form)
    table = table.join(meanings, on="text", how="left", maintain_order="left")
    counted = dates.from_counts(table["number"].cast(pl.Float64)).instants(zone)[0]
    table = table.with_columns(time=counted)
    for other in map(pl.col, meanings.drop("text", "is_local").columns):
        is_nearer = (other - pl.col("arrival")).abs() < (pl.col("time") - pl.col("arrival")).abs()
        table = table.with_columns(time=pl.when(is_nearer | pl.col("time").is_null()).then(other).otherwise("time"))
    unread = pl.when(pl.col("time").is_null()).then(pl.coalesce("text", pl.col("number").cast(pl.String)))
    return Times(
        table["time"].alias("event_time"), table.select(unread).to_series(), table["is_local"].fill_null(False)
    )


def _meanings(texts: pl.Series, zone: str, form: str | None) -> pl.DataFrame:
    """For each `text`: whether it `is_local`, and a column for each time that it may mean."""
    ways = [dates.by_format(texts, form)] if form else dates.in_every_order(texts)
    times = (
        time.alias(f"{way} {which}") for way, own in enumerate(ways) for which, time in enumerate(own.instants(zone))
    )
    return texts.to_frame("text").with_columns(*times, is_local=pl.any_horizontal(way.is_local for way in ways))
