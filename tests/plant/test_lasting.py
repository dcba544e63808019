"""Faults that last for days, or for good."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.detect import record_of, upsets_in
from scripts.units import MINUTE
from tests.plant.made import disturbances_of
from tests.plant.site import built, export

START, ROWS, ONSET = datetime(2026, 3, 2, tzinfo=UTC), 36_000, 21_600
STEP, WEEK = 10 * MINUTE, 1008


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


def weeks_of_noise(weeks):
    return np.random.default_rng(0).normal(50, 1, (weeks * WEEK, 3))


def upsets_of(values):
    return upsets_in(record_of(values, STEP))


@pytest.mark.parametrize("week", [7, 9, 14])
def test_a_tag_is_watched_as_closely_after_a_lasting_step(week):
    values, dip = weeks_of_noise(16), week * WEEK + 300
    values[5 * WEEK + 200 :, 0] += 30
    values[dip : dip + 100, 0] -= 15
    assert [upset.span.start_us // STEP for upset in upsets_of(values)] == [5 * WEEK + 200, dip]


def test_a_sensor_that_was_away_for_months_may_return_at_another_level():
    values = weeks_of_noise(15)
    values[5 * WEEK : 13 * WEEK - 60, 0] = np.nan
    values[13 * WEEK - 60 :, 0] += 30
    assert all(np.isfinite(mover.expected) for upset in upsets_of(values) for mover in upset.movers)


def test_a_tag_has_not_stayed_at_a_level_that_it_left_in_a_hole_or_a_week_later():
    values = weeks_of_noise(6)
    values[2000:2100, 1], values[2100:2160, 1] = 80, np.nan
    values[2000:2100, 1] += values[:100, 2] - 50
    values[4732:, 0] += 30
    values[5890:, 0] -= 60
    in_a_hole, later = (upset.movers[0] for upset in upsets_of(values))
    assert np.isnan(in_a_hole.stays_at) and later.stays_at == pytest.approx(20, abs=2)
