"""The default detector on plants that cycle, wander and change their mode."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.plant.made import disturbances_of
from tests.plant.site import built, export

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
DAY = 48  # rows


def at(day, hour=0):
    return MONDAY + timedelta(days=day, hours=hour)


def rows(day, hour, hours):
    return slice(day * DAY + 2 * hour, day * DAY + 2 * (hour + hours))


def searched(columns, days=None, minutes=30, **changes):
    cut = {name: np.asarray(values)[: days and days * DAY].tolist() for name, values in columns.items()}
    return disturbances_of(built(export(MONDAY, minutes, **cut), **changes))


def wandering(size, seed):
    rng, values = np.random.default_rng(seed), np.zeros(size)
    for row in range(1, size):
        values[row] = 0.99 * values[row - 1] + rng.normal(0, 0.14)
    return values


def office(days=42):
    """It works from 8 to 18 on weekdays."""
    row, rng = np.arange(days * DAY), np.random.default_rng(0)
    is_open = (row // DAY % 7 < 5) & (row % DAY >= 16) & (row % DAY < 36)
    return {"load_kW": (20 + 80 * is_open + rng.normal(0, 2, len(row))).round(1)}


def turbine(days=42):
    wind = 8 + 3 * wandering(days * DAY, 1)
    power = np.clip((wind - 4) * 300, 0, 2400) * np.random.default_rng(2).normal(1, 0.02, len(wind))
    vane = (10 + 40 * wandering(len(wind), 3)) % 360
    return {
        "wind": wind.round(2),
        "power_kW": power.round(),
        "wind_dir": vane.round(),
        "kWh": (power.cumsum() / 2).round() % 10**5,
    }


def test_it_knows_the_working_week():
    plant = office()
    assert searched(plant).episodes.is_empty()
    plant["load_kW"][rows(37, 8, 10)] = plant["load_kW"][rows(34, 8, 10)]  # a Wednesday like a Sunday
    found = searched(plant)
    [episode] = found.episodes.to_dicts()
    assert (episode["episode"], episode["looks_like"]) == ("E20260211-080000", "the process or its sensor")
    assert found.movers.select("expected", "seen").row(0) == pytest.approx((100, 20), abs=5)


def test_a_stop_in_wind_and_a_frozen_sensor_are_found_but_no_wrap_or_calm():
    plant = turbine()
    windy = 30 + int(plant["wind"][30 * DAY : 36 * DAY].reshape(-1, DAY).min(axis=1).argmax())
    plant["power_kW"][rows(windy, 6, 8)] = 0
    plant["wind"][rows(39, 0, 30)] = 7.77
    stop, frozen = searched(plant).episodes.to_dicts()
    assert (stop["start"], stop["looks_like"]) == (at(windy, 6), "the process or its sensor")
    assert stop["what"].startswith("power_kW fell from 1,") and " to 0 kW" in stop["what"]
    assert frozen["what"].startswith("wind stood still at 7.77") and frozen["looks_like"] == "one sensor"


def test_a_column_of_0_and_1_does_not_outrank_the_sensors():
    plant = office() | {"alarm": np.zeros(42 * DAY, int)}
    plant["load_kW"][rows(36, 10, 6)] = 300
    for day in (5, 20, 31, 36):
        plant["alarm"][rows(day, 10, 6)] = 1
    assert searched(plant).episodes.select("start", "tags").rows() == [(at(36, 10), "load_kW")]


def test_later_data_leave_the_past_alone_and_a_note_explains_an_episode_and_its_repeats():
    plant = {"a": 50 + wandering(49 * DAY, 4).round(2), "b": 20 + wandering(49 * DAY, 5).round(2)}
    for day, tag in [(10, "a"), (24, "b"), (31, "a"), (45, "a")]:
        plant[tag][rows(day, 12, 6)] += 12
    earlier, later = searched(plant, days=35).episodes, searched(plant).episodes
    assert len(earlier) == 3 and later.head(3).equals(earlier)
    assert later["repeat_of"].to_list() == [None, None, later["episode"][0], later["episode"][0]]
    noted = searched(plant, notes=[{"from": "2026-02-05 12:00", "to": "2026-02-05 18:00", "label": "CIP"}]).episodes
    assert noted.select("explained", "label", "suggested_label").rows() == [
        (False, None, "CIP"),
        (False, None, None),
        (True, "CIP", None),
        (False, None, "CIP"),
    ]


def test_a_note_of_an_episode_leaves_it_as_it_was():
    values = np.random.default_rng(0).normal(50, 1, 600).round(2)
    values[200:260] += 20
    note = {"from": at(0, 190 / 60), "to": at(0, 265 / 60), "label": "fouled"}
    plain, noted = (searched({"a": values}, minutes=1, notes=notes).episodes for notes in ([], [note]))
    assert len(plain) == 1 and noted.select("episode", "end", "what").equals(plain.select("episode", "end", "what"))


def test_a_note_keeps_a_long_upset_out_of_the_baseline():
    values = np.random.default_rng(0).normal(50, 1, 600).round(2)
    values[200:] += 20
    note = {"from": at(0, 200 / 60), "to": at(0, 10), "label": "fouled"}
    [episode] = searched({"a": values}, minutes=1, notes=[note]).episodes.to_dicts()
    assert abs(episode["start"] - note["from"]) <= timedelta(minutes=3) and episode["label"] == "fouled"
    assert re.fullmatch(r"a rose from (49|50)\S* to (69|70)\S*, and stayed there", episode["what"])
    assert episode["end"] == at(0, 599 / 60)


@pytest.mark.parametrize("hours", [8, 30])
def test_a_mode_that_recurs_is_no_episode_but_a_fault_is(hours):
    rng, size = np.random.default_rng(0), 35 * 144
    mode = np.zeros(size)
    for start in np.arange(100, size - 300, 450) + rng.integers(0, 140, 11):
        mode[start : start + 6 * hours] = 1
    plant = {
        name: (level + step * mode + rng.normal(0, 1, size)).round(2)
        for name, level, step in [("a", 50, 30), ("b", 80, -20)]
    }
    plant["a"][4980:5010] -= 90
    episodes = searched(plant | {"grade": np.where(mode, "HIGH", "LOW")}, minutes=10).episodes
    assert episodes["tags"].to_list() == ["a"] and abs(episodes["start"][0] - at(0, 830)) <= timedelta(hours=1)


def test_one_days_sunrise_is_too_short_to_tell():
    hour, rng = np.arange(1440) / 60, np.random.default_rng(0)
    sun = np.clip(np.sin((hour - 6) / 12 * np.pi), 0, None)
    plant = {
        "sun": 800 * sun + rng.normal(0, 1, 1440),
        "air": 10 - 6 * np.cos((hour - 2) / 12 * np.pi) + rng.normal(0, 0.05, 1440),
    }
    found = searched({name: values.round(2) for name, values in plant.items()}, minutes=1)
    assert found.summary["may_have_a_cycle"] and found.summary["verdict"] == "too short to tell"


def test_sensitivity_is_the_one_knob():
    plant = {"a": 50 + wandering(42 * DAY, 4).round(2)}
    for day, size in [(30, 0.8), (34, 1.1), (38, 12)]:
        plant["a"][rows(day, 12, 6)] += size
    result = built(export(MONDAY, 30, a=plant["a"].tolist()))
    low, normal, high = (len(disturbances_of(result, sensitivity=each).episodes) for each in ("low", "normal", "high"))
    assert 1 == low < normal < high


def test_a_reference_shows_a_small_lasting_shift_beside_a_tag_that_drifts():
    rng = np.random.default_rng(0)
    flow = 32 + (rng.random(1100) < 0.3) - np.where((np.arange(1100) >= 600) & (np.arange(1100) < 900), 1, 0)
    plant = {"flow": flow, "warming": (70 + np.arange(1100) / 500 + rng.normal(0, 0.05, 1100)).round(3)}
    found = searched(plant, minutes=1, quiet_period=(MONDAY, at(0, 400 / 60)))
    [(start, end)] = found.episodes.select("start", "end").rows()
    assert [(time - MONDAY) / timedelta(minutes=1) for time in (start, end)] == pytest.approx([600, 900], abs=10)


def test_the_real_weather_day(reference):
    found = disturbances_of(built((reference / "historian/weather-station.dat").read_bytes()))
    assert found.episodes.is_empty() and found.summary["may_have_a_cycle"]


@pytest.mark.parametrize(("first_day", "days"), [(5, 42), (0, 14), (3, 21)])
def test_a_weekend_is_no_episode_wherever_the_record_begins_and_a_stray_row_changes_nothing(first_day, days):
    load = office(first_day + days)["load_kW"][first_day * DAY :].tolist()
    found = disturbances_of(built(export(at(first_day), 30, load_kW=load) + "1970-01-01T00:00:00Z,20\n"))
    assert found.episodes.is_empty()


def test_a_fault_that_lasts_has_not_recovered():
    plant = {"a": 50 + wandering(56 * DAY, 4).round(2), "fixed": np.full(56 * DAY, 3.5)}
    plant["a"][33 * DAY :] += 30
    plant["fixed"][rows(50, 0, 10)] = 900
    episodes = searched(plant).episodes
    assert episodes["ended_by"].to_list() == ["becoming usual", "recovery"]
    assert re.fullmatch(r"a rose from 5\d\S* to 8\d\S*, and then stayed near 7\d\S*", episodes["what"][0])
    assert episodes["what"][1] == "fixed rose from 3.5 to 900"


def test_a_cycling_tag_and_a_steady_one_are_told_in_order():
    rng = np.random.default_rng(1)
    plant = office() | {name: rng.normal(50, 1, 42 * DAY).round(2) for name in ("s", "t")}
    plant["load_kW"][rows(37, 8, 10)] -= 80
    plant["s"][rows(37, 10, 4)] += 30
    found = searched(plant)
    assert found.episodes["sequence"].to_list() == ["First load_kW; then s after 120 min."]
    assert dict(found.movers["tag", "onset"].rows()) == {"load_kW": at(37, 8), "s": at(37, 10)}


def test_a_tag_is_judged_against_its_grade():
    rng = np.random.default_rng(0)
    grade = np.repeat(np.tile([0, 1, 2, 1, 0, 2], 6), 6 * DAY)[: 35 * 6 * DAY]
    speed, weight = (np.array(levels)[grade] for levels in ([800.0, 650, 500], [60.0, 80, 120]))
    plant = {"speed": speed + rng.normal(0, 3, len(grade)), "weight": weight + rng.normal(0, 0.5, len(grade))}
    assert searched(plant, minutes=5).episodes.is_empty()
    plant["weight"][31 * 6 * DAY + 100 : 31 * 6 * DAY + 172] += 25
    [episode] = searched(plant, minutes=5).episodes.to_dicts()
    assert (
        re.fullmatch(r"weight rose from (79|80)\S* to 10[45]\S*", episode["what"])
        and episode["looks_like"] == "one sensor"
    )


def test_a_pump_among_steady_tags_may_start_and_stop():
    rng, is_on = np.random.default_rng(0), np.arange(8 * 720) % 110 < 22
    pump = {"flow": is_on * rng.normal(120, 2, len(is_on)), "current": is_on * rng.normal(30, 0.4, len(is_on))}
    plant = pump | {f"loop{number}": rng.normal(5, 0.05, len(is_on)) for number in range(3)}
    assert searched(plant, minutes=2).episodes.is_empty()
    assert searched(plant, days=20, minutes=2).episodes.is_empty()


def test_a_wild_fault_of_three_rows_is_found_and_a_note_beside_the_record_is_named():
    plant = {"a": 50 + wandering(42 * DAY, 4).round(2)}
    plant["a"][35 * DAY : 35 * DAY + 3] += 40
    found = searched(plant, notes=[{"from": "2025-02-09", "to": "2025-02-10", "label": "wrong year"}])
    assert found.episodes.select("start", "end").rows() == [(at(35), at(35, 1.5))]
    assert found.summary["notes_without_data"] == ["wrong year"]
