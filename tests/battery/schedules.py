"""A cell of 1 Ah with a known voltage and resistance, run through a schedule. The table is that of `made.cell`."""

import math
from datetime import timedelta

import numpy as np
import polars as pl

from tests.battery.made import START

OHMS, SLOW_OHMS, SLOW_SECONDS = 0.03, 0.02, 8


def full_cell(charge):
    return 3.0 + 1.2 * charge


def half_cell(charge):
    return 0.05 + 0.95 * charge


def resistance(seconds):
    return OHMS + SLOW_OHMS * (1 - math.exp(-seconds / SLOW_SECONDS))


def cycle(charge=1.0, discharge=0.98, amps=1.0, number=None):
    """From one voltage limit to the other and back, with so many Ah each way."""
    ways = [
        ("charge", charge, {"to": 1, "amps": amps}),
        ("rest", 0.1, {}),
        ("discharge", discharge, {"to": 0, "amps": amps}),
    ]
    return [(way, size, more | ({} if number is None else {"cycle": number})) for way, size, more in ways]


# A charge, then at 100, 80, 60 and 40%: a pulse of 2 A each way for 10 s, and on down by 0.2 Ah.
_PULSES = [
    step for way in ("discharge", "charge") for step in [("rest", 0.1), (way, 2 * 10 / 3600, {"amps": 2, "every": 0.5})]
]
HPPC = [("charge", 1.0, {"to": 1})] + [*_PULSES, ("discharge", 0.2)] * 4 + [("discharge", 0.2, {"to": 0})]


def run(schedule, volts=full_cell, charge=0.0, opening_records=False):
    """A step is a direction, its Ah (hours for a rest) and perhaps `amps`, `cycle`, `every` and `to`.

    `to` is the state of charge at which it ends, whatever its Ah: that is how a cell loses charge, or fades.
    """
    parts, time, slow, number = [], 0.0, 0.0, 1
    for place, (way, size, *more) in enumerate(schedule, 1):
        more, sign = dict(*more), {"charge": 1, "discharge": -1, "rest": 0}[way]
        amps, number = sign * more.get("amps", 1.0), more.get("cycle", number)
        seconds = 3600 * size / (abs(amps) or 1)
        elapsed = np.linspace(0, seconds, round(seconds / more.get("every", seconds / 40)) + 1)
        elapsed = elapsed if opening_records or place == 1 else elapsed[1:]
        charges = charge + (more.get("to", charge + sign * size) - charge) * elapsed / seconds
        slows = amps * SLOW_OHMS + (slow - amps * SLOW_OHMS) * np.exp(-elapsed / SLOW_SECONDS)
        facts = {"cycle": number, "step": place, "state": way[0].upper(), "amps": float(amps), "step_time": elapsed}
        ah = abs(amps) * elapsed / 3600
        parts.append(
            pl.DataFrame(facts | {"volts": volts(charges) + amps * OHMS + slows, "time": time + elapsed, "ah": ah})
        )
        time, charge, slow = time + seconds, charges[-1], slows[-1]
    passed = pl.col("ah").diff().over("step").fill_null(pl.col("ah"))
    return pl.concat(parts).with_columns(
        record=pl.int_range(1, pl.len() + 1),
        wall=START + (pl.col("time") * 1000).round().cast(pl.Int64) * timedelta(milliseconds=1),
        charged=(passed * (pl.col("amps") > 0)).cum_sum(),
        discharged=(passed * (pl.col("amps") < 0)).cum_sum(),
    )
