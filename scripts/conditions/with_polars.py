"""The four stages as lazy Polars queries. with_pandas.py has the same functions."""

from pathlib import Path

import polars as pl

from scripts.conditions.engines import CONDITION, FILE, KEYS, MASK, ORDER, RUN_KEYS, sensors, why_dropped

Table = pl.LazyFrame


def read(path: str | Path) -> Table:
    return pl.scan_parquet(path, glob=False)


def write(table: Table, path: str | Path) -> None:
    table.sink_parquet(path, compression="lz4", statistics=False, row_group_size=2**17)


def columns(table: Table) -> list[str]:
    return table.collect_schema().names()


def load(parts: list[tuple[str | Path, dict[str, str]]]) -> tuple[Table, Table]:
    """Each part is a file and the new name of each column to take. Gives the rows in order, and those set aside."""
    table = pl.concat(
        [
            read(path).select(
                pl.lit(index, pl.Int32).alias(FILE), *(pl.col(old).alias(new) for old, new in names.items())
            )
            for index, (path, names) in enumerate(parts)
        ],
        how="diagonal_relaxed",
    )
    values = pl.col(sensors(columns(table))).cast(pl.Float64)
    table = table.with_columns(pl.when(values.is_finite()).then(values))
    keys = table.select(KEYS).collect()
    if not sum(keys.null_count().row(0)) and _ascending(keys):
        return table, table.clear().with_columns(reason=pl.lit(""))
    reason = (
        pl.when(pl.any_horizontal(pl.col(KEYS).is_null()))
        .then(pl.lit("no condition, run or order"))
        .when(pl.struct(KEYS).is_first_distinct())
        .then(None)
        .when(pl.all_horizontal(values.eq_missing(values.first().over(KEYS))))
        .then(pl.lit("duplicate"))
        .otherwise(pl.lit("conflict"))
    )
    if not sum(keys.null_count().row(0)) and keys.is_unique().all():
        return table.sort(KEYS), table.clear().with_columns(reason=pl.lit(""))
    judged = table.with_columns(_reason=reason).collect().lazy()
    return judged.filter(pl.col("_reason").is_null()).drop("_reason").sort(KEYS), judged.drop_nulls("_reason").rename(
        {"_reason": "reason"}
    )


def _ascending(keys: pl.DataFrame) -> bool:
    """Whether each run's rows already stand together and in order, which is all that the later stages need."""
    run = pl.struct(RUN_KEYS).rle_id()
    starts = keys.filter(run.diff().fill_null(1) != 0).select(RUN_KEYS)
    return bool(starts.is_unique().all() and keys.select(((pl.col(ORDER).diff() > 0) | (run.diff() != 0)).all()).item())


def drop(table: Table, first: dict[int, float], limit: float) -> tuple[Table, dict[str, str]]:
    """`first` is the first sample to keep in each file. Gives the table, and why each dropped sensor went."""
    if first:
        table = table.filter(
            pl.col(ORDER) >= pl.col(FILE).replace_strict(first, default=float("-inf"), return_dtype=pl.Float64)
        )
    names = sensors(columns(table))
    each = pl.col(names)
    facts = (
        table.select(
            (each.null_count() / pl.len()).fill_nan(1).name.prefix("missing "),
            (each.min() == each.max()).name.prefix("constant "),
        )
        .collect(engine="streaming")
        .row(0)
    )
    reasons = (
        why_dropped(missing, constant, limit) for missing, constant in zip(facts, facts[len(names) :], strict=False)
    )
    dropped = {name: reason for name, reason in zip(names, reasons, strict=True) if reason}
    return table.drop(dropped), dropped


def fill(table: Table, method: str) -> Table:
    names = sensors(columns(table))
    counts = table.select(pl.col(names).null_count()).collect(engine="streaming")
    holed = [name for name in names if counts[name].item() and method != "none"]
    if not holed:
        return table
    # Only the sensors with holes are held in memory. The others stream past.
    part = pl.struct(RUN_KEYS).rle_id()
    along = (
        pl.when((part.diff() != 0).fill_null(True)).then(1).otherwise(pl.col(ORDER).diff()).cast(pl.Float64).cum_sum()
    )
    holes = table.select(*holed, _part=part.set_sorted(), _along=along).collect().rechunk()
    if method == "interpolate":
        guessed = _interpolated(holes, holed)
    else:
        median = pl.col(holed).median()
        guessed = holes.select(pl.col(holed).fill_null(median.over("_part") if method == "run_median" else median))
    masks = [(holes[name].is_null() & guessed[name].is_not_null()).alias(MASK + name) for name in holed]
    both = pl.concat([table.drop(holed), guessed.hstack(masks).lazy()], how="horizontal")
    return both.select(*columns(table), *(mask.name for mask in masks))


def _interpolated(holes: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """With each run's two ends pinned to its first and last value, one pass over a column stays inside the runs."""
    runs = holes.group_by("_part", maintain_order=True)
    firsts, lasts = runs.agg(pl.col(names).first(ignore_nulls=True)), runs.agg(pl.col(names).last(ignore_nulls=True))
    lengths = runs.len()["len"]
    ends = lengths.cum_sum()
    pinned = holes.with_columns(
        holes[name].clone().scatter(ends - lengths, firsts[name]).scatter(ends - 1, lasts[name]) for name in names
    )
    guesses = {name: pl.col(name).interpolate_by("_along") for name in names}
    for name in names:
        if firsts[name].has_nulls():  # a run with no value at all stays empty
            guesses[name] = pl.when(pl.lit(firsts[name].is_not_null()).gather("_part")).then(guesses[name])
    return pinned.select(**guesses)


def aggregate(table: Table) -> Table:
    """For each condition and sensor: its cells, how many were filled, their mean, and the SD of the measured ones."""
    present = columns(table)
    names, figures = sensors(present), []
    for index, name in enumerate(names):
        value, masked = pl.col(name), MASK + name in present
        figures += [
            value.count().cast(pl.Int64).alias(f"cells {index}"),
            (pl.col(MASK + name).sum() if masked else pl.lit(0)).cast(pl.Int64).alias(f"filled {index}"),
            value.mean().alias(f"mean {index}"),
            (pl.when(~pl.col(MASK + name)).then(value) if masked else value).std().alias(f"sd {index}"),
        ]
    facts = ("cells", "filled", "mean", "sd")
    lists = {fact: pl.concat_list(f"{fact} {index}" for index in range(len(names))) for fact in facts}
    return (
        table.group_by(CONDITION)
        .agg(figures)
        .sort(CONDITION)
        .select(CONDITION, sensor=pl.lit(names), **lists)
        .explode("sensor", *facts)
    )


def explain(table: Table) -> str:
    return f"BEFORE OPTIMISATION\n{table.explain(optimized=False)}\n\nAFTER OPTIMISATION\n{table.explain()}\n"
