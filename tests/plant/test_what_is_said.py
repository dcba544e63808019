"""Every sentence about a disturbance is true of the data."""

import os
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from scripts.plant.detect import predictors
from scripts.workflow.settings import load
from tests.plant.made import disturbances_of
from tests.plant.site import built, export

START, ROWS = datetime(2026, 1, 5, tzinfo=UTC), 2000
FIGURE = r"(−?[\d,.]+(?:e[-+]\d+)?)"


def at(row):
    return START + timedelta(minutes=5 * int(row))


def searched(plant, **changes):
    columns = {
        name: [None if np.isnan(each) else each for each in own.round(3).tolist()] for name, own in plant.items()
    }
    return disturbances_of(built(export(START, 5, **columns), **changes))


def smooth(rng, memory=0.97):
    values = rng.normal(size=ROWS)
    for row in range(1, ROWS):
        values[row] += memory * values[row - 1]
    return values / values.std()


def random_plant(rng):
    """Tags of five kinds, with steps, ramps, swings, stops and holes."""
    load, day = smooth(rng), np.sin(np.arange(ROWS) * 2 * np.pi / 288)
    plant = {
        "flow": 50 + 5 * load + rng.normal(0, 0.2, ROWS),
        "power": 200 + 20 * load + rng.normal(0, 1, ROWS),
        "sun": np.maximum(800 * day + rng.normal(0, 10, ROWS), 0),
        "level": 70 + rng.normal(0, 0.5, ROWS),
        "count": (20 + 2 * smooth(rng, 0.5)).round(),
    }
    for name in rng.choice(list(plant), 3, replace=False):
        first, length = rng.integers(100, ROWS - 100), rng.choice([8, 40, 150, ROWS])
        own, size = plant[name][first : first + length], rng.choice([-1, 1]) * rng.uniform(8, 30) * plant[name].std()
        shapes = [size, np.linspace(0, size, len(own)), rng.normal(0, abs(size), len(own)), -own]
        own += shapes[rng.integers(len(shapes))]
        hole = first + rng.choice([-20, 5, length - 5])
        plant[name][hole : hole + rng.choice([0, 30])] = np.nan
    return {name: values.round(3) for name, values in plant.items()}


def figures(pattern, words):
    found = re.search(pattern.replace("#", FIGURE), words)
    return found and [float(each.rstrip(",").replace(",", "").replace("−", "-")) for each in found.groups()]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TAGMILL_SEEDS", 25))))
