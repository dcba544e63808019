"""What one combination of a sweep changes against another, in words."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from scripts.plant.model.contract import RESERVED
from scripts.reporting.prose import count, duration, listed, moment, number

SHOWN_TIMES = 3


@dataclass(frozen=True)
class Shift:
    """The window mean that lies farthest from another combination's."""

    in_sd: float = 0.0  # of that tag's window means
    column: str = ""
    window: datetime | None = None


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
            shift = Shift(round(apart[at] / spread, 4), name, windows["window_start"][int(rows[at])])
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


def changes(own: VariantResults, base: VariantResults, labels: dict[str, str], zone: str) -> list[str]:
    """Clauses that follow `It`, the weightiest first. `labels` are the tags', by column."""

    def at(*times: datetime) -> str:
        return listed([moment(time.astimezone(ZoneInfo(zone))) for time in times], SHOWN_TIMES)

    now, before, found = own.outcome, base.outcome, []
    new, lost = _unmatched(own.episodes, base.episodes), _unmatched(base.episodes, own.episodes)
    if new:
        found.append(f"finds {count(len(new), 'other disturbance')}, at {at(*new)}")
    if lost:
        found.append(f"does not find the {'disturbance' if len(lost) == 1 else 'disturbances'} at {at(*lost)}")
    if now.verdict != before.verdict and "too short to tell" in (now.verdict, before.verdict):
        found.append(f"has the verdict “{now.verdict}”")
    if not (new or lost) and (now.episodes, now.disturbed_min) != (before.episodes, before.disturbed_min):
        found.append(
            f"finds the same upsets as {count(now.episodes, 'disturbance')} over {duration(now.disturbed_min)}, "
            f"not {before.episodes:,} over {duration(before.disturbed_min)}"
        )
    if own.shift.window:
        against = f" against number {own.shift_from + 1}" if own.shift_from else ""
        found.append(
            f"moves window means{against}, most of all that of {labels.get(own.shift.column, own.shift.column)} "
            f"at {at(own.shift.window)}, by {number(own.shift.in_sd, 2)} standard deviations"
        )
    if now.filled_cells != before.filled_cells:
        found.append(f"fills {_more_or_fewer(now.filled_cells - before.filled_cells, 'cell')}")
    if now.empty_cells != before.empty_cells:
        found.append(f"leaves {_more_or_fewer(now.empty_cells - before.empty_cells, 'cell')} empty")
    if now.segments != before.segments:
        found.append(f"has {count(now.segments, 'segment')}, not {before.segments:,}")
    if now.windows != before.windows:
        found.append(f"has {count(now.windows, 'window')}, not {before.windows:,}")
    if now.recommended_allowance_min != before.recommended_allowance_min:
        found.append(f"recommends waiting {now.recommended_allowance_min} min, not {before.recommended_allowance_min}")
    return found
