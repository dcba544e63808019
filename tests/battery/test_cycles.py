"""Which steps make a cycle."""

import json

import polars as pl
import pytest

from tests.battery.binary import mpr, nda
from tests.battery.made import ARBIN, BDF, analysed, cell, export, process
from tests.battery.schedules import HPPC, OHMS, cycle, half_cell, run

CAPACITIES = ["charge_capacity__Ah", "discharge_capacity__Ah"]
OPENING = [("discharge", 0.3, {"to": 0})]


def capacities(result):
    return [tuple(round(each, 3) for each in row) for row in result.cycles.select(CAPACITIES).rows()]


def indexed(schedule, numbers, **options):
    """With the vendor's cycle for each step that is no rest."""
    numbers = iter(numbers)
    steps = [
        (way, size, dict(*more) | ({} if way == "rest" else {"cycle": next(numbers)})) for way, size, *more in schedule
    ]
    return export(run(steps, **options), ARBIN)


def test_a_vendors_cycle_that_holds_several_is_split_and_its_number_is_kept_beside_ours(tmp_path):
    result = process(tmp_path, text := indexed(cycle() * 4, [5, 5, 5, 5, 5, 5, 6, 6]))
    assert capacities(result) == [(1, 0.98)] * 4
    assert analysed(result).cycles.select("cycle_number", "vendor_cycle").rows() == [(5, 5), (6, 5), (7, 5), (8, 6)]
    assert [json.loads(about)["vendor_cycle"] for about in result.cycles["metadata"]] == [5, 5, 5, 6]
    assert "4 cycles where the vendor has 2" in result.repairs["cycles recounted"].detail
    assert capacities(process(tmp_path, text, cycles="vendor")) == [(3, 2.94), (1, 0.98)]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [("charge_first", [(1, 0.98), (1, 0.98)]), ("discharge_first", [(1, 0), (1, 0.98), (0, 0.98)])],
)
def test_an_order_can_be_asked_for(tmp_path, asked, expected):
    assert capacities(process(tmp_path, indexed(cycle() * 2, [1, 2, 2, 2]), cycles=asked)) == expected


@pytest.mark.parametrize("numbers", [[1] * 7, [1, 2, 2, 3, 3, 4, 4], [1, 1, 1, 1, 1, 2, 2], range(7), None])
def test_a_short_opening_discharge_shifts_no_pair_whatever_the_index_says(tmp_path, numbers):
    schedule = OPENING + cycle(1, 0.9) + cycle(0.92, 0.89) + cycle(0.9, 0.88)
    text = indexed(schedule, numbers, charge=0.3) if numbers else export(run(schedule, charge=0.3), BDF)
    assert capacities(process(tmp_path, text)) == [(0, 0.3), (1, 0.9), (0.92, 0.89), (0.9, 0.88)]


@pytest.mark.parametrize("numbers", [[1, 1, 1, 2, 2], [1, 1, 2, 2, 3]])
def test_an_opening_discharge_that_the_vendor_left_in_its_first_cycle_is_no_part_of_its_pair(tmp_path, numbers):
    result = process(tmp_path, indexed(OPENING + cycle(1, 0.9) + cycle(0.92, 0.89), numbers, charge=0.3))
    assert capacities(result) == [(1, 1.2), (0.92, 0.89)]
    assert analysed(result).cycles["coulombic_efficiency__pct"].to_list() == pytest.approx([90, 8900 / 92])


@pytest.mark.parametrize("numbers", [[1] * 4, [1, 1, 2, 2], [1, 2, 2, 3]])
def test_a_half_cell_discharges_first_and_gives_back_on_charge(tmp_path, numbers):
    schedule = cycle(0.835, 1)[::-1] + cycle(0.8, 0.82)[::-1]
    result = process(tmp_path, indexed(schedule, numbers, volts=half_cell, charge=2.5))
    assert capacities(result) == [(0.835, 1), (0.8, 0.82)]
    assert analysed(result).cell["first_cycle_efficiency__pct"] == pytest.approx(83.5)


def test_a_full_cell_that_discharges_first_keeps_its_vendors_cycles_and_its_efficiency_upright(tmp_path):
    result = process(tmp_path, indexed(cycle()[::-1] * 3, [1, 1, 2, 2, 3, 3], charge=1))
    assert "cycles recounted" not in result.repairs
    assert analysed(result).cycles["coulombic_efficiency__pct"].to_list() == pytest.approx([98] * 3)


def test_pulses_make_no_cycles_and_a_small_discharge_to_the_limit_does(tmp_path):
    fast = [*cycle()[:2], ("discharge", 0.05, {"to": 0, "amps": 1.2}), *cycle(0.05, 1)]
    assert len(process(tmp_path, export(run(HPPC), BDF)).cycles) == 1
    assert len(process(tmp_path, export(run(HPPC[1:], charge=1), BDF)).cycles) == 1
    assert len(process(tmp_path, export(run(cycle() + fast + cycle()), BDF)).cycles) == 4


