"""Which sensors need attention."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.plant.health.stuck import Runs, can_be_stuck, quantity_of
from scripts.plant.model.contract import Column
from tests.live.watched import Watched
from tests.plant.made import disturbances_of, review_of
from tests.plant.site import DAY, MARCH, built, export, noise, reviewed

ROWS = 5 * DAY


def problems(review):
    return review.health.select("tag", "problem").rows()


def test_sensors_are_ranked_with_a_reason():
    review = reviewed(
        export(
            good=noise(ROWS),
            patchy=[None if 100 < row < 400 else value for row, value in enumerate(noise(ROWS))],
            flaky=["Bad Input" if row % 4 else value for row, value in enumerate(noise(ROWS), 1)],
            frozen=[*noise(3 * DAY), *[51.25] * 2 * DAY],
            died=[*noise(4 * DAY), *[None] * DAY],
            never=["I/O Timeout"] * ROWS,
        )
    )
    assert problems(review) == [
        ("never", "dead"),
        ("died", "dead"),
        ("frozen", "stuck"),
        ("flaky", "mostly bad"),
        ("patchy", "often missing"),
    ]
    assert review.health["reason"][1:4].to_list() == [
        "silent for the last 24 h, since 2026-03-04 23:50 UTC",
        "at 51.25 for 47.8 h, from 2026-03-04 00:00 UTC to the end",
        "75% of its readings were quarantined",
    ]


def test_a_habit_is_no_fault():
    by_day = [value if 40 < row % DAY < 110 else 0 for row, value in enumerate(noise(ROWS))]
    review = reviewed(
        export(
            good=noise(ROWS),
            solar=by_day,
            clipped=[value or 60 for value in by_day],
            one_stop=[0 if 100 < row < 300 else value for row, value in enumerate(noise(ROWS))],
            lab=[7 + row / 1000 if row % DAY == 60 else None for row in range(ROWS)],
            flow_SP=[40] * ROWS,
            valve=[30] * ROWS,
            without=range(500, 600),
        )
    )
    assert problems(review) == []


def test_health_is_of_the_period_and_of_running_time():
    columns = {"power": [*noise(3 * DAY), *[0] * 2 * DAY], "t": [*noise(3 * DAY), *[20] * 2 * DAY]}
    assert problems(reviewed(export(**columns))) == [("t", "stuck")]
    assert problems(reviewed(export(**columns), running_when="power > 0")) == []
    assert problems(reviewed(export(**columns), period=["2026-03-01", "2026-03-04"])) == []


def test_a_sensor_that_freezes_again_and_again_or_never_moves_is_stuck():
    thrice = [50 + row // DAY if row % (2 * DAY) < DAY else value for row, value in enumerate(noise(ROWS))]
    review = reviewed(export(good=noise(ROWS), genset_power=thrice, t=[21.5] * ROWS, spare=[0] * ROWS))
    assert problems(review) == [("t", "stuck"), ("genset_power", "stuck")]


def test_a_stepped_tag_that_was_in_every_row_can_die():
    data = export(good=noise(ROWS), b=[*noise(DAY), *[None] * 4 * DAY])
    assert problems(reviewed(data, table="tag,stepped\nb,yes")) == [("b", "dead")]


def test_an_outage_of_all_is_no_sensors_fault_and_a_daily_result_does_not_hide_it():
    lab = [7 + row / 1000 if row % DAY == 0 else None for row in range(ROWS)]
    nights = [row for row in range(ROWS) if 60 <= row % DAY < 132]
    review = reviewed(export(a=noise(ROWS), b=noise(ROWS), lab=lab, without=nights))
    assert problems(review) == [] and review.review["availability_pct"] == 50


@pytest.mark.parametrize(
    "frozen_days", [[25, 30, 26, 40, 28, 35, 27, 50, 33, 29, 31, 123], [1, 2, 4, 8, 16, 32, 64, 123]]
)
def test_earlier_freezes_do_not_raise_the_bar(frozen_days):
    hourly = [value for days in frozen_days for value in (*noise(12), *[40 + days / 100] * 24 * days)]
    review = reviewed(export(minutes=60, good=noise(len(hourly) + 12), level=[*hourly, *noise(12)]))
    [(problem, reason, ongoing)] = review.health.select("problem", "reason", "ongoing").rows()
    assert (problem, ongoing) == ("stuck", False) and reason.startswith("at 41.23 for 123 days")
    assert f"{len(frozen_days)} times in all" in reason


def test_a_status_bit_a_dry_rain_gauge_and_a_river_at_freezing_point_are_no_faults():
    thaw = [3 - row / 100 + (row % 3) / 1000 for row in range(300)]
    columns = {
        "S_PU1": [1] * ROWS,
        "rain_mm": [0] * ROWS,
        "shower_mm": [*noise(10, 1), *[0] * (ROWS - 10)],
        "river_temp": [*thaw, *[-0.01] * (ROWS - 300)],
        "river (°F)": [*(32 + 1.8 * each for each in thaw), *[32] * (ROWS - 300)],
        "oil_temp": [*noise(300), *[0] * (ROWS - 300)],
        "spare_temp": [0] * ROWS,
        "pH": [*noise(300, 8), *[0] * (ROWS - 300)],
    }
    assert sorted(problems(reviewed(export(**columns)))) == [(tag, "stuck") for tag in ("oil_temp", "pH", "spare_temp")]


def test_a_sensor_is_silent_before_it_is_dead_and_a_few_outages_are_no_habit():
    rows = 100 * DAY
    thrice = [None if row % (25 * DAY) >= 24 * DAY else value for row, value in enumerate(noise(rows))]
    review = reviewed(
        export(
            good=noise(rows), thrice=thrice, lately=[*noise(rows - 5), *[None] * 5], due=[*noise(rows - 2), None, None]
        )
    )
    assert problems(review) == [("thrice", "dead"), ("lately", "silent")]


def test_the_review_the_detector_and_the_alerts_agree_on_a_flat_half_hour(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(50, 1, (2, 2000)).round(3)
    values[0, 1500:1530], values[1, 1500:1519] = 47.11, 47.11
    result = built(export(MARCH, 1, flat=values[0].tolist(), brief=values[1].tolist()))
    site = Watched()
    for name, own in zip(("flat", "brief"), values, strict=True):
        site.tag(name, np.arange(-1490, 510) * 60, own)
    assert problems(review_of(result)) == [("flat", "stuck")]
    assert disturbances_of(result).movers.filter(change="stuck")["tag"].to_list() == ["flat"]
    assert site.titles(3600, every=300) == ["Stuck: flat", "Recovered, moving again: flat"]


@given(st.integers(0, 2**32))
def test_runs_do_not_depend_on_how_the_readings_are_cut(seed):
    rng, tag = np.random.default_rng(seed), Column(name="temp", column="temp", label="temp")
    values = np.repeat(rng.integers(0, 6, 300) / 2, rng.choice([1, 2, 30, 400], 300, p=[0.9, 0.06, 0.02, 0.02]))
    time_us, whole, in_parts = np.arange(len(values)) * 60_000_000, Runs(tag), Runs(tag)
    whole.add(values, time_us, time_us)
    for part in np.split(np.arange(len(values)), np.sort(rng.integers(0, len(values), 40))):
        in_parts.add(values[part], time_us[part], time_us[part])
    assert (in_parts.stuck(), in_parts.bar, in_parts.current) == (whole.stuck(), whole.bar, whole.current)


def test_a_process_that_stands_and_goes_on_from_there_is_not_stuck_but_a_sensor_that_jumps_or_is_pinned_is():
    rng, row = np.random.default_rng(1), np.arange(21 * DAY)
    corners = [0, 500, 800, 1300, 1700, 2200, 2600, len(row)]
    columns = {
        "interpolated": np.interp(row, corners, [7, 7.1, 7.1, 7.2, 7.2, 7.1, 7.1, 7.2]).round(6),
        "tank": (3 + np.cumsum(rng.normal(0, 0.02, len(row)) * (row % DAY < 72))).round(2),
        "battery": (13.1 - row / len(row) + rng.normal(0, 0.004, len(row))).round(1),
        "temp_alarm_ok": np.ones(len(row)),
        "frozen": np.where(row % 1000 > 900, row // 1000 * 100 + 90, row / 10),
        "pinned": np.where(row % 1000 > 950, 10, rng.normal(5, 0.02, len(row)).round(3)),
    }
    review = reviewed(
        export(**{name: each.tolist() for name, each in columns.items()}), table="tag,kind\nfrozen,measurement"
    )
    assert problems(review) == [("frozen", "stuck"), ("pinned", "stuck")]


@pytest.mark.parametrize(
    ("name", "unit", "rests"),
    [
        ("tempering/pump_current", "A", (0,)),
        ("temper_mill_speed", "m/s", (0,)),
        ("motor_current_3ph", "", (0, 1, 100)),
        ("river/sp_cond", "uS/cm", ()),
        ("plant/sv/flow", "l/s", (0,)),
    ],
)
def test_a_word_elsewhere_in_a_name_does_not_make_a_tag_something_else(name, unit, rests):
    tag = Column(name=name, column=name, label=name, unit=unit)
    assert can_be_stuck(tag) and (quantity_of(tag).rests, quantity_of(tag).within < 0.1) == (rests, True)
