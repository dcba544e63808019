"""Make labelled days for `benchmarks.detect`.

python -m benchmarks.labelled_days simulate FOLDER FIRST_SEED   60 days from the simulator
python -m benchmarks.labelled_days even|odd SOURCE FOLDER       every other day of SOURCE, renumbered
python -m benchmarks.labelled_days pack FOLDER TARGET           a small copy, as in tests/plant/simulated_days

FOLDER gets runs.parquet, less what the link loses, and episodes.csv and birth.json.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from scripts.plant.model.birth import Birth
from scripts.simulator.link import LossyLink, deliveries
from scripts.simulator.process import SAMPLE_SECONDS, operate, schedule, tags

ROWS = 480
DAYS_PER_SEED = 6
SEEDS = 10  # the last four are quiet
STEPS_PER_MOVE = 32  # a packed tag is rounded to this fraction of its median move


def simulate(folder: Path, first_seed: int) -> None:
    names, days, episodes = [tag.name for tag in tags()], list[pl.DataFrame](), []
    for seed in range(first_seed, first_seed + SEEDS):
        faults = schedule(DAYS_PER_SEED * ROWS, np.random.default_rng(seed)) if seed < first_seed + 6 else []
        values = operate(DAYS_PER_SEED * ROWS, faults, seed)
        for start in range(0, len(values) - ROWS + 1, ROWS):
            today = [fault for fault in faults if start <= fault.onset_row < start + ROWS]
            episodes += [(len(days), fault.fault, fault.onset_row - start, fault.clear_row - start) for fault in today]
            day = pl.DataFrame(values[start : start + ROWS], schema=names, orient="row")
            days.append(day.select(pl.lit(len(days)).alias("run"), pl.int_range(ROWS).alias("row"), pl.all()))
    folder.mkdir(parents=True, exist_ok=True)
    lose(pl.concat(days)).write_parquet(folder / "runs.parquet")
    pl.DataFrame(episodes, ["run", "fault", "onset_row", "clear_row"], orient="row").write_csv(folder / "episodes.csv")
    birth = Birth(sample_interval_seconds=SAMPLE_SECONDS, simulated=True, tags=tags())
    (folder / "birth.json").write_text(birth.model_dump_json(by_alias=True))
    print(f"{len(days)} runs")


def lose(runs: pl.DataFrame) -> pl.DataFrame:
    """Null the rows that the link never delivers, and the readings that it marks Bad or Uncertain."""
    link, rng, days = LossyLink(), np.random.default_rng(0), []
    for day in runs.partition_by("run"):
        values = day.drop("run", "row")
        # The link runs on past the day, so that an outage's backlog is late and not lost.
        arrived = np.isin(np.arange(len(day)), [row for _, row, _ in deliveries(2 * len(day), link, rng)])
        kept = arrived[:, None] & (rng.random(values.shape) >= link.bad + link.uncertain)
        lossy = pl.DataFrame(np.where(kept, values.to_numpy(), np.nan), values.columns, orient="row").fill_nan(None)
        days.append(day.select("run", "row").hstack(lossy))
    return pl.concat(days)


def half(source: Path, folder: Path, parity: int) -> None:
    def halved(table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(pl.col("run") % 2 == parity).with_columns(pl.col("run") // 2)

    folder.mkdir(parents=True, exist_ok=True)
    halved(lose(pl.read_parquet(source / "runs.parquet"))).write_parquet(folder / "runs.parquet")
    halved(pl.read_csv(source / "episodes.csv")).write_csv(folder / "episodes.csv")
    (folder / "birth.json").write_bytes((source / "birth.json").read_bytes())


def pack(folder: Path, target: Path) -> None:
    """Keep each tag as its moves from one reading to the next, in whole steps far below its noise."""
    runs, steps, moves = pl.read_parquet(folder / "runs.parquet"), {}, []
    for cells in runs.drop("run", "row"):
        sizes = np.abs(np.diff(cells.drop_nulls().to_numpy()))
        steps[cells.name] = float(f"{np.median(sizes[sizes > 0]) / STEPS_PER_MOVE:.3g}") if sizes.any() else 0.001
        counts = (cells / steps[cells.name]).round().cast(pl.Int32)
        moves.append(counts - counts.forward_fill().shift().fill_null(0))
    target.mkdir(parents=True, exist_ok=True)
    table = pl.DataFrame(moves).to_arrow().replace_schema_metadata({"steps": json.dumps(steps)})
    pq.write_table(
        table,
        target / "moves.parquet",
        compression="brotli",
        compression_level=11,
        use_dictionary=False,
        use_byte_stream_split=True,
    )
    (target / "episodes.csv").write_bytes((folder / "episodes.csv").read_bytes())


def unpack(folder: Path) -> pl.DataFrame:
    """The table that runs.parquet held, rounded."""
    steps = json.loads(pq.read_schema(folder / "moves.parquet").metadata[b"steps"])
    return pl.read_parquet(folder / "moves.parquet").select(
        (pl.int_range(pl.len()) // ROWS).alias("run"),
        (pl.int_range(pl.len()) % ROWS).alias("row"),
        *(pl.col(name).cum_sum() * step for name, step in steps.items()),
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["simulate", folder, seed]:
            simulate(Path(folder), int(seed))
        case [("even" | "odd") as which, source, folder]:
            half(Path(source), Path(folder), parity=int(which == "odd"))
        case ["pack", folder, target]:
            pack(Path(folder), Path(target))
        case _:
            sys.exit(__doc__)
