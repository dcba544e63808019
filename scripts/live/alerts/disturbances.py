"""Which episodes are news. The newest may shift and change their ids from build to build, so they go by their times."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from scripts.live.alerts.changes import Change, Problem, when
from scripts.plant.detect.episodes import EpisodeRow
from scripts.plant.model.local_time import as_us
from scripts.reporting.prose import listed
from scripts.units import DAY

MEMORY_US = 28 * DAY
NEAR_ROWS = 15
RECENT_ROWS = 60  # an episode that shows up further than this behind the last refresh is an afterthought
ENDINGS = {"recovery": "ended", "becoming usual": "became usual"}


@dataclass(frozen=True)
class Horizon:
    """On the plant clock."""

    since_us: int  # an earlier onset is old history
    judged_until_us: int
    end_us: int  # of the record
    interval_us: int


@dataclass(frozen=True)
class Sighting:
    """An episode, under the id with which it was first seen."""

    name: str
    start_us: int
    end_us: int
    tags: tuple[str, ...]

    def is_same_as(self, other: "Sighting", horizon: Horizon) -> bool:
        near_us = 0 if set(self.tags).isdisjoint(other.tags) else NEAR_ROWS * horizon.interval_us
        return self.start_us - near_us < other.end_us and other.start_us < self.end_us + near_us


@dataclass(frozen=True)
class Sightings:
    """What is remembered from one build to the next. One of medium confidence is doubted until it is seen again."""

    told: tuple[Sighting, ...] = ()
    doubted: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class KnownEpisodes:
    sightings: Sightings
    still_open: Collection[str]  # the names of those that have not been told to be over
    stuck: Collection[str]  # tags, of which an episode says nothing new


Episode = tuple[EpisodeRow, tuple[str, ...]]  # with its tags


def news(
    episodes: Sequence[Episode], horizon: Horizon, known: KnownEpisodes, zone: str
) -> tuple[list[Change], Sightings]:
    told = {each.name: each for each in known.sightings.told if each.end_us >= horizon.end_us - MEMORY_US}
    changes, doubted, latest = [], [], dict[str, Episode]()
    for row, tags in episodes:
        seen = Sighting(row.episode, as_us(row.start), as_us(row.end), tags)
        if seen.start_us < horizon.since_us:
            continue
        if same := next((each for each in reversed(told.values()) if each.is_same_as(seen, horizon)), None):
            told[same.name], latest[same.name] = replace(same, end_us=max(same.end_us, seen.end_us)), (row, tags)
        elif row.confidence != "low" and not row.explained and not set(tags) <= set(known.stuck):
            is_recent = seen.end_us >= horizon.judged_until_us - RECENT_ROWS * horizon.interval_us
            is_confirmed = any(each.is_same_as(seen, horizon) for each in known.sightings.doubted)
            if is_confirmed or (is_recent and row.confidence == "high"):
                told[seen.name], latest[seen.name] = seen, (row, tags)
                said = f"From {when(seen.start_us, zone)}: {row.what}. It looks like {row.looks_like}."
                changes.append(Change.beginning(Problem.DISTURBANCE, seen.start_us, said, seen.name, tags))
            elif is_recent:
                doubted.append(seen)
    for name in sorted({*known.still_open, *(change.subject for change in changes)}):
        if name not in latest:
            said = f"{name} no longer stands out at {when(horizon.end_us, zone)}. It may have become usual."
            tags = told[name].tags if name in told else ()
            changes.append(Change.ending(Problem.DISTURBANCE, horizon.end_us, said, name, tags))
        elif as_us(latest[name][0].end) < horizon.end_us - NEAR_ROWS * horizon.interval_us:
            changes.append(_ending(name, *latest[name], zone))
    return changes, Sightings(tuple(told.values()), tuple(doubted))


def _ending(name: str, row: EpisodeRow, tags: tuple[str, ...], zone: str) -> Change:
    how = ENDINGS.get(row.ended_by, "gave way to another, or to a gap,")
    said = f"The disturbance of {listed(tags, 3)} {how} at {when(as_us(row.end), zone)}."
    return Change.ending(Problem.DISTURBANCE, as_us(row.end), said, name, tags)
