"""What `watch` finds in a build's results, with the clock in the test's hands."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from scripts.formats.files import UTC_TIME, read_csv
from scripts.formats.parquet import parts_to
from scripts.live.alerts import ledger as ledger_module
from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.disturbances import Horizon, Known, Sightings, news
from scripts.live.alerts.ledger import LOG, Ledger
from scripts.live.alerts.results import OF_SENSORS
from scripts.live.alerts.sensors import Refresh, Sensors
from scripts.live.alerts.tail import Tail
from scripts.plant.detect.episodes import EpisodeRow
from scripts.plant.model.contract import Column, Contract, Kind, Regime, Session, TableNotes
from scripts.plant.model.local_time import local
from scripts.units import SECOND
from scripts.workflow.auto import JSON_STREAM
from scripts.workflow.settings import load
from tests.folder import ROOT
from tests.plant.test_mqtt import capture, read

NOON = 1_773_748_800  # 2026-03-17 12:00 UTC, when the watch first starts. Other times are seconds from then.
TIDY = pl.Schema({"tag": pl.String(), "value": pl.Float64(), "event_time": UTC_TIME, "received_at": UTC_TIME})


def us(seconds):
    return round((NOON + seconds) * SECOND)


def noise(times, level=50, seed=0):
    return np.random.default_rng(seed).normal(level, 1, len(times))


class Site:
    def __init__(self, monkeypatch):
        self.now, self.tags, self.parts, self.sessions, self.running_when = 0, [], [], [], None
        monkeypatch.setattr(ledger_module, "now_us", lambda: us(self.now))
        self.restart()

    def restart(self):
        self.ledger, self.sensors, self.listening_since = Ledger(), Sensors(), self.now
        self.ledger.begin([])

    def tag(self, name, times, values=None, arrivals=None, **described):
        self.tags.append(Column(name=name, column=name, label=name, **described))
        values, arrivals = noise(times) if values is None else values, times if arrivals is None else arrivals
        columns = [[name] * len(times), np.array(values, float), list(map(us, times)), list(map(us, arrivals))]
        self.parts.append(pl.DataFrame(columns, TIDY.names(), orient="col").cast(TIDY))

    def watch(self, until, every=15):
        """Gives all the alerts so far."""
        plant = Contract(
            **{"plant": "", "simulated": False, "sources": ["mqtt"], "origins": [], "suited": JSON_STREAM},
            tags=self.tags,
            sessions=self.sessions,
            regimes=[Regime(epoch=None, acceleration=1, interval_seconds=1, units={}, births=[])],
            table_notes=TableNotes(unknown_columns=[], unknown_tags=[], relabelled=[]),
        )
        review = SimpleNamespace(timezone="UTC", running_when=self.running_when)
        everything, state = pl.concat(self.parts), self.ledger.state
        for self.now in range(self.now + every, until + 1, every):  # noqa: B020
            with parts_to("tidy", TIDY) as add:
                add(everything.filter(pl.col("received_at").dt.epoch("us") <= us(self.now)))
            refresh = Refresh(us(self.now), us(self.listening_since), state.watching_since_us, state.judged_until_us, 0)
            self.sensors.read("tidy", plant, refresh)
            known = {problem: self.ledger.open_subjects(problem) for problem in OF_SENSORS}
            changes = self.sensors.changes(plant, refresh, review, known, followed=False)
            self.ledger.enter(changes, judged_until_us=us(self.now))
        return [(alert.title, alert.raised_us // SECOND - NOON) for alert in state.alerts]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)
    return Site(monkeypatch)


def test_a_silence_is_told_once_also_across_a_restart_and_so_is_its_end(site):
    site.tag("flow", [*range(40), *range(100, 200)], unit="l/s")
    assert site.watch(75) == [("Silent: flow", 60)]
    site.restart()
    assert site.watch(180) == [("Silent: flow", 60), ("Recovered, reporting again: flow", 105)]
    first = read_csv(LOG).row(0, named=True)
    assert first["message"].startswith("flow has had no good reading since 2026-03-17 12:00:39 UTC, when it read")
    assert read_csv(LOG)["time"][1] == local(us(100), "UTC")
    assert read_csv(LOG).select("state", "recovers").rows() == [("raised", None), ("recovered", 1)]


def test_a_hundred_tags_that_fail_together_are_one_alert_whatever_their_pace(site):
    for number in range(100):
        step = [1, 5, 20][number % 3]
        site.tag(f"t{number}", [*range(-300, 40, step), *range(200, 300 if number else 200, step)])
    assert [title for title, _ in site.watch(285, every=30)] == [
        "Silent: 67 tags",
        "Recovered, reporting again: 99 tags",
    ]
    raised, recovered = site.ledger.state.alerts
    assert len(raised.tags) == 100 and recovered.text.endswith("Not yet: t0.")


def test_healthy_sensors_and_old_history_raise_nothing(site):
    rng, seconds = np.random.default_rng(0), np.arange(0, 3000.0)
    site.tag("noisy", seconds + rng.uniform(0, 0.4, len(seconds)), high=53)
    site.tag("lossy", seconds[rng.random(len(seconds)) < 0.7])
    site.tag("irregular", rng.exponential(8, 500).cumsum())
    site.tag("coarse", seconds, (20 + 3 * np.sin(seconds / 200) + rng.normal(0, 0.02, len(seconds))).round(1))
    site.tag("batched", seconds, arrivals=(seconds // 60 + 1) * 60)
    site.tag("stops", seconds, np.where(seconds < 500, noise(seconds), 0))
    site.tag("setpoint", seconds, np.where(seconds < 500, noise(seconds), 7))
    site.tag("door", [10, 12, 40, 900], [0, 1, 0, 1], kind=Kind.STATE)
    site.tag("gone long ago", seconds - 9000, noise(seconds, 80), high=60)
    site.tag("replayed", seconds[:100] - 9000, noise(seconds[:100], 80), arrivals=[100] * 100, high=60)
    site.tag("all the time", range(-4000, 3000, 5))
    site.tag("nightly", [each for each in range(-4000, 3000) if each % 1000 < 600])
    assert site.watch(2940, every=60) == []


def test_the_collectors_own_absences_are_no_habit_and_no_silence(site):
    site.tag("flow", [*(each for each in range(-5000, 0) if each % 1000 < 100), *range(20), *range(200, 230)])
    assert site.watch(15) == []
    site.now = 199
    site.restart()
    assert site.watch(270) == [("Silent: flow", 259)]


def test_a_frozen_sensor_is_stuck_until_it_moves(site):
    values = noise(range(300))
    values[100:200] = 47.11
    site.tag("level", range(300), values, unit="m")
    assert site.watch(285) == [("Stuck: level", 120), ("Recovered, moving again: level", 210)]
    assert site.ledger.state.alerts[0].text.startswith("level has been stuck at 47.11 m since 2026-03-17 12:01:40 UTC")


def test_a_limit_is_told_once_however_it_chatters_and_also_between_two_refreshes(site):
    values = noise(range(900))
    values[61:66] += 20
    values[200:600] += 10
    site.tag("pressure", range(900), values, high=60, low=0)
    passed, back = "Limit passed: pressure", "Recovered, within limits: pressure"
    assert [title for title, _ in site.watch(840, every=60)] == [passed, back, passed, back]
    assert "went above its high limit of 60 at 2026-03-17 12:01:01 UTC" in site.ledger.state.alerts[0].text


def test_a_stopped_plant_raises_nothing_but_a_calculated_limit_and_a_dead_node_do(site):
    seconds = np.arange(400)
    site.tag("power", seconds, np.where((seconds > 50) & (seconds < 200), 0, noise(seconds)), low=10)
    site.tag("flow", [*range(50), *range(200, 400)])
    site.tag("node/x", [5], reported_by="node", is_stepped=True)
    site.tags.append(Column(name="double", column="double", label="double", formula="2 * power", high=60))
    site.running_when = "power > 0"
    assert site.watch(195) == [("Limit passed: double", 45)]
    site.sessions = [Session(scope="node", start_ms=0, end_ms=us(220) // 1000, ended_by="after a death")]
    assert [title for title, _ in site.watch(300)] == ["Limit passed: double", "Silent: node/x"]


def test_a_limit_that_returns_has_not_recovered_and_a_slow_tags_is_told_by_itself(site):
    seconds = np.arange(120)
    site.tag("a", seconds, np.where((seconds < 20) | ((seconds > 30) & (seconds < 36)), 1, 9), high=5)
    site.tag("b", seconds, np.where(seconds < 20, 1, 9), high=5)
    site.tag("lab", [-7100, -3500, 100], [1, 1, 9], high=5)
    assert site.watch(105) == [("Limit passed: a and b", 30), ("Limit passed: lab", 105)]


def test_what_was_owed_to_a_wrong_url_goes_to_the_mended_one(site):
    site.ledger.begin(["wrong", "right"])
    site.ledger.enter([Change.beginning(Problem.BROKER, 0, "=lost"), Change.beginning(Problem.BUILD, 0, "fails")])
    site.ledger.delivered(site.ledger.owed_to("right")[0], "right")
    (ledger := Ledger()).begin(["mended", "right"])
    assert [alert.owed_to for alert in ledger.state.alerts] == [["mended"], ["right", "mended"]]
    assert read_csv(LOG)["delivery"].to_list() == ["waiting"] * 2 and "'=lost" in LOG.read_text()


def test_nothing_is_sent_that_could_not_be_saved(site):
    site.ledger.begin(["url"])
    shutil.rmtree("results")
    Path("results").touch()
    site.ledger.enter([Change.beginning(Problem.BUILD, 0, "fails")])
    assert site.ledger.owed_to("url") == []
    Path("results").unlink()
    assert len(site.ledger.owed_to("url")) == len(Ledger().state.alerts) == 1


def episode(start, end, confidence="high", tag="flow"):
    times = [local(us(each), "UTC") for each in (start, end)]
    said = (tag, "flow fell from 9 to 4", "one sensor", None, False, None, None)
    return EpisodeRow(f"E{start}", 0, *times, True, "recovery", confidence, 9.0, *said), (tag,)


def test_an_episode_is_told_once_though_its_onset_shifts_and_another_tags_is_told_too():
    sightings, still_open = Sightings(), set()

    def look(now, *episodes):
        nonlocal sightings
        horizon = Horizon(us(0), us(now - 60), us(now), SECOND)
        changes, sightings = news(episodes, horizon, Known(sightings, still_open, {"frozen"}), "UTC")
        for change in changes:
            (still_open.add if change.is_beginning else still_open.remove)(change.subject)
        return [change.subject + "-+"[change.is_beginning] for change in changes]

    old, doubtful, frozen = episode(-500, 50), episode(10, 20, "low"), episode(25, 60, tag="frozen")
    assert look(60, old, doubtful, frozen) == []
    assert look(180, episode(150, 179)) == ["E150+"]
    assert look(240, episode(147, 239)) == []
    assert look(300, episode(148, 250), episode(280, 283, "medium")) == ["E150-"]
    assert look(360, episode(100, 110), episode(148, 250), episode(281, 290, "medium")) == ["E281+", "E281-"]
    assert look(420, episode(281, 290), episode(295, 419, tag="level")) == ["E295+"]


def test_the_tail_gives_the_readings_that_a_build_would():
    def payload(row, flow):
        fields = {
            "flow": 900 if row == 4 else flow,
            "pump": ["RUN", "Stop"][row // 6],
            "fresh": row if row > 10 else None,
        }
        return {"loop": "ab"[row % 2], "quality": "Bad" if row == 7 else "Good", **fields}

    lines, table = capture(payload), "tag,max,formerly\nt/a/flow,100,\nnew,,t/b/flow\n"
    built = read(lines, tag_table=table)
    tail, columns = Tail(built.plant, built.topics_file, load({}, ROOT)), ["event_time", "tag", "value"]
    one_by_one = pl.concat(tail.readings(part) for part in [[], *([each] for each in lines)])
    assert sorted(one_by_one.select(columns).rows()) == sorted(built.tidy.select(columns).rows())
    assert {"new", "t/a/pump"} <= set(one_by_one["tag"])
