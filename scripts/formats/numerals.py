"""Numbers and durations as people's programs write them."""

from collections.abc import Iterable

import polars as pl

from scripts.errors import Ambiguous
from scripts.units import SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

_EXPONENT = r"(?:[eE][+-]?\d+)?$"
# A decimal mark, perhaps after groups of thousands. UNSURE matches too: there the one mark could be either.
DECIMAL = {
    ".": r"^[+-]?(?:\d*\.\d*|\d{1,3}(?:,\d{2,3})+\.\d*|\d{1,3}(?:,\d{3}){2,})" + _EXPONENT,
    ",": r"^[+-]?(?:\d*,\d*|\d{1,3}(?:\.\d{3})+,\d*|\d{1,3}(?:\.\d{3}){2,})" + _EXPONENT,
}
UNSURE = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
SAMPLE = 5000
# After a space any short word is a unit. Without one only a familiar unit is, so that `0x1F` and `12AB` stay text.
_JOINED_UNIT = r"[°µμΩ℃℉‰]\S{0,8}|[mkM]?(?:V|A|W|Wh|Hz|Pa|bar|g|m|s)|[CFK]|psi|rpm|pp[mb]|%RH|[$€£¥₹]"
WITH_UNIT = (
    r"^(?<number>[-+−]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)"
    rf"(?:\s+(?<spaced>(?:[\pL°℃℉‰%$€£¥₹]|1/)[\pL\d°²³/·^%() ]{{0,11}})|(?<joined>{_JOINED_UNIT}))$"
)
CURRENCY_FIRST = r"^(-?)([$€£¥₹]) ?(-?\d[\d.,]*)$"
CLOCK = r"^(?:(?<d>\d+)\s*(?:d(?:ays?)?,?\s*|[. -]))?(?<h>\d+)[:.](?<m>\d\d?)[:.](?<s>\d\d?)(?:[.,:](?<f>\d+))?$"
# A workbook holds a duration as a date just after its calendar's start.
WORKBOOK_DAY = {r"^1899-12-3[01] ": "", r"^1900-01-(\d\d) ": "${1}d "}


def are_finite(columns: Iterable[pl.Series]) -> bool:
    """Of those that hold 64-bit floats. A null is no fault."""
    return pl.concat([pl.Series([0.0]), *(each for each in columns if each.dtype == pl.Float64)]).is_finite().all()


def bare(cells: pl.Series) -> pl.Series:
    cells = (
        cells.str.normalize("NFKC")
        .str.replace("−", "-", literal=True)
        .str.strip_prefix("'")
        .str.replace(r"^([-+]) +", "$1")
        .str.replace(r"(\d) ?%$", "$1")
    )
    cells = cells.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-$1$2")
    return cells.str.replace_all(r"(\d)[ \u00a0\u202f'’](\d{3})", "$1$2").str.replace_all(
        r"(\d)[ \u00a0\u202f'’](\d{3})", "$1$2"
    )


def without_unit(cells: pl.Series) -> pl.Series:
    """`61.2 °C` as `61.2`."""
    return _with_currency_last(cells).str.replace(WITH_UNIT, "$number")


def unit_of(cells: pl.Series) -> pl.Series:
    """Null where a cell is not a number and a unit."""
    cells = _with_currency_last(cells)
    return cells.str.extract(WITH_UNIT, 2).fill_null(cells.str.extract(WITH_UNIT, 3))


def _with_currency_last(cells: pl.Series) -> pl.Series:
    return cells.str.replace(CURRENCY_FIRST, "$1$3 $2")


def _evident_mark(cells: pl.Series) -> str | None:
    sure = cells.filter(~cells.str.contains(UNSURE))
    points, commas = (sure.str.contains(pattern).sum() for pattern in DECIMAL.values())
    return "." if points > commas else "," if commas > points else None


def unsettled_mark(cell: str) -> Ambiguous:
    mark = "comma" if "," in cell else "point"
    return Ambiguous(
        f"in `{cell}` the {mark} could mark decimals or thousands. Set `decimal_mark` to point or comma, "
        "whichever marks its decimals."
    )


class Numerals:
    """Reads the numbers of one table. `1,234` follows its column, then its table, then a semicolon separator."""

    def __init__(self, columns: list[pl.Series], separator: str, stated: str | None) -> None:
        some = [column.alias("cell").gather_every(len(column) // SAMPLE + 1) for column in columns]
        self._stated, self._semicolons = {"point": ".", "comma": ","}.get(stated or ""), separator == ";"
        cells = pl.concat([pl.Series("cell", [], pl.String), *some])
        is_plain = cells.cast(pl.Float64, strict=False).is_not_null()
        others = cells.filter(~is_plain & ~cells.str.contains(":", literal=True))  # a time shows no decimal mark
        self._table = _evident_mark(pl.concat([cells.filter(is_plain), bare(others)]))

    def read(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is no number."""
        cells, plain = cells.alias("cell"), cells.alias("cell")
        if (self._stated or self._table) == ",":
            if cells.str.contains(".", literal=True).any():
                return self._read_any_spelling(cells)
            plain = cells.str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        odd = (numbers.is_null() & cells.is_not_null()).arg_true()
        if odd.is_empty():
            return numbers
        # A word such as `I/O Timeout` says nothing about the column's decimal mark. Another spelling of a number may.
        if cells.gather(odd).str.contains(r"\d[.,]|[.,]\d").any():
            return self._read_any_spelling(cells)
        return numbers.scatter(odd, self._read_any_spelling(cells.gather(odd)))

    def _read_any_spelling(self, cells: pl.Series) -> pl.Series:
        cells = bare(cells)
        unsure = cells.str.contains(UNSURE)
        mark = self._stated or _evident_mark(cells) or self._table
        if mark is None and len(commas := cells.filter(unsure & cells.str.contains(","))):
            if not self._semicolons:
                raise unsettled_mark(commas[0])
            mark = ","
        cell = pl.col("cell")
        with_comma = cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        with_point = cell.str.replace_all(",", "", literal=True)
        spelt = (
            pl.when(unsure)
            .then(with_comma if mark == "," else with_point)
            .when(cell.str.contains(DECIMAL[","]))
            .then(with_comma)
            .when(cell.str.contains(DECIMAL["."]))
            .then(with_point)
            .otherwise(cell)
        )
        return cells.to_frame().select(spelt.cast(pl.Float64, strict=False)).to_series()


def clock_seconds(cells: pl.Series) -> pl.Series:
    """Durations such as `26:00:05.5`, `1d 02:00:05` and `26.00.05`. Null where a cell is none."""
    for pattern, replacement in WORKBOOK_DAY.items():
        cells = cells.str.replace(pattern, replacement)
    parts = cells.str.replace(r"^(\d+)\.(\d\d)\.(\d\d)", "$1:$2:$3").str.extract_groups(CLOCK).struct.unnest()
    day, hour, minute, second = (pl.col(name).cast(pl.Float64) for name in "dhms")
    fraction = ("0." + pl.col("f")).cast(pl.Float64).fill_null(0)
    whole = day.fill_null(0) * SECONDS_PER_DAY + hour * SECONDS_PER_HOUR + minute * SECONDS_PER_MINUTE + second
    return parts.select(whole + fraction).to_series()
