"""How readings arrived: each message's collector, the frontier that it met, and so how late it was."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl

from scripts.plant.model.contract import Contract
from scripts.units import MINUTE

OF_MESSAGE = ["file", "line", "collector", "regime", "server_time", "received_at", "received_plant", "is_historical"]


def collectors(messages: pl.DataFrame) -> dict[str, int]:
    """Number each file's collector. One collector's files follow each other; files that overlap come from two."""
    arrival = pl.col("received_at")
    spans = (
        messages.drop_nulls("received_at")
        .group_by("file", maintain_order=True)
        .agg(first=arrival.first(), last=arrival.last())
    )
    busy_until: list[datetime] = []
    numbers = {}
    for file, first, last in spans.iter_rows():
        number = next((index for index, until in enumerate(busy_until) if until <= first), len(busy_until))
        busy_until[number : number + 1] = [last]
        numbers[file] = number
    return numbers


def read_messages(paths: Sequence[str], plant: Contract) -> pl.DataFrame:
    """`part` is the path's index. The frontier is the newest event time that the collector had accepted before."""
    regimes = {birth: index for index, regime in enumerate(plant.regimes) for birth in regime.births}
    messages = pl.concat(
        pl.scan_parquet(path, glob=False)
        .drop("ours", "opens", "closes", "oldest_tag")
        .with_columns(part=pl.lit(part, pl.Int32))
        for part, path in enumerate(paths)
    )
    table = (
        messages.with_columns(pl.col("birth").replace_strict(regimes, return_dtype=pl.Int32))
        .rename({"birth": "regime"})
        .collect()
    )
    frontier = pl.col("newest").cum_max().forward_fill().shift().over("collector", "era")
    return (
        table.with_columns(
            collector=pl.col("file").replace_strict(collectors(table), default=None, return_dtype=pl.Int32)
        )
        .with_columns(era=pl.col("epoch").rle_id().over("collector"))
        .with_columns(frontier=frontier)
        .drop("epoch", "era")
        .rechunk()
    )


def runs(tidy: pl.DataFrame) -> pl.DataFrame:
    """A row for each run of tidy rows that share a message and an event time, with its length as `readings`."""
    changes = (pl.col("message").diff() != 0) | (pl.col("event_time").to_physical().diff() != 0)
    firsts = tidy.select(changes.fill_null(True)).to_series().arg_true()
    lengths = pl.Series(np.diff(firsts, append=len(tidy)), dtype=pl.Int64)
    return tidy.select("message", "event_time")[firsts].with_columns(readings=lengths)


def arrivals(runs: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    """The runs with what is known of their messages. An export has no collector, and so no lateness."""
    behind = (pl.col("frontier") - pl.col("event_time")).dt.total_microseconds().clip(0).fill_null(0) / MINUTE
    lateness = pl.when(pl.col("collector").is_not_null()).then(behind)
    table = runs.hstack(messages.select(*OF_MESSAGE, "frontier")[runs["message"]])
    return table.select("event_time", "readings", *OF_MESSAGE, lateness_min=lateness)
