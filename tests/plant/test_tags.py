import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.plant.health.spikes import SpikeSummary, count_spikes, spike_rows
from tests.plant.made import TAGS, birth, process, review_of, sample

ONE_SEGMENT = np.zeros(500, int)


def test_a_row_for_each_tag():
    level = np.random.default_rng(0).normal(50, 1, 100).round(3)
    level[10:31], level[70], level[80] = 50, 90, 999
    lines = [sample(minute, level=level[minute], flow=1) for minute in range(100) if not 40 <= minute < 45]
    lines += [sample(minute, purity=minute) for minute in range(0, 100, 4) if minute != 48]
    result = process([birth(tags=[*TAGS, {"name": "dead", "analyserIntervalHours": 1}]), *lines])
    table = review_of(result).tags
    expected = [
        {"measured_share": 0.94, "filled_share": 0.06, "quarantined_share": 1 / 95, "longest_hole_min": 5}
        | {"stuck_stretches": 1, "longest_stuck_min": 20, "spikes": 1, "constant": False},
        {"constant": True, "stuck_stretches": 0, "spikes": 0, "observed_interval_min": None},
        {"declared_interval_min": 3, "observed_interval_min": 4, "analyses": 24, "missed_analyses": 1},
        {"measured_share": 0, "empty_share": 1, "longest_hole_min": 100, "analyses": 0},
    ]
    for row, wanted in zip(table.to_dicts(), expected, strict=True):
        assert {name: row[name] for name in wanted} == pytest.approx(wanted)


def test_a_step_a_swing_and_a_coarse_sensors_flicker_are_no_spikes():
    rng = np.random.default_rng(0)
    values = rng.normal(size=500)
    values[100:] += 50
    values[200:240:2] += 40
    assert spike_rows(values, ONE_SEGMENT).tolist() == []
    assert spike_rows((rng.random(500) < 0.05).astype(float), ONE_SEGMENT).tolist() == []
    assert spike_rows(np.where(np.arange(500) == 9, 7.0, 0), ONE_SEGMENT).tolist() == [9]


def test_a_coarse_sensor_that_changes_slowly_is_not_stuck():
    result = process([birth(), *(sample(row, level=round(50 + 10 * np.sin(row / 50))) for row in range(500))])
    table = review_of(result).tags
    assert table["stuck_stretches"][0] == 0


@given(st.integers(0, 2**32))
def test_spikes_do_not_depend_on_how_the_values_are_cut(seed):
    rng = np.random.default_rng(seed)
    values, segment = rng.normal(size=200).round(1) + 40 * (rng.random(200) < 0.08), np.cumsum(rng.random(200) < 0.02)
    parts = filter(len, np.split(np.arange(200), np.sort(rng.integers(0, 200, rng.integers(30)))))
    summaries = [SpikeSummary.of(values[part], segment[part]) for part in parts]
    assert count_spikes(summaries) == len(spike_rows(values, segment))
