"""What each allowance for lateness would let in, and what it would keep waiting."""

import math
from typing import Any

import polars as pl

from scripts.common.files import write_csv, write_json
from scripts.common.job import Job, run
from scripts.plant.contract import Contract
from scripts.plant.tables import read_tidy


def ages(tidy: pl.DataFrame, plant: Contract) -> pl.Series:
    """Minutes behind the newest event time. Only the clock now running counts: an earlier epoch waits for nothing."""
    clock = plant.regimes[tidy.select(pl.col("regime").get(pl.col("received_at").arg_max())).item()].clock
    running = [index for index, regime in enumerate(plant.regimes) if regime.clock == clock]
    age = (pl.col("event_time").max() - pl.col("event_time")).dt.total_microseconds() / 60e6
    return tidy.filter(pl.col("regime").is_in(running)).select(age).to_series()


def sweep(lateness: pl.Series, age: pl.Series, allowances: list[float]) -> pl.DataFrame:
    whole = all(float(allowance).is_integer() for allowance in allowances)
    return pl.DataFrame(
        {
            "allowance_plant_min": pl.Series(allowances, dtype=pl.Float64).cast(pl.Int64 if whole else pl.Float64),
            "completeness_pct": [percent(int((lateness <= limit).sum()), len(lateness)) for limit in allowances],
            "still_waiting": [(age < limit).sum() for limit in allowances],
        }
    )


def percent(part: int, whole: int) -> float:
    """To two decimals, and 100 only when nothing is missing."""
    return min(round(100 * part / whole, 2), 100.0 if part == whole else 99.99)


def recommend(lateness: pl.Series, target_pct: float) -> int:
    """The fewest whole minutes that admit the target share of readings."""
    needed = math.ceil(round(len(lateness) * target_pct / 100, 6))
    return math.ceil(float(lateness.sort()[max(needed, 1) - 1]))


def summary(lateness: pl.Series, age: pl.Series, target_pct: float) -> dict[str, Any]:
    late = lateness.filter(lateness > 0)
    quantiles = {"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99, "max": 1.0}
    allowance = recommend(lateness, target_pct)
    return {
        "late_readings": len(late),
        "late_pct": percent(len(late), len(lateness)),
        "lateness_of_late_plant_min": {name: late.quantile(share, "higher") for name, share in quantiles.items()},
        "completeness_target_pct": target_pct,
        "recommended": sweep(lateness, age, [allowance]).row(0, named=True),
        "missed_at_recommended": (lateness > allowance).sum(),
        "missed_at_half": (lateness > allowance / 2).sum(),
        "waiting_at_double": (age < 2 * allowance).sum(),
    }


def main(job: Job) -> None:
    settings = job.params.settings
    tidy = read_tidy(job.input.tidy, job.input.arrivals)
    lateness, age = tidy["lateness_min"], ages(tidy, Contract.read(job.input.contract))
    write_csv(sweep(lateness, age, settings["watermark_allowances"]), job.output.table)
    write_json(summary(lateness, age, settings["completeness_target_pct"]), job.output.summary)


if __name__ == "__main__":
    run(main)
