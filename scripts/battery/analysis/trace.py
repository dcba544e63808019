"""One test's records as arrays, which is how the analysis takes them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.battery.repair.halves import CHARGE, DISCHARGE, Half, flows, halves
from scripts.battery.repair.timeline import sorted_by
from scripts.units import SECONDS_PER_HOUR

Floats = NDArray[np.float64]
ORDER = ["cycle_number", "step_number", "record_number"]
CAPACITY = {CHARGE: "capacity_charged__Ah", DISCHARGE: "capacity_discharged__Ah"}
ENERGY = {CHARGE: "step_energy_charged__Wh", DISCHARGE: "step_energy_discharged__Wh"}


@dataclass(frozen=True)
class Trace:
    steps: pl.DataFrame  # the step table, with the STEP_DETAILS of steps/battery_tables.py
    time: Floats  # seconds since the first record
    voltage: Floats
    current: Floats
    capacity: dict[int, Floats]  # by direction, what passed since the record before
    energy: dict[int, Floats]

    @classmethod
    def read(cls, partitions: Path, steps: pl.DataFrame) -> Self:
        scan = pl.scan_parquet(sorted(partitions.glob("*/*.parquet")), glob=False, hive_partitioning=False)
        measured = ["duration__s", "voltage__V", "current__A", *CAPACITY.values(), *ENERGY.values()]
        table = sorted_by(scan.select(*ORDER, *measured).collect(), *ORDER)
        opens_step = pl.any_horizontal(pl.col(ORDER[:2]).diff() != 0).fill_null(True)
        table = table.with_columns(
            *(pl.when(opens_step).then(name).otherwise(pl.col(name).diff()).alias(name) for name in ENERGY.values()),
            time=pl.col("duration__s").cum_sum().round(6),
        )
        return cls(
            steps,
            time=table["time"].to_numpy(),
            voltage=table["voltage__V"].to_numpy(),
            current=table["current__A"].to_numpy(),
            capacity={way: table[name].to_numpy() for way, name in CAPACITY.items()},
            energy={way: table[name].to_numpy() for way, name in ENERGY.items()},
        )

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """The row at which each step starts, and then the number of rows."""
        return np.cumsum([0, *self.steps["num_records"]])

    @cached_property
    def lead_in(self) -> Floats:
        """For how long a step had run at its first record. NaN in its other records, or if the file does not say."""
        seconds = np.full(len(self.time), np.nan)
        seconds[self.starts[:-1]] = self.steps["lead_in__s"].to_numpy()
        return np.asarray(seconds.clip(0, np.diff(self.time, prepend=0)))

    @cached_property
    def has_hole(self) -> NDArray[np.bool_]:
        """By step."""
        return self.steps["has_hole"].fill_null(False).to_numpy()

    @cached_property
    def flows(self) -> list[Half]:
        """Each is timed from the record before it, as when the cycles were counted."""
        return flows(self.steps.with_columns(duration__s=np.diff(self.time[self.starts[1:] - 1], prepend=0)))

    @cached_property
    def halves(self) -> list[Half]:
        return halves(self.flows)

    @cached_property
    def largest(self) -> float:
        """The size of its largest half."""
        return max((half.size for half in self.halves), default=0)

    def rows(self, half: Half) -> slice:
        return slice(int(self.starts[half.first]), int(self.starts[half.last + 1]))

    def _before_first_record(self, passed: dict[int, Floats]) -> float:
        """The tables count from the first record. A step that began one interval before it is whole all the same."""
        seconds, interval = self.steps["lead_in__s"][0] or 0, np.diff(self.time[:2]).sum()
        rate = abs(self.current[0]) * (abs(self.voltage[0]) if passed is self.energy else 1)
        return float(rate * seconds / SECONDS_PER_HOUR) if 0 < seconds <= 1.5 * interval else 0

    def gains(self, half: Half, passed: dict[int, Floats]) -> Floats:
        """What each of its records added to a half, net. A step's last moments are booked in the next one's first."""
        rows = self.rows(half)
        gained = passed[half.direction][rows].copy()
        gained[1:] -= passed[-half.direction][rows][1:]
        if rows.stop < len(self.time) and self.current[rows.stop] * half.direction <= 0:
            gained[-1] += passed[half.direction][rows.stop]
        if rows.start == 0:
            gained[0] += self._before_first_record(passed)
        return gained
