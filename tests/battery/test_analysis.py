"""The analysis, against cells whose values are known."""

import json
import random

import numpy as np
import polars as pl
import pytest

from scripts.errors import Refusal
from scripts.simulator import cycler
from scripts.simulator.saving import EPOCH
from tests.battery.made import ARBIN, BDF, analysed, cell, export, process
from tests.battery.schedules import HPPC, OHMS, SLOW_OHMS, cycle, resistance, run

EFFICIENCY, RETENTION = "coulombic_efficiency__pct", "retention__pct"


@pytest.fixture
def of(tmp_path):
    def analysis(table, columns=ARBIN, **stated):
        table = table if isinstance(table, pl.DataFrame) else run(table)
        return analysed(process(tmp_path, export(table, columns)), **stated)

    return analysis


def integrals(differential):
    curves = differential.partition_by("cycle_number", "direction", as_dict=True)
    return {key: np.trapezoid(curve["dQ_dV__Ah_V"], curve["voltage__V"]) for key, curve in curves.items()}


def test_a_cycles_figures(of):
    result = of(cycle(1, 0.9, amps=0.5) + cycle(0.9, 0.81, amps=0.5), mass_mg=5000, area_cm2=250, nominal_Ah=1)
    drop = 0.5 * (OHMS + SLOW_OHMS)
    expected = {
        "discharge_capacity__Ah": 0.81,
        EFFICIENCY: 90,
        "energy_efficiency__pct": 90 * (3.6 - drop) / (3.6 + drop),
        RETENTION: 90,
        "reference_cycle": 1,
        "mean_charge_voltage__V": 3.6 + drop,
        "mean_discharge_voltage__V": 3.6 - drop,
        "discharge_c_rate": 0.5,
        "throughput__Ah": 3.61,
        "equivalent_full_cycles": 1.805,
        "discharge_capacity__mAh_g": 162,
        "discharge_energy__Wh_kg": 162 * (3.6 - drop),
        "discharge_capacity__mAh_cm2": 3.24,
        "discharge_capacity__pct_nominal": 81,
    }
    assert result.cycles.select(*expected).row(1, named=True) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize(
    ("table", "remarks"),
    [
        (run(cycle(0.07, 1) + cycle(), charge=0.93), ["began part of the way", None]),
        (run(cycle(0.97, 1) + cycle(), charge=0.03), ["its charge was partial", None]),
        (run(cycle() * 2)[:-2], [None, "ends before its discharge"]),
        (run(cycle())[:-20], ["ends before its discharge"]),
        (run([*cycle()[:2], ("discharge", 0.66), ("rest", 1)]), ["ends before its discharge"]),
        (run(cycle()).with_columns(pl.col("time") + 9000 * (pl.col("record") > 9)), ["records are missing"]),
        (run(cycle() * 2)[:-60], [None, "it has no discharge"]),
        (
            run([*cycle(), *cycle()[:2], ("discharge", 0.5), *cycle(0.5), *cycle()]),
            [None, "stopped short", "charge was partial", None],
        ),
    ],
    ids=range(8),
)
def test_a_partial_cycle_is_marked_and_has_no_efficiency(of, table, remarks):
    cycles = of(table, BDF).cycles
    for (complete, remark, *figures), expected in zip(
        cycles["complete", "remark", EFFICIENCY, "energy_efficiency__pct", RETENTION].rows(), remarks, strict=True
    ):
        assert complete == (expected is None) and (expected or "") in (remark or "")
        assert figures.count(None) == (0 if complete else 3)


def test_life_goes_by_the_regular_cycles_and_check_ups_by_their_own_kind(of):
    def at(*shares, amps=1.0):
        return [step for share in shares for step in cycle(share, share, amps)]

    schedule = (
        at(1.1, amps=0.2) + at(1, 0.95, 0.7, 0.9) + at(0.6, amps=3) + at(0.99, amps=0.2) + at(0.81, 0.79, 0.78, 0.77)
    )
    result = of(schedule, BDF)
    assert result.cycles["check_up"].arg_true().to_list() == [0, 6]
    assert result.cycles[RETENTION].to_list() == pytest.approx([100, 100, 95, 70, 90, 60, 90, 81, 79, 78, 77])
    assert (result.cell["reference_cycle"], result.cell["cycles_to_80_pct"]) == (2, 9)
    assert of(schedule, BDF, reference_cycle=3).cell["life"] == "not yet at 80%: 81.1% at cycle 11"
    assert of(schedule, BDF, reference_cycle=12).cell["life"] == "its `reference_cycle`, 12, is no complete cycle"
    assert of(at(1.3, amps=0.2) + at(1, 1), BDF, reference_cycle=1).cell["reached_80_pct"] is False
    two_phases = of(at(*[1] * 9, 0.79, 0.78) + at(*[0.6] * 13, amps=2), BDF)
    assert (two_phases.cell["cycles_to_80_pct"], two_phases.cycles["check_up"].any()) == (10, False)


