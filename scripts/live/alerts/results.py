"""Read what the alerts need of a build's results."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import polars as pl

from scripts.formats.files import read_csv
from scripts.formats.records import read_json
from scripts.live.alerts.disturbances import Episode
from scripts.live.alerts.feed import in_results
from scripts.live.alerts.judge import BuildResults
from scripts.live.alerts.sensors import Site
from scripts.live.alerts.tail import Landed, Tail
from scripts.plant.detect.episodes import EpisodeRow
from scripts.plant.model.contract import Contract
from scripts.plant.model.segments import each_segment
from scripts.plant.model.summaries import Review
from scripts.workflow.settings import load

CONTRACT, SEGMENTS = "processed/kinds.json", "processed/segments.parquet"
TIDY, QUARANTINE = "processed/tidy.parquet", "processed/quarantine.parquet"
REVIEW, TOPICS = "results/review.json", "results/topics.csv"
EPISODES, MOVERS = "processed/disturbances.parquet", "processed/disturbance_tags.parquet"


def last_build(landed: Landed, overrides: Mapping[str, object]) -> BuildResults | None:
    """None for a folder with no plant, as of battery tests. `overrides` are the settings from the command line."""
    if not Path(CONTRACT).exists():
        return None
    plant, review = Contract.read(CONTRACT), read_json(REVIEW, Review)
    # It is made by the first quick look, so that its failure is that look's and not the build's.
    tail = cache(partial(Tail, plant, read_csv(TOPICS, text=("topic", "told_apart_by")), load(overrides)))

    def readings_since(time_us: int) -> tuple[pl.DataFrame, int]:
        lines, until_us = landed.since(time_us)
        return tail().readings(lines), until_us

    return BuildResults(
        site=Site(plant, review.timezone, review.running_when),
        arrived=partial(in_results, TIDY, QUARANTINE),
        landed=readings_since,
        episodes=_episodes(),
        segments=each_segment(pl.read_parquet(SEGMENTS)),
    )


def _episodes() -> list[Episode]:
    tags = dict(pl.read_parquet(MOVERS).group_by("episode").agg("tag").iter_rows())
    rows = (EpisodeRow(*row) for row in pl.read_parquet(EPISODES).iter_rows())
    return [(row, tuple(tags[row.episode])) for row in rows]
