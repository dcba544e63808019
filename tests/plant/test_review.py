"""The figures of summary.csv and states.csv."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from scripts.plant.model.measures import integral_of, unit_in_name
from scripts.plant.model.timeline import Span
from scripts.plant.review.calendar_rows import Calendar, CalendarPeriod
from tests.plant.made import birth, message, metric, process, review_of, sample, windows_of
from tests.plant.site import DAY, MARCH, built, column, export, hours_in_states, noise, on_change, reviewed
from tests.plant.test_parts import small_parts

SHIFTS = {"early": "06:00", "late": "14:00", "night": "22:00"}


def test_the_time_average_of_opc_ua_part_13(monkeypatch):
    """Historian 1 of its Annex A, whose TimeAverage and Maximum are given for intervals of 5 and of 16 seconds."""
    quality = {40: "Bad", 70: "Uncertain"}
    rows = (
        f"2026-03-01 12:{each // 60:02}:{each % 60:02},{each},{quality.get(each, 'Good')}\n"
        for each in range(10, 100, 10)
    )
    result = built("time,x,quality\n" + "".join(rows), period=["2026-03-01", "2026-03-02"])

    def figures(name, seconds):
        noon = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp())
        spans = [Span((noon + start) * 10**6, (noon + start + seconds) * 10**6) for start in range(0, 100, seconds)]
        monkeypatch.setattr(
            Calendar, "rows", lambda *_: [CalendarPeriod("day", None, span.start_us, span, span) for span in spans]
        )
        return column(review_of(result), "x", name)

    expected = [None, None, *np.arange(12.5, 90, 5).tolist(), 90, 90]
    expected[8:10] = expected[14:16] = None, None  # it bridges these, and we give no figure where all was bad
    assert figures("mean", 5) == expected
    assert figures("max", 16) == [16, 30, None, 60, None, 90, None]  # its first is 10, which is below the mean of 13
    assert figures("mean", 30) == [20, 45, 75, 90]


def test_an_outage_counts_against_availability_and_is_listed():
    result = built(export(power=noise(4 * DAY), without=[5, *range(DAY + 72, 3 * DAY)]), table="tag,unit\npower,kW")
    review = review_of(result)
    assert column(review, "power", "availability_pct") == pytest.approx([100 * 143 / 144, 50, 0, 100])
    assert [total and round(total) for total in column(review, "power", "total")] == [1200, 600, None, 1200]
    assert column(review, "power", "total_unit")[0] == "kWh"
    health = review.tags.row(0, named=True)
    assert (health["measured_share"], health["longest_hole_min"]) == pytest.approx((359 / 576, 2160))
    assert health["availability_pct"] == pytest.approx(100 * 359 / 576)
    assert result.gaps.select("tag", "start", "cells", "why").rows() == [
        ("power", MARCH + timedelta(hours=36), 216, "outage")
    ]


def test_a_few_early_rows_add_no_decades_of_empty_days():
    review = reviewed(export(a=noise(DAY)) + "".join(f"1985-01-01T00:0{minute}:00Z,50\n" for minute in range(5)))
    assert column(review, "a", "start") == ["1985-01-01T00:00:00+00:00", "2026-03-01T00:00:00+00:00"]
    assert review.review["availability_pct"] == 100


@pytest.mark.parametrize(("midnight", "hours"), [("2026-03-27T23:00Z", 23), ("2026-10-23T22:00Z", 25)])
def test_days_shifts_and_windows_follow_the_local_clocks(midnight, hours):
    rows = 6 * (48 + hours)
    result = built(
        export(datetime.fromisoformat(midnight), **{"flow [m3/h]": [2] * rows}), timezone="Europe/Oslo", shifts=SHIFTS
    )
    review, days = review_of(result), windows_of(result, 1440)
    assert column(review, "flow [m3/h]", "total") == [48, 2 * hours, 48]
    assert [start[10:16] for start in column(review, "flow [m3/h]", "start")] == ["T00:00"] * 3
    assert column(review, "flow [m3/h]", "total", "shift") == [12, 16, 16, 2 * (hours - 16), 16, 16, 16, 16, 16, 4]
    assert days.select("n_samples", "complete").rows() == [(144, True), (6 * hours, True), (144, True)]
    assert windows_of(result, 30)["n_samples"].unique().to_list() == [3]
    assert windows_of(result, 480)["n_samples"].to_list() == [48] * 3 + [6 * (hours - 16)] + [48] * 5


def test_a_period_cuts_its_shifts_and_has_rows_where_there_are_no_data():
    review = reviewed(export(a=noise(3 * DAY)), period=["2026-03-03", "2026-03-05"], shifts=SHIFTS)
    assert column(review, "a", "availability_pct") == [100, 0]
    assert column(review, "a", "hours", "shift") == [6, 8, 8, 8, 8, 8, 2]
    assert review.tags.select("measured_share", "longest_hole_min").row(0) == (0.5, 1440)
    assert column(reviewed(export(a=noise(DAY)), period="2025-02"), "a", "mean") == [None] * 28


def test_extremes_and_limits_come_from_the_readings_not_the_grid():
    burst = [25 if 1000 <= second < 1005 else 3 for second in range(3600)]
    slow = export(a=noise(6), b=noise(6))
    result = built(slow, export(minutes=1 / 60, fast=burst), table="tag,low,high,max\nfast,1,20,100")
    review = review_of(result)
    assert result.grid["fast"].max() < 4
    assert review.summary.filter(tag="fast", period="day").select("max", "hours_low", "hours_high").row(
        0
    ) == pytest.approx((25, 0, 5 / 3600))
    assert review.tags.filter(tag="fast").select("readings_high", "quarantined").row(0) == (5, 0)


def test_a_states_hours_and_entries_are_exact_between_the_grids_instants():
    log = "time,mode\n2026-03-01 00:00,RUN\n2026-03-01 10:01,Stop\n2026-03-01 10:04,run\n2026-03-01 23:00,RUN\n"
    review = reviewed(export(a=noise(DAY)), log)
    assert hours_in_states(review, "mode") == {"RUN": (23.95, 2), "Stop": (0.05, 1)}
    assert column(review, "mode", "mean") == [None]


def test_only_running_time_counts_but_an_outage_is_not_taken_for_a_stop():
    mode = ["RUN"] * 72 + ["STOP"] * 72 + ["RUN"] * DAY * 2
    flow = [level if state == "RUN" else 0 for level, state in zip(noise(3 * DAY, 100), mode, strict=True)]
    data = export(mode=mode, flow=flow, without=range(DAY + 36, 2 * DAY - 36))
    review = reviewed(data, table="tag,low\nflow,90", running_when="mode = 'run'")
    assert column(review, "flow", "mean") == pytest.approx([100] * 3, abs=0.05)
    assert column(review, "flow", "min")[0] > 99 and column(review, "flow", "hours_low") == [0] * 3
    assert column(review, "flow", "hours") == [12, 24, 24]
    assert column(review, "flow", "availability_pct") == [100, 50, 100]
    assert review.review["running_hours"] == 48 and hours_in_states(review, "mode")["STOP"] == (12, 1)
    assert review.tags["stuck_stretches"].to_list() == [0, 0]


def test_readings_in_an_older_unit_are_left_out():
    kilo, mega = ([{"name": "p", "unit": unit}] for unit in ("kW", "MW"))
    lines = [birth(tags=kilo), *(sample(minute, p=2000) for minute in range(30))]
    review = review_of(process([*lines, birth(30, tags=mega), *(sample(minute, p=2) for minute in range(30, 60))]))
    assert review.summary.select("unit", "mean", "total").row(0) == ("MW", 2, 1)
    assert review.review["tags_with_older_unit"] == ["p"]


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), size=st.integers(40, 200), running=st.sampled_from([None, "a > 30"]))
def test_the_review_does_not_depend_on_where_the_record_is_cut(seed, size, running):
    rng, rows = np.random.default_rng(seed), 120
    data = export(
        minutes=30,
        a=[rng.choice([None, "Bad"]) if rng.random() < 0.2 else round(rng.uniform(0, 100), 1) for _ in range(rows)],
        mode=on_change(rng.choice(["RUN", "STOP"], rows // 10).repeat(10).tolist()),
        total=(rng.integers(0, 30, rows).cumsum() % 500).tolist(),
        vane=rng.integers(0, 360, rows).tolist(),
        without=range(first := int(rng.integers(5, 80)), first + int(rng.integers(0, 30))),
    )
    table = "tag,kind,rollover,high,formula\ntotal,,500\nvane,angle\nb,,,9,\"if(mode = 'RUN', sqrt(a), 0)\"\n"

    def results():
        result = built(data, table=table, shifts=SHIFTS, running_when=running)
        review = review_of(result)
        return result.plant, review.summary, review.states, windows_of(result, 240)

    plant, *whole = results()
    with small_parts(size):
        parted_plant, *parted = results()
    assert plant.sessions == parted_plant.sessions
    for one, other in zip(whole, parted, strict=True):
        assert_frame_equal(one, other, rel_tol=1e-8)


@pytest.mark.parametrize(
    ("unit", "total"),
    [
        *[("kW", ("kWh", 3600)), ("W/m²", ("Wh/m²", 3600)), ("m3/h", ("m3", 3600)), ("Nm³/hr", ("Nm³", 3600))],
        *[
            ("L/min", ("L", 60)),
            ("kg s-1", ("kg", 1)),
            ("GPM", ("gal", 60)),
            ("t/d", ("t", 86400)),
            ("mm/h", ("mm", 3600)),
        ],
        *[(unit, None) for unit in ("m/s", "km/h", "mm/s", "°C/min", "1/min", "kWh", "mg/L", "")],
    ],
)
def test_which_units_have_a_total(unit, total):
    integral = integral_of(unit)
    assert (integral and (integral.unit, integral.per_us // 10**6)) == total


def test_a_unit_at_the_end_of_a_name():
    names = {"Power (kW)": "kW", "flow_m3h": "m3/h", "Vane [°]": "°", "Current (A)": "", "level (2)": "", "T (avg)": ""}
    assert {name: unit_in_name(name) for name in names} == names


def test_january_of_a_real_turbine_against_pandas(reference):
    record = reference / "real-plants/records/turbine.parquet"
    review = reviewed(record.read_bytes(), table="tag,unit,high\npower,kW,\nwind_speed,m/s,15", period="2018-01")
    january = pd.read_parquet(record).set_index("time").loc["2018-01"]
    month = {row["tag"]: row for row in review.summary.filter(period="month").to_dicts()}
    assert month["power"]["availability_pct"] == pytest.approx(100 * len(january) / (31 * DAY))
    assert month["power"]["total"] == pytest.approx(january["power"].sum() / 6, rel=0.002)
    assert month["power"]["max"] == january["power"].max()
    assert month["wind_speed"]["hours_high"] == pytest.approx((january["wind_speed"] > 15).sum() / 6)
    assert review.tags["longest_hole_min"].to_list() == [6250] * 3
    assert column(review, "wind_direction", "mean")[4] == pytest.approx(316, abs=2)
    assert review.health.is_empty()


def test_a_logger_that_is_slowed_down_loses_nothing():
    later = export(MARCH.replace(day=2), minutes=30, p_kW=[100] * 96, without=[60])
    review = reviewed(export(minutes=1, p_kW=[100] * 1440), later)
    assert column(review, "p_kW", "total") == pytest.approx([2400, 2400, 2350], abs=50)
    assert column(review, "p_kW", "availability_pct")[:2] == [100, 100]


def test_another_plants_readings_do_not_count_against_a_sensor():
    theirs = [message(minute + 0.5, metric("flow", 1, minute + 0.5), plant="other") for minute in range(60)]
    lines = [birth(tags=[{"name": "flow"}]), *(sample(minute, flow=minute % 7) for minute in range(60)), *theirs]
    review = review_of(process(lines, plant="tank"))
    assert review.health.is_empty() and review.review["availability_pct"] == 100
