import re
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from scripts.errors import Refusal
from scripts.plant.model.contract import Column
from scripts.plant.what_if.changes import Rank, Shift, VariantFigures, VariantResults, changes
from scripts.workflow.settings import load
from tests.plant.made import at, birth, sample, steady
from tests.plant.site import export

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
        assert re.search(r"from [\d.]+ to [\d.]+ \S.* \([\d.]+ standard deviations\)", page.inner_text("#verdict"))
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


def test_a_small_change_of_length_is_a_detail_beside_a_shifted_mean():
    figures, start = VariantFigures(1, 0, 0, 9, 9, 0, "found", 1, 6000, None, ""), datetime(2026, 3, 1, tzinfo=UTC)
    base = VariantResults("a", figures, pl.DataFrame({"start": [start], "end": [start]}), Shift(), 0)
    own = replace(base, outcome=replace(figures, disturbed_min=6040), shift=Shift(0.4, "p", start, (5.42, 5.31)))
    first, second = changes(own, base, {"p": Column(name="p", column="p", label="Pressure", unit="bar")}, "UTC")
    assert first.clause.endswith("of Pressure at 2026-03-01 00:00, from 5.42 to 5.31 bar (0.4 standard deviations)")
    assert (second.rank, second.clause) == (Rank.DETAIL, "finds the same upsets, for 40 min more than their 4.17 days")


def test_a_sweep_of_an_export_has_each_combinations_own_report(folder):
    folder.write("raw/historian/log.csv", export(power_kW=[0, 60] * 3 + [60] * 30))
    folder.build("sweep", "--config", "sweep={fill_continuous: [interpolate, hold]}")
    reports = [folder.read(f"results/sweep/fill_continuous={fill}/REPORT.md") for fill in ("interpolate", "hold")]
    assert [re.search(r"total: (\S+) kWh", report)[1] for report in reports] == ["335.0", "330.0"]
