"""The same aggregate on event time and on arrival time, and how far the three clocks stand apart."""

from typing import Any

import polars as pl

from scripts.common.files import write_csv, write_json
from scripts.common.job import Job, run
from scripts.plant.contract import Contract, require_tags
from scripts.plant.tables import read_tidy

CLOCKS = {"event": "event_time", "processing": "received_plant"}
WINDOW = ["regime", "window_start"]


def window(clock: str, minutes: float) -> pl.Expr:
    return pl.col(clock).dt.truncate(f"{round(minutes * 60e6)}us").alias("window_start")


def by_both_clocks(tidy: pl.DataFrame, minutes: float, *keys: str) -> pl.DataFrame:
    """Count and mean for each window, on each clock."""
    # Summed as lists, in the table's order: a grouped mean's last digit depends on the number of threads.
    event, processing = (
        tidy.group_by("regime", window(clock, minutes), *keys)
        .agg(pl.len().cast(pl.Int64).alias(f"{name}_readings"), pl.col("value").alias(f"{name}_mean"))
        .with_columns(pl.col(f"{name}_mean").list.mean())
        for name, clock in CLOCKS.items()
    )
    return (
        event.join(processing, on=[*WINDOW, *keys], how="full", coalesce=True)
        .with_columns(pl.col("event_readings", "processing_readings").fill_null(0))
        .with_columns(mean_difference=pl.col("processing_mean") - pl.col("event_mean"))
    )


def most_affected(tidy: pl.DataFrame, plant: Contract, minutes: float) -> str:
    """The continuous tag whose window mean moves furthest between the clocks, in its own standard deviations."""
    continuous = tidy.filter(pl.col("tag").is_in([tag.name for tag in plant.continuous]))
    readings = tidy if continuous.is_empty() else continuous
    value = pl.col("value")
    spread = readings.group_by("tag").agg(spread=pl.when(value.max() > value.min()).then(value.std()))
    shifts = by_both_clocks(readings, minutes, "tag").group_by("tag").agg(pl.col("mean_difference").abs().max())
    ranked = shifts.join(spread, on="tag").with_columns(size=(pl.col("mean_difference") / pl.col("spread")).round(6))
    return str(ranked.sort("size", "tag", descending=[True, False], nulls_last=True)["tag"][0])


def compare(tidy: pl.DataFrame, tag: str, minutes: float) -> pl.DataFrame:
    """All tags' readings counted, and one tag's averaged, in each window."""
    counted = by_both_clocks(tidy, minutes).select(*WINDOW, "event_readings", "processing_readings")
    means = by_both_clocks(tidy.filter(tag=tag), minutes).drop("event_readings", "processing_readings")
    return (
        counted.with_columns(readings_difference=pl.col("processing_readings") - pl.col("event_readings"))
        .with_columns(tag=pl.lit(tag))
        .join(means, on=WINDOW, how="left")
        .sort("window_start", "regime")
        .drop("regime")
    )


def minutes_between(later: str, earlier: str) -> pl.Expr:
    return (pl.col(later) - pl.col(earlier)).dt.total_microseconds() / 60e6


def largest_gap(checked: pl.LazyFrame, replayed: bool) -> dict[str, Any] | None:
    """The sound reading that was oldest when it was sent. Repeats count: they are what an analyser's gap is made of."""
    gaps = checked.filter(pl.col("reason").is_null(), pl.col("is_historical").fill_null(False) == replayed)
    gaps = gaps.select("tag", minutes=minutes_between("server_time", "event_time")).drop_nulls()
    largest = gaps.top_k(1, by=["minutes", "tag"], reverse=[False, True]).collect()
    return largest.row(0, named=True) if len(largest) else None


def summary(tidy: pl.DataFrame, checked: pl.LazyFrame, table: pl.DataFrame, minutes: float) -> dict[str, Any]:
    def worst(column: str) -> dict[str, Any] | None:
        rows = table.filter(pl.col(column) != 0)
        return rows.row(rows[column].abs().arg_max() or 0, named=True) if len(rows) else None

    moved = tidy.filter(window("event_time", minutes) != window("received_plant", minutes))
    return {
        "live_gap": largest_gap(checked, replayed=False),
        "replayed_gap": largest_gap(checked, replayed=True),
        "median_transit_plant_min": tidy.select(minutes_between("received_plant", "server_time").median()).item(),
        "windows": len(table),
        "windows_with_other_count": (table["readings_difference"] != 0).sum(),
        "readings_in_another_window": len(moved),
        "replayed_in_another_window": moved["is_historical"].sum(),
        "largest_count_difference": worst("readings_difference"),
        "largest_mean_difference": worst("mean_difference"),
    }


def main(job: Job) -> None:
    minutes, tag = job.params.settings["window_minutes"], job.params.settings["clocks_tag"]
    plant = Contract.read(job.input.contract)
    require_tags(plant, "clocks_tag", [tag] if tag else [])
    tidy = read_tidy(job.input.tidy, job.input.arrivals)
    table = compare(tidy, tag or most_affected(tidy, plant, minutes), minutes)
    write_csv(table, job.output.table)
    write_json(summary(tidy, pl.scan_parquet(job.input.checked, glob=False), table, minutes), job.output.summary)


if __name__ == "__main__":
    run(main)
