"""A Campbell logger writes 7999 or 6999 for a reading over its range, which for another tag is a real value."""

from collections.abc import Sequence

import polars as pl

OVER_RANGE = (6999.0, 7999.0)
LEAST_TIMES, FAR = 3, 3  # it recurs so often, and lies so many times their size above the other values


def with_over_range(sentinels: Sequence[float]) -> list[float]:
    """Each such code goes with its negative, which the logger writes under its range."""
    return [*map(float, sentinels), *(code for code in OVER_RANGE if -code in sentinels)]


def is_sentinel(values: pl.Series, sentinels: Sequence[float]) -> pl.Expr:
    """Of a part's readings. Such a code is one where it recurs, far above all the other values of its tag."""
    value, codes = pl.col("value"), with_over_range(sentinels)
    is_listed, is_code = value.is_in(codes[: len(sentinels)]), value.is_in(codes)
    if not any((values == code).any() for code in codes[len(sentinels) :]):
        return is_listed
    others = pl.when(~is_code).then(value)
    highest, lowest = others.max().over("tag").fill_null(0), others.min().over("tag").fill_null(0)
    recurs = (is_code & ~is_listed).sum().over("tag") >= LEAST_TIMES
    return is_listed | (is_code & recurs & (value - highest > FAR * pl.max_horizontal(highest - lowest, highest.abs())))
