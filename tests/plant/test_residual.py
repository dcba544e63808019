import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from benchmarks.detect import record_of, upsets_in
from scripts.errors import Refusal
from scripts.plant.detect import scan
from scripts.units import MINUTE
from tests.folder import ROOT
from tests.plant.made import at, birth, disturbances_of, process, sample


def plant(rows=480, tags=8, seed=0):
    """Wandering tags, with the second following the first closely, and 1% of the cells missing."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, tags))
    for row in range(1, rows):
        values[row] += 0.6 * values[row - 1]
    values[:, 1 % tags] = 2 * values[:, 0] + 0.05 * rng.normal(size=rows)
    return np.where(rng.random(values.shape) < 0.01, np.nan, values)


STEP, BLOCK_ROWS = 3 * MINUTE, 7 * 480


def found(values):
    upsets = upsets_in(record_of(values, STEP))
    return [(each.span.start_us // STEP, each.span.end_us // STEP, each.ended_by == "recovery") for each in upsets]


def near(row):
    return pytest.approx(row, abs=4)


@pytest.mark.parametrize(("rows", "tags"), [(100, 8), (480, 1), (480, 8), (480, 300), (10_000, 8)])
def test_a_quiet_plant_has_no_episode(rows, tags):
    assert found(plant(rows + 5, tags)) == []


def test_a_spike_a_flicker_a_hole_and_dead_or_constant_tags_are_no_episode():
    values = plant()
    values[100, 2], values[200:260], values[:, 3], values[:, 4] = 500, np.nan, 0.1, np.nan
    values[:, 5] = np.random.default_rng(0).random(480) < 0.03
    values[:, 6] = 32 + (np.random.default_rng(1).random(480) < 0.1) + 1e-4 * values[:, 6]
    assert found(values) == []


def test_a_broken_relation_that_moves_no_tag_out_of_its_range():
    values = plant()
    values[200:260, 1] += 0.8
    assert found(values) == [(near(200), near(260), True)]


def test_a_swing_that_leaves_the_mean_alone():
    values = plant()
    values[400:, 3] += 12 * (-1) ** np.arange(80)
    assert found(values) == [(near(400), 479, False)]


def test_a_second_upset_while_the_first_goes_on():
    values = plant(960)
    values[100:300, 2] += 20
    values[220:300, 5] *= 15
    assert found(values) == [(near(100), near(220), False), (near(220), near(300), True)]


def test_an_upset_across_two_blocks_is_one_episode():
    values = plant(2 * BLOCK_ROWS)
    values[BLOCK_ROWS - 30 : BLOCK_ROWS + 30, 2] += 20
    assert found(values) == [(near(BLOCK_ROWS - 30), near(BLOCK_ROWS + 30), True)]


@pytest.mark.parametrize("values", [plant(90), np.full((480, 2), np.nan)])
def test_too_little_to_tell(values):
    record = record_of(values, STEP)
    [block] = scan.blocks_of(record.layout)
    assert np.isnan(scan.judge(record, block, scan.begin(record, record.layout.opening), 1)[0].score).all()


@pytest.mark.parametrize("detector", ["auto", "residual", "window_score"])
def test_a_named_quiet_period_shows_a_segment_that_is_disturbed_throughout(detector):
    rng = np.random.default_rng(0)
    lines = [sample(minute, level=rng.normal(50), flow=rng.normal()) for minute in range(420)]
    lines += [sample(minute, level=rng.normal(70), flow=rng.normal()) for minute in range(1200, 1500)]
    result = process([birth(), *lines])

    def searched(period):
        return disturbances_of(result, detector=detector, quiet_period=period)

    found = searched((at(0), at(420)))
    assert found.episodes.select("segment", "start", "end", "ended_by").rows() == [
        (1, at(1200), at(1499), "end of data")
    ]
    [mover] = found.movers.to_dicts()
    assert (mover["description"], mover["change"], mover["direction"], mover["unit"]) == (
        "Tank level",
        "deviated",
        "up",
        "%",
    )
    assert mover["size"] == pytest.approx(20, abs=0.3)
    with pytest.raises(Refusal, match="`quiet_period` holds 20 measured rows"):
        searched((at(400), at(900)))


def test_the_benchmark_prints_each_runs_intervals(tmp_path):
    days = [plant(tags=3), plant(tags=3, seed=1)]
    days[1][200:260, 2] += 20
    runs = pl.DataFrame(np.vstack(days), ["level", "flow", "other"]).fill_nan(None)
    runs.with_columns(run=pl.int_range(960) // 480, row=pl.int_range(960) % 480).write_parquet(
        tmp_path / "runs.parquet"
    )
    (tmp_path / "birth.json").write_text(
        '{"sampleIntervalSeconds": 60, "tags": [{"name": "level"}, {"name": "other"}]}'
    )
    command = [sys.executable, "-m", "benchmarks.detect", tmp_path / "runs.parquet", tmp_path / "birth.json"]
    table = pl.read_csv(subprocess.check_output(command, cwd=ROOT))
    assert table.to_dicts() == [{"run": 1, "start_row": near(200), "end_row": near(260)}]


@pytest.mark.parametrize("seed", range(4))
def test_a_hole_shortly_before_a_large_step_does_not_bring_its_onset_forward(seed):
    values = np.random.default_rng(seed).normal(size=(600, 5))
    values[400:434, :2] += 50
    values[380:385] = np.nan
    assert [start for start, *_ in found(values)] == [400]


def test_a_step_soon_after_a_larger_upset_has_gone_is_an_episode_of_its_own():
    values = np.random.default_rng(0).normal(size=(600, 20))
    values[300:340, 0] += 70
    values[380:, 1] += 25
    assert [start for start, *_ in found(values)] == [300, 380]
