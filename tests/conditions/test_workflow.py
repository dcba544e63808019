import numpy as np
import polars as pl
import pytest

from tests.pages import cells_of, settled


def stages(*names):
    return {f"conditions_{name}" for name in (*names, "rank", "report")}


def test_the_example_its_injected_defects_and_what_a_setting_rebuilds(folder, open_page, subtests):
    folder.build("conditions")
    means, ranking = folder.read("results/conditions/means.csv"), folder.read("results/conditions/ranking.csv")
    assert means.filter(faultNumber=4)["name"].item() == "reactor cooling water inlet temperature, step"
    assert ranking.filter(condition=4, rank=1)["sensor"].item() == "xmv_10"
    assert folder.read("results/conditions/explain.txt").count("AFTER OPTIMISATION") == 3

    with subtests.test("in a browser"):
        page = open_page(folder / "results/conditions/report.html")
        page.select_option("#first", index=3)
        page.select_option("#second", index=4)
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector("body[data-ready]")
        assert page.input_value("#first").startswith("4: ")
        *_, shifted, varied = page.locator("#moved tbody tr", has_text="4: reactor").locator("td").all_inner_texts()
        assert shifted.startswith("Reactor Cooling Water Flow (xmv_10) rose") and "\n" not in shifted
        assert "Reactor Temperature (xmeas_9), 3.7 times" in varied.splitlines()
        sensor, unit, first, second, *_ = page.locator("#comparison tbody tr").first.locator("td").all_inner_texts()
        assert (sensor, unit, [float(first), float(second)]) == (
            "Reactor Cooling Water Flow (xmv_10)",
            "%",
            pytest.approx(means["xmv_10"][3:].to_list(), rel=1e-5),
        )

    assert folder.planned("conditions", "--config", "conditions_fill=run_median") == stages("fill", "aggregate")
    folder.build("conditions", "--config", "conditions_inject=true", "conditions_engine=pandas")
    assert folder.read("results/conditions/injected.csv")["defect"].to_list() == [
        "heavy dropout",
        "light dropout",
        "stuck",
    ]
    assert ("xmeas_3", "constant") in folder.read("results/conditions/dropped.csv").rows()
    assert folder.read("results/conditions/filled_share.csv")["xmeas_1"].mean() == pytest.approx(0.4, abs=0.05)
    assert folder.read("results/conditions/means.csv")["defects_injected"].all()


def test_ones_own_columns_and_names(folder, open_page, subtests):
    rows = [
        f"{state},r1,2026-03-01 00:0{minute},{base + minute}\n"
        for state, base in [("Normal", 0), ("=<i>", 6)]
        for minute in range(3)
    ]
    folder.write("raw/conditions/log.csv", ["state,batch,time,<b>\n", *rows])
    folder.write("names.csv", "Condition;Name\n=<i>;fouled\n")
    columns = "conditions_column: state\nconditions_run_column: batch\nconditions_order_column: time\n"
    folder.write("config.yaml", columns + "conditions_names: names.csv\nconditions_sensors: sensors.csv\n")
    folder.write("sensors.csv", "Our sensors\nTag;Unit;Description\n<B>;bar;<i>Inlet\n")
    folder.build("idempotence")
    assert folder.read("results/conditions/means.csv").rows() == [("=<i>", "fouled", 7), ("Normal", None, 1)]
    assert folder.read("results/conditions/ranking.csv")["shift_in_normal_sd"].to_list() == [6]
    with subtests.test("in a browser"):
        page = open_page(folder / "results/conditions/report.html")
        assert page.locator("b, i").count() == 0 and "<i>Inlet (<b>) rose from 1 to 7 bar" in page.inner_text("#moved")
    assert "raw/ holds no battery file" in folder.refusal("battery")


def test_a_shift_is_not_hidden_by_swings_and_a_swing_shows_in_the_comparison(folder, open_page):
    rng, names = (
        np.random.default_rng(0),
        [f"Discharge pressure of train {n} after the second cooler" for n in range(8)],
    )
    scales = {
        "normal": [1] * 8,
        "a fault with a long name 1": [1, *[9] * 7],
        "a fault with a long name 2": [1, 5, *[1] * 6],
        "frozen": [*[1] * 7, 0],
    }
    tables = [
        pl.DataFrame(rng.normal(0, scale, (400, 8)) + np.eye(8)[0] * 1.5 * name.endswith("1"), names).with_columns(
            faultNumber=pl.lit(name), simulationRun=1, sample=pl.int_range(400)
        )
        for name, scale in scales.items()
    ]
    folder.write("raw/conditions/runs.csv", pl.concat(tables).write_csv())
    folder.build()
    page = open_page(folder / "results/conditions/report.html", viewport={"width": 390, "height": 800})
    _, shifted, swinging = page.locator("#moved tbody tr").first.locator("td").all()
    assert "train 0 after the second cooler rose" in shifted.inner_text() and swinging.inner_text().count("train") == 3
    swinging.locator("summary").click()
    assert swinging.inner_text().count("train") == 7

    assert cells_of(page, "#moved")[-1][1:] == ["", f"{names[7]}, not at all"]

    page.select_option("#second", "a fault with a long name 2")
    assert "train 1" in cells_of(page, "#comparison")[0][0]
    assert page.inner_text("#difference").startswith("No mean differs by a normal SD. The variation differs")
    ticks = settled(page, "[charts[0].layout.xaxis.ticktext, charts[0].layout.yaxis.ticktext]")
    assert [len(set(each)) for each in ticks] == [4, 8]
