"""What the top of the page says of the plant and its sensors."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from scripts.plant.detect.episodes import EPISODES
from scripts.plant.model.outline import TagOutline
from scripts.plant.model.summaries import Review
from scripts.plant.report.answers import PlantState, minutes_between_campaigns, sensors_checked, standing
from scripts.plant.report.trends import Cells, trend
from tests.plant.exports import read, t, table


def at(hour):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=hour)


REVIEW = Review("UTC", at(0), at(100), False, 100, None, None, 100, 0, None, False, [], 100, None, 0, None)


@pytest.mark.parametrize(
    ("end", "ended_by", "scored", "expected"),
    [
        (99, "end of data", range(100), (PlantState.DISTURBED, at(40), None)),
        (50, "end of data", range(51), (PlantState.CUT_SHORT, at(40), at(50))),
        (50, "end of data", [*range(51), *range(60, 100)], (PlantState.CALM, at(50), None)),
        (50, "recovery", range(80), (PlantState.CALM, at(50), at(79))),
        (50, "becoming usual", range(100), (PlantState.NOT_BACK, at(40), None)),
    ],
)
def test_a_plant_that_trips_and_stays_stopped_is_not_calm(end, ended_by, scored, expected):
    episodes = pl.DataFrame(
        [{"start": at(40), "end": at(end), "ended_by": ended_by, "explained": False}], EPISODES.schema
    )
    scores = pl.DataFrame([{"event_time": at(hour), "score": 1.0 if hour in scored else None} for hour in range(100)])
    found = standing(episodes, scores, REVIEW)
    assert (found.state, found.since, found.unjudged_since) == expected


def test_no_sensor_counts_as_checked_without_data_or_running_time():
    plant = SimpleNamespace(tags=[SimpleNamespace(formula=formula) for formula in ("", "", "a + b")])
    reviews = [REVIEW, replace(REVIEW, availability_pct=0), replace(REVIEW, running_hours=0)]
    assert [sensors_checked(plant, review) for review in reviews] == [2, 0, 0]


def test_the_time_between_campaigns_is_told():
    assert [minutes_between_campaigns(replace(REVIEW, hours=hours)) for hours in (100, 40)] == [0, 3600]


@pytest.mark.parametrize("values", [[2410.3, 0, 0.012], [1e9, 1e9 + 0.25, 1e9 + 3]])
def test_a_trend_keeps_a_stop_at_zero_and_a_large_counters_steps(values):
    [tag] = read(table("Time,P", lambda m: f"{t(m)},{m}")).plant.tags
    shown = np.array(
        trend(
            TagOutline.whole(np.array(values, float), np.zeros(len(values), bool)), tag, None, Cells(), None, 1
        ).values
    )
    np.testing.assert_allclose(shown - min(values), np.array(values) - min(values), rtol=1e-7)