def test_a_vendors_shallow_cycles_and_its_count_of_pulses_are_kept(tmp_path):
    shallow = cycle() + [("charge", 0.05), ("discharge", 0.05)] * 3
    result = process(tmp_path, indexed(shallow, [1, 1, 2, 2, 3, 3, 4, 4]))
    assert analysed(result).cycles["coulombic_efficiency__pct"].to_list() == pytest.approx([98, 100, 100, 100])
    titration = [("charge", 0.1), ("rest", 0.1)] * 8 + [("discharge", 0.1), ("rest", 0.1)] * 8
    assert len(process(tmp_path, indexed(titration, range(16))).cycles) == 16


def test_the_same_test_gives_the_same_cycles_in_each_format(tmp_path):
    loops = cell(4).with_columns(cycle=(pl.col("cycle") - 2).clip(1))
    files = [nda(loops), mpr(loops), export(cell(4), ARBIN), export(loops, ARBIN), export(loops, BDF)]
    assert [capacities(process(tmp_path, file)) for file in files] == [[(1, 0.9)] * 4] * 5


def test_a_half_cell_that_begins_part_of_the_way_stays_upright(tmp_path):
    schedule = cycle(0.97, 0.5)[::-1] + cycle(0.97, 1)[::-1] * 2
    result = process(tmp_path, text := indexed(schedule, [1, 1, 2, 2, 3, 3], volts=half_cell, charge=0.5))
    assert analysed(result).cycles["coulombic_efficiency__pct"].to_list() == pytest.approx([None, 97, 97])
    assert analysed(process(tmp_path, text, cycles="charge_first")).cycles["coulombic_efficiency__pct"].max() < 100


@pytest.mark.parametrize("then", [[("charge", 0.7)], [("charge", 0.998, {"to": 1}), *cycle(0.998, 1)[::-1]]])
def test_a_full_cell_is_not_taken_for_a_half_cell(tmp_path, then):
    cells = analysed(process(tmp_path, export(run([("discharge", 1, {"to": 0}), *then], charge=1), BDF))).cell
    assert cells["efficiency_is"] == "discharge over charge"


def test_a_test_that_is_resumed_within_a_cycle_keeps_it_whole(tmp_path):
    table = cell(3)
    rest = table[180:].with_columns(pl.col("cycle") - 1, pl.col("time") - 179 * 60, pl.col("record") - 180)
    result = process(tmp_path, export(table[:180], ARBIN), export(rest, ARBIN))
    assert capacities(result) == [(1, 0.9)] * 3


def test_noise_in_a_rest_is_no_cycle(tmp_path):
    table = run([("rest", 5), *cycle()]).with_columns(pl.col("amps") + 4e-4 * (pl.col("record") % 3 - 1.2))
    assert process(tmp_path, export(table, BDF | {"Step ID": "step"})).steps["step_type"].to_list() == [
        "Rest",
        "Charge",
        "Rest",
        "Discharge",
    ]


def test_a_vendors_cycle_that_holds_several_is_not_shown_as_one_of_them(tmp_path):
    cycles = analysed(process(tmp_path, indexed(cycle() * 3, [1, 1, 1, 1, 2, 2]), cycles="vendor")).cycles
    assert cycles["remark", "charge_capacity__Ah"].row(0) == ("it holds several cycles", pytest.approx(2))


@pytest.mark.parametrize(
    ("top", "bottom", "is_looped"),
    [(1.1, -0.1, False), (0.9, 0.12, False), (0.77, 0.23, True)],
    ids=["past the limits", "short of them", "by the schedule's steps alone"],
)
def test_a_cycle_at_so_high_a_rate_that_it_holds_2_percent_is_a_cycle(tmp_path, top, bottom, is_looped):
    quick = [("charge", 0.02, {"to": top}), ("rest", 0.1, {}), ("discharge", 0.02, {"to": bottom})]
    records = run([*cycle(), *cycle(), *quick, *cycle()]).with_columns(cycle=1)
    records = records.with_columns(step=(pl.col("step") - 1) % 3) if is_looped else records
    result = process(tmp_path, export(records, ARBIN))
    assert capacities(result) == [(1, 0.98), (1, 0.98), (0.02, 0.02), (1, 0.98)]
    assert (found := analysed(result)).pulses.is_empty() and found.cycles["complete"][2]


@pytest.mark.parametrize("reuses_steps", [False, True])
def test_strong_pulses_that_come_near_the_limits_stay_pulses(tmp_path, reuses_steps):
    amps = 1 if reuses_steps else 0.45 / OHMS
    pair = [(way, amps * 10 / 3600, {"amps": amps}) for way in ("charge", "discharge")]
    pulses = [pair[0], ("rest", 0.1, {}), pair[1], ("rest", 0.1, {})] * 3
    records = run([*cycle(), *cycle(), ("charge", 0.5), ("rest", 0.1), *pulses, ("charge", 0.5), *cycle()[1:]])
    step = pl.col("amps").sign().cast(int) + 2 if reuses_steps else "step"
    found = analysed(process(tmp_path, export(records.with_columns(cycle=1, step=step), ARBIN)))
    assert (len(found.cycles), len(found.pulses)) == (3, 6)
