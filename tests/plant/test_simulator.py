import gzip
from datetime import UTC, datetime

import numpy as np
import pytest

from scripts.plant.model.birth import Birth
from scripts.simulator.link import Link, deliveries, transmit
from scripts.simulator.process import FAULTS, schedule, tags
from tests.plant.made import process


def test_the_schedule_is_the_stated_one():
    faults = schedule(240 * 200, np.random.default_rng(0))
    assert [fault.onset_row // 240 for fault in faults] == list(range(200))
    assert all(10 <= fault.onset_row % 240 <= 150 and 30 <= fault.clear_row - fault.onset_row <= 80 for fault in faults)
    assert {fault.fault for fault in faults} == set(FAULTS)


def test_the_link_loses_repeats_and_replays_at_its_rates():
    sent, row, replayed = np.array(list(deliveries(100_000, Link(), np.random.default_rng(0)))).T
    copies = np.bincount(row)
    assert (copies == 0).mean() == pytest.approx(0.004, abs=0.001)
    assert (copies == 2).mean() == pytest.approx(0.008, abs=0.001)
    assert replayed.mean() == pytest.approx(0.178, abs=0.02)
    assert ((sent > row) == replayed).all()


def test_the_pipeline_recovers_what_the_link_carried():
    start, values = datetime(2026, 1, 1, tzinfo=UTC), np.random.default_rng(0).uniform(0, 90, (200, 53)).round(3)
    birth = Birth(sample_interval_seconds=180, acceleration_factor=144, plant_epoch=start, tags=tags())
    link = Link(outage=0.02, outage_samples=(3, 5))
    lines = list(transmit(values, birth, "p", start, link, np.random.default_rng(1)))
    assert lines == list(transmit(values, birth, "p", start, link, np.random.default_rng(1)))
    grid = process(lines).grid
    for index, tag in enumerate(tags()):
        measured = ~grid[f"{tag.name}_filled"].to_numpy()
        assert (grid[tag.name].to_numpy()[measured] == values[: len(grid), index][measured]).all()


def test_simulate_writes_a_capture_and_never_replaces_it(folder):
    pytest.importorskip("tep_studio", reason="the `simulate` extra is not installed")
    arguments = ("simulate", "--config", "simulate_hours=8", "simulate_to=raw/stream-sim.ndjson.gz")
    folder.build(*arguments)
    capture = (folder / "raw/stream-sim.ndjson.gz").read_bytes()
    result = process([gzip.decompress(capture).decode()])
    assert result.plant.simulated
    assert result.grid["XMEAS_9_reactor_temperature"].median() == pytest.approx(121, abs=3)
    assert len(folder.read("raw/stream-sim.episodes.csv")) == 1
    assert "never replaces a capture" in folder.refusal(*arguments, "simulate_seed=2")
    assert (folder / "raw/stream-sim.ndjson.gz").read_bytes() == capture
