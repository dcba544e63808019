"""What the real plants' scorer leaves out: python -m benchmarks.real_verdicts SOURCE BUILT

BUILT is a folder of benchmarks.real_plants. Prints BATADAL's ranking score, and what each found event `looks_like`.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

RANKED_YEAR = 2017  # the competition's test set


def episodes(built: Path) -> pl.DataFrame:
    return pl.concat(
        pl.read_parquet(path).select(
            pl.col("start", "end").dt.replace_time_zone(None), "looks_like", record=pl.lit(path.parents[1].name)
        )
        for path in built.glob("*/processed/disturbances.parquet")
    )


def ranking_score(time: pl.Series, attacks: pl.DataFrame, found: pl.DataFrame) -> float:
    """The mean of how early each attack is flagged, and of the true positive and true negative rates by row."""

    def inside(spans: pl.DataFrame) -> np.ndarray:
        return np.array([time.is_between(start, end, "left") for start, end in spans.select("start", "end").rows()])

    each_attack, flagged = inside(attacks), inside(found).max(axis=0)
    delays = [flagged[rows].argmax() / rows.sum() if flagged[rows].any() else 1 for rows in each_attack]
    attacked = each_attack.any(axis=0)
    return float((1 - np.mean(delays) + (flagged[attacked].mean() + 1 - flagged[~attacked].mean()) / 2) / 2)


def verdicts(events: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """By the episode that covers most of each event."""
    overlap = pl.min_horizontal("end", "end_right") - pl.max_horizontal("start", "start_right")
    pairs = events.join(found, "record").filter(
        pl.col("start_right") < pl.col("end"), pl.col("end_right") >= pl.col("start")
    )
    best = pairs.sort(overlap, "start_right").unique(["record", "start"], keep="last")
    plant = pl.col("record").str.split("-").list.first().alias("plant")
    return best.group_by(plant, "kind", "looks_like").len("events").sort(pl.all())


def main(source: Path, built: Path) -> None:
    events, found = pl.read_csv(source / "events.csv", try_parse_dates=True).filter("needed"), episodes(built)
    time = pl.read_parquet(source / "records/network.parquet")["time"]
    attacks = events.filter(pl.col("start").dt.year() == RANKED_YEAR, record="network")
    score = ranking_score(time.filter(time.dt.year() == RANKED_YEAR), attacks, found.filter(record="network"))
    print(f"BATADAL's ranking score: {score:.3f}")
    print(verdicts(events, found).write_csv())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
