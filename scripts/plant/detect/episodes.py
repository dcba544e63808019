"""The two tables of disturbances, and the part of them that a report has room for."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import UTC_TIME, read_csv

SHOWN_TAGS = 3
CONFIDENCES = pl.Enum(["high", "medium", "low"])


@dataclass(frozen=True)
class EpisodeRow:
    episode: str
    segment: int
    start: datetime
    end: datetime
    recovered: bool
    ended_by: str
    confidence: str
    peak_score: float
    tags: str
    what: str
    looks_like: str
    repeat_of: str | None
    explained: bool
    label: str | None
    suggested_label: str | None


@dataclass(frozen=True)
class MoverRow:
    episode: str
    rank: int
    tag: str
    description: str
    change: str
    direction: str
    size: float | None
    unit: str
    size_in_quiet_sd: float | None
    expected: float | None
    seen: float
    what: str


@dataclass(frozen=True)
class ListedEpisode(EpisodeRow):
    movers: list[MoverRow]  # its leading ones
    rank: int  # 0 is the strongest


EPISODES = pl.Schema(
    {"episode": pl.String(), "segment": pl.Int64(), "start": UTC_TIME, "end": UTC_TIME, "recovered": pl.Boolean()}
    | {"ended_by": pl.String(), "confidence": pl.String(), "peak_score": pl.Float64()}
    | dict.fromkeys(["tags", "what", "looks_like", "repeat_of"], pl.String())
    | {"explained": pl.Boolean(), "label": pl.String(), "suggested_label": pl.String()}
)
MOVERS = pl.Schema(
    {"episode": pl.String(), "rank": pl.Int64()}
    | dict.fromkeys(["tag", "description", "change", "direction"], pl.String())
    | {"size": pl.Float64(), "unit": pl.String()}
    | dict.fromkeys(["size_in_quiet_sd", "expected", "seen"], pl.Float64())
    | {"what": pl.String()}
)
EXPECTED = pl.Schema({"episode": pl.String(), "tag": pl.String(), "event_time": UTC_TIME, "expected": pl.Float64()})


def read_episodes(path: str) -> pl.DataFrame:
    return _read(path, EPISODES)


def read_movers(path: str) -> pl.DataFrame:
    return _read(path, MOVERS)


def strongest(episodes: pl.DataFrame, movers: pl.DataFrame, most: int) -> list[ListedEpisode]:
    """In time order. Those that no note explains come first."""
    order = ["explained", pl.col("confidence").cast(CONFIDENCES), -pl.col("peak_score"), "start"]
    shown = []
    for episode in episodes.sort(order).head(most).with_row_index("rank").sort("start", "segment").to_dicts():
        leading = movers.filter(episode=episode["episode"]).head(SHOWN_TAGS)
        shown.append(ListedEpisode(**episode, movers=[MoverRow(*row) for row in leading.iter_rows()]))
    return shown


def _read(path: str, schema: pl.Schema) -> pl.DataFrame:
    table = read_csv(path, text=tuple(name for name, kind in schema.items() if kind == pl.String))
    return table.cast(schema) if len(table) else schema.to_frame()
