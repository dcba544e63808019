"""Tables of records that no known program wrote, and Arbin's res."""

import json

import polars as pl
import pytest

from scripts.errors import Refusal
from tests.battery.made import cell, export, process

TIME, AMPS, VOLTS = pl.col("time"), pl.col("amps"), pl.col("volts")


@pytest.mark.parametrize(
    "columns",
    [
        {"Time_s": TIME, "Current_A": AMPS, "Voltage_V": VOLTS},
        {"Time_s (s)": TIME, "Current_mA (-)": AMPS * 1000, "Voltage_V (V)": VOLTS},  # as a row of units gives
        {"Seconds": TIME, "Amps": AMPS, "Volts": VOLTS},
        {"t [min]": TIME / 60, "I [mA]": AMPS * 1000, "U [mV]": VOLTS * 1000},
        {"elapsed time in hours": TIME / 3600, "cell current, mA": AMPS * 1000, "cell voltage": VOLTS},
        {"timestamp": "wall", "current__A": AMPS, "voltage__V": VOLTS},
        {"Timestamp (s)": TIME, "Current (A)": -AMPS, "Voltage (V)": VOLTS},
        # Five of these are names of Neware's too, whose `Time` is the step's.
        {"Cycle": "cycle", "Step": "step", "Time (s)": TIME, "Current (A)": AMPS, "Voltage (V)": VOLTS},
        {"Step": "step", "Time_s": "step_time", "Current_A": AMPS, "Voltage_V": VOLTS},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_a_table_is_read_by_its_names_and_units(tmp_path, columns):
    result = process(tmp_path, export(cell(), columns, "A title\n\n"))
    assert (len(result.telemetry), len(result.cycles)) == (195, 2)
    assert result.totals == pytest.approx((2, 1.8), rel=0.02)
    assert result.telemetry["duration__s"].sum() == pytest.approx(194 * 60)


def test_names_and_units_that_it_cannot_know_are_asked_for(tmp_path):
    text = export(cell(), {"clock": TIME, "ch1": VOLTS, "ch2": AMPS * 1000, "Voltage (V)": VOLTS * 2})
    with pytest.raises(Refusal, match=r"header seems to be `clock`, `ch1`, `ch2` and .*`columns: \{time"):
        process(tmp_path, text)
    columns = {"time": "Clock", "voltage": "ch1", "current": "ch2"}
    with pytest.raises(Refusal, match=r"`clock` has no unit.*`units: \{time: s\}`"):
        process(tmp_path, text, columns=columns)
    with pytest.raises(Refusal, match="no header has a time, a voltage and `Clock`, `ch1` and `ch3`"):
        process(tmp_path, text, columns=columns | {"current": "ch3"})
    result = process(tmp_path, text, columns=columns, units={"time": "s", "current": "mA"})
    assert result.totals == pytest.approx((2, 1.8), rel=0.02) and result.telemetry["voltage__V"].max() == 4.1


def test_a_column_that_is_taken_wrongly_can_be_given_up(tmp_path):
    text = export(cell(), {"Time_s": TIME, "Current_A": AMPS, "Voltage_V": VOLTS, "Capacity_Ah": 3 - TIME / 1e5})
    result = process(tmp_path, text, columns={"capacity": None})
    assert result.totals == pytest.approx((2, 1.8), rel=0.02) and "capacity integrated" in result.repairs


def test_the_tables_from_the_field(reference, tmp_path):
    for case in (cases := sorted(reference.glob("inputs/field/battery/*"))):
        want = json.loads((case / "expected.json").read_text())
        result = process(tmp_path, next((case / "raw/battery").iterdir()).read_bytes())
        assert (len(result.telemetry), len(result.steps)) == (want["rows"], want["steps"])
        assert result.totals == pytest.approx((want["charge_Ah"], want["discharge_Ah"]), rel=1e-6)
    assert cases


def test_arbins_res_gives_what_mdbtools_does(reference, tmp_path):
    data = (reference / "battery/arbin/20160805_test001_45_cc_01.res").read_bytes()
    result = process(tmp_path, data)
    assert (result.vendor, len(result.telemetry), len(result.steps), len(result.cycles)) == ("Arbin", 10261, 103, 18)
    assert result.totals == pytest.approx((0.026761, 0.025961), abs=1e-6)
    assert result.built.summary.start == "2016-08-05T16:21:23Z"
    assert result.built.summary.test.parts[0].source.cell.mass_mg == pytest.approx(0.8528, abs=1e-4)
    with pytest.raises(Refusal, match=r"rows of its Channel_Normal_Table can be read|it is damaged"):
        process(tmp_path, data[: len(data) // 2])

    result = process(tmp_path, (reference / "battery/arbin/aux_one_x_dx.res").read_bytes())
    assert (len(result.telemetry), result.totals[0]) == (7235, pytest.approx(1.595609, abs=1e-6))
    assert result.telemetry["auxiliary"][0]["Aux_Temperature_1(C)"] == 24.406582
    assert b"Temperature T1 / degC" in result.bdf


@pytest.mark.parametrize(
    ("written", "start", "is_assumed"),
    [("03/04/2026", "2026-03-04", True), ("03/14/2026", "2026-03-14", False), ("14/03/2026", "2026-03-14", False)],
)
def test_biologics_order_is_assumed_only_where_the_date_does_not_show_it(tmp_path, written, start, is_assumed):
    above = f"EC-Lab ASCII FILE\nAcquisition started on : {written} 09:00:00\n"
    result = process(
        tmp_path, export(cell(), {"time/s": TIME, "Ewe/V": VOLTS, "I/mA": AMPS * 1000}, above, separator="\t")
    )
    assert (result.built.summary.start[:10], "date order assumed" in result.repairs) == (start, is_assumed)
