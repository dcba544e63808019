"""The battery page, used as a lab would."""

import shutil

import numpy as np
import pytest

from scripts.battery.analysis.groups import Course, fade
from scripts.battery.steps.battery_report import fair_share
from tests.folder import ROOT
from tests.pages import cells_of, settled

CONFIG = """battery_files:
  "lab/a*": {group: electrolyte A, mass_mg: 20000}
  "lab/b*": {group: electrolyte B}
  "lab/a2*": {reference_cycle: 4}
"""


def test_a_labs_jobs(folder, open_page):
    shutil.copytree(ROOT / "examples/cells/raw", folder / "raw", dirs_exist_ok=True)
    lines = (folder / "raw/battery/lab/a1.csv").read_text().splitlines(keepends=True)
    lines[100:140] = [line.replace(",", ",x,x,", 1) for line in lines[100:140]]
    folder.write("raw/battery/lab/a1.csv", [*lines[:500], *lines[450:]])
    for number in range(9):  # which come before the worn ones
        folder.write(f"raw/battery/lab/{number}.csv", [lines[0], *lines[150 + number : 400]])
    folder.write("config.yaml", CONFIG)
    folder.build()
    page = open_page(folder / "results/battery/report.html")
    assert page.locator("#cells tbody tr:visible", has_text="under 80% from").count() == 2
    assert page.inner_text("#fade").startswith("electrolyte B fades faster. At cycle 30")

    page.click("text=40 set aside, 50 repeats")
    repairs = {row[0]: row[1] for row in cells_of(page, "#repairs")}
    assert repairs["set aside: more cells than the header"].endswith("lines 101–140.")
    assert repairs["repeats"].endswith("lines 501–550.") and page.locator("#sound").is_hidden()
    assert "records are missing" in cells_of(page, "#by-cycle")[0][-1]

    page.select_option("#test", "lab · a2")
    drawn = "['voltage', 'dQ/dV'].map(id => [...new Set(byId(id).data.map(each => each.name))])"
    assert "cycle 4, the reference" in settled(page, drawn)[0]
    page.fill("#cycles", "2, 11-12; 99")
    page.keyboard.press("Enter")
    page.locator("#by-cycle input").nth(2).check()
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert settled(page, drawn) == [["cycle 2", "cycle 3", "cycle 11", "cycle 12"]] * 2
    exact = folder.read("results/battery/differential/lab/a2.parquet").filter(cycle_number=2, direction="charge")[1:-1]
    for chart, columns in [("dQ/dV", ["voltage__V", "dQ_dV__Ah_V"]), ("dV/dQ", ["capacity__Ah", "dV_dQ__V_Ah"])]:
        points = settled(page, f"['x', 'y'].map(axis => byId('{chart}').data[0][axis])")
        np.testing.assert_allclose(np.array(points, float).T, exact.filter(held=False).select(columns), rtol=2e-3)

    page.fill("#search", "electrolyte A")
    assert page.locator("#cells tbody tr:visible").count() == 2
    page.fill("#search", "electrolyte C")
    assert page.locator("#cells tbody tr:visible").count() == 0
    page.fill("#search", "")
    lines_of = "capacity.data.filter(each => each.line).map(each => [each.line.color, each.line.dash])"
    page.click("text=Only electrolyte B")
    of_b = settled(page, lines_of)
    page.evaluate("view.set({cell: ['lab · a2', 'lab · b1', 'lab · b2']})")
    assert settled(page, lines_of)[1:] == of_b and of_b[0] != of_b[1]
    assert settled(page, "retention.data.at(-1).y") == [80, 80]
    page.select_option("#unit", "mAh/g")
    page.select_option("#way", "charge")
    title, first = settled(page, "[capacity.layout.yaxis.title.text, capacity.data[0].y[0]]")
    assert (title, first) == ("charge capacity, mAh/g", pytest.approx(164.8, abs=0.1))
    assert "lack of mass_mg in battery_files: lab · b1, lab · b2" in page.inner_text("#undrawn")


@pytest.mark.parametrize(
    ("worse", "better", "is_clear"),
    [([74, 76], [88, 89], True), ([74, 84], [86, 90], False), ([70], [90, 91], False)],
)
def test_a_group_fades_faster_only_beyond_its_cells_spread(worse, better, is_clear):
    def group(ends):
        return [Course(np.array([1, 100.0]), np.array([100.0, end])) for end in ends]

    stopped_early = Course(np.array([1, 5.0]), np.array([100, 99.0]))
    found = fade({"better": [*group(better), stopped_early], "worse": group(worse)})
    assert (found.cycle, found.left_out, found.standings[0].group, found.is_clear) == (100, 1, "worse", is_clear)


def test_short_tests_leave_their_room_for_curves_to_long_ones():
    assert [fair_share([10, 10, 5000], 3000), fair_share([900] * 6, 3000), fair_share([3, 7], 3000)] == [2980, 500, 7]


def test_cells_that_died_early_count_and_a_group_that_has_just_begun_does_not():
    def lost(cycles, points):
        return Course(np.array([1.0, cycles]), np.array([100.0, 100 - points]))

    groups = {"dies": [lost(1000, 10)] * 3 + [lost(300, 30)] * 2, "lasts": [lost(1000, 12)] * 3, "new": [lost(3, 0)]}
    found = fade(groups)
    assert (found.cycle, found.left_out, [each.group for each in found.standings]) == (300, 1, ["dies", "lasts"])
