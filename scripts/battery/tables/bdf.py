"""One test in Battery Data Format 1.3, a part at a time.

The format wants the instrument's own times and numbers, so cycles are the vendor's here even where we count them anew.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import polars as pl

from scripts.battery.accounts import Test
from scripts.battery.tables.export import file_of_test
from scripts.battery.tables.telemetry import Repaired
from scripts.formats.files import write_csv
from scripts.formats.sheets import name_key
from scripts.units import SECOND

AMBIENT, SURFACE = "Ambient Temperature / degC", "Surface Temperature / degC"
PROBES = [f"Temperature T{number} / degC" for number in range(1, 6)]
# The format's measured quantities, by their machine-readable names.
LABELS = {
    "ambient_temperature_celsius": AMBIENT,
    "surface_temperature_celsius": SURFACE,
    **{f"temperature_t{number}_celsius": label for number, label in enumerate(PROBES, 1)},
    **{f"{place}_pressure_pa": f"{place.title()} Pressure / Pa" for place in ("ambient", "applied", "surface")},
    **{f"{part}_impedance_ohm": f"{part.title()} Impedance / ohm" for part in ("absolute", "real", "imaginary")},
    "internal_resistance_ohm": "Internal Resistance / ohm",
    "frequency_hertz": "Frequency / Hz",
    "phase_degree": "Phase / deg",
}
# The labels of version 1.1 stay as they came.
OLDER_PROBES = {f"Surface {label}": label for label in PROBES}
TEMPERATURE = re.compile(r"(?i)temp|°|℃|deg ?c|\(\?\)|^t(\d+|env|amb|cell)\b")
NO_PROBE = re.compile(r"(?i)t/dt|[?Δ]t|max|min|ave|set|phase")
OF_AMBIENT, OF_INSTRUMENT = re.compile("(?i)amb|env|chamber|room|station"), re.compile("(?i)circuit|cpu")
ABSOLUTE_ZERO = -273.15  # Novonix writes −9999 where it has no probe
QUANTITIES = {"Capacity / Ah": "capacity", "Energy / Wh": "energy"}
SPANS = {"": pl.lit(0), "Step ": pl.col("Step Count / 1"), "Cycle ": pl.col("Cycle Count / 1")}
ALWAYS = [f"{way} {quantity}" for quantity in QUANTITIES for way in ("Charging", "Discharging")]


@dataclass(frozen=True)
class Channel:
    name: str  # among the auxiliary ones
    label: str

    def values(self, auxiliary: pl.Series) -> pl.Series:
        values = auxiliary.map.get(self.name).alias(self.label)
        if not self.label.endswith("/ degC"):
            return values
        if re.search(r"[(\[/#_ ](K|kelvin)[)\]]?$", self.name):
            values = (values + ABSOLUTE_ZERO).round(6)
        elif re.search(r"[(\[/#_ ](°|deg)?F[)\]]?$", self.name):
            values = ((values - 32) / 1.8).round(6)
        return values.set((values <= ABSOLUTE_ZERO).fill_null(False), None)


def labelled(names: Sequence[str]) -> list[Channel]:
    """Each channel under the format's label for it, or under its own name if there is none left."""
    known = {name_key(spelling): label for pair in LABELS.items() for spelling in pair for label in pair[1:]}
    known |= {name_key(label): label for label in OLDER_PROBES} | {
        "internalresistance": LABELS["internal_resistance_ohm"]
    }
    labels: dict[str, str] = {}
    for name in names:
        if (label := known.get(name_key(name))) and label not in labels.values():
            labels[name] = label
    probes = [name for name in names if name not in labels and TEMPERATURE.search(name) and not NO_PROBE.search(name)]
    for name in sorted(probes, key=lambda name: bool(OF_INSTRUMENT.search(name))):
        fitting = [AMBIENT] if OF_AMBIENT.search(name) else [SURFACE] if "surf" in name.lower() else []
        taken = {OLDER_PROBES.get(label, label) for label in labels.values()}
        labels[name] = next((label for label in (*fitting, *PROBES) if label not in taken), name)
    return [Channel(name, labels.get(name, name)) for name in names]


def _derived(opening: dict[str, float]) -> dict[str, pl.Expr]:
    """Every column that follows from the records. `opening` has the counters that an excerpt starts from."""
    columns: dict[str, pl.Expr] = {}
    for (span, group), (quantity, field) in product(SPANS.items(), QUANTITIES.items()):
        inward, outward = (
            pl.col(f"{field}_{way}").cum_sum().over(group)
            if span
            else pl.col(f"{field}_{way}").cum_sum() + opening.get(f"{counter}_{field}", 0)
            for way, counter in [("in", "charge"), ("out", "discharge")]
        )
        ways = {"Charging": inward, "Discharging": outward, "Net": inward - outward, "Cumulative": inward + outward}
        columns |= {f"{span}{way} {quantity}": total.round_sig_figs(12) for way, total in ways.items()}
    return columns | {
        "Power / W": pl.col("power").round_sig_figs(12),
        "Step Record Index / 1": pl.int_range(1, pl.len() + 1).over("Step Count / 1"),
    }


def _table(test: Test, repaired: Repaired) -> pl.DataFrame:
    """All but the auxiliary channels. A file that came in this format gets back the optional columns that it had."""
    records, came_with = repaired.records, {name_key(name) for part in test.parts for name in part.source.bdf_columns}
    of_step = repaired.steps.select("bdf_cycle", "bdf_step")[records["opens_step"].cum_sum() - 1]
    logged = {
        "Test Time / s": pl.col("test_time"),
        "Voltage / V": pl.col("voltage"),
        "Current / A": pl.col("current"),
        "Unix Time / s": (pl.col("wall").dt.epoch("us") / SECOND).round(6) if test.clock == "dated" else pl.lit(None),
        "Cycle Count / 1": pl.lit(of_step["bdf_cycle"]),
        "Step Count / 1": pl.lit(of_step["bdf_step"]),
        "Step ID": pl.col("step_id"),
        "Step Type": pl.coalesce("state", "step_type"),
        "Record Index / 1": pl.col("record_number"),
        "Step Time / s": pl.col("step_time").round(6),
    }
    table = records.with_columns(**logged)
    derived = {
        label: values
        for label, values in _derived(repaired.opening if came_with else {}).items()
        if label in ALWAYS or came_with & {name_key(label), name_key(label.replace("/ W", "watt").removesuffix("/ 1"))}
    }
    return table.select(*(label for label in logged if table[label].count()), **derived)


class BdfFile:
    def __init__(self, folder: Path, test: Test, repaired: Repaired, channels: Sequence[str]) -> None:
        self._path = file_of_test(folder, test, ".bdf.csv")
        self._unwritten = _table(test, repaired)
        self._channels = [each for each in labelled(channels) if each.label not in self._unwritten.columns]

    def append(self, telemetry: pl.DataFrame) -> None:
        """The next records, whose auxiliary channels `telemetry` has."""
        part, self._unwritten = self._unwritten[: len(telemetry)], self._unwritten[len(telemetry) :]
        with self._path.open("ab") as file:
            table = part.hstack([channel.values(telemetry["auxiliary"]) for channel in self._channels])
            write_csv(table, file, header=file.tell() == 0)
