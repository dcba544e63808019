"""The two tables of disturbances, and the part of them that a report has room for."""

from typing import Any

import polars as pl

from scripts.formats.files import UTC_TIME, read_csv

EPISODES = pl.Schema(
    dict.fromkeys(["episode", "segment"], pl.Int64())
    | {
        "start": UTC_TIME,
        "end": UTC_TIME,
        "recovered": pl.Boolean(),
        "ended_by": pl.String(),
        "confidence": pl.String(),
    }
    | {"peak_score": pl.Float64(), "tags": pl.String()}
)
MOVERS = pl.Schema(
    dict.fromkeys(["episode", "rank"], pl.Int64())
    | dict.fromkeys(["tag", "description", "change", "direction"], pl.String())
    | {"size": pl.Float64(), "unit": pl.String(), "size_in_quiet_sd": pl.Float64()}
)
SHOWN_TAGS = 3


def read_episodes(episodes: str, movers: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    return (
        read_csv(episodes, text=("tags",)).cast(EPISODES),
        read_csv(movers, text=("tag", "description", "unit")).cast(MOVERS),
    )


def strongest(episodes: pl.DataFrame, movers: pl.DataFrame, most: int) -> list[dict[str, Any]]:
    """In time order, each with its leading tags."""
    shown = episodes.sort("peak_score", "episode", descending=[True, False]).head(most).sort("episode")
    return [
        episode | {"movers": movers.filter(episode=episode["episode"]).head(SHOWN_TAGS).to_dicts()}
        for episode in shown.iter_rows(named=True)
    ]
