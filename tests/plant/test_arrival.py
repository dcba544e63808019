"""Deduplication, lateness, the watermark and the clocks."""

import polars as pl

from scripts.formats.files import read_csv
from scripts.plant.model.lateness import Spread
from scripts.plant.steps import clocks, watermark
from tests.plant.made import at, birth, message, metric, process, read_json, sample, stamp


def test_the_first_good_arrival_is_kept_and_another_value_is_a_conflict():
    doubtful = message(0, metric("level", 9, 0, statusCode="Uncertain"))
    result = process([birth(), doubtful, sample(0, level=1), sample(0, 1, level=1), sample(0, 2, level=2)])
    assert result.tidy.select("value", "line").rows() == [(1, 3)]
    assert result.duplicates == 1
    assert result.quarantine.select("reason", "line").rows() == [("uncertain status", 2), ("conflict", 5)]


def test_a_repeated_seq_is_no_duplicate():
    result = process([birth(), sample(0, level=1), sample(256, level=1)])
    assert (result.tidy["seq"].to_list(), result.duplicates) == ([0, 0], 0)


def test_lateness_is_behind_earlier_messages_only_and_ignores_quarantined_times():
    wild = message(1, metric("level", 1, 10**6))
    mixed = message(50, metric("level", 1, 50), metric("purity", 1, 48))
    result = process([birth(), sample(0, level=1), wild, mixed, sample(10, 51, level=1)])
    assert result.tidy["lateness_min"].to_list() == [0, 40, 0, 0]


def test_a_new_epoch_starts_the_frontier_afresh():
    old = [birth(accelerationFactor=100), message(50, metric("level", 1, 5000), sent=5000)]
    new = [birth(60, accelerationFactor=100, plantEpoch=stamp(60)), message(60, metric("level", 1, 60))]
    result = process(old + new)
    assert result.tidy["lateness_min"].to_list() == [0, 0]
    assert watermark.ages(result.arrivals, result.plant).values.tolist() == [0]


def test_files_that_overlap_in_arrival_are_two_collectors():
    one = [birth(), sample(0, level=1), sample(90, level=1)]
    other = [birth(), sample(1, level=1), sample(90, level=1), sample(60, 91, level=1)]
    result = process(one, other)
    assert result.tidy.select("collector", "lateness_min").rows() == [(0, 0), (1, 0), (1, 30), (0, 0)]


def test_the_sweep_and_the_recommendation():
    lateness, age = (
        Spread(pl.Series([0, 15, 40.2, 90], dtype=pl.Float64), pl.Series([97, 1, 1, 1])),
        Spread(pl.Series(range(100)), pl.Series([1] * 100)),
    )
    assert watermark.sweep(lateness, age, [0, 15, 90]).rows() == [(0, 97.0, 0), (15, 98.0, 15), (90, 100.0, 90)]
    assert [watermark.recommend(lateness, target) for target in (97, 98, 99, 100)] == [0, 15, 41, 90]


def test_completeness_is_not_rounded_up_to_100():
    assert watermark.percent(999_999, 1_000_000) == 99.99


def test_a_replay_lands_in_another_window_on_the_arrival_clock():
    result = process(
        [birth(), sample(0, level=10, flow=1), sample(30, level=20, flow=1), sample(1, 31, level=40, flow=1)]
    )
    output = result.run(clocks)
    table = read_csv(output.table)
    assert table.rows() == [(at(0), 4, 2, -2, "level", 25, 10, -15), (at(30), 2, 4, 2, "level", 20, 30, 10)]
    facts = read_json(output.summary)
    assert (facts["replayed_gap"]["minutes"], facts["live_gap"]["minutes"]) == (30, 0)
    assert facts["readings_in_another_window"] == 2
