import gzip
import json
import os
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.errors import Refusal
from scripts.formats.files import read_csv
from scripts.plant.model.birth import Birth
from scripts.simulator.link import LossyLink, deliveries, transmit
from scripts.simulator.process import FAULTS, schedule, tags
from scripts.simulator.saving import EPOCH
from scripts.simulator.steps import simulate
from tests.plant.made import process, settings


def test_the_schedule_is_the_stated_one():
    faults = schedule(240 * 200, np.random.default_rng(0))
    assert [fault.onset_row // 240 for fault in faults] == list(range(200))
    assert all(10 <= fault.onset_row % 240 <= 150 and 30 <= fault.clear_row - fault.onset_row <= 80 for fault in faults)
    assert {fault.fault for fault in faults} == set(FAULTS)


def test_the_link_loses_repeats_and_replays_at_its_rates():
    sent, row, replayed = np.array(list(deliveries(100_000, LossyLink(), np.random.default_rng(0)))).T
    copies = np.bincount(row)
    assert (copies == 0).mean() == pytest.approx(0.004, abs=0.001)
    assert (copies == 2).mean() == pytest.approx(0.008, abs=0.001)
    assert replayed.mean() == pytest.approx(0.178, abs=0.02)
    assert ((sent > row) == replayed).all()


def test_the_pipeline_recovers_what_the_link_carried():
    start, values = datetime(2026, 1, 1, tzinfo=UTC), np.random.default_rng(0).uniform(0, 90, (200, 53)).round(3)
    birth = Birth(sample_interval_seconds=180, acceleration_factor=144, plant_epoch=start, tags=tags())
    link = LossyLink(outage=0.02, outage_samples=(3, 5))
    lines = list(transmit(values, birth, "p", start, link, np.random.default_rng(1)))
    assert lines == list(transmit(values, birth, "p", start, link, np.random.default_rng(1)))
    # What the capture itself says arrived Good, whatever the pipeline makes of it.
    good = {
        (metric["name"], (datetime.fromisoformat(metric["sourceTimestamp"]) - start) // timedelta(seconds=180))
        for line in lines[1:]
        for metric in json.loads(line)["payload"]["metrics"]
        if metric["statusCode"] == "Good"
    }
    grid = process(lines).grid
    measured = {
        (tag.name, row): value
        for tag in tags()
        for row, (value, filled) in enumerate(grid[tag.name, f"{tag.name}_filled"].rows())
        if value is not None and not filled
    }
    column = {tag.name: index for index, tag in enumerate(tags())}
    assert (len(grid), len(measured)) == (200, 8348)
    assert measured == {(name, row): values[row, column[name]] for name, row in good}


def run_simulate(capture, **changes):
    chosen = settings(simulate_to=str(capture), simulate_hours=24) | changes
    simulate.main(SimpleNamespace(params=SimpleNamespace(settings=chosen)))


@pytest.fixture
def stand_in(monkeypatch):
    """In place of tep-studio, a plant whose every tag reads the sum of its active faults' numbers."""

    class Plant:
        trips_after = 10**6  # samples, the warm-up's 480 among them

        def __init__(self, horizon, control_interval):
            self.hours = np.arange(0, round(horizon / control_interval) + 1) * control_interval

        def run(self, seed, disturbance_schedule, record_every):
            hours = self.hours[::record_every][: self.trips_after]
            readings = [sum(np.flatnonzero(disturbance_schedule(hour)) + 1.0) for hour in hours]
            steps = [SimpleNamespace(measurements=[each] * 41, implemented_action=[each] * 12) for each in readings]
            return SimpleNamespace(results=steps)

    monkeypatch.setitem(sys.modules, "tep_studio.control.runner", SimpleNamespace(ClosedLoopSimulation=Plant))
    return Plant


@pytest.mark.parametrize(("name", "unpack"), [("stream-a.ndjson", bytes), ("stream-a.ndjson.gz", gzip.decompress)])
def test_the_episodes_file_says_when_the_captures_faults_were_active(tmp_path, stand_in, name, unpack):
    run_simulate(tmp_path / name)
    assert {path.name for path in tmp_path.iterdir()} == {name, "stream-a.episodes.csv"}
    result = process([unpack((tmp_path / name).read_bytes()).decode()])
    episodes = read_csv(tmp_path / "stream-a.episodes.csv")
    assert result.plant.simulated and len(episodes) == 2
    readings = result.tidy.filter(tag="XMEAS_9_reactor_temperature")
    assert len(readings) == 466
    assert readings["value"].to_list() == [
        sum(fault for fault, onset, clear in episodes["fault", "onset", "clear"].rows() if onset <= time < clear)
        for time in readings["event_time"]
    ]
    for edge in ("onset", "clear"):
        assert episodes[edge].to_list() == [EPOCH + row * timedelta(seconds=180) for row in episodes[f"{edge}_row"]]


def test_the_seed_decides_the_capture_and_disturbances_can_be_left_out(tmp_path, stand_in):
    runs = {"first": {}, "again": {}, "other": {"simulate_seed": 99}, "quiet": {"simulate_disturbances": False}}
    for name, changes in runs.items():
        run_simulate(tmp_path / name / "s.ndjson.gz", simulate_hours=12, **changes)
    first, again, other, _ = ((tmp_path / name / "s.ndjson.gz").read_bytes() for name in runs)
    assert first == again != other
    assert [len(read_csv(tmp_path / name / "s.episodes.csv")) for name in runs] == [1, 1, 1, 0]


def test_a_trip_ends_the_capture_and_its_episodes(tmp_path, stand_in, capfd):
    stand_in.trips_after = 480 + 200
    run_simulate(tmp_path / "s.ndjson")
    assert "tripped after 10 h" in capfd.readouterr().err
    assert len(read_csv(tmp_path / "s.episodes.csv")) == 1


@pytest.mark.parametrize("there", ["stream-a.ndjson", "stream-a.episodes.csv", "stream-real.ndjson"])
def test_simulate_never_replaces_a_capture_or_joins_one(tmp_path, stand_in, there):
    (tmp_path / there).write_text("mine")
    with pytest.raises(Refusal, match=f"{there} exists, and a simulation never replaces a capture"):
        run_simulate(tmp_path / "stream-a.ndjson")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {there: "mine"}


def test_without_its_extra_the_rule_says_how_to_get_it(whole, tmp_path, monkeypatch):
    (tmp_path / "tep_studio.py").write_text("raise ImportError")  # hides it where it is installed
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "uv run --extra simulate snakemake simulate" in whole.refusal("simulate")
    assert list((whole / "raw").iterdir()) == []


def test_tep_studios_plant_runs_at_its_operating_point(folder):
    pytest.importorskip("tep_studio", reason="the `simulate` extra is not installed")
    arguments = ("simulate", "--config", "simulate_hours=8", "simulate_to=raw/stream-sim.ndjson.gz")
    folder.build(*arguments)
    capture = (folder / "raw/stream-sim.ndjson.gz").read_bytes()
    result = process([gzip.decompress(capture).decode()])
    assert result.plant.simulated
    assert result.grid["XMEAS_9_reactor_temperature"].median() == pytest.approx(121, abs=3)
    assert len(folder.read("raw/stream-sim.episodes.csv")) == 1