def test_every_figure_and_ending_is_borne_out(seed):
    plant = random_plant(np.random.default_rng(seed))
    found = searched(plant)
    assert len(found.episodes)
    for mover in found.movers.join(found.episodes.select("episode", "start", "end", "ended_by"), "episode").to_dicts():
        start, onset, end = ((mover[name] - START) // timedelta(minutes=5) for name in ("start", "onset", "end"))
        values, words = plant[mover["tag"]], mover["what"]
        during, earlier, later = (own[own == own] for own in (values[onset : end + 1], values[:onset], values[end:]))
        near = 0.01 * (np.nanmax(abs(values)) if mover["change"] == "stuck" else np.nanmax(values) - np.nanmin(values))
        assert start <= onset <= end and not np.isnan(values[onset])
        assert np.isclose(during, mover["seen"]).any() or mover["change"] == "swung"
        if mover["expected"] is not None:
            assert np.nanmin(values) - 1e-3 <= mover["expected"] <= np.nanmax(values) + 1e-3
        if said := figures(r"from # to #", words):
            assert said == pytest.approx([mover["before"], mover["seen"]], abs=near)
            assert words.startswith("rose" if said[1] > said[0] else "fell") and said[0] != said[1]
            unstuck = earlier[np.diff(earlier, append=np.inf) != 0]
            assert np.isclose(unstuck[-30:], mover["before"]).any()
        if said := figures(r"between # and #", words):
            assert said[0] < said[1] and said == pytest.approx([during.min(), during.max()], abs=near)
        if said := figures(r"was at #, (?:above|below) the #", words):
            assert ("above" in words) == (said[0] > said[1]) and said[0] != said[1]
        if "stayed" in words:
            [level] = figures("stayed near #", words) or [mover["seen"]]
            last = np.median(later[:288] if len(later) > 1 else during[-24:])
            assert mover["ended_by"] != "recovery" and abs(last - level) < abs(last - mover["before"]) / 2
        if mover["ended_by"] == "recovery" and mover["rank"] == 1:
            assert len(later)


def test_seven_like_machines_that_trip_are_all_listed_in_their_order():
    rng = np.random.default_rng(0)
    load = smooth(rng)
    plant = {f"pump{number}": 100 + 5 * load + rng.normal(0, 0.5, ROWS) for number in range(7)}
    for number, values in enumerate(plant.values()):
        values[1500 + 2 * number : 1560] = 0
    found = searched(plant)
    [episode] = found.episodes.to_dicts()
    assert dict(found.movers["tag", "onset"].rows()) == {name: at(1500 + 2 * n) for n, name in enumerate(plant)}
    assert episode["sequence"].startswith("First pump0; then pump1 after 10 min; then pump2 after 20 min; then 4 more.")
    assert episode["looks_like"] != "one sensor"


@pytest.mark.parametrize("most_candidates", [512, 50])
def test_related_tags_are_found_however_far_apart_their_columns_are(most_candidates, monkeypatch):
    monkeypatch.setattr(predictors, "MOST_CANDIDATES", most_candidates)
    rng = np.random.default_rng(0)
    plant = {f"t{number:03}": 50 + smooth(rng) for number in range(150)}
    plant["t149"] = 2 * plant["t000"] + rng.normal(0, 0.02, ROWS)
    plant["t149"][1500:1560] += 1.5
    [episode] = searched(plant).episodes.to_dicts()
    assert (
        set(episode["tags"].split("; ")[:2]) == {"t000", "t149"} and abs(episode["start"] - at(1500)) <= at(3) - START
    )


def test_a_set_point_that_the_process_follows_is_no_sensor():
    rng = np.random.default_rng(0)
    set_point = np.where(np.arange(ROWS) < 1700, 50.0, 65.5)
    plant = {"temp_setpoint": set_point, "temp": np.roll(set_point, 3) + rng.normal(0, 0.2, ROWS)}
    plant["temp"][:3] = 50
    [episode] = searched(plant).episodes.to_dicts()
    assert episode["looks_like"] == "a change of set point" and episode["sequence"].startswith("First temp_setpoint;")


def test_a_move_that_is_tiny_for_its_tag_is_no_headline():
    volts = np.random.default_rng(0).normal(249.94, 0.005, ROWS)
    volts[300:310], volts[1500:1560] = 220, volts[1500:1560] + 0.14
    assert searched({"volts": volts}).episodes["confidence"].to_list() == ["high", "low"]


def test_batches_at_any_hour_are_routine_and_a_fault_in_one_is_not():
    rng, is_on, row = np.random.default_rng(0), np.zeros(ROWS), 0
    while (row := row + int(rng.exponential(60)) + 6) < ROWS:
        is_on[row : (row := row + rng.integers(40, 80))] = 1
    plant = {f"t{n}": 10 * n + is_on * (20 + n) + rng.normal(size=ROWS) * (0.02 + 0.5 * is_on) for n in range(12)}
    assert searched(plant).episodes.is_empty()
    first = np.flatnonzero(np.diff(is_on) > 0)[-2] + 10
    plant["t5"][first : first + 20] += 15
    assert searched(plant).episodes.select("start", "tags").rows() == [(at(first), "t5")]


def test_weeks_of_nonsense_leave_no_episodes_after_them():
    rng, rows = np.random.default_rng(0), 14 * 7 * 24
    load = np.convolve(rng.normal(size=rows + 19), np.ones(20) / 4, "valid")
    plant = {"a": 14 + load + rng.normal(0, 0.1, rows), "b": 30 - 2 * load + rng.normal(0, 0.1, rows)}
    plant["a"][840:1200] = rng.normal(5000, 30, 360)
    found = disturbances_of(built(export(START, 60, **{name: own.round(2).tolist() for name, own in plant.items()})))
    assert found.episodes["start"].min() == START + timedelta(hours=840)
    assert found.episodes.filter(pl.col("start") > START + timedelta(hours=1201)).is_empty()


def test_the_quiet_period_is_in_local_time():
    given = load({"timezone": "Europe/Oslo", "quiet_period": ["2026-01-05 08:00", "2026-01-06"]})
    assert given.quiet_period == (START + timedelta(hours=7), START + timedelta(hours=23))


def test_the_real_flow_that_stays_higher(reference):
    episodes = disturbances_of(built((reference / "historian/flow-loop.csv").read_bytes())).episodes
    last = episodes.filter(tags="FT_211").row(-1, named=True)
    assert last["what"].endswith("and stayed there") and last["ended_by"] == "becoming usual"
    assert set(episodes["looks_like"]) == {"the process or its sensor"}


def test_the_real_meters_power_factors_are_not_called_faulty_sensors(reference):
    episodes = disturbances_of(built((reference / "historian/steel-meter.csv").read_bytes())).episodes
    assert len(episodes) and "one sensor" not in episodes["looks_like"]


def test_a_step_inside_a_long_hole_is_found_though_it_fills_a_quarter_of_the_record():
    values = np.random.default_rng(0).normal(60, 0.5, 14 * 288)
    values[3000:3100], values[3100:] = np.nan, values[3100:] + 10
    assert searched({"temp": values}).episodes.select("start", "ended_by").rows() == [(at(3100), "end of data")]


def test_a_sensor_that_jumps_is_blamed_and_not_its_twin():
    rng = np.random.default_rng(0)
    true = 80 + 2 * smooth(rng, 0.995)
    plant = {name: true + rng.normal(0, 0.05, ROWS) for name in ("a", "b")}
    plant["b"][1500:1600] += 3
    [episode] = searched(plant).episodes.to_dicts()
    assert (episode["start"], episode["looks_like"]) == (at(1500), "one sensor")
    assert re.fullmatch(r"b was at \S+, above the \S+ that was expected", episode["what"])


def test_a_tag_that_moves_for_good_with_its_relatives_is_told_from_its_value_before():
    rng, since = np.random.default_rng(0), np.maximum(np.arange(ROWS) - 500, 0)
    plant = {
        "below": 170 - 80 * since / (since + 20),
        "above": 316 + 4 * np.log1p(since),
        "temp": 110 - 100 * since / (since + 200),
    }
    columns = {name: (own + 0.2 * smooth(rng, 0.999)).round(4).tolist() for name, own in plant.items()}
    last = disturbances_of(built(export(START, 0.1, **columns))).episodes.row(-1, named=True)
    assert not last["recovered"] and re.search(r"above rose from 315\.8 to \S+ and then stayed", last["what"])


def test_a_jump_that_nothing_explains_is_not_the_process_for_a_tag_that_follows_another():
    rng = np.random.default_rng(0)
    load = smooth(rng)
    plant = {"temp": 12 + load, "oxygen": 9 - load + rng.normal(0, 0.02, ROWS), "salt": rng.normal(400, 2, ROWS)}
    plant["salt"][1500:1600] = rng.normal(3000, 2, 100)
    plant["temp"][1520:1560] += 1.2
    plant["oxygen"][1520:1560] -= 1.2
    [episode] = searched(plant).episodes.to_dicts()
    assert episode["tags"].startswith("salt") and episode["looks_like"] == "the process or its sensor"


@pytest.mark.parametrize("offset", [0, 1e9, -1e12])
def test_a_step_is_found_however_far_from_zero_its_tag_is(offset):
    values = offset + np.random.default_rng(0).normal(0, 1, ROWS)
    values[1500:1560] += 40
    found = searched({"pressure": values})
    assert found.episodes["start", "recovered"].rows() == [(at(1500), True)]
    assert found.movers["size"].to_list() == pytest.approx([40], abs=2)
