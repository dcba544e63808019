"""The two tables of disturbances, and the part of them that a report has room for."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import UTC_TIME, read_csv

SHOWN_TAGS = 3


@dataclass(frozen=True)
class EpisodeRow:
    episode: int
    segment: int
    start: datetime
    end: datetime
    recovered: bool
    ended_by: str
    confidence: str
    peak_score: float
    tags: str


@dataclass(frozen=True)
class MoverRow:
    episode: int
    rank: int
    tag: str
    description: str
    change: str
    direction: str
    size: float
    unit: str
    size_in_quiet_sd: float | None


@dataclass(frozen=True)
class Shown(EpisodeRow):
    movers: list[MoverRow]  # its leading ones


EPISODES = pl.Schema(
    {"episode": pl.Int64(), "segment": pl.Int64(), "start": UTC_TIME, "end": UTC_TIME, "recovered": pl.Boolean()}
    | {"ended_by": pl.String(), "confidence": pl.String(), "peak_score": pl.Float64(), "tags": pl.String()}
)
MOVERS = pl.Schema(
    dict.fromkeys(["episode", "rank"], pl.Int64())
    | dict.fromkeys(["tag", "description", "change", "direction"], pl.String())
    | {"size": pl.Float64(), "unit": pl.String(), "size_in_quiet_sd": pl.Float64()}
)


def read_episodes(path: str) -> pl.DataFrame:
    return read_csv(path, text=("tags",)).cast(EPISODES)


def read_movers(path: str) -> pl.DataFrame:
    return read_csv(path, text=("tag", "description", "unit")).cast(MOVERS)


def strongest(episodes: pl.DataFrame, movers: pl.DataFrame, most: int) -> list[Shown]:
    """In time order."""
    shown = []
    for episode in (
        episodes.sort("peak_score", "episode", descending=[True, False]).head(most).sort("episode").to_dicts()
    ):
        leading = movers.filter(episode=episode["episode"]).head(SHOWN_TAGS)
        shown.append(Shown(**episode, movers=[MoverRow(*row) for row in leading.iter_rows()]))
    return shown
