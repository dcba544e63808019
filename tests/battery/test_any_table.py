"""Tables of records that no known program wrote, and Arbin's res."""

import json

import polars as pl
import pytest

from scripts.errors import Refusal
from tests.battery.made import analysed, cell, export, process

TIME, AMPS, VOLTS = pl.col("time"), pl.col("amps"), pl.col("volts")
LATE = pl.col("wall") + pl.duration(hours=14)  # so that it passes midnight
OPENED_CYCLE = (TIME.min().over("cycle") - 60).clip(0)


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
        {"Timestamp (s)": TIME + 30_000, "Current (A)": AMPS, "Voltage (V)": VOLTS},
        {"Timestamp": "wall", "Current_A": AMPS, "Voltage_V": VOLTS, "T": 25 + (TIME / 900).sin()},
        {"Timestamp": "wall", "Current_A": AMPS, "Voltage_V": VOLTS, "T_min": 25 + TIME / 5000},
        {"Date": LATE.dt.date(), "Time": LATE.dt.strftime("%H:%M:%S"), "Current_A": AMPS, "Voltage_V": VOLTS},
        {"Date": LATE.dt.date(), "Time": LATE.dt.strftime("%I:%M:%S %p"), "Current_A": AMPS, "Voltage_V": VOLTS},
        {"Time_s": "step_time", "Current_A": AMPS, "Voltage_V": VOLTS},
        {"Cycle": "cycle", "Time_s": TIME - OPENED_CYCLE, "Current_A": AMPS, "Voltage_V": VOLTS},
        {
            "Time_s": TIME,
            "Current_A": AMPS * 0 + 1,
            "Measured Current (A)": AMPS,
            "V": VOLTS,
            "Capacity (%)": 99 - VOLTS,
        },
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
    with pytest.raises(Refusal, match="it lacks `ch3`, which `columns`"):
        process(tmp_path, text, columns=columns | {"current": "ch3"})
    result = process(tmp_path, text, columns=columns, units={"time": "s", "current": "mA"})
    assert result.totals == pytest.approx((2, 1.8), rel=0.02) and result.telemetry["voltage__V"].max() == 4.1


@pytest.mark.parametrize(
    ("columns", "stated", "message"),
    [
        ({"Cycle": "cycle", "Step": "step", "Time": TIME / 60, "Current": AMPS * 1000}, {}, "`Time` has no unit"),
        ({"Date": pl.col("wall").dt.date(), "Time": TIME / 60, "I (A)": AMPS}, {}, "`Time` has no unit"),
        ({"t (s)": TIME, "I (A)": AMPS, "Q (mAh/g)": "ah"}, {"capacity": "Q (mAh/g)"}, r"`Q .mAh/g.` is not known"),
    ],
)
def test_no_unit_is_guessed(tmp_path, columns, stated, message):
    with pytest.raises(Refusal, match=message):
        process(tmp_path, export(cell(), columns | {"Voltage": VOLTS}), columns=stated)


def test_cells_that_share_a_table_are_tests_of_their_own_and_a_bad_row_counts_once(folder, open_page):
    both = pl.concat([cell().with_columns(id=pl.lit("A")), cell().with_columns(id=pl.lit("B"), amps=2 * AMPS)])
    columns = {"cell_id": "id", "Time_s": TIME, "Current_A": AMPS, "Voltage_V": VOLTS}
    folder.write("raw/battery/rig/log.csv", export(both.sort("time"), columns) + "B,99999,0,ERR\n")
    folder.build()
    cycles = folder.read("results/battery/cycles.parquet").filter(cycle_number=1)
    assert cycles["test_id"].to_list() == ["log cell A", "log cell B"]
    assert cycles["discharge_capacity__Ah"].to_list() == pytest.approx([0.9, 1.8])
    repairs = folder.read("results/battery/repairs.csv").filter(pl.col("repair").str.starts_with("set aside"))
    assert repairs.select("test_id", "records", "first_line").rows() == [(None, 1, 392)]
    page = open_page(folder / "results/battery/report.html")
    assert page.locator("text=1 set aside in its file").count() == 2 and "line 392" in page.inner_text("#repairs")


def test_a_column_that_is_taken_wrongly_can_be_given_up(tmp_path):
    text = export(cell(), {"Time_s": TIME, "Current_A": AMPS, "Voltage_V": VOLTS, "Capacity_Ah": 3 - TIME / 1e5})
    with pytest.raises(Refusal, match=r"`Capacity_Ah` moves 0.036 times as far.*`columns: \{capacity: null\}`"):
        process(tmp_path, text)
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


def test_a_loads_log_is_a_discharge(tmp_path):
    drawn = cell(1).filter(AMPS < 0)
    result = process(tmp_path, export(drawn, {"Time_s": TIME, "Current_A": -AMPS, "Voltage_V": VOLTS}))
    assert result.totals == pytest.approx((0, 2 * (len(drawn) - 1) / 60)) and "current sign" in result.repairs


def test_a_fresh_anode_is_a_half_cell_though_later_charges_exceed_their_discharges(reference, tmp_path):
    found = analysed(process(tmp_path, (reference / "battery/arbin/20160805_test001_45_cc_01.res").read_bytes()))
    assert found.pulses.is_empty()  # though some rests end in a record of 0.3 µA
    assert found.cycles["coulombic_efficiency__pct"][0] == pytest.approx(100 * 1.6254 / 1.7551, abs=0.05)
