"""A record as it is read, in SI units with hours for capacity and energy, and the notes made on the way."""

from dataclasses import dataclass, field

import polars as pl

from scripts.battery.accounts import SET_ASIDE_AS, Repair
from scripts.formats.files import UTC_TIME
from scripts.reporting.prose import listed
from scripts.units import SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

# Micro is the one prefix outside ASCII, and so the one that a change of encoding leaves as a question mark.
MICRO = ("u", "µ", "μ", "?", "\ufffd")
_PREFIXES = {"": 1.0, "m": 1e-3, **dict.fromkeys(MICRO, 1e-6), "n": 1e-9, "k": 1e3}
_SECONDS: dict[str, float] = {
    "ms": 1e-3,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], SECONDS_PER_MINUTE),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "decimalhours"], SECONDS_PER_HOUR),
    **dict.fromkeys(["d", "days"], SECONDS_PER_DAY),
}


def _prefixed(*units: str, worth: float = 1) -> dict[str, float]:
    return {prefix + unit: scale * worth for prefix, scale in _PREFIXES.items() for unit in units}


# A counter comes as a pair, as one signed number, or as one number whose direction is the current's.
COUNTERS = {
    quantity: [f"charge_{quantity}", f"discharge_{quantity}", f"net_{quantity}", quantity]
    for quantity in ("capacity", "energy")
}
# For each measured field, what one of each unit is worth. Units are in lower case, without points.
# `counter_voltage` is the counter electrode's potential in a cell with three.
UNITS: dict[str, dict[str, float]] = {
    **dict.fromkeys(["time", "step_time"], _SECONDS),
    **dict.fromkeys(["voltage", "counter_voltage"], _prefixed("v", "volt", "volts")),
    "current": _prefixed("a", "amp", "amps", "ampere", "amperes"),
    "power": _prefixed("w"),
    **dict.fromkeys(COUNTERS["capacity"], _prefixed("ah", "ahr") | _prefixed("as", "c", worth=1 / SECONDS_PER_HOUR)),
    **dict.fromkeys(COUNTERS["energy"], _prefixed("wh", "whr") | _prefixed("ws", "j", worth=1 / SECONDS_PER_HOUR)),
}
# `step_position` may count the records of a step.
INDICES = ["record", "cycle", "step_id", "step_count", "step_position"]
RESTING_STATE = r"(?i)^(r|rest|pause|pau|idle|ocv)$"
AUXILIARY = pl.Map(pl.String(), pl.Float64())
# `cell` tells apart the cells of one export.
RECORDS = pl.Schema(
    dict.fromkeys(["device_id", "test_id", "file", "cell", "state", "metadata"], pl.String())
    | dict.fromkeys(["line", *INDICES], pl.Int64())
    | dict.fromkeys(UNITS, pl.Float64())
    | {"wall": UTC_TIME, "update_ts": UTC_TIME, "auxiliary": AUXILIARY, "numbered": pl.Boolean()}
)
# The most records that are held at their full width, or taken apart as text, at a time.
PART_ROWS = 2**17
SHOWN_RANGES = 12  # of lines, in a repair


def slices(rows: int) -> list[slice]:
    return [slice(start, start + PART_ROWS) for start in range(0, max(rows, 1), PART_ROWS)]


def scan_records(path: str, file: str) -> pl.LazyFrame:
    """One file's records among those that a job has read, each with the number of its `row`."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False).filter(file=file)


def conform(table: pl.DataFrame) -> pl.DataFrame:
    """With exactly the columns of RECORDS, null where the table lacks one."""
    present = (
        pl.col(name).cast(kind) if name in table.columns else pl.lit(None, kind).alias(name)
        for name, kind in RECORDS.items()
    )
    return table.with_columns(present).select(RECORDS.names())


def has(records: pl.DataFrame, name: str) -> bool:
    return records[name].null_count() < len(records)


def has_record_numbers(records: pl.DataFrame) -> bool:
    """Whether every record has a number of its own."""
    return not records["record"].has_nulls() and records["record"].n_unique() == len(records)


@dataclass
class Repairs:
    """Everything that was changed, assumed or doubted."""

    rows: list[Repair] = field(default_factory=list)

    def note(self, records: pl.DataFrame, repair: str, detail: str, where: pl.Expr | None = None) -> None:
        affected = records.select("file", "line")
        if where is not None:
            affected = affected.filter(records.with_columns(is_affected=where)["is_affected"])
        if affected.is_empty():
            return
        is_one_file = (affected["file"] == affected["file"][0]).all()
        for own in [affected] if is_one_file else sorted(affected.partition_by("file"), key=lambda own: own["file"][0]):
            self.rows.append(Repair(own["file"][0], repair, len(own), own.select(pl.min("line")).item(), detail))

    def note_lines(self, rows: pl.DataFrame, repair: str, detail: str) -> None:
        """Of rows that are no records of the test, with where each is."""
        for (file,), own in sorted(
            rows.select(pl.col("file").cast(pl.String), "line").partition_by("file", as_dict=True).items()
        ):
            lines = own["line"].sort()
            self.rows.append(Repair(str(file), repair, len(own), lines[0], f"{detail} {_in_ranges(lines)}."))

    def note_set_aside(self, quarantined: pl.DataFrame) -> None:
        for (reason,), own in quarantined.partition_by("reason", as_dict=True).items():
            self.note_lines(own, f"{SET_ASIDE_AS}{reason}", "quarantine.parquet has the text of")


def _in_ranges(lines: pl.Series) -> str:
    firsts, lasts = (
        lines.filter((lines.diff(side).abs() > 1).fill_null(True)).head(SHOWN_RANGES + 1) for side in (1, -1)
    )
    ranges = [str(first) if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts, strict=True)]
    shown = [*ranges[:SHOWN_RANGES], "more"] if len(ranges) > SHOWN_RANGES else ranges
    return f"{'line' if len(lines) == 1 else 'lines'} {listed(shown)}"
