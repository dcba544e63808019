"""The JSON files and small tables under results/, which docs/outputs.md describes. Fields are in the files' order."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl

OUTAGE = "outage"  # the `why` in gaps.csv of the time between two segments


@dataclass(frozen=True)
class Counts:
    """counts.json. Of the readings, each is tidy, a duplicate or quarantined."""

    files: int
    collectors: int
    messages: int
    replayed_messages: int
    births: int
    export_rows: int
    export_empty_cells: int
    export_fact_cells: int  # in the columns that state facts about a file
    ignored_columns: list[str]
    other_messages: int
    readings: int
    uncertain: int
    bad: int
    quarantined: int
    duplicates: int
    tidy: int
    rejected_lines: int
    quarantined_by_reason: dict[str, int]
    sessions_lost: list[datetime]  # when the broker was found to have forgotten the collector


@dataclass(frozen=True)
class Allowance:
    allowance_plant_min: int
    completeness_pct: float
    still_waiting: int


@dataclass(frozen=True)
class Watermark:
    """watermark.json"""

    readings_with_an_arrival: int
    late_readings: int
    late_pct: float | None
    lateness_of_late_plant_min: dict[str, float | None]
    completeness_target_pct: float
    recommended: Allowance | None
    missed_at_recommended: int
    missed_at_half: int
    waiting_at_double: int


@dataclass(frozen=True)
class ClockGap:
    tag: str
    minutes: float


@dataclass(frozen=True)
class ClockWindow:
    """A row of clocks.csv."""

    window_start: datetime
    event_readings: int
    processing_readings: int
    readings_difference: int
    tag: str
    event_mean: float | None
    processing_mean: float | None
    mean_difference: float | None


@dataclass(frozen=True)
class Clocks:
    """clocks.json"""

    live_gap: ClockGap | None
    replayed_gap: ClockGap | None
    median_transit_plant_min: float | None
    windows: int
    windows_with_other_count: int
    readings_in_another_window: int
    replayed_in_another_window: int
    largest_count_difference: ClockWindow | None
    largest_mean_difference: ClockWindow | None


@dataclass(frozen=True)
class GridSummary:
    """grid.json. The dicts are by kind of tag: continuous or analyser."""

    segments: int
    grid_rows: int
    cells: dict[str, int]
    empty_before_fill: dict[str, int]
    filled_by_cause: dict[str, dict[str, int]]
    left_empty: int
    readings_sharing_an_instant: int
    readings_resampled_away: int

    @property
    def filled(self) -> int:
        return sum(self.empty_before_fill.values()) - self.left_empty

    @property
    def filled_by_any_cause(self) -> list[tuple[str, int]]:
        """The commonest first."""
        return sum(map(Counter, self.filled_by_cause.values()), Counter[str]()).most_common()


Verdict = Literal["found", "none found", "too short to tell"]


@dataclass(frozen=True)
class HighestScore:
    time: datetime
    score: float
    tags: list[str]  # the two that stood out most then


@dataclass(frozen=True)
class Findings:
    """disturbances.json"""

    verdict: Verdict
    episodes: int
    segments_too_short: int
    quiet_share: float | None
    threshold: float | None
    model: str
    is_under_four_days: bool  # the baseline, which then teaches no daily cycle
    may_have_a_cycle: bool  # so that some of what stood out is not reported
    explained: int  # episodes
    repeats: int
    notes_without_data: list[str]  # their labels
    highest: HighestScore | None  # where no disturbance was found

    @property
    def had_nothing_to_search(self) -> bool:
        """No tag is a measurement, or the period has no data."""
        return self.verdict == "too short to tell" and not (self.segments_too_short or self.may_have_a_cycle)


@dataclass(frozen=True)
class Stretch:
    start: datetime
    minutes: float


@dataclass(frozen=True)
class Review:
    """review.json. Its times are local."""

    timezone: str
    start: datetime
    end: datetime  # exclusive
    is_period_set: bool
    hours: float
    running_when: str | None
    running_hours: float | None
    availability_pct: float | None  # the best of the tags that keep up with the grid
    outages: int
    longest_outage: Stretch | None
    has_older_clock: bool  # whose readings are left out, as are those in a tag's older unit
    tags_with_older_unit: list[str]
    coverage_pct: float | None  # the mean of the sensors' availability_pct
    stopped_hours: float | None
    stops: int
    longest_stop: Stretch | None

    @property
    def unknown_hours(self) -> float:
        """In which the plant is neither known to have run nor to have stood."""
        return (
            0 if self.running_hours is None else round(self.hours - self.running_hours - (self.stopped_hours or 0), 6)
        )


@dataclass(frozen=True)
class Attention:
    """A row of health.csv."""

    rank: int
    tag: str
    description: str
    problem: str
    reason: str
    ongoing: bool | None  # when the review ended. None for a problem that is a share of the whole review.


def read_attention(path: str) -> list[Attention]:
    return [Attention(*row) for row in pl.read_parquet(path).iter_rows()]
