"""The report for a manager."""

import zipfile
from datetime import datetime

import openpyxl
import pytest

from scripts.plant.model.local_time import when_clocks_show
from scripts.plant.model.timeline import Span
from scripts.plant.report.comparing import Compared, last_two, name_of, period_before
from scripts.plant.report.figure_table import FigureRow
from scripts.plant.report.key_figures import Value
from scripts.reporting.document import Cause, DocumentTable
from scripts.reporting.prose import shortened
from tests.plant.made import birth, sample
from tests.plant.reports import valid_report
from tests.plant.site import DAY, MARCH, export, noise, reviewed

ZONE = "Europe/Oslo"


def span(start, end):
    return Span(*(when_clocks_show(datetime.fromisoformat(edge), ZONE) for edge in (start, end)))


@pytest.mark.parametrize(
    ("start", "end", "is_set", "names"),
    [
        ("2026-03-01", "2026-04-01", True, ["February 2026", "March 2026"]),
        ("2026-01-01", "2026-04-01", True, ["October–December 2025", "January–March 2026"]),
        ("2026-01-01", "2027-01-01", True, ["2025", "2026"]),
        ("2026-03-30", "2026-04-06", True, ["23–29 March 2026", "30 March to 5 April 2026"]),
        (
            "2026-03-02 06:00",
            "2026-03-02 14:00",
            True,
            ["2026-03-01 22:00 to 2026-03-02 06:00", "2026-03-02 06:00 to 14:00"],
        ),
        ("2026-01-01 00:15", "2026-02-28 23:50", False, ["January 2026", "February 2026"]),
        ("2026-01-15", "2026-03-18", False, ["2–8 March 2026", "9–15 March 2026"]),
        ("2026-03-03 12:00", "2026-03-06 09:00", False, ["4 March 2026", "5 March 2026"]),
        ("2026-03-03 12:00", "2026-03-05 09:00", False, []),
    ],
)
def test_the_periods_that_are_compared(start, end, is_set, names):
    first = period_before(span(start, end), ZONE) if is_set else next(last_two(span(start, end), ZONE), None)
    assert [name_of(each, ZONE) for each in (first.spans if first else [])] == names


@pytest.mark.parametrize(
    ("unit", "is_a_total", "before", "latest", "change"),
    [
        ("kWh", True, (280, 100), (310, 99), "+10.7% (0.0% for equal time)"),
        ("kWh", True, (280, 100), (279, 90, 0.9), "−0.4% (0.0% for equal time)"),
        ("kWh", True, (280, 85, 0.85), (310, 100), "not comparable"),
        ("kWh", True, (-5, 100), (10, 100), "+15.00 kWh"),
        ("°C", False, (1, 90), (-1, 100), "−2.000 °C"),
        ("%", False, (50, 100), (55, 100), "+5.00 points"),
        ("°C", False, (None, 0), (3, 100), ""),
    ],
)
def test_a_change_is_given_only_where_it_means_something(unit, is_a_total, before, latest, change):
    months = Compared(span("2026-06-01", "2026-06-29"), span("2026-07-01", "2026-08-01"))
    assert FigureRow("", unit, is_a_total, Value(*latest), [Value(*before), Value(*latest)]).change(months) == change


def test_a_pareto_keeps_all_the_hours():
    table = DocumentTable.pareto("", [Cause(f"fault {hours}", hours, 1) for hours in (1, 2, 3, 4, 10, 30, 50)])
    assert [[cell.text for cell in row] for row in table.rows[::5]] == [
        ["fault 50", "50.0", "1", "50%", "50%"],
        ["2 others", "3.0", "2", "3%", "100%"],
    ]


@pytest.mark.parametrize("pattern", ["{}" + "x" * 60, "x" * 60 + "{}", "x" * 30 + "{}" + "y" * 30])
def test_names_that_are_cut_still_differ(pattern):
    names = shortened([pattern.format(each) for each in ("A1", "A2", "B1")], 20)
    assert [own in name for own, name in zip(("A1", "A2", "B1"), names, strict=True)] == [True] * 3
    assert max(map(len, names)) <= 20


@pytest.fixture
def two_months(folder):
    """February at 10 kW, and March at 20 with two stops and a hole."""
    february, march = 28 * DAY, 31 * DAY
    mode = ["RUN"] * (february + 100) + ["JAM"] * 12 + ["RUN"] * 100 + ["a!B1"] * 6 + ["RUN"] * (march - 218)
    columns = {"A/power": [10] * february + [20] * march, "B/power": noise(february + march), "mode": mode}
    folder.write("raw/historian/log.csv", export(MARCH.replace(month=2), without=range(6000, 6021), **columns))
    folder.write("raw/tags.csv", "tag,unit,kind\n*/power,kW,measurement\nmode,,state\n")
    folder.write(
        "config.yaml", "period: 2026-03\nfill_continuous: hold\nrunning_when: mode = 'RUN'\nsite_name: =Mill <b>\n"
    )
    return folder


