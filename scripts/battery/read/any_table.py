"""In a table that no known program wrote, a name is only a hint. The values must bear it out."""

import polars as pl

from scripts.battery.fields import COUNTERS, UNITS, Repairs, has
from scripts.battery.read.body import Body
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.read.recognise import Match, rivals
from scripts.battery.repair.normalise import (
    CURRENT,
    TIME,
    TIME_FACTORS,
    VOLTAGE,
    WALL_STEP,
    about,
    against_the_integral,
    typical,
)
from scripts.errors import Refusal
from scripts.formats.numerals import clock_seconds
from scripts.units import SECONDS_PER_DAY, SECONDS_PER_MINUTE

LEAST_DAYS, LEAST_UNIX_SECONDS = 10_000, 3e8  # a smaller number is no date
OPENING = 50  # rows
SAME_PACE = 0.1


def counts_from_the_start(cells: pl.Series, unit: str) -> bool:
    """Of a `Timestamp`, which may also be a Unix time or a spreadsheet's days."""
    numbers = cells.drop_nulls().head(OPENING).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    if numbers.is_empty() or numbers[0] * UNITS["time"].get(unit, 1) >= LEAST_UNIX_SECONDS:
        return False
    is_too_fast_for_days = (numbers.diff().abs() >= 1 / 24).sum() > len(numbers) / 2
    return unit not in ("", "d", "days") or numbers[0] < LEAST_DAYS or is_too_fast_for_days


def is_time_of_day(body: Body, places: dict[str, int]) -> bool:
    """Whether the time belongs to the date beside it. An elapsed time starts near zero, and passes midnight."""
    if not {"time", "wall"} <= places.keys() or body.column(places["wall"]).head(OPENING).str.contains(":").any():
        return False
    cells = body.column(places["time"])
    if cells.head(OPENING).str.contains(r"(?i):\d\d ?[ap]m$").any():
        return True
    if (seconds := clock_seconds(cells).drop_nulls()).is_empty() or (seconds >= SECONDS_PER_DAY).any():
        return False
    return bool(seconds[0] > 10 * SECONDS_PER_MINUTE or (seconds.diff() < -SECONDS_PER_DAY / 2).any())


def keeps_time(records: pl.DataFrame) -> bool:
    """Whether `time` rises with the wall clock, in some unit. A `T` that does not is a temperature."""
    if records.select((WALL_STEP > 0).sum() < OPENING / 2).item():  # too few to measure a pace by
        return bool(records["time"].diff().sign().sum() > len(records) / 4)
    pace = typical(records, WALL_STEP, TIME.diff())
    rises = records.select((TIME.diff() > 0).sum() > 2 * (TIME.diff() < 0).sum()).item()
    return bool(rises and pace and any(abs(pace / each - 1) < SAME_PACE for each in (1, *TIME_FACTORS)))


def require_true_counters(records: pl.DataFrame, match: Match, options: CyclerFileOptions) -> None:
    """A `Capacity` may as well be the cell's estimated size, or a whole cycle's total."""
    for quantity, rate in {"capacity": CURRENT, "energy": CURRENT * VOLTAGE}.items():
        fields = [name for name in COUNTERS[quantity] if has(records, name)]
        if not fields or any(map(options.columns.get, fields)):
            continue
        is_alive = any(records[name].n_unique() > 1 for name in fields)
        ratio = against_the_integral(records, quantity, rate)
        if is_alive and ratio is not None and not about(ratio, 1):
            raise Refusal(
                f"its column `{match.names[match.columns[fields[0]][0]]}` moves {ratio:.2g} times as far as the "
                "current and the time allow. Correct their `units` in `battery_files`, or leave it out with "
                f"`columns: {{{', '.join(f'{name}: null' for name in fields)}}}`."
            )


def note_choices(records: pl.DataFrame, match: Match, options: CyclerFileOptions, repairs: Repairs) -> None:
    for field, rival in rivals(match).items():
        if field in match.columns and field not in options.columns:
            chosen = match.names[match.columns[field][0]]
            repairs.note(
                records, "column chosen", f"The {field} is `{chosen}`, not `{rival}`. `columns` can change that."
            )
