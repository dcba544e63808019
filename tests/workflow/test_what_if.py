import re

import pytest

from scripts.errors import Refusal
from scripts.workflow.settings import load
from tests.plant.made import at, birth, sample, steady

SWEEP = "sweep={fill_analyser: [hold, interpolate], window_minutes: [15, 30]}"


def test_a_sweep_shares_what_is_upstream_and_leaves_the_main_results_alone(built, open_page, subtests):
    fills, windows = ["fill_analyser=hold", "fill_analyser=interpolate"], ["window_minutes=15", "window_minutes=30"]
    both = [f"{fill},{window}" for fill in fills for window in windows]
    assert built.planned("sweep", "--config", SWEEP) == {
        "sweep",
        *(f"sweep_{rule}:{fill}" for fill in fills for rule in ("grid_join", "grid")),
        *(f"sweep_clocks:{window}" for window in windows),
        *(f"sweep_{rule}:{name}" for name in both for rule in ("windows", "disturbances", "report")),
    }
    before = built.results()
    built.build("sweep", "--config", SWEEP)
    after = built.results()
    assert before.items() <= after.items()
    assert after[f"results/sweep/{both[1]}/windows.csv"] == before["results/windows.csv"]
    table = built.read("results/sweep.csv")
    assert table.select("fill_analyser", "window_minutes", "windows").rows() == [
        ("hold", 15, 27),
        ("hold", 30, 14),
        ("interpolate", 15, 27),
        ("interpolate", 30, 14),
    ]
    assert (table["mean_shift_in_sd"] > 0).to_list() == [False, False, True, True]
    with subtests.test("in a browser"):
        page = open_page(built / "results/sweep.html")
        said = r"baseline is .* fill_analyser=hold, window_minutes=15\..* fill_analyser=interpolate.* at 2026-03-01 \d"
        assert re.search(said, page.inner_text("#verdict")) and "has 14 windows, not 27" in page.inner_text("#changes")
    assert built.planned() == built.planned("sweep", "--config", SWEEP) == set()


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ({"window_minute": [1]}, "sweep.window_minute"),
        ({"window_minutes": [5, -1]}, "--config: the setting `window_minutes` cannot be -1"),
        ({"window_minutes": list(range(1, 300))}, "the limit is 200"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, cause):
    with pytest.raises(Refusal, match=cause):
        load({"sweep": sweep})


@pytest.mark.parametrize(("target", "setting"), [("sweep", "sweep"), ("compare", "compare_with")])
def test_a_target_names_the_setting_that_it_needs(built, target, setting):
    assert f"needs the setting `{setting}`" in built.refusal(target)


def test_replay_is_tied_to_the_watermark_table(folder):
    folder.build("replay", "results/watermark.csv", "--config", "replay_allowance_minutes=30")
    summary = folder.read("results/replay.json")
    row = folder.read("results/watermark.csv").filter(allowance_plant_min=30)
    assert summary["completeness_pct"] == row["completeness_pct"].item() < 100
    table = folder.read("results/replay.csv")
    assert 0 < table["too_late"].sum() == summary["too_late"] <= summary["behind_watermark"]
    assert table["too_late"].sum() + table["readings_emitted"].sum() == folder.read("results/counts.json")["tidy"]


def test_compare_says_what_the_union_recovers(folder):
    def capture(lost, last):
        return [birth(), *(sample(minute, level=minute) for minute in range(last) if minute not in lost)]

    folder.write("raw/stream-a.ndjson", capture({3, 4, 9}, 20))
    other = folder.write("other/stream-a.ndjson", [*capture({9, 12, 15}, 22), sample(15, 22, level=15)])
    folder.build("compare", "--config", "compare_with=other")
    totals = folder.read("results/compare.csv").select(
        "capture", "readings", "lost", "outside_its_period", "max_lateness_min"
    )
    assert totals.rows() == [("ours", 17, 2, 2, 0), ("theirs", 20, 1, 0, 6), ("union", 21, None, None, None)]
    assert folder.read("results/compare_losses.csv").rows() == [
        ("ours", at(3), at(4), 2),
        ("theirs", at(12), at(12), 1),
    ]

    other.rename(folder / "raw/stream-b.ndjson")
    folder.build("results/watermark.json")
    assert folder.read("results/counts.json")["tidy"] == 21
    assert folder.read("results/watermark.json")["late_readings"] == 0


def test_compare_refuses_another_plant(built):
    built.write("other.ndjson", [line.replace("plant/tank", "plant/vat") for line in [birth(), *steady(0, 5)]])
    assert "several plants" in built.refusal("compare", "--config", "compare_with=other.ndjson")


def test_snakemakes_own_report(built):
    built.build("--report", "snakemake.html")
    assert "disturbances.csv" in built.read("snakemake.html")
