"""The Tennessee Eastman plant under closed-loop control, with disturbances on a seeded schedule."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.plant.model.arrays import Floats
from scripts.plant.model.birth import Tag
from scripts.units import SECONDS_PER_HOUR

TAG_TABLE = Path(__file__).with_name("tags.csv")
SAMPLE_SECONDS = 180
ROWS_PER_HOUR = SECONDS_PER_HOUR // SAMPLE_SECONDS
CONTROL_STEPS_PER_SAMPLE = 100
WARM_UP_HOURS = 24
BLOCK_HOURS = 12
FAULTS = (1, 2, 4, 5, 8, 10, 11, 12, 13, 14, 17, 18, 20)
MODEL_FAULTS = 28


@dataclass(frozen=True)
class Fault:
    fault: int  # Downs and Vogel's IDV number
    onset_row: int
    clear_row: int


def tags() -> tuple[Tag, ...]:
    """The model's 41 measurements, then its 12 manipulated variables."""
    return tuple(map(Tag.model_validate, pl.read_csv(TAG_TABLE).to_dicts()))


def schedule(rows: int, rng: np.random.Generator) -> list[Fault]:
    """One fault in each 12 hours, starting 0.5 to 7.5 h in and lasting 1.5 to 4 h."""
    faults = []
    for block in range(0, rows, BLOCK_HOURS * ROWS_PER_HOUR):
        onset = block + round(rng.uniform(0.5, 7.5) * ROWS_PER_HOUR)
        faults.append(Fault(int(rng.choice(FAULTS)), onset, onset + round(rng.uniform(1.5, 4) * ROWS_PER_HOUR)))
    return [fault for fault in faults if fault.onset_row < rows]


def operate(rows: int, faults: list[Fault], seed: int) -> Floats:
    """Rows by tags, after the warm-up. It has fewer rows than were asked for if the plant trips."""
    try:
        from tep_studio.control.runner import ClosedLoopSimulation
    except ImportError:
        raise Refusal(
            "the simulator is an extra, and needs a C compiler. Run `uv run --extra simulate snakemake simulate`."
        ) from None
    warm_up = WARM_UP_HOURS * ROWS_PER_HOUR
    active = np.zeros((warm_up + rows + 1, MODEL_FAULTS))
    for fault in faults:
        active[warm_up + fault.onset_row : warm_up + fault.clear_row, fault.fault - 1] = 1
    simulation = ClosedLoopSimulation(
        horizon=(warm_up + rows) / ROWS_PER_HOUR, control_interval=1 / ROWS_PER_HOUR / CONTROL_STEPS_PER_SAMPLE
    )
    result = simulation.run(
        # The model's generator is multiplicative, and wants a large odd seed.
        seed=float(np.random.default_rng(seed).integers(10**8, 2**30) * 2 + 1),
        disturbance_schedule=lambda hours: active[int(hours * ROWS_PER_HOUR + 1e-6)],
        record_every=CONTROL_STEPS_PER_SAMPLE,
    )
    return np.array([[*step.measurements, *step.implemented_action] for step in result.results[warm_up:]])[:rows]
