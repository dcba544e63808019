"""The residual detector's figures in docs/detector.md, on the 60 simulator days that are quoted there.

The simulator needs a C compiler and some minutes, so its days are kept, rounded. To make them again:

    uv run --extra simulate python -m benchmarks.labelled_days simulate days 200
    uv run python -m benchmarks.labelled_days pack days tests/plant/simulated_days
"""

from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.detect import intervals
from benchmarks.labelled_days import ROWS, unpack
from scripts.plant.model.birth import Birth
from scripts.simulator.process import SAMPLE_SECONDS, tags

DAYS = Path(__file__).with_name("simulated_days")
ROW_MINUTES = SAMPLE_SECONDS // 60
EARLY_ROWS = 30 // ROW_MINUTES


def score(found, episodes):
    """`found` has each day's intervals. One finds an episode if it starts from 30 minutes early to its clearing."""
    errors = []
    for day, onset, clear in episodes:
        if starts := [start for start, _ in found[day] if onset - EARLY_ROWS <= start < clear]:
            errors.append(abs(min(starts) - onset) * ROW_MINUTES)
    faulty = {day for day, _, _ in episodes}
    on_faulty = [each for day in faulty for each in found[day]]
    return {
        "recall": len(errors) / len(episodes),
        "onset_error_min": median(errors),
        "false_per_quiet_day": (sum(map(len, found)) - len(on_faulty)) / (len(found) - len(faulty)),
        "intervals_per_faulty_day": len(on_faulty) / len(faulty),
        "flagged": sum(end - start for start, end in on_faulty) / (len(faulty) * ROWS),
    }


def test_the_default_detector_holds_its_documented_figures():
    plant = Birth(sample_interval_seconds=SAMPLE_SECONDS, tags=tags())
    episodes = pl.read_csv(DAYS / "episodes.csv")["run", "onset_row", "clear_row"].rows()
    found = [intervals(day, plant) for day in unpack(DAYS).partition_by("run")]
    assert (len(found), len(episodes)) == (60, 72)
    figures = score(found, episodes)
    # The comments give what the rounded days score.
    assert figures["recall"] >= 61 / 72  # 62 of 72
    assert figures["onset_error_min"] <= 13.5  # 12
    assert figures["false_per_quiet_day"] <= 2 / 24  # two in 24 days
    assert figures["intervals_per_faulty_day"] <= 2.6  # 2.47
    assert figures["flagged"] <= 0.41  # 0.398
