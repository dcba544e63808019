"""A seeded battery cycler: any number of channels, each resting, charging and discharging a cell that fades."""

import heapq
import json
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, islice
from typing import TypedDict

from scripts.units import SECONDS_PER_HOUR, SECONDS_PER_MINUTE

STEPS = (("Rest", 0), ("Charge", 1), ("Rest", 0), ("Discharge", -1))
REST_SECONDS = 300
C_RATE = 2
OHM_AMP_HOURS = 0.05


@dataclass(frozen=True)
class Cycler:
    cycler_channels: int
    cycler_rate_hz: float
    cycler_minutes: float
    simulate_seed: int


class CyclerRecord(TypedDict):
    """In pulse-telemetry's field names."""

    device_id: str
    test_id: str
    cycle_number: int
    step_number: int
    step_type: str
    step_id: int
    record_number: int
    timestamp: str
    voltage__V: float
    current__A: float
    step_capacity_charged__Ah: float
    step_capacity_discharged__Ah: float
    step_energy_charged__Wh: float
    step_energy_discharged__Wh: float
    auxiliary: dict[str, float]


def open_circuit_volts(charge: float) -> float:
    """Over a state of charge from 0 to 1, with two plateaus for dQ/dV to show."""
    return (
        3.45 + 0.55 * charge - 0.4 * math.exp(-20 * charge) + 0.06 * math.tanh(14 * (charge - 0.55)) + 0.05 * charge**8
    )


def channel(number: int, seed: int, start: datetime, interval: float) -> Iterator[CyclerRecord]:
    """Records without end."""
    rng, record = random.Random(f"{seed}/{number}"), count(1)
    rated, fade, charge = rng.uniform(2.8, 3.2), rng.uniform(0.002, 0.006), 0.0
    for step in count():
        cycle, (kind, direction) = step // len(STEPS), STEPS[step % len(STEPS)]
        capacity = rated * (1 - fade) ** cycle * (0.997 if direction < 0 else 1)
        samples = max(
            1, round((SECONDS_PER_HOUR * capacity / (C_RATE * rated) if direction else REST_SECONDS) / interval)
        )
        current, amp_hours, watt_hours = direction * capacity * SECONDS_PER_HOUR / (samples * interval), 0.0, 0.0
        for _ in range(samples):
            index, charge = next(record), charge + direction / samples
            voltage = open_circuit_volts(charge) + current * OHM_AMP_HOURS / rated + rng.gauss(0, 2e-4)
            amp_hours += abs(current) * interval / SECONDS_PER_HOUR
            watt_hours += abs(current) * interval / SECONDS_PER_HOUR * voltage
            yield {
                "device_id": f"simulated-{number:03}",
                "test_id": f"seed-{seed}-{start:%Y%m%dT%H%M%S}",
                "cycle_number": cycle + 1,
                "step_number": step + 1,
                "step_type": kind,
                "step_id": step % len(STEPS),
                "record_number": index,
                "timestamp": (start + timedelta(seconds=(index - 1) * interval)).isoformat(),
                "voltage__V": round(voltage, 5),
                "current__A": round(current, 6),
                "step_capacity_charged__Ah": round(amp_hours, 8) if direction > 0 else 0.0,
                "step_capacity_discharged__Ah": round(amp_hours, 8) if direction < 0 else 0.0,
                "step_energy_charged__Wh": round(watt_hours, 8) if direction > 0 else 0.0,
                "step_energy_discharged__Wh": round(watt_hours, 8) if direction < 0 else 0.0,
                "auxiliary": {"temperature__C": round(25 + 0.5 * abs(current) + rng.gauss(0, 0.05), 2)},
            }


def capture(settings: Cycler, start: datetime) -> Iterator[str]:
    """The channels' records in time order, as the lines that the collector would write."""
    interval = 1 / settings.cycler_rate_hz
    records = max(1, round(settings.cycler_minutes * SECONDS_PER_MINUTE / interval))
    channels = [
        islice(channel(number + 1, settings.simulate_seed, start, interval), records)
        for number in range(settings.cycler_channels)
    ]
    for record in heapq.merge(*channels, key=lambda record: record["record_number"]):
        received = datetime.fromisoformat(record["timestamp"]).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        yield (
            json.dumps(
                {"receivedAt": received, "topic": f"battery/{record['device_id']}", "payload": record},
                separators=(",", ":"),
            )
            + "\n"
        )
