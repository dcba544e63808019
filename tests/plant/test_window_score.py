import numpy as np
import pytest

from scripts.plant.detect.base import Segment
from scripts.plant.detect.movers import Moments, movers
from scripts.plant.detect.window_score import detect


def noise(rows=480, tags=12):
    return np.random.default_rng(1).normal(size=(rows, tags))


def search(values):
    return detect(Segment(values, np.zeros(values.shape[1], bool), 0, 180_000_000), 30, 1.5)


@pytest.mark.parametrize(("start", "end"), [(100, 150), (100, 300), (400, 480)])
def test_a_disturbance_cannot_hide_in_its_own_baseline(start, end):
    values = noise()
    values[start:end, :6] += 5
    [episode] = search(values).episodes
    assert (episode.start, episode.end, episode.recovered) == (start, end, end < 480)


@pytest.mark.parametrize("tags", [1, 3, 30])
def test_noise_constant_tags_dead_tags_and_a_short_last_window_find_nothing(tags):
    values = np.c_[noise(481, tags), np.full(481, 0.1), np.full(481, np.nan)]
    values[-1, :tags] = 3
    assert search(values).episodes == []


@pytest.mark.parametrize("values", [noise(70), np.ones((480, 3)), np.empty((480, 0))])
def test_too_little_to_tell(values):
    assert search(values) is None


def test_movers_are_ranked_and_told_apart():
    quiet, during = noise(400, 4), noise(100, 4)
    quiet[:, 3] = during[:, 3] = 0.1
    during[:, 1] *= 6
    during[:, 2] -= 20
    first, second = movers(Moments.of([during], 4), Moments.of([quiet[:99], quiet[99:]], 4))
    assert (first.index, first.change, round(first.seen - first.expected)) == (2, "shifted", -20)
    assert (second.index, second.change, second.spread) == (1, "swung", pytest.approx(6, rel=0.2))
