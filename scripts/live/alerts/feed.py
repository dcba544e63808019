"""The readings that the alerts judge, valid or not, as one table: from a build's results, or from the collector."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.formats.parquet import Parts
from scripts.plant.model.arrays import times
from scripts.plant.model.contract import Contract
from scripts.plant.model.topics import WRONG_ZONE
from scripts.plant.tables.quarantine import CONFLICT
from scripts.plant.tables.withdrawals import WITHDRAWN

MOST_REMEMBERED = 50_000_000  # readings, of the past that is read at the start
MOST_LETTERS = 40  # of a value that is no number
NOT_ARRIVED = ["another plant", "undeclared tag", "missing value"]  # reasons for quarantine
NO_FAULT_OF_ITS_OWN = [CONFLICT, WITHDRAWN]
OF_ITS_TIME = ["unreadable event time", "outside collection window", WRONG_ZONE]
COLUMNS = ["tag", "value", "event_time", "received_at"]
OF_A_FAULT = ["reason", "status", "value_text"]
ARRIVAL, REASON = pl.col("received_at").dt.epoch("us"), pl.col("reason").cast(pl.String)


def for_alerts(readings: pl.DataFrame, plant: Contract) -> pl.DataFrame:
    """They have the COLUMNS and those OF_A_FAULT. The result has a `tag`, and the fields of Readings but `is_new`."""
    # Only a build can judge an ordinary publisher's clock, and it may yet time the reading by its arrival.
    is_ordinary = pl.col("tag").cast(pl.String).is_in([tag.name for tag in plant.tags if tag.is_ordinary])
    reason = pl.when(~(REASON.is_in(NO_FAULT_OF_ITS_OWN) | (is_ordinary & REASON.is_in(OF_ITS_TIME)))).then(REASON)
    status = pl.col("status").cast(pl.String).str.replace("^(Bad|Uncertain|Quality)_", "")
    detail = pl.when(REASON.str.ends_with("status")).then(status).otherwise(pl.col("value_text").cast(pl.String))
    epoch, acceleration = plant.clock
    stamp = pl.col("event_time").dt.epoch("us")
    if epoch:
        epoch_us = pl.lit(epoch).dt.epoch("us")
        stamp = epoch_us + ((stamp - epoch_us) / acceleration).round().cast(pl.Int64)
    is_known = pl.col("tag").cast(pl.String).is_in([tag.name for tag in plant.tags])
    table = readings.filter(is_known, ~REASON.is_in(NOT_ARRIVED).fill_null(False)).select(
        pl.col("tag").cast(pl.String),
        arrival_us=ARRIVAL,
        stamp_us=stamp.fill_null(ARRIVAL),
        value=pl.when(pl.col("value").is_finite()).then("value").fill_null(np.nan),
        fault=pl.concat_str(reason, pl.concat_str(pl.lit(": "), detail.str.head(MOST_LETTERS)).fill_null("")),
        is_believed=reason.is_in(OF_ITS_TIME).fill_null(True) & pl.col("value").is_finite().fill_null(False),
    )
    return table.sort("arrival_us", "stamp_us", maintain_order=True)


def in_results(tidy: str, quarantine: str, after_us: int, until_us: int) -> Iterator[pl.DataFrame]:
    """Those that arrived in that time, in parts that follow one another. An export's have no arrival."""
    valid, parts = pl.scan_parquet(tidy).select(COLUMNS), Parts(tidy)
    quarantined = pl.scan_parquet(quarantine).select(*COLUMNS, *OF_A_FAULT)
    newest = np.array([parts.span(group, "received_at")[1] or 0 for group in range(len(parts))], np.int64)
    order = np.argsort(-newest)
    is_beyond = np.diff(parts.starts)[order].cumsum() - np.diff(parts.starts)[order] >= MOST_REMEMBERED
    after_us = int(newest[order][is_beyond].max(initial=after_us))
    edges = [after_us, *np.unique(newest[(after_us < newest) & (newest < until_us)]).tolist(), until_us]
    for start, end in pairwise(times("edge", np.array(edges))):
        is_inside = pl.col("received_at").is_between(start, end, "right")
        yield pl.concat([valid.filter(is_inside), quarantined.filter(is_inside)], how="diagonal").collect()
