import numpy as np
import pytest

from benchmarks.detect import record_of
from scripts.plant.detect import window_score
from scripts.units import MINUTE

STEP = 3 * MINUTE


def noise(rows=480, tags=12):
    return np.random.default_rng(1).normal(size=(rows, tags))


def search(values):
    return window_score.search(record_of(values, STEP), np.ones(values.shape[1], bool), None, 30, 1.5)


@pytest.mark.parametrize(("start", "end"), [(100, 150), (100, 300), (400, 480)])
def test_a_disturbance_cannot_hide_in_its_own_baseline(start, end):
    values = noise()
    values[start:end, :6] += 5
    [upset] = search(values).upsets
    assert upset.span == (start * STEP, min(end, 479) * STEP) and (upset.ended_by == "recovery") == (end < 480)


@pytest.mark.parametrize("tags", [1, 3, 30])
def test_noise_constant_tags_dead_tags_and_a_short_last_window_find_nothing(tags):
    values = np.c_[noise(481, tags), np.full(481, 0.1), np.full(481, np.nan)]
    values[-1, :tags] = 3
    assert search(values).upsets == []


@pytest.mark.parametrize("values", [noise(70), np.ones((480, 3))])
def test_too_little_to_tell(values):
    assert np.isnan(search(values).score).all()


def test_movers_are_ranked_and_told_apart():
    values = noise(500, 4)
    values[:, 3] = 0.1
    values[400:, 1] *= 6
    values[400:, 2] -= 20
    [(first, second)] = (upset.movers for upset in search(values).upsets)
    assert (first.index, first.change, first.size) == (2, "shifted", pytest.approx(-20, abs=1))
    assert (second.index, second.change, second.spread) == (1, "swung", pytest.approx(6, rel=0.2))
