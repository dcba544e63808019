import polars as pl
import pytest

from scripts.errors import Refusal
from scripts.plant.model.arrays import measured
from tests.plant.made import TAGS, at, birth, message, metric, process, sample, stamp, steady, windows_of


def flow(minutes):
    return [sample(minute, flow=1) for minute in minutes]


def causes(result, tag):
    return dict(result.fills.filter(tag=tag).select(pl.col("event_time").dt.minute(), "cause").rows())


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("interpolate", [10, 10, 20, 30, 40, 40]),
        ("hold", [10, 10, 10, 10, 40, 40]),
        ("nearest", [10, 10, 10, 40, 40, 40]),
        ("none", [None, 10, None, None, 40, None]),
    ],
)
def test_fills(method, expected):
    grid = process([birth(), *flow([0, 5]), sample(1, level=10), sample(4, level=40)], fill_continuous=method).grid
    assert grid["level"].to_list() == pytest.approx(expected)
    assert grid["level_filled"].to_list() == [method != "none" and row not in (1, 4) for row in range(6)]


def test_each_filled_cell_has_its_cause():
    lines = [birth(), *flow([0, 15]), *(sample(minute, level=1) for minute in range(1, 16) if minute not in (3, 4, 5))]
    lines += [sample(4, level=999), message(5, metric("flow", 1, 5), metric("level", 1, 5, sourceTimestamp="?"))]
    lines += [sample(minute, purity=minute) for minute in (1, 4, 10)]
    result = process(lines)
    assert causes(result, "level") == {0: "edge", 3: "lost message", 4: "quarantined", 5: "quarantined"}
    between = dict.fromkeys([2, 3, 5, 6, 8, 9, 11, 12], "between analyses")
    assert causes(result, "purity") == between | {7: "lost message"} | dict.fromkeys([0, 13, 14, 15], "edge")
    assert result.grid["purity"].to_list() == [1] * 4 + [4] * 6 + [10] * 6


def test_a_long_hole_and_an_absent_tag_stay_wholly_empty_and_are_reported():
    lines = [birth(), *flow([*range(0, 482, 100), 481]), *(sample(minute, level=1) for minute in (0, 240, 481))]
    result = process(lines)
    assert result.grid["level"].is_null().arg_true().to_list() == list(range(241, 481))
    assert (result.grid["level_filled"].sum(), result.grid["purity_filled"].sum()) == (239, 0)
    assert result.gaps.rows() == [
        ("level", 0, at(241), at(480), 240, "longer than max_gap_minutes"),
        ("purity", 0, at(0), at(481), 482, "no good reading ever arrived"),
    ]


def test_a_slow_analyser_is_held_for_its_own_interval():
    tags = [TAGS[1], TAGS[2] | {"analyserIntervalHours": 8}]
    result = process([birth(tags=tags), *flow(range(0, 481, 60)), sample(0, purity=1), sample(480, purity=2)])
    assert result.grid["purity"].to_list() == [1] * 480 + [2]


def test_a_silence_ends_a_segment_unless_one_grid_is_asked_for():
    lines = [birth(), sample(0, level=0), sample(240, level=0), sample(481, level=100)]
    assert process(lines).grid["segment"].to_list() == [0] * 241 + [1]
    unbroken = process(lines, max_gap_minutes=None).grid
    assert (unbroken["segment"].to_list(), unbroken["level"].null_count()) == ([0] * 482, 0)


def test_a_reading_goes_to_the_nearest_instant_and_the_nearer_of_two_wins():
    times = {0: 1, 0.99999: 2, 2.4: 3, 2.1: 4, 2.6: 5}
    result = process([birth(), *(sample(minute, level=value) for minute, value in times.items())])
    assert result.grid.select("event_time", "level").rows() == [(at(0), 1), (at(1), 2), (at(2), 4), (at(3), 5)]
    assert result.summary["readings_sharing_an_instant"] == 1


def test_two_epochs_over_the_same_plant_times_do_not_blend():
    old = [birth(accelerationFactor=100), *(message(1, metric("level", 10, 100 + minute)) for minute in range(3))]
    new = [birth(2, accelerationFactor=100, plantEpoch=stamp(1))]
    new += [message(2, metric("level", 90, 100.25 + minute)) for minute in range(3)]
    assert process(old + new).grid.select("segment", "level").rows() == [(0, 10)] * 3 + [(1, 90)] * 3
    with pytest.raises(Refusal, match="asks for one grid"):
        process(old + new, max_gap_minutes=None)


@pytest.mark.parametrize(
    ("rebirth", "segments"),
    [
        ({"tags": [*TAGS, {"name": "new"}]}, [0] * 7),
        ({"plantEpoch": stamp(4)}, [0] * 7),
        ({"sampleIntervalSeconds": 120}, [0, 0, 1, 1]),
        ({"tags": [TAGS[1] | {"unit": "L/s"}]}, [0, 0, 1, 1, 1]),
    ],
)
def test_only_another_interval_unit_or_clock_starts_a_segment(rebirth, segments):
    assert process([birth(), *flow([0, 1]), birth(4, **rebirth), *flow([4, 6])]).grid["segment"].to_list() == segments


def test_any_tag_name_gets_a_column_of_its_own():
    names = ["segment", "a", "a_filled", "^a.*$", "*", "complete", "a.b", "a\0"]
    result = process(
        [birth(tags=[{"name": name} for name in names]), sample(0, **dict(zip(names, range(8), strict=True)))]
    )
    columns = ["segment_tag", "a", "a_filled_tag", "^a.*$", "*", "complete_tag", "a.b", "a\\x00"]
    assert [result.grid.get_column(column).item() for column in columns] == list(range(8))
    tags = result.plant.tags
    assert measured(result.grid_record.columns(tags, range(1)), tags).tolist() == [list(range(8))]
    assert windows_of(result, 30).row(0)[5:] == tuple(range(8))


def test_a_wrong_sample_interval_is_refused():
    with pytest.raises(Refusal, match=r"sample interval of 0\.001 s"):
        process([birth(sampleIntervalSeconds=0.001), *steady(0, 60)])


def test_windows_are_aligned_to_the_clock_and_know_their_share_of_measured_cells():
    lines = [birth(), *(sample(minute, level=minute, flow=1) for minute in range(25, 62) if minute not in (40, 41, 42))]
    result = process(lines)
    assert windows_of(result, 30).rows() == [
        (at(0), 0, 5, False, 1.0, 27, 1, None),
        (at(30), 0, 30, True, 0.9, 44.5, 1, None),
        (at(60), 0, 2, False, 1.0, 60.5, 1, None),
    ]


def test_a_window_that_is_no_multiple_of_the_interval_can_be_complete():
    result = process([birth(), *flow(range(10))])
    table = windows_of(result, 2.5)
    assert table.select("n_samples", "complete").rows() == [(3, True), (2, True)] * 2
