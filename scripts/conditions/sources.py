"""Bring a file of labelled runs into Parquet, and find its columns."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl

from scripts.conditions.engines import CONDITION, ORDER, RUN
from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.date_fields import Order
from scripts.formats.date_order import candidates
from scripts.formats.files import SET_ASIDE
from scripts.formats.long_numerals import LongNumerals
from scripts.formats.long_sheets import Rows, TablePosition, long_sheets
from scripts.formats.parquet import parts_to
from scripts.formats.prefetch import ahead
from scripts.formats.sheets import Sheet, name_key
from scripts.workflow import journal
from scripts.workflow.container import how_to_add

MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL"]
TEXT_OF = "text of the key\t"  # before its name. No header holds a tab.
DEFAULT_CONDITION, ONLY_CONDITION = "faultNumber", "all"
KEY_OF = {"conditions_column": CONDITION, "conditions_run_column": RUN, "conditions_order_column": ORDER}
IF_NONE = {
    "conditions_column": ", or to null if it has no conditions.",
    "conditions_order_column": ", or to null if each run's rows are in order.",
}
ROW_NUMBER = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class SourceSettings:
    """The settings that say how the files are read."""

    conditions_engine: str
    conditions_column: str | None
    conditions_run_column: str
    conditions_order_column: str | None
    decimal_mark: str | None
    date_order: Order | None
    timezone: str

    @property
    def keys(self) -> dict[str, str]:
        """The columns of condition, run and order, by the setting that names each."""
        return {setting: name for setting in KEY_OF if (name := getattr(self, setting))}


@dataclass
class SourceFile:
    path: Path  # of Parquet
    names: dict[str, str] = field(default_factory=dict)
    text: set[str] = field(default_factory=set)  # the columns of a text file that are mostly no numbers
    dropped: dict[str, str] = field(default_factory=dict)
    aside: list[pl.DataFrame] = field(default_factory=lambda: [SET_ASIDE.to_frame()])
    is_ordered_by_time: bool = False


def key_columns(names: list[str], settings: SourceSettings) -> dict[str, str]:
    """Each one's new name. A file that has its runs' column may lack the default one of conditions."""
    found = {
        setting: wanted if wanted in names else next((own for own in names if name_key(own) == name_key(wanted)), None)
        for setting, wanted in settings.keys.items()
    }
    if found["conditions_run_column"] and settings.conditions_column == DEFAULT_CONDITION:
        found = {setting: name for setting, name in found.items() if name or setting != "conditions_column"}
    if lacking := next((setting for setting, name in found.items() if name is None), None):
        raise Refusal(
            f"it has no column `{settings.keys[lacking]}`. Set `{lacking}` to one of "
            f"{', '.join(names[:8])[:200]}, …{IF_NONE.get(lacking, '')}"
        )
    if len(columns := {name: KEY_OF[setting] for setting, name in found.items() if name}) < len(found):
        raise Refusal(f"{', '.join(settings.keys)} must name different columns.")
    return columns


def _header(sheet: Sheet, settings: SourceSettings) -> int:
    wanted, head = set(map(name_key, settings.keys.values())), sheet.head
    if not head:
        raise Refusal("it is empty. Export it again, or take it out of raw/.")
    row = max(range(len(head)), key=lambda index: (len(wanted & set(map(name_key, head[index]))), len(head[index])))
    key_columns(head[row], settings)
    if twice := [name for name, times in Counter(head[row]).items() if times > 1 and name]:
        raise Refusal(f"it has two columns named `{twice[0]}`. Give each its own name.")
    return row


def _from_cells(path: Path, source: SourceFile, settings: SourceSettings) -> None:
    """Write its numbers a part at a time. Keys stay text here, since only all of a key's cells show its type."""
    sheet = max(long_sheets(path), key=lambda sheet: len(sheet.opening.rows))
    row = _header(sheet.opening, settings)
    named = {name: str(index) for index, name in enumerate(sheet.opening.head[row]) if name}
    place, keys = TablePosition(row, row + 1, int(list(named.values())[-1]) + 1), key_columns(list(named), settings)

    def parts() -> Iterator[Rows]:
        return chain([Rows.of(sheet.opening, place)], sheet.rest(place, journal.progress))

    def columns(rows: Rows) -> list[pl.Series]:
        return [rows.cells[index].replace(MISSING, None) for index in named.values()]

    typed = {number for number, index in enumerate(named.values()) if int(index) in sheet.numeric}
    numerals = LongNumerals(lambda: map(columns, parts()), typed, sheet.opening.separator, settings.decimal_mark)
    lead, unread = Counter[str](), {name: list[pl.DataFrame]() for name in named}
    schema = pl.Schema(dict.fromkeys(named, pl.Float64) | {TEXT_OF + key: pl.String for key in keys})
    with parts_to(source.path, schema) as append:
        for rows in ahead(parts()):
            source.aside.append(rows.faulty.select(pl.lit(path.name).alias("file"), pl.all()))
            cells, size = dict(zip(named, columns(rows), strict=True)), len(rows.cells)
            stacked = numerals.read(list(cells.values()))
            values = {name: stacked.slice(index * size, size) for index, name in enumerate(named)}
            append(pl.DataFrame(values | {TEXT_OF + key: cells[key] for key in keys}))
            for name, own in values.items():
                lead[name] += 2 * own.count() - cells[name].count()  # its numbers, less its other cells
                if own.count() >= cells[name].count():
                    continue
                source.text.add(name)
                if name not in keys:
                    texts = pl.DataFrame({"line": rows.cells["line"], "text": cells[name]})
                    unread[name].append(texts.filter(own.is_null() & cells[name].is_not_null()))
    source.text = {name for name in source.text if lead[name] <= 0}
    for name in named:
        if unread[name] and name not in source.text:
            why = {"file": pl.lit(path.name), "reason": pl.lit(f"{name} is not a number")}
            source.aside.append(pl.concat(unread[name]).with_columns(**why).select(SET_ASIDE.names()))


