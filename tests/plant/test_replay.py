import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from scripts.plant.model.lateness import Spread
from scripts.plant.steps import replay, watermark
from tests.plant.made import at, birth, process, sample


def test_what_each_window_emits_and_when():
    lines = [
        sample(0, level=10),
        sample(35, level=1),
        sample(5, 36, level=20),
        sample(40, level=1),
        sample(6, 41, level=60),
    ]
    readings, emissions, [consumer] = replay.feed(process([birth(), *lines]).tidy, 30, 10, 1000)
    table = replay.windows(replay.values(readings), emissions, 30).drop("error_in_sd")
    assert table.rows() == [
        (at(0), at(40), "watermark", 10, 2, 1, "level", 15, 30, -15),
        (at(30), None, "end of capture", None, 2, 0, "level", 1, 1, 0),
    ]
    assert (consumer.peak, consumer.behind_watermark) == (3, 2)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=30), st.integers(0, 100), st.sampled_from([3, 10**6]))
def test_it_agrees_with_the_watermark_and_keeps_its_bound(minutes, allowance, capacity):
    result = process([birth(), *(sample(minute, 200 + index, level=1) for index, minute in enumerate(minutes))])
    tidy = result.tidy
    readings, _, [consumer] = replay.feed(tidy, 30, allowance, capacity)
    sweep = watermark.sweep(
        Spread.of_lateness(result.arrivals), watermark.ages(result.arrivals, result.plant), [allowance]
    )
    assert watermark.percent(len(tidy) - consumer.behind_watermark, len(tidy)) == sweep["completeness_pct"].item()
    assert consumer.peak <= capacity
    if capacity > len(tidy):
        assert readings.filter(pl.col("lateness_min") <= allowance)["in_time"].all()


def test_the_first_days_allowance_is_tried_on_the_rest():
    days = [
        [sample(start + 100, level=1), sample(start + 100 - late, start + 101, level=1)]
        for start, late in [(0, 20), (1500, 10), (3000, 50)]
    ]
    table = replay.days(process([birth(), *(line for day in days for line in day)]).tidy, 99)
    assert table.drop("day_start").rows() == [(2, 20, 100, True, 20), (2, 20, 100, True, 10), (2, 20, 50, False, 50)]
