import openpyxl
import pandas as pd
import polars as pl
import pytest

from tests.battery.made import ARBIN, BDF, START, cell, export, process
from tests.battery.schedules import HPPC, cycle, run
from tests.battery.test_messages import LINES
from tests.live.live import Collecting, landed
from tests.pages import settled
from tests.plant.made import birth, steady
from tests.waiting import wait_for

HOSTILE = "=<b id=x>é"
LAST_RULES = {"battery_performance", "battery_workbook", "battery_report"}


def test_the_example_gives_way_to_exports_and_only_what_changed_is_rebuilt(folder, tmp_path, open_page, subtests):
    assert "uses the simulated example" in folder.build("battery")
    with subtests.test("the example in a browser"):
        assert "Example" in open_page(folder / "results/battery/report.html").title()

    folder.write("raw/battery/rig 1/a.csv", export(cell(3), ARBIN))
    folder.write("raw/battery/rig 1/a, while running.csv", export(cell(1), ARBIN))
    folder.write(f"raw/battery/{HOSTILE}.csv", export(cell(1), ARBIN))
    folder.build()
    assert not (folder / "REPORT.md").exists()
    tests = [("Arbin", HOSTILE, 98, 0), ("rig 1", "a", 292, 98)]
    assert folder.read("results/battery/tests.csv").drop("conflicts", "files", "clock").rows() == tests
    dataset = folder / "processed/battery/telemetry"
    assert (dataset / "device_id=rig%201/test_id=a/month=2026-03/part-0.parquet").exists()
    assert pl.read_parquet(dataset).group_by("device_id", "test_id").len().sort("len").rows() == [
        test[:3] for test in tests
    ]
    assert len(pd.read_parquet(dataset)) == 390
    again = process(tmp_path, (folder / "results/battery/bdf/rig%201/a.bdf.csv").read_bytes())
    assert (again.vendor, len(again.steps), again.totals) == ("BDF", 10, pytest.approx((3, 2.7)))

    with subtests.test("in a browser"):
        page = open_page(folder / "results/battery/report.html")
        assert page.locator("b").count() == 0 and HOSTILE in page.inner_text("table")
        assert page.evaluate("coulombic.data.map(trace => trace.y)") == [[90], [90] * 3]

    assert folder.planned() == set()
    folder.write(f"raw/battery/{HOSTILE}.csv", export(cell(2), ARBIN))
    index = folder.read("processed/battery/tests.json")
    [key] = [key for key, batch in index.items() if batch["tests"][0]["test_id"] == HOSTILE]
    own = {f"battery_read:battery/{HOSTILE}.csv", f"battery_tables:{key}", f"battery_analyse:{key}"}
    assert folder.jobs(folder.build()) == own | LAST_RULES | {"battery_index", "battery_merge"}
    assert len(folder.read("results/battery/cycles.parquet")) == 5

    (folder / f"raw/battery/{HOSTILE}.csv").unlink()
    folder.build("idempotence")
    assert [path.name for path in dataset.glob("device*")] == ["device_id=rig%201"]
    assert not list((folder / "processed/battery").rglob(f"{HOSTILE}*")) + list(dataset.parent.rglob(key))
    assert len(folder.read("results/battery/cycles.parquet")) == 3


