"""Look for news in the results of a build, and in the ordinary messages that have come since."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import polars as pl

from scripts.formats.records import read_json
from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.disturbances import Episode, Horizon, Known, news
from scripts.live.alerts.ledger import Ledger, now_us
from scripts.live.alerts.sensors import Refresh, Sensors
from scripts.live.alerts.tail import Landed, Tail
from scripts.plant.detect.episodes import EpisodeRow, read_episodes, read_movers
from scripts.plant.model.contract import Contract
from scripts.plant.model.segments import each_segment
from scripts.plant.model.summaries import Review
from scripts.units import SECOND
from scripts.workflow.settings import load

CONTRACT, TIDY, SEGMENTS = "processed/kinds.json", "processed/tidy.parquet", "processed/segments.parquet"
REVIEW, TOPICS = "results/review.json", "results/topics.csv"
EPISODES, MOVERS = "results/disturbances.csv", "results/disturbance_tags.csv"
OF_SENSORS = (Problem.SILENT, Problem.STUCK, Problem.LIMIT)
LANDING_US = SECOND  # from a message's arrival until it is surely on disk


@dataclass(frozen=True)
class Built:
    """What is kept of the last build, whose files the next one deletes."""

    plant: Contract
    review: Review
    tail: Tail


class ResultsWatch:
    """Its two looks may be taken from different threads. `overrides` are the settings from the command line."""

    def __init__(self, ledger: Ledger, landed: Landed, overrides: Mapping[str, object]) -> None:
        self._ledger, self._landed, self._overrides = ledger, landed, overrides
        self._sensors, self._lock = Sensors(), Lock()
        self._built: Built | None = None

    def look_at_build(self, began_us: int, listening_since_us: int | None) -> None:
        """A folder of battery tests alone has no plant."""
        if not Path(CONTRACT).exists():
            return
        plant, review, episodes = Contract.read(CONTRACT), read_json(REVIEW, Review), _episodes()
        built, state = Built(plant, review, Tail(plant, TOPICS, load(self._overrides))), self._ledger.state
        with self._lock:
            refresh = self._refresh(began_us, listening_since_us)
            self._sensors.read(TIDY, plant, refresh)
            self._built, horizon = built, _horizon(plant, refresh)
            changes = self._of_sensors(built, refresh, followed=False)
            stuck = self._ledger.open_subjects(Problem.STUCK) | {
                each.subject for each in changes if each.problem is Problem.STUCK
            }
            earlier = Known(state.sightings, self._ledger.open_subjects(Problem.DISTURBANCE), stuck)
            disturbances, sightings = news(episodes, horizon, earlier, review.timezone)
            self._ledger.enter([*changes, *disturbances], judged_until_us=began_us, sightings=sightings)

    def look_at_tail(self, listening_since_us: int | None) -> None:
        with self._lock:
            if (built := self._built) is None:
                return
            refresh = self._refresh(now_us() - LANDING_US, listening_since_us)
            newest_us = self._sensors.add_landed(built.tail.readings(self._landed.take()), refresh)
            changes = self._of_sensors(built, refresh, followed=True)
            self._ledger.enter(changes, ordinary_until_us=max(newest_us, refresh.ordinary_until_us))

    def _refresh(self, until_us: int, listening_since_us: int | None) -> Refresh:
        state = self._ledger.state
        return Refresh(
            until_us, listening_since_us, state.watching_since_us, state.judged_until_us, state.ordinary_until_us
        )

    def _of_sensors(self, built: Built, refresh: Refresh, followed: bool) -> list[Change]:
        known = {problem: self._ledger.open_subjects(problem) for problem in OF_SENSORS}
        return self._sensors.changes(built.plant, refresh, built.review, known, followed)


def _horizon(plant: Contract, refresh: Refresh) -> Horizon:
    segments, regime = each_segment(pl.read_parquet(SEGMENTS)), plant.newest_regime % len(plant.regimes)
    newest = max((part for part in segments if part.regime == regime), key=lambda part: part.stop_us)
    return Horizon(
        # A record that is disturbed from its first row has only taken its later part for normal.
        since_us=max(plant.on_its_clock(refresh.watching_since_us), segments[0].start_us + newest.interval_us),
        judged_until_us=plant.on_its_clock(refresh.judged_until_us),
        end_us=newest.stop_us,
        interval_us=newest.interval_us,
    )


def _episodes() -> list[Episode]:
    tags = dict(read_movers(MOVERS).group_by("episode").agg("tag").iter_rows())
    rows = (EpisodeRow(*row) for row in read_episodes(EPISODES).iter_rows())
    return [(row, tuple(tags[row.episode])) for row in rows]
