"""The example, users' input, and input that cannot be built."""

import gzip
from pathlib import Path

import pytest

from tests.folder import ROOT
from tests.plant.made import birth, message, metric, sample, steady


def test_the_example_gives_the_committed_report_and_gives_way_to_a_capture(folder):
    assert "uses the simulated example" in folder.build()
    assert folder.read("REPORT.md") == (ROOT / "REPORT.md").read_text()
    assert "Example" in folder.read("REPORT.md").splitlines()[0]

    folder.write("raw/stream-one reading.ndjson.gz", gzip.compress((birth() + sample(0, flow=1)).encode()))
    assert "simulated example" not in folder.build()
    assert folder.read("results/counts.json")["readings"] == 1
    report = folder.read("REPORT.md")
    assert report.startswith("# Plant report: tank\n")
    for claim in ["Too short to tell", "No message was replayed", "No reading came late", "the unit of Feed flow"]:
        assert claim in report


def test_users_text_stays_text(folder):
    name, description = "=1+1", "<img src=x> [a](http://b) *c*\n## d"
    tags = [{"name": name, "description": description, "unit": "|"}]
    lines = [message(minute, metric(name, minute % 2 + 50 * (300 <= minute < 360), minute)) for minute in range(600)]
    folder.write("raw/stream-a.ndjson", [birth(tags=tags), *lines])
    folder.build()
    assert r"&lt;img src=x&gt; \[a\](http\://b) \*c\* \#\# d rose" in folder.read("REPORT.md")
    for table in ("windows", "disturbances", "disturbance_tags", "gate", "clocks"):
        text = (folder / f"results/{table}.csv").read_text()
        assert ",'=1+1" in text and ",=" not in text


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("stream-a.ndjson", [], "the capture is empty"),
        ("stream-a.ndjson", steady(0, 3), "no birth message"),
        ("stream-a.ndjson", [birth()], "a birth but no telemetry"),
        ("stream-a.ndjson", [birth(tags=[]), *steady(0, 3)], "line 1: the birth is unusable (tags"),
        ("stream-a.ndjson", ["time,level\n"], "no line is a message (line 1: not JSON"),
        (
            "stream-a.ndjson",
            [birth(), sample(0, level=999)],
            "all 1 readings were quarantined, 1 of them as `out of range`",
        ),
        ("stream-a.ndjson.gz", [birth()], "cannot be read"),
        ("capture.ndjson", [birth()], "a capture is named stream-"),
    ],
    ids=range(8),
)
def test_unusable_input_is_named_with_its_cause(folder, name, lines, cause):
    folder.write(f"raw/{name}", lines)
    text = folder.refusal()
    assert name in text and cause in text
    assert {Path(path).stem for path in folder.results()} <= {"explain", "exports", "topics", "contract"}


def test_a_misspelt_setting_stops_even_a_dry_run(folder):
    assert "Did you mean `window_minutes`?" in folder.refusal("-n", "--config", "window_minute=5")
