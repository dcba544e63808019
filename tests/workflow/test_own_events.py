"""Events and fleets through a whole build: what is rebuilt, and where their results go."""

import shutil

import openpyxl
import polars as pl
import pytest
from pyiceberg.table import StaticTable

import tagmill
from scripts.workflow.settings import MOST_EVENT_JOBS
from tests.folder import ROOT


@pytest.fixture
def works(folder):
    shutil.copytree(ROOT / "examples/works", folder.path, dirs_exist_ok=True)
    return folder


def test_the_results_reach_every_reader_and_go_with_their_setting(works):
    works.build("all", "lakehouse")
    trips = tagmill.events(works.path, "trip")
    assert trips[["asset", "label", "hours"]].values.tolist() == [
        ["INV2", "GRID", 3],
        ["INV2", "GRID", 1],
        ["INV5", "ISOLATION", 6.5],
    ]
    assert tagmill.load(works.path, "INV5/power", trips["start"][2], trips["end"][2], True).max().item() == 0
    assert tagmill.fleet(works.path, "roof")["asset"][0] == "INV4"
    assert str(tagmill.summary(works.path)["start"].dt.tz) == "Europe/Madrid"
    assert (
        tagmill.event_totals(works.path).query("event == 'trip' and period == 'whole' and by == 'all'")["hours"].item()
        == 10.5
    )
    with pytest.raises(KeyError, match="built with trip, batch"):
        tagmill.events(works.path, "trips")

    book = openpyxl.load_workbook(works / "results/review.xlsx")
    assert book.sheetnames[-6:-1] == ["Events", "Event trip", "Event batch", "Fleet roof", "About"]
    assert [cell.value for cell in book["Event trip"][4]][:6] == [
        "INV5",
        "ISOLATION",
        *(trips[end][2].tz_localize(None) for end in ("start", "end")),
        6.5,
        True,
    ]

    def delivered(name):
        path = works.read("results/lakehouse.csv").filter(table=f"tagmill.{name}")["metadata"].item()
        return pl.DataFrame(StaticTable.from_metadata(path).scan().to_arrow())

    assert delivered("events").filter(event="trip")["hours"].to_list() == trips["hours"].tolist()
    assert delivered("event_figures").filter(figure="lost")["value"].to_list() == trips["lost"].tolist()
    assert len(delivered("fleets")) == 6 and len(delivered("event_totals")) == len(works.read("results/events.csv"))

    reports = {"definitions", "overview", "report", "page", "workbook"}
    assert works.planned("--config", "events={trip: sun > 5}") == {"event_trip", "event_totals", *reports}
    assert works.planned("--config", "fleets={roof: {tags: '*/power'}}") == {"fleet:roof", *reports}
    works.write("config.yaml", "timezone: Europe/Madrid\n")
    mine = works.write("results/events/mine.csv", "a\n1\n")
    works.build("all", "lakehouse")
    mine.unlink()  # which is thus still there
    assert not [name for name in works.results() if "lakehouse" not in name and ("event" in name or "fleet" in name)]
    assert delivered("events").is_empty() and not (works / "kept").exists()


def test_a_mistake_stops_the_build_before_the_readings_are_worked_on(works):
    assert "the event `oops`: there is no tag `sunn`" in works.refusal("--config", "events={oops: sunn > 5}")
    assert not (works / "processed/segments.parquet").exists()


def test_many_names_share_jobs(works):
    many = ", ".join(f"over {limit}: sun > {limit}" for limit in range(100, 400, 10))
    started = works.jobs(works.build("results/events.csv", "--config", f"events={{{many}}}"))
    assert len([job for job in started if job.startswith("events_")]) <= MOST_EVENT_JOBS
    assert works.read("results/events.csv")["event"].n_unique() == len(list(works.path.glob("results/events/*"))) == 32