@pytest.mark.parametrize("stated", [{}, {"reference_cycle": 3}])
def test_where_the_schedule_fixes_the_capacity_the_check_ups_tell_the_life(of, stated):
    fixed = [("charge", 0.7), ("discharge", 0.3)] + [("charge", 0.3), ("discharge", 0.3)] * 3
    schedule = [step for share in (1, 0.9, 0.75) for step in cycle(share - 0.4, share, 0.2) + fixed]
    result = of(run(schedule, charge=0.4), BDF, **stated)
    assert result.cell["life"] == "under 80% from cycle 11, by its check-ups"
    assert result.cycles.filter("check_up")[EFFICIENCY].count() == 0


def test_a_nominal_capacity_in_milliamp_hours_is_refused(of):
    with pytest.raises(Refusal, match="Give it in Ah, as 1"):
        of(cycle(), nominal_Ah=1000)


def test_a_first_record_that_comes_one_interval_into_its_step_loses_the_cycle_nothing(of):
    assert of(run(cycle())[1:]).cell["first_cycle_efficiency__pct"] == pytest.approx(98)


def test_a_negative_voltage_has_no_mean_and_no_energy_efficiency(of):
    row = of(run(cycle(), volts=lambda charge: charge - 2)).cycles.row(0, named=True)
    assert (row[EFFICIENCY], row["energy_efficiency__pct"], row["mean_charge_voltage__V"]) == (
        pytest.approx(98),
        None,
        None,
    )


def test_a_files_mass_that_cannot_be_the_cells_is_not_used(tmp_path):
    columns = {"time/s": "time", "Ewe/V": "volts", "I/mA": pl.col("amps") * 1000}
    for milligrams, specific in [(5000, 180), (1, None)]:
        text = export(cell(1), columns, f"Mass of active material : {milligrams}.000 mg\n", separator="\t")
        assert analysed(process(tmp_path, text)).cycles["discharge_capacity__mAh_g"].item() == pytest.approx(specific)


def test_the_simulators_own_values_come_back(tmp_path):
    rng = random.Random("1/1")
    rated, fade = rng.uniform(2.8, 3.2), rng.uniform(0.002, 0.006)
    result = analysed(
        process(tmp_path, "".join(cycler.capture(cycler.Cycler(1, 0.2, 300, 1), EPOCH))), nominal_Ah=rated
    )
    complete = result.cycles.filter("complete")[1:]  # the first has no record before its first
    assert complete[EFFICIENCY].to_list() == pytest.approx([99.7] * 3)
    assert complete[RETENTION].to_list() == pytest.approx([100 * (1 - fade) ** age for age in (1, 2, 3)])
    assert complete["discharge_c_rate"].to_list() == pytest.approx([cycler.C_RATE] * 3, rel=0.003)
    charges = np.linspace(0.1, 0.9, 801)
    volts = np.array([cycler.open_circuit_volts(charge) for charge in charges]) + cycler.C_RATE * cycler.OHM_AMP_HOURS
    curve = result.differential.filter(cycle_number=1, direction="charge")
    ours = np.interp(volts, curve["voltage__V"], curve["dQ_dV__Ah_V"])
    assert ours == pytest.approx(rated * np.gradient(charges, volts), rel=0.03)
    assert np.interp(volts, curve["voltage__V"], curve["dV_dQ__V_Ah"].fill_null(0)) == pytest.approx(1 / ours, rel=0.01)


@pytest.mark.parametrize("smoothing", [None, 0.5, 300])
def test_dq_dv_gives_back_the_capacity_through_noise_holds_and_pulses(of, smoothing):
    hold = [
        ("charge", 0.02, {"to": 1 + (1 - amps) * (OHMS + SLOW_OHMS) / 1.2, "amps": amps}) for amps in (0.97, 0.94, 0.91)
    ]
    table = run([*cycle()[:1], *hold, *cycle()[1:], *HPPC])
    noise = np.random.default_rng(0).normal(0, 5e-4, len(table))
    result = of(table.with_columns((pl.col("volts") + noise).round(3)), smoothing=smoothing)
    expected = {(1, "charge"): 1.06, (1, "discharge"): 0.98, (2, "charge"): 1, (2, "discharge"): 1}
    assert integrals(result.differential) == pytest.approx(expected, rel=1e-6)
    assert result.differential.filter("held").select("cycle_number", "direction").rows() == [(1, "charge")]


