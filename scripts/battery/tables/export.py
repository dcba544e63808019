"""One test's telemetry as its part of the Hive dataset, and as Battery Data Format. Both take it a part at a time."""

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import polars as pl

from scripts.battery.accounts import Test
from scripts.errors import Refusal
from scripts.formats.files import write_csv, write_parquet
from scripts.units import SECOND

MAX_NAME = 230
# The format's capacities and energies count from the start of the test, and ours from the start of the step.
TOTALS = {
    "Charging Capacity / Ah": "step_capacity_charged__Ah",
    "Discharging Capacity / Ah": "step_capacity_discharged__Ah",
    "Charging Energy / Wh": "step_energy_charged__Wh",
    "Discharging Energy / Wh": "step_energy_discharged__Wh",
}
MICROSECONDS = pl.col("timestamp").dt.epoch("us")


def path_part(name: str) -> str:
    """Percent-encoded, as Hive readers expect. No id can then leave its folder or hide as a dot file."""
    encoded = re.sub(r"^\.", "%2E", quote(name, safe=""))
    if len(encoded) > MAX_NAME:
        raise Refusal(f"the id `{name}` is too long for a folder's name. Give a shorter one in `battery_files`.")
    return encoded


class Partitions:
    """A Parquet file for each month. It is written in pieces, which `finish` joins."""

    def __init__(self, dataset: Path, test: Test) -> None:
        self._folder = dataset / f"device_id={path_part(test.device_id)}" / f"test_id={path_part(test.test_id)}"
        self._pieces: dict[Path, list[Path]] = defaultdict(list)

    def append(self, telemetry: pl.DataFrame) -> None:
        months = telemetry.drop("device_id", "test_id").with_columns(
            month=pl.col("timestamp").dt.date().dt.month_start()
        )
        for _, part in months.group_by("month"):
            folder = self._folder / f"month={part['month'].head(1).dt.strftime('%Y-%m').item()}"
            folder.mkdir(parents=True, exist_ok=True)
            pieces = self._pieces[folder]
            pieces.append(folder / f"piece-{len(pieces)}")
            write_parquet(part.drop("month"), pieces[-1])

    def finish(self) -> None:
        for folder, pieces in self._pieces.items():
            target = folder / "part-0.parquet"
            if len(pieces) == 1:
                pieces[0].rename(target)
                continue
            pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(target)
            for piece in pieces:
                piece.unlink()


class BdfFile:
    """With the format's preferred labels, and a column for each of the auxiliary `channels`."""

    def __init__(self, folder: Path, test: Test, channels: list[str]) -> None:
        self._path = folder / path_part(test.device_id) / f"{path_part(test.test_id)}.bdf.csv"
        self._channels = channels
        self._start: int | None = None
        self._reached = pl.DataFrame(schema=dict.fromkeys(TOTALS, pl.Float64))  # the totals so far, as one row

    def append(self, telemetry: pl.DataFrame) -> None:
        """`telemetry` holds whole steps."""
        if self._start is None:
            self._start = telemetry.select(MICROSECONDS.first()).item()
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            write_csv(self._table(telemetry), file, header=file.tell() == 0)

    def _table(self, telemetry: pl.DataFrame) -> pl.DataFrame:
        table = telemetry.select(
            ((MICROSECONDS - self._start) / SECOND).alias("Test Time / s"),
            pl.col("voltage__V").alias("Voltage / V"),
            pl.col("current__A").alias("Current / A"),
            (MICROSECONDS / SECOND).alias("Unix Time / s"),
            pl.col("cycle_number").alias("Cycle Count / 1"),
            pl.col("step_number").alias("Step Count / 1"),
            pl.col("step_id").alias("Step ID"),
            pl.col("step_type").alias("Step Type"),
            pl.col("record_number").alias("Record Index / 1"),
        ).hstack(self._totals(telemetry))
        return table.hstack(
            [telemetry["auxiliary"].map.get(name).alias(name) for name in self._channels if name not in table.columns]
        )

    def _totals(self, telemetry: pl.DataFrame) -> pl.DataFrame:
        opens_step = (pl.struct("cycle_number", "step_number").rle_id().diff() != 0).fill_null(True)
        advances = telemetry.with_columns(opens_step=opens_step).select(
            pl.when("opens_step").then(name).otherwise(pl.col(name).diff()).alias(label)
            for label, name in TOTALS.items()
        )
        totals = pl.concat([self._reached, advances]).select(pl.all().cum_sum()).tail(len(advances))
        self._reached = totals.tail(1)
        return totals.select(pl.all().round_sig_figs(12))
