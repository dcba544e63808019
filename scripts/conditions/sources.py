"""Bring a file of labelled runs into Parquet, and find its columns."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from scripts.conditions.engines import KEYS
from scripts.errors import Refusal, lack_of_room
from scripts.formats import dates
from scripts.formats.files import SET_ASIDE
from scripts.formats.numerals import Numerals
from scripts.formats.sheets import Sheet, content, from_text, name_key, sheets

MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL"]
HEAD_BYTES = 2**20
ROW_NUMBER = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class Reading:
    """The settings that say how the files are read."""

    conditions_engine: str
    conditions_column: str
    conditions_run_column: str
    conditions_order_column: str
    decimal_mark: str | None
    date_order: str | None
    timezone: str

    @property
    def keys(self) -> dict[str, str]:
        """The columns of condition, run and order, by the setting that names each."""
        return {
            "conditions_column": self.conditions_column,
            "conditions_run_column": self.conditions_run_column,
            "conditions_order_column": self.conditions_order_column,
        }


@dataclass
class Source:
    path: Path  # of Parquet
    names: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    aside: list[pl.DataFrame] = field(default_factory=lambda: [SET_ASIDE.to_frame()])


def key_columns(names: list[str], settings: Reading) -> list[str]:
    found = []
    for setting, wanted in settings.keys.items():
        matches = [wanted] if wanted in names else [name for name in names if name_key(name) == name_key(wanted)]
        if not matches:
            raise Refusal(f"it has no column `{wanted}`. Set `{setting}` to one of {', '.join(names[:8])[:200]}, …")
        found.append(matches[0])
    if len(set(found)) < len(found):
        raise Refusal(f"{', '.join(settings.keys)} must name three different columns.")
    return found


def _header(sheet: Sheet, settings: Reading) -> int:
    wanted, head = set(map(name_key, settings.keys.values())), sheet.head
    if not head:
        raise Refusal("it is empty. Export it again, or take it out of raw/.")
    row = max(range(len(head)), key=lambda index: (len(wanted & set(map(name_key, head[index]))), len(head[index])))
    key_columns(head[row], settings)
    if twice := [name for name, times in Counter(head[row]).items() if times > 1 and name]:
        raise Refusal(f"it has two columns named `{twice[0]}`. Give each its own name.")
    return row


def _plain_numbers(path: Path, target: Path, settings: Reading) -> bool:
    """Convert a file that holds nothing but plain numbers under its header, at Polars' speed and in little memory."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(-1, 2)
        if len(head) < HEAD_BYTES or file.read() != b"\n" or not head.isascii():
            return False
    sheet = from_text(head[: head.rindex(b"\n")])
    row = _header(sheet, settings)
    schema = dict.fromkeys(sheet.head[row], pl.Float64)
    try:
        skip = sheet.rows["line"][row]
        table = pl.scan_csv(
            path,
            has_header=False,
            skip_lines=skip,
            separator=sheet.separator,
            schema=schema,
            null_values=MISSING,
            glob=False,
        )
        table.filter(pl.any_horizontal(pl.all().is_not_null())).sink_parquet(target, compression="lz4")
    except pl.exceptions.PolarsError as error:
        if lack_of_room(error):
            raise
        return False
    return True


def _from_cells(path: Path, source: Source, settings: Reading) -> pl.DataFrame:
    sheet = max(sheets(content(path)), key=lambda sheet: len(sheet.rows))
    row = _header(sheet, settings)
    body, names = sheet.body(row), sheet.head[row]
    faulty, body = body.drop_nulls("fault"), body.filter(pl.col("fault").is_null())
    source.aside.append(
        faulty.select(file=pl.lit(path.name), line="line", reason="fault", text=sheet.text(faulty["line"]))
    )
    cells = {name: body[str(index)].replace(MISSING, None) for index, name in enumerate(names) if name}
    numerals, keys, columns = (
        Numerals(list(cells.values()), sheet.separator, settings.decimal_mark),
        key_columns(names, settings),
        {},
    )
    for name, column in cells.items():
        values = numerals.read(column)
        columns[name] = values if 2 * values.count() > column.count() or not column.count() else column
        if columns[name] is values and name not in keys:
            unread = body.select("line", text=column).filter(values.is_null() & column.is_not_null())
            source.aside.append(
                unread.select(
                    file=pl.lit(path.name), line="line", reason=pl.lit(f"{name} is not a number"), text="text"
                )
            )
    return pl.DataFrame(columns)


def _from_r(path: Path) -> pl.DataFrame:
    try:
        import rdata
    except ImportError:
        raise Refusal("RData needs an extra. Run `uv run --extra rdata snakemake`.") from None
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


def _comparable(column: pl.Series, is_order: bool, settings: Reading) -> pl.Series:
    """A key as whole numbers where it can be, so that 4.0 from R and 4 from a CSV are one condition."""
    if is_order and column.dtype == pl.String:
        ways = dates.readings(column, settings.date_order)
        column = next(iter(ways.values())).utc(settings.timezone)
        if len(ways) > 1 or not column.count():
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


def source(path: Path, scratch: Path, settings: Reading) -> Source:
    found = Source(scratch / "converted.parquet")
    with path.open("rb") as file:
        magic = file.read(4)
    if not magic:
        raise Refusal("it is empty. Export it again, or take it out of raw/.")
    if magic == b"PAR1":
        found.path = path
    elif path.suffix.lower() in (".rdata", ".rda"):
        _from_r(path).write_parquet(found.path, compression="lz4")
    elif not _plain_numbers(path, found.path, settings):
        _from_cells(path, found, settings).write_parquet(found.path, compression="lz4")
    table = pl.scan_parquet(found.path, glob=False)
    schema = table.collect_schema()
    found.names = dict(zip(key_columns(schema.names(), settings), KEYS[1:], strict=True))
    keys = table.select(list(found.names)).collect()
    mended = [_comparable(column, index == 2, settings).alias(column.name) for index, column in enumerate(keys)]
    if any(new.dtype != old.dtype and not old.dtype.is_integer() for new, old in zip(mended, keys, strict=True)):
        found.path = scratch / "keyed.parquet"
        table.with_columns(mended).sink_parquet(found.path, compression="lz4")
    for name, kind in schema.items():
        if re.fullmatch(r"\^.*\$|\*|_.*", name) and not ROW_NUMBER.fullmatch(name) and name not in found.names:
            raise Refusal(
                f"a sensor cannot be named `{name}`: Polars or this pipeline gives such names a meaning. Rename it."
            )
        if name in found.names:
            continue
        if ROW_NUMBER.fullmatch(name) or not (kind.is_numeric() or kind == pl.Boolean):
            found.dropped[name] = "a row number" if ROW_NUMBER.fullmatch(name) else "not numeric"
        else:
            found.names[name] = name
    return found