@pytest.mark.parametrize("columns", [ARBIN, BDF], ids=["with steps", "without"])
def test_each_pulses_resistance_and_state_of_charge(of, columns):
    pulses = of(HPPC, columns, seconds=[0.1, 1, 10, 30]).pulses
    assert pulses["current__A"].to_list() == [-2, 2] * 4
    assert pulses["state_of_charge__pct"].to_list() == pytest.approx(
        [at - less for at in (100, 80, 60, 40) for less in (0, 100 / 180)]
    )
    for seconds in (1, 10):
        drift = 1.2 * seconds / 3600  # of the open-circuit voltage, by the pulse's own charge
        assert pulses[f"resistance_{seconds}s__Ohm"].to_list() == pytest.approx([resistance(seconds) + drift] * 8)
    assert pulses.select(pl.col("resistance_0.1s__Ohm", "resistance_30s__Ohm").count()).row(0) == (0, 0)


def test_a_state_of_charge_is_given_only_where_something_shows_it(of):
    table = run(HPPC[1:11], charge=0.5)
    assert of(table).pulses["state_of_charge__pct"].count() == 0
    assert of([("charge", 0.72), *HPPC[1:5]], nominal_Ah=1).pulses["state_of_charge__pct"].count() == 0
    assert of(table, nominal_Ah=1, start_soc_pct=50).pulses["state_of_charge__pct"][2] == pytest.approx(30)
    assert of(run(HPPC[1:], charge=1)).pulses["state_of_charge__pct"][2] == pytest.approx(80)


def test_plain_cycling_has_no_pulses_and_a_titration_has(of):
    assert of(cycle() * 3).pulses.is_empty()
    assert len(of(cycle()[:1] + [("rest", 0.5), ("discharge", 0.1)] * 10 + [("rest", 0.5)]).pulses) == 9


def test_the_profile_is_in_pybamms_sign_and_passes_the_same_charge(of):
    table = run(cycle() + HPPC).with_columns(pl.col("wall") + pl.duration(hours=5 * (pl.col("record") > 20)))
    time, amps = of(table).profile.T
    assert time[0] == 0 and (np.diff(time) > 0).all() and amps[0] == -1
    passed = [np.trapezoid(side.clip(0), time) / 3600 for side in (-amps, amps)]
    assert passed == pytest.approx(table.select("charged", "discharged").row(-1), rel=1e-4)


# By the vendors' own counters: first-cycle efficiency, and how many cycles are complete.
REAL = {
    "neware/neware_uio.csv": (83.55, 4),
    "neware/nw_regular_export_ife_example.csv": (None, 19),
    "neware/TestFile.nda": (99.92, 1),
    "arbin/arbin_example.csv": (None, 1),
    "arbin/bs542_004_gr_li_50ua_50mv_1v_191020_Channel_11.xlsx": (98.28, 1),
    "maccor/xTESLADIAG_000038.078": (None, 22),
    "maccor/maccor_002.txt": (92.17, 2),
    "biologic/jdb11-1_c3_gcpl_5cycles_2V-3p8V_C-24_data_C09.mpr": (86.43, 6),
}


@pytest.mark.parametrize("name", REAL)
def test_a_real_file(reference, tmp_path, name):
    result = analysed(process(tmp_path, (reference / "battery" / name).read_bytes()))
    assert (result.cell["first_cycle_efficiency__pct"], result.cell["complete_cycles"]) == pytest.approx(
        REAL[name], abs=0.01
    )
    assert result.cycles[EFFICIENCY].max() < 102 and result.pulses.is_empty()
    areas, time, amps = integrals(result.differential), *result.profile.T
    for row in result.cycles.filter("complete").to_dicts():
        for way in ("charge", "discharge"):
            assert areas[row["cycle_number"], way] == pytest.approx(row[f"{way}_capacity__Ah"], rel=0.001)
    expected = json.loads((reference / "battery/expected.json").read_text())[name]
    assert np.trapezoid(amps.clip(0), time) / 3600 == pytest.approx(expected["discharge_Ah"], rel=0.005)
