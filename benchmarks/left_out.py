"""Tune the detector's bars with each plant left out: python -m benchmarks.left_out REFERENCE BUILT DAYS [CANDIDATES]

REFERENCE has real-plants/ and plant/. BUILT is a folder of benchmarks.real_plants, and DAYS one of labelled_days.
Each candidate multiplies every check's two constants by random factors. A plant gets the figures of the candidate that
comes nearest to the targets on all the other plants. The released constants are scored too, but are no candidate.
"""

import runpy
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.detect import intervals
from benchmarks.real_plants import quiet_period
from scripts.plant.detect.channels import CHANNELS, CHECKS
from scripts.plant.detect.options import Search
from scripts.plant.detect.search import SearchContext, search, steps_of
from scripts.plant.detect.stuck_sensors import stuck_upsets
from scripts.plant.model.birth import Birth
from scripts.plant.model.contract import Contract
from scripts.plant.model.local_time import local
from scripts.plant.model.segments import each_segment

Figures = dict[str, dict[str, float]]  # by plant

MOST_FACTOR = 1.5
AT_LEAST: Figures = {
    "network": {"found": 13},
    "river": {"found": 19},
    "well": {"found": 8},
    "water": {"found": 27},
    "turbine": {"found": 9},
    "solar": {"found": 9},
    "temperature": {"found": 2},
    "pump": {"f1": 0.78},
    "tennessee": {"recall": 0.8},
}
AT_MOST: Figures = {
    "network": {"false": 6, "calm_flagged_pct": 2},
    "faultfree": {"false": 12, "calm_flagged_pct": 2},
    "river": {"false": 36, "calm_flagged_pct": 5},
    "well": {"false": 8, "calm_flagged_pct": 30},
    "water": {"false": 15, "calm_flagged_pct": 5},
    "turbine": {"false": 15, "calm_flagged_pct": 5},
    "solar": {"false": 15, "calm_flagged_pct": 5},
    "temperature": {"false": 5, "calm_flagged_pct": 5},
    "tennessee": {"median_onset_error_min": 20, "false_per_quiet_day": 0.1},
}


def choose(candidate: int) -> None:
    """Zero is the released constants."""
    rng, channels = np.random.default_rng(candidate), []
    for check in CHECKS:
        times, least = MOST_FACTOR ** rng.uniform(-1, 1, 2) if candidate else (1, 1)
        changed = check._replace(times=check.times * times, least=check.least * least)
        channels += [changed._replace(widths=(width,)) for width in check.widths]
    CHANNELS[:] = channels


def episodes(folder: Path) -> pl.DataFrame:
    """Searched again from the folder's grid."""
    plant = Contract.read(str(folder / "processed/kinds.json"))
    segments = each_segment(pl.read_parquet(folder / "processed/segments.parquet"))
    settings = Search("residual", quiet_period(next(folder.glob("raw/historian/*"))), "auto", 1)
    context = SearchContext(settings, plant.tags, segments, steps_of(plant, segments, settings))
    found, _, watched = search(context, [str(folder / "processed/partitions/grid/newest")], None)
    upsets = [upset for each in found for upset in each.upsets]
    upsets += stuck_upsets(watched.stuck, segments, len(watched.tags), list(upsets))
    rows = [
        (*(local(end, "UTC") for end in upset.span), "; ".join(watched.tags[each.index].name for each in upset.movers))
        for upset in upsets
    ]
    return pl.DataFrame(rows, ["start", "end", "tags"], orient="row")


def tennessee(reference: Path, days: Path) -> dict[str, float]:
    birth = Birth.model_validate_json((days / "birth.json").read_bytes())
    runs = pl.read_parquet(days / "runs.parquet").sort("run", "row").partition_by("run")
    rows = [(run["run"][0], *span) for run in runs for span in intervals(run, birth)]
    with tempfile.NamedTemporaryFile() as found:
        pl.DataFrame(rows, ["run", "start_row", "end_row"], orient="row").write_csv(found.name)
        return dict(
            runpy.run_path(f"{reference}/plant/score.py")["score"](found.name, days / "episodes.csv", len(runs))
        )


def figures(reference: Path, built: Path, days: Path, candidate: int) -> Figures:
    choose(candidate)
    found = {folder.name: episodes(folder).to_pandas() for folder in built.iterdir()}
    table = runpy.run_path(f"{reference}/real-plants/score.py")["score"](found, reference / "real-plants")
    return {**table.to_dict("index"), "tennessee": tennessee(reference, days)}


def shortfall(found: Figures, plant: str) -> float:
    """Each missed target adds the share by which it is missed, up to one. A little more breaks ties."""
    ratios = [least / max(found[plant][name], 1e-9) for name, least in AT_LEAST.get(plant, {}).items()]
    ratios += [found[plant][name] / most for name, most in AT_MOST.get(plant, {}).items()]
    return sum(min(max(ratio - 1, 0), 1) + min(ratio, 2) / 100 for ratio in ratios)


def main(reference: Path, built: Path, days: Path, candidates: int) -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        released, *tried = pool.map(partial(figures, reference, built, days), range(candidates + 1))
    for plant in released:
        print(f"{plant}, released: { {name: value for name, value in released[plant].items() if value == value} }")
        if tried:
            best = min(tried, key=lambda found: sum(shortfall(found, other) for other in found if other != plant))
            print(f"{plant}, left out: { {name: value for name, value in best[plant].items() if value == value} }")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]) if sys.argv[4:] else 40)
