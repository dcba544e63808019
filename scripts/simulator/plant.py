"""A run of the simulated plant, as the capture that its link would deliver."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scripts.plant.model.birth import Birth
from scripts.simulator.link import LossyLink, transmit
from scripts.simulator.process import ROWS_PER_HOUR, SAMPLE_SECONDS, Fault, operate, schedule, tags
from scripts.simulator.saving import EPOCH
from scripts.workflow.terminal import say

PLANT = "tep-simulated"
ACCELERATION = 144


@dataclass(frozen=True)
class Simulation:
    simulate_hours: float
    simulate_seed: int
    simulate_disturbances: bool


@dataclass(frozen=True)
class Simulated:
    lines: Iterator[str]
    faults: list[Fault]


def simulate(settings: Simulation) -> Simulated:
    rows = round(settings.simulate_hours * ROWS_PER_HOUR)
    for_faults, for_link = np.random.default_rng(settings.simulate_seed).spawn(2)
    faults = schedule(rows, for_faults) if settings.simulate_disturbances else []
    values = operate(rows, faults, settings.simulate_seed)
    if len(values) < rows:
        say(f"the simulated plant tripped after {len(values) / ROWS_PER_HOUR:g} h, and the capture ends there.")
    birth = Birth(
        sample_interval_seconds=SAMPLE_SECONDS,
        acceleration_factor=ACCELERATION,
        plant_epoch=EPOCH,
        simulated=True,
        tags=tags(),
    )
    lines = transmit(values, birth, PLANT, EPOCH, LossyLink(), for_link)
    return Simulated(lines, [fault for fault in faults if fault.onset_row < len(values)])
