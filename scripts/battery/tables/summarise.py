"""One test's step and cycle tables, from its telemetry."""

from collections.abc import Iterable

import polars as pl

from scripts.units import SECOND

CYCLE = ["device_id", "test_id", "cycle_number"]
SIGNALS = ["voltage__V", "current__A", "power__W"]
TOTALS = {
    "charge_capacity__Ah": "step_capacity_charged__Ah",
    "discharge_capacity__Ah": "step_capacity_discharged__Ah",
    "charge_energy__Wh": "step_energy_charged__Wh",
    "discharge_energy__Wh": "step_energy_discharged__Wh",
}
LARGEST = ["voltage_delta__V", "current_delta__A", "power_delta__W", "duration__s"]
SPAN = (pl.col("end_time") - pl.col("start_time")).dt.total_microseconds() / SECOND


def _averages() -> list[pl.Expr]:
    """Weighted by the records' durations. Where those are all zero, the plain mean."""
    return [
        pl.when(pl.col("seconds") > 0)
        .then(pl.col(f"weighted_{name}") / pl.col("seconds"))
        .otherwise(pl.col(f"sum_{name}") / pl.col("num_records"))
        .alias(f"time_averaged_{name}")
        for name in SIGNALS
    ]


def step_sums(telemetry: pl.LazyFrame) -> pl.LazyFrame:
    """`telemetry` is in its key's order. It may be some of a test's steps, if each is whole."""
    figures = []
    for name in SIGNALS:
        value = pl.col(name)
        figures += [
            value.first().alias(f"start_{name}"),
            value.last().alias(f"end_{name}"),
            value.sum().alias(f"sum_{name}"),
        ]
        figures.append((value * pl.col("duration__s")).sum().alias(f"weighted_{name}"))
    for name in SIGNALS[1:]:
        charge, discharge = pl.when(pl.col(name) > 0).then(name), pl.when(pl.col(name) < 0).then(name)
        figures += [charge.min().alias(f"min_charge_{name}"), charge.max().alias(f"max_charge_{name}")]
        # For discharge, "min" is the value nearest zero.
        figures += [discharge.max().alias(f"min_discharge_{name}"), discharge.min().alias(f"max_discharge_{name}")]
    return telemetry.group_by(*CYCLE, "step_number", maintain_order=True).agg(
        *figures,
        *(pl.col(source).last().alias(name) for name, source in TOTALS.items()),
        *(pl.col(name).abs().max().alias(f"max_{name}") for name in LARGEST),
        pl.col("step_type", "step_id", "auxiliary", "metadata").first(ignore_nulls=True),
        pl.col("update_ts").max(),
        start_time=pl.col("timestamp").first(),
        end_time=pl.col("timestamp").last(),
        min_voltage__V=pl.col("voltage__V").min(),
        max_voltage__V=pl.col("voltage__V").max(),
        seconds=pl.col("duration__s").sum(),
        num_records=pl.len(),
    )


def cycles(steps: pl.LazyFrame) -> pl.LazyFrame:
    """Averages are weighted by the records' own durations, so a step of one record still counts."""
    return (
        steps.group_by(CYCLE, maintain_order=True)
        .agg(
            pl.col("^start_.*$").first(),
            pl.col("^end_.*$").last(),
            pl.col("^(min_(voltage|charge)|max_discharge).*$").min(),
            pl.col("^(max_(voltage|current|power|duration|charge)|min_discharge).*$", "update_ts").max(),
            pl.col("^(sum|weighted)_.*$", "seconds", "num_records", *TOTALS).sum(),
            pl.col("auxiliary", "metadata").first(ignore_nulls=True),
        )
        .with_columns(*_averages(), duration__s=SPAN)
    )


def summarise(parts: Iterable[pl.LazyFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Steps and cycles, from a test's telemetry in parts that hold whole steps."""
    # The in-memory engine adds each group up in the order of its rows, so every run gives the same last digit.
    sums = pl.concat((step_sums(part).collect(engine="in-memory") for part in parts), rechunk=True)
    by_step = sums.with_columns(*_averages(), duration__s=SPAN)
    return by_step, cycles(by_step.lazy()).collect(engine="in-memory")