def test_cells_are_compared_by_what_battery_files_says_of_them(folder, open_page, subtests):
    fading = [step for share in (1, 0.9, 0.79, 0.7) for step in cycle(share, share)]
    folder.write("raw/battery/lab/worn.csv", export(run(fading), ARBIN))
    folder.write("raw/battery/lab/undated.csv", export(run(cycle() + HPPC), BDF))
    folder.write("config.yaml", f"battery_files: {{'lab/worn.csv': {{group: '{HOSTILE}', mass_mg: 5000}}}}")
    assert "1 cell has fallen under 80%" in folder.build()
    cells = folder.read("results/battery/cells.csv").select("group", "start", "cycles_to_80_pct")
    assert cells.cast({"start": pl.Date}).rows() == [(None, None, None), (HOSTILE, START.date(), 3)]
    book = openpyxl.load_workbook(folder / "results/battery/tables.xlsx")
    steps = [dict(zip(next(book["Steps"].values), row, strict=True)) for row in book["Steps"].values][1:]
    assert book.sheetnames == ["Cells", "Cycles", "Steps", "Pulses"] and book["Cells"]["C3"].data_type == "s"
    assert (steps[0]["start_time__UTC"], steps[-1]["start_time__UTC"].date()) == (None, START.date())
    assert "1970" not in (folder / "results/battery/performance.csv").read_text()

    with subtests.test("in a browser"):
        page = open_page(folder / "results/battery/report.html")
        assert page.input_value("#test") == "lab · worn"  # of which the headline speaks
        page.select_option("#test", "lab · undated")
        assert len(settled(page, "pulses.data[0].x")) == 8
        assert "undated" in page.inner_text("#about") and "no start date" in page.inner_text("#repairs")
        page.click(".group")
        page.select_option("#unit", "mAh/g")
        page.select_option("#test", "lab · worn")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector("body[data-ready]")
        assert page.evaluate("capacity.data.map(trace => trace.y)") == [pytest.approx([200, 180, 158, 140])]
        assert page.input_value("#test") == "lab · worn" and "no start date" not in page.inner_text("body")
        assert "This test has no pulses" in page.inner_text("#pulses") and page.locator("b").count() == 0

    assert folder.planned("--config", "battery_files={'*': {mass_mg: 1}}") == LAST_RULES
    recounted = {job.partition(":")[0] for job in folder.planned("--config", "battery_files={'*': {cycles: vendor}}")}
    assert "battery_tables" in recounted and "battery_read" not in recounted


def test_a_broken_file_is_named_and_one_setting_goes_on_without_it(folder):
    folder.write("raw/battery/1.csv", export(cell(1)[:50], ARBIN))
    folder.write("raw/battery/2.csv", export(cell(1)[40:], ARBIN))
    folder.write("raw/battery/notes.txt", "Cell swollen.\n")
    assert folder.refusal().startswith("raw/battery/notes.txt: no header names")
    odd = folder.write("raw/battery/{a}.csv", "")
    assert "Snakemake would read {a} as a variable" in folder.refusal()
    odd.unlink()
    assert "matches no file" in folder.refusal("--config", "battery_files={x: {test_id: y}}")
    folder.write(
        "config.yaml", "battery_skip_unreadable: true\nbattery_files:\n  '*.csv': {device_id: rig, test_id: 7}\n"
    )
    assert "Left out raw/battery/notes.txt" in folder.build()
    assert folder.read("results/battery/tests.csv").rows() == [
        ("rig", 7, 98, 10, 0, "battery/1.csv; battery/2.csv", "dated")
    ]
    assert folder.read("results/battery/files.csv")["problem"].is_null().to_list() == [True, True, False]


def test_one_capture_can_feed_both_pipelines(folder):
    folder.write("raw/stream-a.ndjson", [birth(), *steady(0, 9), *LINES])
    folder.build()
    assert folder.read("results/counts.json")["messages"] == 9
    assert folder.read("results/battery/files.csv").row(0) == ("stream-a.ndjson", "JSON", len(LINES), 0, None)


def test_the_generator_through_a_broker(folder, amqtt):
    url = amqtt().url
    with Collecting(folder, url, "mqtt_topic=battery/#"):
        folder.build(
            "publish", "--config", f"publish_url={url}", "publish_from=cycler", "publish_speed=0", "cycler_minutes=80"
        )
        wait_for(lambda: len(landed(folder)) == 480)
    folder.build()
    assert folder.read("results/battery/tests.csv")["records"].to_list() == [240, 240]
