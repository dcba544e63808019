"""What each allowance for lateness would let in, and what it would keep waiting."""

import polars as pl

from scripts.formats.records import write_json
from scripts.formats.tables import write_result
from scripts.plant.model.contract import Contract
from scripts.plant.model.lateness import Spread, percent, recommend
from scripts.plant.model.summaries import Allowance, Watermark
from scripts.plant.model.tidy import TidyRecord
from scripts.units import MINUTE
from scripts.workflow.job import Job, run

QUANTILES = {"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99, "max": 1.0}


def ages(arrivals: pl.DataFrame, plant: Contract) -> Spread:
    """Minutes behind the newest event time. Only the clock now running counts: an earlier epoch waits for nothing."""
    latest = arrivals["received_at"].arg_max()
    clock = None if latest is None else plant.regimes[arrivals["regime"][latest]].clock
    running = [index for index, regime in enumerate(plant.regimes) if regime.clock == clock]
    age = (pl.col("event_time").max() - pl.col("event_time")).dt.total_microseconds() / MINUTE
    return Spread(*arrivals.drop_nulls("received_at").filter(pl.col("regime").is_in(running)).select(age, "readings"))


def sweep(lateness: Spread, age: Spread, allowances: list[float]) -> pl.DataFrame:
    whole = all(float(allowance).is_integer() for allowance in allowances)
    return pl.DataFrame(
        {
            "allowance_plant_min": pl.Series(allowances, dtype=pl.Float64).cast(pl.Int64 if whole else pl.Float64),
            "completeness_pct": [percent(lateness.at_most(limit), lateness.total) for limit in allowances],
            "still_waiting": [age.below(limit) for limit in allowances],
        }
    )


def summary(lateness: Spread, age: Spread, target_pct: float) -> Watermark:
    punctual, allowance = lateness.at_most(0), recommend(lateness, target_pct)
    return Watermark(
        readings_with_an_arrival=lateness.total,
        late_readings=lateness.total - punctual,
        late_pct=percent(lateness.total - punctual, lateness.total),
        lateness_of_late_plant_min={name: lateness.quantile(share, punctual) for name, share in QUANTILES.items()},
        completeness_target_pct=target_pct,
        recommended=Allowance(*sweep(lateness, age, [allowance]).row(0)) if lateness.total else None,
        missed_at_recommended=lateness.total - lateness.at_most(allowance),
        missed_at_half=lateness.total - lateness.at_most(allowance / 2),
        waiting_at_double=age.below(2 * allowance),
    )


def main(job: Job) -> None:
    settings = job.params.settings
    arrivals = TidyRecord(job.input.tidy).timed_arrivals(
        ["event_time", "readings", "regime", "received_at", "lateness_min"]
    )
    lateness, age = Spread.of_lateness(arrivals), ages(arrivals, Contract.read(job.input.contract))
    allowances = settings["watermark_allowances"] if lateness.total else []
    write_result(sweep(lateness, age, allowances), job.output.table_parquet, job.output.table)
    write_json(summary(lateness, age, settings["completeness_target_pct"]), job.output.summary)


if __name__ == "__main__":
    run(main)
