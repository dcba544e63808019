"""Put each segment's instants where its readings fall, which need not be in step with its first.

A query often opens with a value at the very edge of its period. A grid that ran from there would move every other.
Only a segment's opening counts, so that later readings never move its instants.
"""

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Ints, microseconds
from scripts.plant.model.tidy import BatchEntry, TidyRecord
from scripts.plant.tables.spine import NOWHERE, Spine

OPENING_ROWS = 10_000
STEPS = 60_000  # in an interval, in which phases are counted
BINS, NEAR_BINS = 100, 5  # readings within a twentieth of an interval of one another keep the same beat
LEAST_SHARE, LEAST_INSTANTS = 1 / 3, 3
CLOSE_ENOUGH = 1e-3  # of an interval
TALLY = {"segment": pl.Int64, "step": pl.Int64, "after_us": pl.Int64, "readings": pl.Int64, "instants": pl.Int64}


def shifts(tidy: TidyRecord, spine: Spine, advantage: float) -> Ints:
    """For each segment, the microseconds by which to move its instants: under half an interval either way.

    The first reading's beat stays unless another has `advantage` times as many readings.
    """
    tally, intervals = _tally(tidy, spine), spine.segments["interval_us"].to_numpy()
    result = np.zeros(len(intervals), np.int64)
    off_beat = (pl.col("step").abs() > CLOSE_ENOUGH * STEPS).any().over("segment")
    for (segment,), own in tally.filter(off_beat).group_by("segment"):
        result[segment] = _shift(own.sort("step"), advantage)
    # A reading that is halfway goes to the later instant, so that is where the grid starts.
    return np.where(2 * result <= -intervals, result + intervals, result)


def _tally(tidy: TidyRecord, spine: Spine) -> pl.DataFrame:
    """How many readings fall at each `step` from an instant of the grid as it stands."""
    tally, offsets = pl.DataFrame(schema=TALLY), spine.segments["offset"].to_numpy()
    start_us, interval_us = microseconds(spine.segments["start"]), spine.segments["interval_us"].to_numpy()
    end_us = start_us + np.minimum(spine.segments["rows"].to_numpy(), OPENING_ROWS) * interval_us

    def has_an_opening(batch: BatchEntry) -> bool:
        return bool(((start_us < batch.readings.span.end_us) & (batch.readings.span.start_us < end_us)).any())

    for part in tidy.tables("arrivals", ["event_time", "regime", "readings"], has_an_opening):
        time, regime = microseconds(part["event_time"]), part["regime"].to_numpy()
        firsts = np.flatnonzero(np.r_[True, (np.diff(time) != 0) | (np.diff(regime) != 0)])
        placed = spine.place(time[firsts], regime[firsts])
        segment = np.searchsorted(offsets, placed.row, side="right") - 1
        is_opening = (placed.row != NOWHERE) & (placed.row < offsets[segment] + OPENING_ROWS)
        own = {
            "segment": segment,
            "step": np.round(placed.lead * STEPS),
            "after_us": placed.after_us,
            "readings": np.add.reduceat(part["readings"].to_numpy(), firsts),
            "instants": np.ones(len(firsts)),
        }
        both = tally.vstack(pl.DataFrame(own).cast(pl.Schema(TALLY)).filter(is_opening))
        tally = both.group_by("segment", "step").agg(pl.col("after_us").min(), pl.col("readings", "instants").sum())
    return tally


def _shift(tally: pl.DataFrame, advantage: float) -> int:
    step, readings = tally["step"].to_numpy(), tally["readings"].to_numpy()
    bins = np.round(step * BINS / STEPS).astype(np.int64) % BINS
    by_bin = np.bincount(bins, readings, BINS)
    nearby = sum(np.roll(by_bin, by) for by in range(-NEAR_BINS, NEAR_BINS + 1))
    centre = int(np.argmax(nearby))
    on_beat = np.minimum((bins - centre) % BINS, (centre - bins) % BINS) <= NEAR_BINS
    if (
        readings[on_beat].sum() < LEAST_SHARE * readings.sum()
        or tally["instants"].filter(on_beat).sum() < LEAST_INSTANTS
    ):
        return 0
    commonest = int(np.where(on_beat, readings, 0).argmax())
    with_first = abs(step) <= CLOSE_ENOUGH * STEPS
    with_commonest = abs(step - step[commonest]) <= CLOSE_ENOUGH * STEPS
    if on_beat[with_first].all():  # the same beat: only many readings at one exact phase are worth a move
        ours, theirs = readings[with_first].sum(), readings[with_commonest].sum()
    else:
        ours, theirs = np.asarray(nearby)[0], readings[on_beat].sum()
    return (
        int(tally["after_us"][commonest]) if theirs > advantage * ours and theirs >= LEAST_SHARE * readings.sum() else 0
    )
