"""One build of a small site, and all that its engineer then opens."""

from datetime import datetime

import openpyxl
import pandas as pd
import pytest

import tagmill
from tests.folder import Folder
from tests.plant.reports import valid_report
from tests.plant.site import DAY, export, noise

ROWS = 6 * DAY
CONFIG = """
timezone: Europe/Oslo
period: [2026-03-02, 2026-03-06]
shifts: {early: "06:00", late: 14:00, "=night": "22:00"}
running_when: mode <> 'STOP'
"""
TABLE = 'tag,description,unit,high,owner\npower,"=HYPERLINK(""x"")",kW,60,us\nfrozen,<r>T</r>,,,\n'


def test_a_monthly_review(tmp_path, open_page, subtests):
    folder = Folder(tmp_path / "site")
    stopped, upsets = range(3 * DAY, 3 * DAY + 36), [*range(40, 60), *range(300, 320)]
    power = [0 if row in stopped else value + 30 * (row in upsets) for row, value in enumerate(noise(ROWS))]
    power[200] = None
    columns = {
        "power": power,
        "mode": ["STOP" if row in stopped else "RUN" for row in range(ROWS)],
        "frozen": [*noise(2 * DAY + 100), *[50] * (4 * DAY - 100)],
    }
    folder.write("raw/historian/site.csv", export(**columns))
    folder.write("raw/tags.csv", TABLE)
    folder.write("config.yaml", CONFIG)
    terminal = folder.build()
    assert "columns that mean nothing here: owner" in terminal and "frozen (stuck)" in terminal
    report = valid_report(folder)
    assert "is stuck: at 50 for" in report and "Of 96 hours, the plant ran for 90 and stood for 6" in report

    book = openpyxl.load_workbook(folder / "results/review.xlsx")
    assert book.sheetnames == ["Report", "Summary", "States", "Sensor health", "Episodes", "About", "Chart data"]
    assert {sheet.freeze_panes for sheet in book.worksheets[1:-1]} == {"A2"}
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n", "d"}
    sheets = pd.read_excel(folder / "results/review.xlsx", sheet_name=None)
    assert len(sheets["Summary"]) == len(folder.read("results/summary.csv")) == 3 * (1 + 4 + 13)
    assert sheets["Summary"].loc[0, ["start", "utc_offset", "total_unit"]].tolist() == [
        datetime(2026, 3, 2),
        "+01:00",
        "kWh",
    ]
    assert sheets["Sensor health"]["description"].tolist() == ["<r>T</r>", '=HYPERLINK("x")', "mode"]
    # Neither the upset before the period nor the stop is an episode.
    of_power = sheets["Episodes"][sheets["Episodes"]["tags"].str.startswith("power")]
    assert of_power["start"].tolist() == [datetime(2026, 3, 3, 3)]

    table = tagmill.load(folder.path, tags=["mode", "power"], start="2026-03-02", end="2026-03-03", measured_only=True)
    assert (len(table), str(table.index[0])) == (DAY, "2026-03-02 00:00:00+01:00")
    assert table.attrs["units"] == {"mode": "", "power": "kW"}
    assert (table["power"].isna().sum(), set(table["mode"])) == (1, {"RUN"})
    assert tagmill.load(folder.path).notna().all(axis=None)
    with pytest.raises(KeyError, match="Did you mean `power`"):
        tagmill.load(folder.path, tags="powr")

    with subtests.test("the page"):
        page = open_page(folder / "results/report.html")
        assert "<r>T</r>: stuck" in page.inner_text(".answers") and "mode as a state" in page.inner_text("#account")
        page.click("#overall >> text=mode")
        page.wait_for_selector("#trend .ytick >> text=STOP")
