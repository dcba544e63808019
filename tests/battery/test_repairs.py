from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.errors import Refusal
from tests.battery.made import ARBIN, BDF, START, cell, export, process
from tests.battery.schedules import run

AMPS, RECORD, TIME, WALL = (pl.col(name) for name in ("amps", "record", "time", "wall"))
COUNTS = pl.col("charged", "discharged")
TOTALS = pytest.approx((2, 1.8))


def since(*group):
    """The counters, from zero at each change of the group."""
    return COUNTS - pl.when(pl.struct(*group).rle_id().diff() != 0).then(COUNTS.shift()).forward_fill().fill_null(0)


@pytest.mark.parametrize(
    "counters",
    [COUNTS, COUNTS + 7, since("step"), since("cycle"), since(RECORD // 30), since(RECORD >= 65)],
    ids=range(6),
)
def test_counters_that_reset_anywhere_or_never(tmp_path, counters):
    result = process(tmp_path, export(cell().with_columns(counters), ARBIN))
    assert result.steps["charge_capacity__Ah"].to_list() == pytest.approx([0, 1, 0, 0, 1, 0, 0])
    assert result.totals == TOTALS


@pytest.mark.parametrize("step_times", [{}, {"Step_Time(s)": "step_time"}], ids=["no step time", "step time"])
@pytest.mark.parametrize("unlogged", [100, 1500, 3000, 86400])
@pytest.mark.parametrize("then", [("rest", 0.02), ("discharge", 0.1), ("charge", 0.1)])
def test_a_counter_that_holds_its_value_across_a_gap_was_not_reset(tmp_path, step_times, unlogged, then):
    table = run([("charge", 0.4), ("discharge", 0.4), then], opening_records=True)
    table = table.with_columns(
        TIME + unlogged * (pl.col("step") == 3), WALL + pl.duration(seconds=unlogged * (pl.col("step") == 3))
    )
    columns = {name: source for name, source in ARBIN.items() if source != "step_time"} | step_times
    assert process(tmp_path, export(table, columns)).totals == pytest.approx(table.select(COUNTS).row(-1))


def test_a_reset_that_leaves_the_counter_higher_than_before(tmp_path):
    table = cell().with_columns(step=pl.when(RECORD == 2).then(9).otherwise("step")).filter(~RECORD.is_between(3, 20))
    table = table.with_columns(since("step"), step_time=pl.when(RECORD == 21).then(19 * 60).otherwise("step_time"))
    assert process(tmp_path, export(table, ARBIN)).totals == TOTALS


@pytest.mark.parametrize(
    ("change", "repair"),
    [
        (AMPS * 1000, "current unit"),
        (COUNTS * 1000, "capacity unit"),
        (COUNTS * 3.6, "capacity unit"),
        (pl.col("volts") * 1000, "voltage unit"),
        (pl.col("time", "step_time") / 3600, "time unit"),
        (-AMPS, "current sign"),
        (AMPS.abs(), "current sign"),
        (pl.when(pl.col("step_time") == 60).then(0).otherwise(TIME).alias("time"), "test time of zero"),
        (WALL - pl.duration(seconds=165 * (RECORD > 30)), "wall clock jump"),
        (WALL + pl.duration(days=900 * (RECORD == 30)), None),
        (COUNTS * 0, "capacity integrated"),
        (pl.lit(1).alias("cycle"), "cycles inferred"),
    ],
    ids=range(12),
)
def test_what_a_file_gets_wrong_is_mended_and_listed(tmp_path, change, repair):
    clean, result = (process(tmp_path, export(table, ARBIN)) for table in (cell(), cell().with_columns(change)))
    assert result.repairs.keys() - clean.repairs.keys() == {repair} - {None}
    for name in ("cycle_number", "duration__s", "voltage__V", "current__A", "step_capacity_discharged__Ah"):
        assert result.telemetry[name].to_list() == pytest.approx(clean.telemetry[name].to_list())


def test_a_contradiction_that_could_be_either_column_is_refused_until_it_is_settled(tmp_path):
    text = export(cell().with_columns(AMPS * 1000), ARBIN).replace("Current(A)", "Current(mA)").replace("(Ah)", "(mAh)")
    with pytest.raises(Refusal, match="a header must be wrong"):
        process(tmp_path, text)
    assert process(tmp_path, text, units={"capacity": "Ah"}).totals == TOTALS


def test_a_counter_that_disagrees_is_kept_and_listed(tmp_path):
    result = process(tmp_path, export(cell().with_columns(COUNTS * 1.1), ARBIN))
    assert result.totals == pytest.approx((2.2, 1.98)) and "capacity disagrees" in result.repairs


def test_a_current_without_sign_or_state_is_refused(tmp_path):
    with pytest.raises(Refusal, match="its current has no sign"):
        process(tmp_path, export(cell(4).with_columns(AMPS.abs()), BDF))


@pytest.mark.parametrize("zone", ["UTC", "Europe/Oslo"])
@pytest.mark.parametrize("start", [datetime(2026, 3, 28, 23, 30), datetime(2026, 10, 24, 23, 30)])
def test_summer_time_distorts_nothing(tmp_path, zone, start):
    local = WALL.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Oslo").dt.replace_time_zone(None)
    table = cell(start=start).with_columns(local)
    result = process(tmp_path, export(table, ARBIN), timezone=zone)
    assert result.telemetry["timestamp"][0] == (table["wall"][0] if zone == "UTC" else start).replace(tzinfo=UTC)
    assert set(result.telemetry["timestamp"].diff().drop_nulls()) == {timedelta(minutes=1)}


@pytest.mark.parametrize("columns", [ARBIN, BDF | {"Unix Time / s": WALL.dt.epoch("s")}], ids=["counted", "integrated"])
def test_a_resumed_test_invents_no_capacity_across_the_gap(tmp_path, columns):
    result = process(tmp_path, export(cell(1, START + timedelta(days=2)), columns), export(cell(1)[:-7], columns))
    assert result.totals == pytest.approx((2, 0.9 + 20 / 30))
    assert result.cycles["cycle_number"].to_list() == [1, 2]
    assert result.telemetry["timestamp"][-1] == (START + timedelta(days=2, minutes=97)).replace(tzinfo=UTC)


def test_nothing_is_integrated_across_a_hole(tmp_path):
    result = process(tmp_path, export(cell().with_columns(TIME + 86400 * (RECORD > 30)), BDF))
    assert result.totals == pytest.approx((2 - 1 / 60, 1.8)) and "gap" in result.repairs


def test_bad_rows_and_conflicts_are_quarantined(tmp_path):
    lines = export(cell(), ARBIN).splitlines(keepends=True)
    lines[9] = lines[9].replace(",3.2333,", ",OPEN,")
    result = process(tmp_path, "".join([*lines, lines[20].replace(",1.0,", ",1.5,"), lines[21], lines[22][:20]]))
    assert sorted(result.quarantine.select("line", "reason").rows()) == [
        (10, "no usable voltage"),
        (197, "conflict"),
        (199, "the last line is cut short"),
    ]
    assert (len(result.telemetry), result.totals) == (194, TOTALS)


@given(st.data(), st.booleans())
def test_late_repeated_and_overlapping_records_give_the_clean_tables(tmp_path_factory, data, numbered):
    folder, table = tmp_path_factory.mktemp("exports"), cell(1)
    columns = {name: source for name, source in ARBIN.items() if numbered or source != "record"}
    cut, late = data.draw(st.integers(5, 90)), data.draw(st.lists(st.integers(0, 97), unique=True, max_size=4))
    first = pl.concat([table[:cut].filter(~(RECORD - 1).is_in(late)), table[late]])
    files = data.draw(st.permutations([first, table[cut - data.draw(st.integers(0, 5)) :], table[:3]]))
    clean, messy = process(folder, export(table, columns)), process(folder, *(export(part, columns) for part in files))
    assert messy.telemetry.equals(clean.telemetry) and messy.cycles.equals(clean.cycles)


def test_the_averages_that_pulse_telemetry_gets_wrong(tmp_path):
    text = "Test Time / s,Voltage / V,Current / A,Step ID\n0,3,0,1\n10,4,1,2\n20,4,1,2\n120,3,-1,3\n"
    result = process(tmp_path, text)
    assert result.cycles["time_averaged_current__A"].item() == pytest.approx(-2 / 3)
    assert result.steps["time_averaged_voltage__V"].to_list() == [3, 4, 3]
    assert result.telemetry["differential_capacity_charged__Ah_V"].to_list() == [
        None,
        pytest.approx(10 / 3600),
        None,
        0,
    ]


def test_an_overflow_value_costs_its_row(tmp_path):
    table = cell().with_columns(time=pl.when(RECORD == 9).then(9.9e37).otherwise(TIME))
    result = process(tmp_path, export(table, ARBIN))
    assert (result.quarantine["reason"].to_list(), result.totals) == (["no usable time"], TOTALS)


def test_an_export_with_the_newest_row_first(tmp_path):
    assert process(tmp_path, export(cell().reverse(), BDF)).totals == TOTALS


def test_one_zero_in_a_counter_is_no_reset(tmp_path):
    assert process(tmp_path, export(cell().with_columns(COUNTS * (RECORD != 40)), ARBIN)).totals == TOTALS


def test_a_reversed_current_shows_in_sparse_records_too(tmp_path):
    result = process(tmp_path, export(cell(1).with_columns(-AMPS), BDF))
    assert result.totals == pytest.approx((1, 0.9)) and "current sign" in result.repairs


def test_a_drive_cycle_without_steps_is_integrated_by_trapezoids(tmp_path):
    amps = (pl.int_range(2000) * 0.7).sin() * 3 - 1
    table = pl.select(time=pl.int_range(2000), amps=amps, volts=3.6 + amps / 50)
    charge, discharge = process(tmp_path, export(table, BDF)).totals
    assert charge - discharge == pytest.approx(np.trapezoid(table["amps"]) / 3600, rel=0.002)