def _from_r(path: Path) -> pl.DataFrame:
    try:
        import rdata
    except ImportError:
        raise Refusal(f"RData needs an extra. {how_to_add('rdata', 'rdata')}.") from None
    try:
        frames = [
            frame for frame in rdata.read_rda(path, default_encoding="utf-8").values() if hasattr(frame, "columns")
        ]
    except Exception as error:  # the library raises whatever its parsing happens to hit
        raise Refusal(
            f"it is not an RData file that can be read ({type(error).__name__}). Download it again."
        ) from None
    if len(frames) != 1:
        raise Refusal(f"it holds {len(frames)} data frames. Save one in each file.")
    return pl.DataFrame(frames[0].rename(columns=str))


def _comparable(column: pl.Series, is_order: bool, settings: SourceSettings) -> pl.Series:
    """A key as whole numbers where it can be, so that 4.0 from R and 4 from a CSV are one condition."""
    if is_order and column.dtype == pl.String:
        column = dates.parse(column, settings.date_order or candidates([column]).only).utc(settings.timezone)
        if not column.count():
            raise Refusal(
                "its order column holds neither numbers nor plain dates. "
                "Check `conditions_order_column` and `date_order`."
            )
    if column.dtype.is_temporal() and is_order:
        return column.cast(pl.Datetime("us")).dt.epoch("us")
    if not column.dtype.is_numeric():
        return column.cast(pl.String)
    column = column.fill_nan(None) if column.dtype.is_float() else column
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(column).all() else column.cast(pl.Float64)


def source(path: Path, scratch: Path, settings: SourceSettings) -> SourceFile:
    found = SourceFile(scratch / "converted.parquet")
    with path.open("rb") as file:
        magic = file.read(4)
    if not magic:
        raise Refusal("it is empty. Export it again, or take it out of raw/.")
    if magic == b"PAR1":
        found.path = path
    elif path.suffix.lower() in (".rdata", ".rda"):
        _from_r(path).write_parquet(found.path, compression="lz4")
    else:
        _from_cells(path, found, settings)
    table = pl.scan_parquet(found.path, glob=False)
    schema = {name: kind for name, kind in table.collect_schema().items() if not name.startswith(TEXT_OF)}
    given = key_columns(list(schema), settings)
    keys = table.select(pl.col(TEXT_OF + key if key in found.text else key).alias(key) for key in given).collect()
    found.is_ordered_by_time = any(given[key.name] == ORDER and not key.dtype.is_numeric() for key in keys)
    mended = [_comparable(column, given[column.name] == ORDER, settings).alias(column.name) for column in keys]
    name_of = {key: name for name, key in given.items()}
    in_its_run = pl.int_range(1, pl.len() + 1).over(list(given))
    made_up = {
        key: how for key, how in {CONDITION: pl.lit(ONLY_CONDITION), ORDER: in_its_run}.items() if key not in name_of
    }
    found.names = {name_of.get(key, key): key for key in KEY_OF.values()}
    if made_up or any(new.dtype != schema[new.name] and not schema[new.name].is_integer() for new in mended):
        found.path = scratch / "keyed.parquet"
        table.with_columns(mended).with_columns(**made_up).sink_parquet(found.path, compression="lz4")
    for name, kind in schema.items():
        if re.fullmatch(r"\^.*\$|\*|_.*", name) and not ROW_NUMBER.fullmatch(name) and name not in found.names:
            raise Refusal(
                f"a sensor cannot be named `{name}`: Polars or this pipeline gives such names a meaning. Rename it."
            )
        if name in found.names:
            continue
        if ROW_NUMBER.fullmatch(name) or name in found.text or not (kind.is_numeric() or kind == pl.Boolean):
            found.dropped[name] = "a row number" if ROW_NUMBER.fullmatch(name) else "not numeric"
        else:
            found.names[name] = name
    return found
