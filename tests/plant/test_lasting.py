"""Faults of a steady plant that outlast a block of the residual model."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.plant.made import disturbances_of
from tests.plant.site import built, export

START, ROWS, ONSET = datetime(2026, 3, 2, tzinfo=UTC), 36_000, 21_600


def at(row):
    return START + timedelta(minutes=row)


@pytest.fixture
def plant():
    rng = np.random.default_rng(0)
    return {"temp": rng.normal(94.5, 0.2, ROWS), "press": rng.normal(12, 0.05, ROWS)}


def episodes_of(plant, **changes):
    columns = {name: values.round(3).tolist() for name, values in plant.items()}
    return disturbances_of(built(export(START, 1, **columns), **changes)).episodes.to_dicts()


def test_an_offset_of_days_is_one_episode_and_its_end_is_none(plant):
    plant["temp"][ONSET : ONSET + 5760] -= 13.9
    [episode] = episodes_of(plant)
    assert (episode["start"], episode["end"], episode["ended_by"]) == (at(ONSET), at(ONSET + 5760), "recovery")
    assert episode["what"] == "temp fell from 94.5 to 80.6"


def test_an_episode_at_the_start_of_its_block_stays(plant):
    edge = ONSET - (int(START.timestamp()) // 60 + ONSET) % 4800
    plant["press"][edge + 20 : edge + 50] += 3
    plant["temp"][edge + 3000 : edge + 9000] -= 13.9
    assert [each["tags"] for each in episodes_of(plant)] == ["press", "temp"]


def test_one_that_stays_has_not_recovered(plant):
    plant["temp"][ONSET:] -= 13.9
    [episode] = episodes_of(plant)
    assert (episode["start"], episode["recovered"]) == (at(ONSET), False)


def test_a_slow_drift_and_a_frozen_sensor_are_found(plant):
    plant["temp"][-8000:] -= np.linspace(0, 10, 8000)
    plant["press"][ONSET : ONSET + 1440] = 12.01
    frozen, drift = episodes_of(plant)
    assert frozen["what"].startswith("press stood still at 12.01") and frozen["start"] == at(ONSET)
    assert drift["what"].startswith("temp fell from 94.")


def test_a_brief_note_in_its_midst_does_not_explain_it(plant):
    plant["temp"][ONSET : ONSET + 5760] -= 13.9
    notes = [{"from": "2026-03-19 8:00", "to": "2026-03-19 8:05", "label": "took a sample"}]
    assert [each["label"] for each in episodes_of(plant, notes=notes)] == [None]
    note = {"from": "2026-03-17 0:00", "to": "2026-03-20 24:00", "label": "bypass"}
    assert [each["label"] for each in episodes_of(plant, notes=note)] == ["bypass"]


def test_what_is_said_of_hourly_data_settles_within_two_months(plant):
    hourly = {name: values[:4500].round(3) for name, values in plant.items()}
    hourly["temp"][1000:1030] -= 5
    earlier, later = (
        disturbances_of(built(export(START, 60, **{name: own[:rows].tolist() for name, own in hourly.items()})))
        for rows in (2600, 4500)
    )
    assert len(earlier.episodes) == 1 and later.movers.equals(earlier.movers)
