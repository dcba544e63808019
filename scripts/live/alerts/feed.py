"""The readings that the alerts judge, valid or not, as one table: from a build's results, or from the collector."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.plant.model.contract import Contract
from scripts.plant.model.readings import QUARANTINE, TEXT
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import Span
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


def in_results(record: TidyRecord, after_us: int, until_us: int) -> Iterator[pl.DataFrame]:
    """Those that arrived in that time, in parts that follow one another. An export's have no arrival."""
    batches = [(span, batch) for batch in record.batches if (span := batch.entry.arrived)]
    newest = np.array([span.end_us - 1 for span, _ in batches], np.int64)
    sizes, order = np.array([batch.entry.readings.counts.sum() for _, batch in batches]), np.argsort(-newest)
    after_us = int(newest[order][sizes[order].cumsum() - sizes[order] >= MOST_REMEMBERED].max(initial=after_us))
    edges = [after_us, *np.unique(newest[(after_us < newest) & (newest < until_us)]).tolist(), until_us]
    for start_us, end_us in pairwise(edges):
        parts = [QUARANTINE.to_frame()]
        for batch in (batch for span, batch in batches if span.overlaps(Span(start_us + 1, end_us + 1))):
            parts += [batch.tidy().select(COLUMNS).cast({pl.Enum: TEXT})] if batch.entry.spells else []
            parts += [batch.table("quarantine")] if "quarantine" in batch.entry.tables else []
        inside = (part.filter(ARRIVAL.is_between(start_us, end_us, "right")) for part in parts)
        yield pl.concat(inside, how="diagonal").select(*COLUMNS, *OF_A_FAULT)
