"""How each group of cells fades: its mean retention with the spread, and which group fades fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.battery.accounts import IDS
from scripts.battery.analysis.life import END_OF_LIFE
from scripts.battery.analysis.trace import Floats

POINTS = 200
# Student's t for 95% on both sides, up to so many degrees of freedom.
STUDENT = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 15: 2.13, 30: 2.04, 120: 1.98}
LEAST_DIFFERENCE = 0.1  # points of retention


@dataclass(frozen=True, eq=False)
class Course:
    """One cell's regular cycles."""

    cycles: Floats
    retention: Floats

    def at(self, cycles: Floats | int) -> Floats:
        return np.asarray(np.interp(cycles, self.cycles, self.retention))


@dataclass(frozen=True)
class Band:
    """Over the cycles that all of a group's cells have, since the mean would jump where the weakest drops out."""

    group: str
    cells: int
    cycles: list[int]
    mean: list[float]
    sd: list[float]  # zero for one cell


@dataclass(frozen=True)
class Standing:
    group: str
    cells: int
    mean: float
    sd: float | None


@dataclass(frozen=True)
class Fade:
    cycle: int
    standings: list[Standing]  # the most faded first
    left_out: int  # cells that stopped much earlier than the rest

    @property
    def is_level(self) -> bool:
        return self.standings[-1].mean - self.standings[0].mean < LEAST_DIFFERENCE

    @property
    def is_tied(self) -> bool:
        return self.standings[1].mean - self.standings[0].mean < LEAST_DIFFERENCE

    @property
    def is_clear(self) -> bool:
        """Whether the first two differ by more than their cells do, by Student's test."""
        one, other = self.standings[:2]
        if one.sd is None or other.sd is None:
            return False
        freedom = one.cells + other.cells - 2
        variance = ((one.cells - 1) * one.sd**2 + (other.cells - 1) * other.sd**2) / freedom
        error = math.sqrt(variance * (1 / one.cells + 1 / other.cells))
        return other.mean - one.mean > max(
            STUDENT[max(each for each in STUDENT if each <= freedom)] * error, LEAST_DIFFERENCE
        )


def courses(performance: pl.DataFrame) -> dict[str, list[Course]]:
    regular = performance.drop_nulls(["group", "retention__pct"]).filter(
        "complete", pl.col("remark").is_null(), ~pl.col("check_up")
    )
    found: dict[str, list[Course]] = {}
    for own in regular.partition_by(IDS):
        if len(own) > 1:
            course = Course(own["cycle_number"].cast(pl.Float64).to_numpy(), own["retention__pct"].to_numpy())
            found.setdefault(own["group"][0], []).append(course)
    return found


def _lasting(cells: Sequence[Course]) -> list[Course]:
    """One test that was stopped early must not cut all the others short, unless it stopped because it was worn."""
    usual_cycles = np.median([cell.cycles[-1] for cell in cells])
    long = [cell.retention[-1] for cell in cells if cell.cycles[-1] >= usual_cycles / 2]
    worn = max(float(np.median(long)), END_OF_LIFE)
    return [cell for cell in cells if cell.cycles[-1] >= usual_cycles / 2 or cell.retention[-1] < worn]


def _shared(cells: Sequence[Course]) -> tuple[int, int]:
    return int(max(cell.cycles[0] for cell in cells)), int(min(cell.cycles[-1] for cell in cells))


def band(group: str, cells: Sequence[Course]) -> Band | None:
    first, last = _shared(cells := _lasting(cells))
    if first >= last:
        return None
    cycles = np.unique(np.linspace(first, last, POINTS).round())
    values = np.array([cell.at(cycles) for cell in cells])
    mean, sd = values.mean(axis=0), values.std(axis=0, ddof=min(len(cells) - 1, 1))
    return Band(group, len(cells), cycles.astype(int).tolist(), mean.round(3).tolist(), sd.round(3).tolist())


def fade(groups: dict[str, list[Course]]) -> Fade | None:
    """At the last cycle that they all have."""
    every = [cell for cells in groups.values() for cell in cells]
    lasting = set(_lasting(every)) if every else set()
    kept = {group: own for group, cells in groups.items() if (own := [cell for cell in cells if cell in lasting])}
    if len(kept) < 2:  # one group has run for much longer than all others
        kept = {group: _lasting(cells) for group, cells in groups.items()}
    if len(kept) < 2 or (shared := _shared([cell for cells in kept.values() for cell in cells]))[0] >= shared[1]:
        return None
    values = {group: np.array([cell.at(shared[1]) for cell in cells]) for group, cells in kept.items()}
    standings = [
        Standing(group, len(own), float(own.mean()), float(own.std(ddof=1)) if len(own) > 1 else None)
        for group, own in values.items()
    ]
    left_out = sum(map(len, groups.values())) - sum(map(len, kept.values()))
    return Fade(shared[1], sorted(standings, key=lambda each: each.mean), left_out)