def test_a_month_against_the_one_before(two_months):
    two_months.build("--config", 'key_figures={Energy: total(A/power), Both: "total(*/power)", Peak: max(B/power)}')
    report = valid_report(two_months)
    assert report.startswith("# \\=Mill &lt;b&gt;: March 2026\n")
    assert (
        f"| Energy | kWh | {20 * (744 - 3 - 3.5):,.0f} | {10 * 672:,} | +119.5% (+99.2% for equal time) |" in report
    ), report
    assert "| Both | kWh | 51,62" in report and "| Peak | kW | 50.50 | 50.50 | 0.00 kW |" in report
    assert "ran for 737.5 and stood for 3, in 2 stops" in report and "For 3.5 hours there are no data" in report
    assert "An outage, with no data, lasted 210 min, from 2026-03-14 16:00." in report
    assert "| JAM | 2.00 | 1 | 67% | 67% |\n| a\\!B1 | 1.00 | 1 | 33% | 100% |" in report

    book = openpyxl.load_workbook(two_months / "results/review.xlsx")
    rows = {row[0].value: row for row in book.active.iter_rows()}
    assert book.active.title == "Report" and [cell.value for cell in rows["Energy"][2:4]] == [14750, 6720]
    assert {rows[text][0].data_type for text in ("=Mill <b>: March 2026", "a!B1")} == {"s"}
    assert sum(row[1].value or 0 for row in book["Chart data"].iter_rows(min_row=2)) == pytest.approx(14750)
    assert sum("charts/chart" in name for name in zipfile.ZipFile(two_months / "results/review.xlsx").namelist()) == 3
    assert two_months.planned("--config", "key_figures=B/power") == {"overview", "report", "page", "workbook"}


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ("total(A/powr)", "A/power"),
        ("sum(A/power)", "Write one of total, mean, min, max, sd around a tag"),
        ("mode", "is of the kind state, which has no mean"),
        ("max(mode)", "Name another tag"),
        ("sd(*/power)", "Name one tag"),
    ],
)
def test_a_key_figure_that_means_nothing_is_refused(two_months, figure, words):
    said = two_months.refusal("REPORT.md", "--config", f"key_figures={figure}")
    assert "`key_figures`" in said and words in said


def test_one_dead_tag_is_no_outage_and_hides_none():
    gone = [None] * (2 * DAY - 20)
    review = reviewed(export(without=range(100, 120), a=noise(2 * DAY), b=[*noise(20), *gone])).review
    assert (review["outages"], review["longest_outage"]["minutes"]) == (1, 200)
    assert review["coverage_pct"] == pytest.approx(100 * (268 + 20) / 288 / 2)


@pytest.mark.parametrize("detector", ["auto", "window_score"])
def test_a_quiet_stream_names_its_highest_score(folder, detector):
    lines = [
        sample(minute, level=level, purity=other)
        for minute, (level, other) in enumerate(zip(noise(600), noise(607)[7:], strict=True))
    ]
    folder.write("raw/stream-a.ndjson", [birth(tags=[{"name": "level"}, {"name": "purity"}]), *lines])
    folder.build("REPORT.md", "--config", f"detector={detector}")
    top = (
        folder.read("processed/scores.parquet")
        .drop_nulls("score")
        .sort("score", descending=True, maintain_order=True)[0]
    )
    said = valid_report(folder).partition("None found. ")[2]
    assert said.startswith(
        f"The highest score was {round(top['score'].item(), 2):g}, at {top['event_time'].item():%F %R} UTC, when "
    )
    assert "level and purity stood out most" in said or "purity and level stood out most" in said


def test_a_month_in_progress_and_one_yet_to_come(two_months):
    two_months.build("REPORT.md", "--config", "period=[2026-02-01, 2026-05-01]")
    assert "no data for the period before. The change compares the last whole month" in valid_report(two_months)
    two_months.build("REPORT.md", "--config", "period=2026-04")
    assert "There are no data in this period." in (report := valid_report(two_months)) and "before" not in report
    two_months.build("REPORT.md", "--config", "period=[2026-03-01 17:00, 2026-04-01]")
    assert (
        "| JAM | 1.67 | 0 |" in (report := valid_report(two_months)) and "A stop had begun before the period" in report
    )
