"""An export's quality column as OPC UA severities."""

from collections.abc import Sequence

import polars as pl

GOOD_WORDS = ("ok", "valid", "true", "g")
CLASSIC_GOOD, CLASSIC_UNCERTAIN = (192, 219), (64, 127)


def statuses(cells: pl.Series, stated_good: Sequence[str]) -> pl.Series:
    """With no 192 among its codes, the commonest of 0, 1 and 100 is good."""
    codes = cells.cast(pl.Float64, strict=False)
    classic = codes.is_between(*CLASSIC_GOOD).any()
    usual = None if classic else next(iter(codes.filter(codes.is_in([0.0, 1.0, 100.0])).mode().sort()), None)
    text, code = pl.lit(cells).str.to_lowercase(), pl.lit(codes)
    if stated_good:
        good = text.is_in([word.lower() for word in stated_good])
    else:
        good_word = text.str.starts_with("good") | text.is_in(GOOD_WORDS)
        good = good_word | code.is_between(*CLASSIC_GOOD) | (code == pl.lit(usual, pl.Float64))
    doubtful = text.str.contains("^(uncertain|questionable|suspect|doubtful)")
    if classic:
        doubtful |= code.is_between(*CLASSIC_UNCERTAIN)
    severity = (
        pl.when(good | text.is_null())
        .then(pl.lit("Good"))
        .when(doubtful)
        .then("Uncertain_" + pl.lit(cells))
        .otherwise("Bad_" + pl.lit(cells))
    )
    return pl.select(severity).to_series()
