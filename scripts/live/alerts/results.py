"""Look for news in the results of a build."""

from pathlib import Path

import polars as pl

from scripts.formats.records import read_json
from scripts.live.alerts.changes import Problem
from scripts.live.alerts.disturbances import Episode, Horizon, Known, news
from scripts.live.alerts.ledger import Ledger
from scripts.live.alerts.sensors import Refresh, Sensors
from scripts.plant.detect.episodes import EpisodeRow, read_episodes, read_movers
from scripts.plant.model.contract import Contract
from scripts.plant.model.segments import each_segment
from scripts.plant.model.summaries import Review

CONTRACT, TIDY, SEGMENTS = "processed/kinds.json", "processed/tidy.parquet", "processed/segments.parquet"
REVIEW, EPISODES, MOVERS = "results/review.json", "results/disturbances.csv", "results/disturbance_tags.csv"
OF_SENSORS = (Problem.SILENT, Problem.STUCK, Problem.LIMIT)


class ResultsWatch:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._sensors = ledger, Sensors()

    def look(self, began_us: int, listening_since_us: int | None) -> None:
        """After a build that began then. A folder of battery tests alone has no plant."""
        if not Path(CONTRACT).exists():
            return
        ledger, plant, review = self._ledger, Contract.read(CONTRACT), read_json(REVIEW, Review)
        episodes, segments = _episodes(), each_segment(pl.read_parquet(SEGMENTS))
        newest = max(
            (part for part in segments if part.regime == plant.newest_regime % len(plant.regimes)),
            key=lambda part: part.stop_us,
        )
        refresh = Refresh(began_us, listening_since_us, ledger.state.watching_since_us, ledger.state.judged_until_us)
        self._sensors.read(TIDY, plant, refresh)
        known = {problem: ledger.open_subjects(problem) for problem in OF_SENSORS}
        changes = self._sensors.changes(plant, refresh, review.timezone, review.running_when, known)

        stuck = known[Problem.STUCK] | {change.subject for change in changes if change.problem is Problem.STUCK}
        horizon = Horizon(
            # A record that is disturbed from its first row has only taken its later part for normal.
            since_us=max(plant.on_its_clock(refresh.watching_since_us), segments[0].start_us + newest.interval_us),
            judged_until_us=plant.on_its_clock(refresh.judged_until_us),
            end_us=newest.stop_us,
            interval_us=newest.interval_us,
        )
        earlier = Known(ledger.state.sightings, ledger.open_subjects(Problem.DISTURBANCE), stuck)
        disturbances, sightings = news(episodes, horizon, earlier, review.timezone)
        ledger.enter_judgement([*changes, *disturbances], began_us, sightings)


def _episodes() -> list[Episode]:
    tags = dict(read_movers(MOVERS).group_by("episode").agg("tag").iter_rows())
    rows = (EpisodeRow(*row) for row in read_episodes(EPISODES).iter_rows())
    return [(row, tuple(tags[row.episode])) for row in rows]
