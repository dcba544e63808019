"""What one combination of a sweep changes against another, in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from scripts.plant.model.contract import RESERVED, Column
from scripts.reporting.prose import count, duration, listed, moment, number, told_apart

SHOWN_TIMES = 3
NOTICEABLE = 0.1  # of the disturbed time, or of a standard deviation


class Rank(IntEnum):
    DETAIL = 0
    RESULT = 1
    FINDING = 2  # a disturbance comes or goes


@dataclass(frozen=True)
class Shift:
    """The window mean that lies farthest from another combination's."""

    in_sd: float = 0.0  # of that tag's window means
    column: str = ""
    window: datetime | None = None
    means: tuple[float, float] = (0, 0)  # the other's, and its own


@dataclass(frozen=True)
class VariantFigures:
    """The columns of sweep.csv that follow the swept settings."""

    segments: int
    filled_cells: int
    empty_cells: int
    windows: int
    complete_windows: int
    mean_shift_in_sd: float
    verdict: str
    episodes: int
    disturbed_min: float
    recommended_allowance_min: int | None
    folder: str


@dataclass(frozen=True)
class VariantResults:
    """One combination."""

    name: str
    outcome: VariantFigures
    episodes: pl.DataFrame
    shift: Shift
    shift_from: int  # the place of the first combination with the same windows


def largest_shift(windows: pl.DataFrame, base: pl.DataFrame) -> Shift:
    _, rows, base_rows = np.intersect1d(windows["window_start"], base["window_start"], return_indices=True)
    largest = Shift()
    for name in (name for name, kind in base.schema.items() if name not in RESERVED and kind.is_numeric()):
        own, other = (table.get_column(name).alias("mean").cast(pl.Float64) for table in (windows, base))
        spread, apart = other.std(), (own.gather(rows) - other.gather(base_rows)).abs()
        if isinstance(spread, float) and other.n_unique() > 1 and spread > 0 and (at := apart.arg_max()) is not None:
            shift = Shift(
                round(apart[at] / spread, 4),
                name,
                windows["window_start"][int(rows[at])],
                (other[int(base_rows[at])], own[int(rows[at])]),
            )
            largest = max(largest, shift, key=lambda each: each.in_sd)
    return largest


def _unmatched(episodes: pl.DataFrame, others: pl.DataFrame) -> list[datetime]:
    """The starts of those that overlap none of the others."""
    if others.is_empty():
        return episodes["start"].to_list()
    return [
        start
        for start, end in episodes.select("start", "end").iter_rows()
        if not ((others["start"] <= end) & (others["end"] >= start)).any()
    ]


def _more_or_fewer(change: int, noun: str) -> str:
    return count(abs(change), f"{'more' if change > 0 else 'fewer'} {noun}")


class Difference(NamedTuple):
    rank: Rank
    size: float  # within its rank
    clause: str  # which follows `It`


def changes(own: VariantResults, base: VariantResults, tags: Mapping[str, Column], zone: str) -> list[Difference]:
    """The weightiest first. `tags` are by column."""

    def at(*times: datetime) -> str:
        return listed([moment(time.astimezone(ZoneInfo(zone))) for time in times], SHOWN_TIMES)

    now, before, found = own.outcome, base.outcome, list[Difference]()
    new, lost = _unmatched(own.episodes, base.episodes), _unmatched(base.episodes, own.episodes)
    if new:
        found.append(Difference(Rank.FINDING, len(new), f"finds {count(len(new), 'other disturbance')}, at {at(*new)}"))
    if lost:
        which = "disturbance" if len(lost) == 1 else "disturbances"
        found.append(Difference(Rank.FINDING, len(lost), f"does not find the {which} at {at(*lost)}"))
    if now.verdict != before.verdict and "too short to tell" in (now.verdict, before.verdict):
        found.append(Difference(Rank.FINDING, 0, f"has the verdict “{now.verdict}”"))
    if not (new or lost) and (now.episodes, now.disturbed_min) != (before.episodes, before.disturbed_min):
        apart = now.disturbed_min - before.disturbed_min
        told = f" as {count(now.episodes, 'disturbance')}, not {before.episodes:,}" * (now.episodes != before.episodes)
        length = f", for {duration(abs(apart))} {'more' if apart > 0 else 'less'}" * bool(apart)
        length += f" than their {duration(before.disturbed_min)}" * bool(apart)
        size = abs(apart) / max(now.disturbed_min, before.disturbed_min, 1e-9)
        found.append(
            Difference(Rank.RESULT if size >= NOTICEABLE else Rank.DETAIL, size, f"finds the same upsets{told}{length}")
        )
    if (shift := own.shift).window:
        tag = tags[shift.column]
        against, (first, second) = (
            f" against number {own.shift_from + 1}" * bool(own.shift_from),
            told_apart(*shift.means),
        )
        clause = (
            f"moves window means{against}, most of all that of {tag.label} at {at(shift.window)}, "
            f"from {first} to {f'{second} {tag.unit}'.strip()} ({number(shift.in_sd, 2)} standard deviations)"
        )
        found.append(Difference(Rank.RESULT if shift.in_sd >= NOTICEABLE else Rank.DETAIL, shift.in_sd, clause))
    found += [Difference(Rank.DETAIL, 0, clause) for clause in _of_counts(now, before)]
    return sorted(found, key=lambda change: change[:2], reverse=True)


def _of_counts(now: VariantFigures, before: VariantFigures) -> Iterator[str]:
    if now.filled_cells != before.filled_cells:
        yield f"fills {_more_or_fewer(now.filled_cells - before.filled_cells, 'cell')}"
    if now.empty_cells != before.empty_cells:
        yield f"leaves {_more_or_fewer(now.empty_cells - before.empty_cells, 'cell')} empty"
    if now.segments != before.segments:
        yield f"has {count(now.segments, 'segment')}, not {before.segments:,}"
    if now.windows != before.windows:
        yield f"has {count(now.windows, 'window')}, not {before.windows:,}"
    if now.recommended_allowance_min != before.recommended_allowance_min:
        yield f"recommends waiting {now.recommended_allowance_min} min, not {before.recommended_allowance_min}"
