"""Our Battery Data Format keeps what the instrument logged."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.battery.made import ARBIN, cell, export, process
from tests.battery.test_vendors import EXPORTS

AMPS, AH = pl.col("amps"), pl.col("ah")
# A late excerpt, with a pause, a cycle that holds two, and counters that the current does not quite give.
EXCERPT = {
    "Test Time / s": pl.col("time") + 5000.25,
    "Voltage / V": "volts",
    "Current / A": "amps",
    "Unix Time / s": pl.col("wall").dt.epoch("s") + 0.125 + 7200 * (pl.col("record") > 65),
    "Cycle Count / 1": (pl.col("cycle") + 38).clip(40),
    "Step Count / 1": pl.col("step").rle_id() + 117,
    "Step ID": "step",
    "Step Type": pl.col("state").replace({"C": "CC_CHG", "D": "CC_DCH", "R": "REST"}),
    "Record Index / 1": pl.col("record") + 900,
    "Step Time / s": "step_time",
    "Step Charging Capacity / Ah": AH * 1.01 * (AMPS > 0),
    "Step Discharging Capacity / Ah": AH * 1.01 * (AMPS < 0),
    "Power / W": AMPS * pl.col("volts"),
    "Ambient Temperature / degC": 25.5,
    "Temperature T2 / degC": 27.0,
}
TOTALS = {
    "Charging Capacity / Ah": pl.col("charged") * 1.01 + 30,
    "Discharging Capacity / Ah": pl.col("discharged") * 1.01 + 29,
}


@pytest.mark.parametrize("totals", [{}, TOTALS], ids=["step counters", "totals too"])
def test_bdf_in_gives_the_same_bdf_out(tmp_path, totals):
    given = cell(3).select(**EXCERPT, **totals)
    result = process(tmp_path, given.write_csv())
    assert result.totals == pytest.approx((3.03, 2.727)) and len(result.cycles) == 3
    assert_frame_equal(pl.read_csv(result.bdf).select(given.columns), given, check_dtypes=False, rel_tol=1e-11)


@pytest.mark.parametrize("name", ["Arbin", "BaSyTec", "Neware .nda", "Maccor in minutes, without signs", "PEC"])
def test_our_own_file_comes_back_as_it_is(tmp_path, name):
    first = process(tmp_path, EXPORTS[name])
    assert_frame_equal(pl.read_csv(process(tmp_path, first.bdf).bdf), pl.read_csv(first.bdf), rel_tol=1e-10)


def test_a_real_file_keeps_its_times_and_steps(reference, tmp_path):
    path = next((reference / "battery/bdf").iterdir())
    given, ours = pl.read_csv(path), pl.read_csv(process(tmp_path, path.read_bytes()).bdf)
    names = {"test_time_second": "Test Time / s", "unix_time_second": "Unix Time / s", "step_count": "Step Count / 1"}
    assert_frame_equal(ours.select(names.values()), given.select(*names).rename(names), rel_tol=0, abs_tol=1e-6)


def test_temperatures_get_the_formats_labels(tmp_path):
    channels = {"Circuit Temperature (°C)": 40.0, "Aux_Temperature_1 (C)": 25.0, "Tenv#degC": 20.0, "T2 (K)": 300.0}
    channels |= {"surface_temperature_celsius": -9999.0, "Aux. Tmax(℃)": 1.0, "Force (N)": 3.0}
    first = pl.read_csv(process(tmp_path, export(cell(), ARBIN | channels)).bdf).row(0, named=True)
    assert dict(list(first.items())[-7:]) == {
        "Temperature T3 / degC": 40,
        "Temperature T1 / degC": 25,
        "Ambient Temperature / degC": 20,
        "Temperature T2 / degC": 26.85,
        "Surface Temperature / degC": None,
        "Aux. Tmax(℃)": 1,
        "Force (N)": 3,
    }
