"""Keep one reading of each tag and event time. A repeat is a duplicate, or with another value a conflict.

The one that is kept comes from the source that takes precedence, and within that is the first to arrive. `seq` plays no
part: it wraps, and a message that is sent again gets a new one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, Mask, indices, microseconds
from scripts.plant.tables.arrival import PieceOrigin
from scripts.plant.tables.validated import ValidBatch

ROUNDED_TO = range(7)  # decimals
SINGLE_PRECISION = 1e-6


@dataclass(frozen=True)
class Sources:
    """Each array has an entry for each piece."""

    file: Ints  # a place in `files`
    precedence: Ints
    is_ordinary: Mask  # MQTT that has no birth
    files: list[str]

    @classmethod
    def of(cls, pieces: Sequence[PieceOrigin]) -> "Sources":
        numbers = {file: number for number, file in enumerate(dict.fromkeys(piece.file for piece in pieces))}
        return cls(
            np.array([numbers[piece.file] for piece in pieces], np.int64),
            np.array([piece.precedence for piece in pieces], np.int64),
            np.array([piece.source == "mqtt" for piece in pieces], bool),
            list(numbers),
        )


@dataclass(frozen=True)
class Deduplicated:
    """A batch of event time. Each of its valid readings is tidy, a conflict or a duplicate."""

    tidy: pl.DataFrame  # by event time, then by tag
    tag: Ints  # of each of those, as a place among the declared
    runs: pl.DataFrame  # of consecutive tidy rows that share a message and an event time
    conflicts: pl.DataFrame
    duplicates: int
    pairs: pl.DataFrame | None  # each conflict and each export's repeat, beside the reading that came before it


def without_repeats(batch: ValidBatch, declared: pl.Enum, sources: Sources) -> Deduplicated:
    """Repeats share an event time, and so a batch."""
    readings, runs = batch.readings, batch.runs
    tag = indices(readings["tag"], declared)
    key = np.repeat(_ranks(microseconds(runs["event_time"])) * len(declared.categories), runs["readings"]) + tag
    if (key[1:] > key[:-1]).all():  # in order and without a repeat, as an export mostly is
        return Deduplicated(readings, tag, runs, readings.clear().hstack(runs.clear()), 0, None)
    run = batch.run_of_each
    precedence, file = (by_piece[runs["piece"].to_numpy()] for by_piece in (sources.precedence, sources.file))
    order = np.lexsort([precedence[run], key]) if precedence.any() else np.argsort(key, kind="stable")
    is_first = np.r_[True, np.diff(key[order]) != 0]
    kept, repeats = order[is_first], order[~is_first]
    # A repeat's original is the last first one before it in the sorted order.
    originals = kept[np.flatnonzero(~is_first) - np.arange(len(repeats)) - 1]
    value = readings["value"].to_numpy()
    is_conflict = value[repeats] != value[originals]
    conflicts, duplicates = repeats[is_conflict], int((~is_conflict).sum())

    noted = is_conflict | (precedence[run[repeats]] > 0)
    one, other = originals[noted], repeats[noted]
    disagree = differ(value[one], value[other])
    # Of two exports that reach equally far, nothing says which corrects the other.
    is_tie = (precedence[run[one]] == precedence[run[other]]) & (file[run[one]] != file[run[other]])
    is_tie &= precedence[run[one]] > 0
    undecided = np.unique(one[disagree & is_tie])
    finer = _with_finer_repeat(value, one, other, among=is_tie & ~disagree & ~np.isin(one, undecided))
    if len(finer):
        swapped = np.arange(len(value))
        swapped[one[finer]], swapped[other[finer]] = other[finer], one[finer]
        kept, conflicts, one, other = (swapped[each] for each in (kept, conflicts, one, other))
    if len(undecided):
        kept, conflicts = kept[~np.isin(kept, undecided)], np.r_[conflicts, undecided]

    def side(chosen: Ints) -> pl.DataFrame:
        return readings[chosen].select("value").hstack(runs.select("piece", "line")[run[chosen]])

    pairs = side(one).hstack(side(other).rename(lambda name: f"other_{name}"))
    pairs = pairs.with_columns(
        readings["tag"].gather(one),
        runs["event_time"].gather(run[one]),
        disagree=disagree,
        kept=~np.isin(one, undecided),
    )
    run_starts = np.flatnonzero(np.diff(run[kept], prepend=-1))
    lengths = pl.Series(np.diff(run_starts, append=len(kept)), dtype=pl.Int64)
    return Deduplicated(
        tidy=readings[kept],
        tag=tag[kept],
        runs=runs[run[kept[run_starts]]].with_columns(readings=lengths),
        conflicts=readings[conflicts].hstack(runs[run[conflicts]]),
        duplicates=duplicates,
        pairs=pairs,
    )


def differ(one: Floats, other: Floats) -> Mask:
    """By more than that one of them was rounded. A 0 or a 1 may be a state, and so is no rounding."""
    alike = np.isclose(one, other, rtol=SINGLE_PRECISION, atol=0)
    for decimals in ROUNDED_TO:
        near = abs(one - other) <= 0.5001 * 10.0**-decimals
        for short in (one, other):
            alike |= near & (short == short.round(decimals)) & (decimals > 0 or abs(short) > 1)
    return np.asarray(~alike)


def _with_finer_repeat(value: Floats, originals: Ints, repeats: Ints, among: Mask) -> Ints:
    """The pairs whose original is only its repeat rounded, so that the repeat is kept. One for each original."""
    pairs = np.flatnonzero(among)
    pairs = pairs[_decimals(value[repeats[pairs]]) > _decimals(value[originals[pairs]])]
    return pairs[np.unique(originals[pairs], return_index=True)[1]]


def _decimals(values: Floats) -> Ints:
    return np.asarray(sum(values != values.round(decimals) for decimals in ROUNDED_TO))


def _ranks(time: Ints) -> Ints:
    """Each time's place among the distinct ones. Neighbours often share one, so only the changes are sorted."""
    changes = np.flatnonzero(np.diff(time, prepend=time[:1] - 1))
    _, ranks = np.unique(time[changes], return_inverse=True)
    return np.repeat(ranks, np.diff(changes, append=len(time)))
