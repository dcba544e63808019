import pytest

from scripts.errors import Refusal
from scripts.formats.files import read_csv
from scripts.plant.steps import gate
from tests.plant.made import TAGS, birth, message, metric, process, sample, steady

DAY = 1440


def reasons(result):
    return result.quarantine["reason"].to_list()


def test_noise_around_a_physical_limit_passes():
    assert reasons(process([birth(), sample(0, level=100.4, purity=-0.02, flow=-1e29)])) == []


def test_a_tags_own_range_replaces_its_units():
    result = process([birth(), sample(0, level=150, flow=-1)], tag_ranges={"level": (0, 200), "flow": (0, None)})
    assert result.quarantine.select("tag", "reason").rows() == [("flow", "out of range")]


def test_a_birth_governs_what_follows_and_the_first_also_what_came_before():
    first = [sample(0, level=1, flow=1), birth(1, tags=TAGS[:1]), sample(1, level=1, flow=1), birth(2)]
    result = process(first, [sample(2, level=1, flow=1)])
    assert result.quarantine.select("line", "reason").rows() == [(1, "undeclared tag"), (3, "undeclared tag")]
    assert result.tidy.filter(tag="flow")["file"].to_list() == ["stream-1.ndjson"]


def test_the_window_does_not_come_from_the_times_that_it_checks():
    wrong_year = [
        message(minute, metric("level", 1, minute - 365 * DAY), sent=minute - 365 * DAY) for minute in range(9)
    ]
    assert reasons(process([birth(), *wrong_year, sample(9, level=1)])) == ["outside collection window"] * 9


@pytest.mark.parametrize("skew", [-10, 10])
def test_a_collectors_clock_that_is_minutes_out_loses_nothing(skew):
    result = process([birth(accelerationFactor=144), message(10 + skew, metric("level", 1, DAY), sent=DAY)])
    assert len(result.tidy) == 1


def test_what_a_broker_queued_for_a_month_is_kept():
    result = process([birth(), sample(0, level=1)], [message(30 * DAY, metric("level", 2, 1), sent=1)])
    assert result.tidy["value"].to_list() == [1, 2]


def test_pandera_cannot_be_switched_off_from_outside():
    from pandera.config import config_context

    with config_context(validation_enabled=False):
        assert reasons(process([birth(), sample(0, level=999, flow=1)])) == ["out of range"]


def test_two_plants_never_mix():
    lines = [birth(), birth(plant="vat"), sample(0, level=1), message(1, metric("level", 2, 1), plant="vat")]
    with pytest.raises(Refusal, match=r"several plants: `tank` in stream-0\.ndjson, `vat`"):
        process(lines)
    result = process(lines, plant="vat")
    assert (result.tidy["value"].to_list(), reasons(result)) == ([2], ["another plant"])


@pytest.mark.parametrize(("tags", "caught"), [(TAGS, "out of range"), (TAGS[1:2], "not a finite number")])
def test_the_gate_catches_the_five_and_passes_the_rest(tags, caught):
    result = process([birth(tags=tags), *steady()])
    table = read_csv(result.run(gate).gate)
    assert table.filter(passed=False).select("broken_on_purpose", "caught_by").rows() == [
        ("undeclared tag", "undeclared tag"),
        ("out of range", caught),
        ("missing value", "missing value"),
        ("unknown status", "unknown status"),
        ("another year", "outside collection window"),
    ]
    assert table["passed"].sum() == 300
