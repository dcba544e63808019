"""Which episodes are news. The newest may shift and change their ids from build to build, so they go by their times."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.habits import MEMORY_US
from scripts.plant.detect.episodes import EpisodeRow
from scripts.plant.model.local_time import as_us

NEAR_ROWS = 15
RECENT_ROWS = 60  # an episode that shows up further than this behind the last refresh is an afterthought
Spans = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Horizon:
    """On the plant clock."""

    since_us: int  # an earlier onset is old history
    judged_until_us: int
    end_us: int  # of the record
    interval_us: int


class Disturbances:
    """One of medium confidence must be there in two builds running."""

    def __init__(self) -> None:
        self._doubted: Spans = {}

    def changes(
        self,
        episodes: Sequence[EpisodeRow],
        horizon: Horizon,
        told: Spans,
        still_open: Collection[str],
        stuck: Collection[str],
        zone: str,
    ) -> Iterator[Change]:
        """`told` is brought up to date. An episode of tags that are known to be `stuck` says nothing new."""
        doubted, self._doubted, near_us = self._doubted, {}, NEAR_ROWS * horizon.interval_us
        for old in [each for each, (_, end) in told.items() if end < horizon.end_us - MEMORY_US]:
            del told[old]
        going_on, ended = set[str](), dict[str, EpisodeRow]()
        for episode in episodes:
            span, tags = (as_us(episode.start), as_us(episode.end)), tuple(episode.tags.split("; "))
            if span[0] < horizon.since_us:
                continue
            name = _among(span, told, near_us)
            if name is None and _is_news(episode, span, horizon, _among(span, doubted, near_us) is not None):
                if set(tags) <= set(stuck):
                    continue
                if episode.confidence != "high" and _among(span, doubted, near_us) is None:
                    self._doubted[episode.episode] = span
                    continue
                told[name := episode.episode] = span
                still_open = [*still_open, name]
                seen = f"From {when(span[0], zone)}: {episode.what}. It looks like {episode.looks_like}."
                yield Change(Problem.DISTURBANCE, name, True, span[0], seen, tags)
            if name:
                told[name] = (min(told[name][0], span[0]), max(told[name][1], span[1]))
                ended[name] = episode
                if span[1] >= horizon.end_us - near_us:
                    going_on.add(name)
        for name in sorted(set(still_open) - going_on):
            yield _ending(name, ended.get(name), horizon, zone)


def _among(span: tuple[int, int], spans: Spans, near_us: int) -> str | None:
    return next(
        (name for name, (start, end) in spans.items() if start - near_us <= span[1] and span[0] <= end + near_us), None
    )


def _is_news(episode: EpisodeRow, span: tuple[int, int], horizon: Horizon, was_doubted: bool) -> bool:
    is_recent = was_doubted or span[1] >= horizon.judged_until_us - RECENT_ROWS * horizon.interval_us
    return is_recent and episode.confidence != "low" and not episode.explained


def _ending(name: str, episode: EpisodeRow | None, horizon: Horizon, zone: str) -> Change:
    if episode is None:
        seen = f"{name} no longer stands out at {when(horizon.end_us, zone)}. It may have become usual."
        return Change(Problem.DISTURBANCE, name, False, horizon.end_us, seen)
    end_us, tags = as_us(episode.end), tuple(episode.tags.split("; "))
    how = {"recovery": "ended", "becoming usual": "became usual"}.get(
        episode.ended_by, "gave way to another, or to a gap,"
    )
    return Change(
        Problem.DISTURBANCE,
        name,
        False,
        end_us,
        f"The disturbance of {', '.join(tags)} {how} at {when(end_us, zone)}.",
        tags,
    )
