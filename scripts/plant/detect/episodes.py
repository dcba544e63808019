"""The two tables of disturbances, and the part of them that a report has room for."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.formats.tables import COUNT, FLAG, NUMBER, TEXT, TIME, ResultTable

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
    sequence: str | None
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
    onset: datetime
    relation: str
    change: str
    direction: str
    size: float | None
    unit: str
    size_in_quiet_sd: float | None
    before: float | None
    expected: float | None
    seen: float
    what: str


@dataclass(frozen=True)
class ListedEpisode(EpisodeRow):
    movers: list[MoverRow]  # its leading ones
    rank: int  # 0 is the strongest


EPISODE = (TEXT, "The episode's name, from its start in UTC.")
WHAT = (TEXT, "What was seen, against the value before or the one that was expected.")
EPISODES = ResultTable.of(
    "disturbances",
    "an episode",
    episode=EPISODE,
    segment=(COUNT, "The [segment](glossary.md) that it lies in."),
    start=(TIME, "When it began and ended, in UTC."),
    end=(TIME, "When it began and ended, in UTC."),
    recovered=(FLAG, "Whether its tags came back."),
    ended_by=(
        TEXT,
        "`recovery`, `next episode`, `becoming usual`, or `end of data`, which may be a stop or an outage.",
    ),
    confidence=(TEXT, "`high`, `medium` or `low`, by how far it went beyond the usual."),
    peak_score=(NUMBER, "The highest [score](detector.md) in it."),
    tags=(TEXT, "Its five leading tags."),
    what=WHAT,
    sequence=(TEXT, "Which tags [moved first](disturbances.md#what-moved-first), where several moved."),
    looks_like=(TEXT, "Whether [the plant or an instrument](disturbances.md#the-process-or-a-sensor) seems at fault."),
    repeat_of=(TEXT, "The first episode that looked the same."),
    explained=(FLAG, "Whether one of your [notes](disturbances.md#repeats-and-notes) covers it."),
    label=(TEXT, "That note's label."),
    suggested_label=(TEXT, "The label of a noted episode that it looks like."),
)
MOVERS = ResultTable.of(
    "disturbance_tags",
    "a tag that moved in an episode",
    episode=EPISODE,
    rank=(COUNT, "1 is the leading tag: the one that the other tags explain least."),
    tag=(TEXT, "The tag's name."),
    description=(TEXT, "The tag's description, or else its name."),
    onset=(TIME, "When this tag began to move, in UTC."),
    relation=(
        TEXT,
        "`broken` if it parted from the tags that it usually moves with, `kept` if it followed them, or `none`.",
    ),
    change=(TEXT, "`shifted`, `swung`, `stuck`, or `deviated` if it is the expected value that moved."),
    direction=(TEXT, "`up`, `down`, `both` or `none`."),
    size=(
        NUMBER,
        "`seen` less `before` for a shift, `seen` less `expected` for a deviation, and a swing's standard deviation.",
    ),
    unit=(TEXT, "The tag's unit."),
    size_in_quiet_sd=(NUMBER, "The size, in the tag's standard deviations in quiet times."),
    before=(NUMBER, "Its value just before."),
    expected=(NUMBER, "The value that was expected."),
    seen=(NUMBER, "The value that was seen."),
    what=WHAT,
)
EXPECTED = pl.Schema({"episode": pl.String(), "tag": pl.String(), "event_time": UTC_TIME, "expected": pl.Float64()})


def strongest(episodes: pl.DataFrame, movers: pl.DataFrame, most: int) -> list[ListedEpisode]:
    """In time order. Those that no note explains come first."""
    order = ["explained", pl.col("confidence").cast(CONFIDENCES), -pl.col("peak_score"), "start"]
    shown = []
    for episode in episodes.sort(order).head(most).with_row_index("rank").sort("start", "segment").to_dicts():
        leading = movers.filter(episode=episode["episode"]).head(SHOWN_TAGS)
        shown.append(ListedEpisode(**episode, movers=[MoverRow(**row) for row in leading.to_dicts()]))
    return shown
