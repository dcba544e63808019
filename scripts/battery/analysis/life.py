"""Each cycle's retention, and when a cell fell under 80%. Like is always held against like."""

from dataclasses import dataclass

import polars as pl

END_OF_LIFE, SUSTAINED = 80, 3  # percent, and for how many cycles
CYCLE, RETURNED = pl.col("cycle_number"), pl.col("returned")


@dataclass(frozen=True)
class Life:
    words: str
    last_retention: float | None = None
    end: int | None = None  # the first cycle under 80%


def with_retention(pairs: pl.DataFrame, stated: int | None) -> tuple[pl.DataFrame, int | None]:
    """With `reference_cycle` and `retention__pct`, and the cell's own reference. `pairs` has what each `returned`."""
    measured = pairs.drop_nulls("conditions")
    visits = measured["conditions"].rle().struct["value"]
    # The slow cycles of a rate test do not come again.
    comes_again = pl.col("conditions").is_in(visits.filter(visits.is_duplicated()).implode())
    pairs = pairs.with_columns(recurs=pl.col("check_up") & comes_again)
    chosen = measured.filter("regular" if stated is None else stated == CYCLE).head(1)
    if chosen.is_empty():
        return pairs.with_columns(reference_cycle=pl.lit(None, pl.Int64), retention__pct=pl.lit(None, pl.Float64)), None
    reference, conditions = chosen.select("cycle_number", "conditions").row(0)
    # `conditions` is the number of the first cycle that had them.
    has_its_own = pl.col("recurs") & (pl.col("conditions") != conditions)
    own = pl.when(has_its_own).then("conditions").when(pl.col("conditions").is_not_null()).then(reference)
    of_reference = own.replace_strict(pairs["cycle_number"], pairs["returned"], default=None)
    return pairs.with_columns(reference_cycle=own, retention__pct=100 * RETURNED / of_reference), reference


def _of_series(cycles: pl.DataFrame, reference: int) -> Life:
    """Of cycles under the same conditions. One bad cycle among good ones is not the end."""
    if reference not in cycles["cycle_number"]:
        reference = cycles["cycle_number"][0]
    retention = 100 * RETURNED / RETURNED.filter(CYCLE.eq(reference)).first()
    later = cycles.with_columns(retention=retention).filter(reference <= CYCLE)
    is_under = pl.col("retention") < END_OF_LIFE
    stays_under = pl.all_horizontal(is_under.shift(-ahead).fill_null(True) for ahead in range(SUSTAINED))
    end = later.filter(stays_under).select(CYCLE.first()).item()
    last, share = later.select(CYCLE, "retention").row(-1)
    words = f"not yet at 80%: {share:.1f}% at cycle {last}" if end is None else f"under 80% from cycle {end}"
    if cycles["check_up"][0]:
        words += ", by its check-ups"
    elif reference != cycles["reference_cycle"][0]:
        words += f", against cycle {reference}"
    return Life(words, share, end)


def life(pairs: pl.DataFrame, reference: int | None, stated: int | None) -> Life:
    """By the regular cycles or the recurring check-ups, whichever show it worse. A schedule may fix the former."""
    if reference is None:
        has_cycles = pairs["regular"].any()
        return Life(f"its `reference_cycle`, {stated}, is no complete cycle" if has_cycles else "no complete cycle")
    series = pairs.filter(pl.col("regular") | pl.col("recurs")).partition_by("conditions")
    lives = [_of_series(cycles, reference) for cycles in series]
    return min(lives, key=lambda each: (each.end is None, each.end, each.last_retention))
