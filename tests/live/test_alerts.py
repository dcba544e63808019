"""What `watch` finds in the readings and the episodes, with the clock in the test's hands."""

import numpy as np
import polars as pl
import pytest

from scripts.formats.files import read_csv
from scripts.live.alerts.disturbances import Horizon, KnownEpisodes, Sightings, news
from scripts.live.alerts.feed import for_alerts, in_results
from scripts.live.alerts.ledger import LOG
from scripts.live.alerts.tail import Tail
from scripts.plant.detect.episodes import EpisodeRow
from scripts.plant.model.contract import Column, Kind, Session
from scripts.plant.model.local_time import local
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import FOREVER
from scripts.units import SECOND
from scripts.workflow.settings import load
from tests.folder import ROOT
from tests.live.watched import noise, us
from tests.plant.test_mqtt import capture, read

PASSED, BACK = "Limit passed: a", "Recovered, within limits: a"


@pytest.mark.parametrize(("interval", "said"), [(0.1, "at least one a second"), (2, "one every 2 s")])
def test_a_silent_tags_usual_rate_is_told_truly(site, interval, said):
    site.tag("flow", np.arange(0, 40, interval))
    site.watch(120)
    assert site.ledger.state.alerts[0].text.endswith(f"It usually sends {said}.")


def test_a_silence_is_told_once_also_across_a_restart_and_so_is_its_end(site):
    site.tag("flow", [*range(40), *range(100, 200)], unit="l/s")
    assert site.watch(75) == [("Silent: flow", 60)]
    site.restart()
    assert site.watch(180) == [("Silent: flow", 60), ("Recovered, reporting again: flow", 105)]
    first = read_csv(LOG).row(0, named=True)
    assert first["message"].startswith("flow has sent no new reading since 2026-03-17 12:00:39 UTC, when it read")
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
    site.clock.seconds = 199
    site.restart()
    assert site.watch(270) == [("Silent: flow", 259)]


def test_a_frozen_sensor_is_stuck_until_it_moves(site):
    values = noise(range(300))
    values[100:200] = 47.11
    site.tag("level", range(300), values, unit="m")
    assert site.watch(285) == [("Stuck: level", 165), ("Recovered, moving again: level", 210)]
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
    assert site.watch(195) == [("Limit passed: double", 15)]
    site.sessions = [Session(scope="node", start_ms=0, end_ms=us(220) // 1000, ended_by="after a death")]
    assert [title for title, _ in site.watch(300)] == ["Limit passed: double", "Silent: node/x"]


def test_each_passed_limit_is_told_however_near_it_is_to_another(site):
    seconds = np.arange(120)
    site.tag("a", seconds, np.where(seconds < 28, 1, 9), high=5)
    site.tag("b", seconds, np.where(seconds < 29, 1, 9), high=5)
    site.tag("lab", [-7100, -3500, 100], [1, 1, 9], high=5)
    assert site.watch(105) == [(PASSED, 30), ("Limit passed: b", 45), ("Limit passed: lab", 105)]


STAMPS = {
    "one is ten minutes ahead": lambda seconds: np.where(seconds == 20, 620, seconds),
    "all are ahead": lambda seconds: seconds + 600,
    "set back a minute": lambda seconds: np.where(seconds < 90, seconds, seconds - 60),
    "set back to before the watch": lambda seconds: np.where(seconds < 40, seconds, seconds - 3600),
    "set back as it passes": lambda seconds: np.where(seconds < 100, seconds, seconds - 50),
    "all are a day behind": lambda seconds: seconds - 86_400,
    "they stand still": lambda seconds: np.minimum(seconds, -5),
}


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("stamps", STAMPS)
def test_no_wrong_clock_hides_a_limit(site, stamps, restarts):
    seconds = np.arange(-30, 200)
    values = noise(seconds) + 40 * ((seconds >= 100) & (seconds < 140))
    site.tag("a", STAMPS[stamps](seconds), values, arrivals=seconds, high=70, is_ordinary=True)
    for until in (60, 120, 195):
        told = site.watch(until, every=30, check_every=5)
        if restarts:
            site.restart()
    assert [title for title, _ in told] == [PASSED, BACK]
    assert "12:01:40 UTC" in site.ledger.state.alerts[0].text


@pytest.mark.parametrize("back", [600, 3600])
def test_nor_does_a_clock_that_is_set_back_here_too(site, back):
    seconds = np.arange(-30, 300)
    stamps, arrivals = np.where(seconds < 40, seconds, seconds - back), np.minimum(seconds, (seconds + 40) / 2)
    site.tag("a", stamps, noise(seconds) + 40 * ((seconds >= 100) & (seconds < 200)), arrivals, high=70)
    assert site.titles(165) == [PASSED, BACK]


def test_a_slow_tag_whose_clock_is_set_back_has_not_recovered_until_it_has(site):
    arrivals = np.arange(-600, 1500, 60)
    values = noise(arrivals) + 40 * ((arrivals >= 900) & (arrivals < 1200))
    site.tag("a", np.where(arrivals < 900, arrivals, arrivals - 630), values, arrivals, high=70)
    assert site.watch(1440, every=60) == [(PASSED, 900), (BACK, 1200)]


def test_a_jump_from_one_limit_past_the_other_tells_of_both(site):
    site.tag("a", range(90), np.repeat([100, 0, 50], 30) + noise(range(90), 0), low=20, high=70)
    assert site.watch(90) == [(PASSED, 15), (PASSED, 45), (BACK, 75), (BACK, 75)]
    assert read_csv(LOG)["kind"].to_list() == ["limit"] * 4 and "below its low" in read_csv(LOG)["message"][1]
    assert all("12:01:00" in message for message in read_csv(LOG)["message"][2:])


def test_a_calculated_tag_that_passes_a_limit_between_two_looks_is_told_once(site):
    seconds = np.arange(200)
    site.tag("b", seconds, noise(seconds) + 40 * ((seconds >= 70) & (seconds < 80)))
    site.tags.append(Column(name="a", column="a", label="a", formula="2 * b", high=140))
    site.watch(120, every=60)
    site.restart()
    assert site.titles(180, every=60) == [PASSED, BACK]


def test_a_tag_that_no_build_had_seen_is_judged_after_a_restart(site):
    seconds = np.arange(200)
    site.tag("b", seconds, is_ordinary=True)
    site.tag("a", seconds[65:], noise(seconds[65:]) + 40 * (seconds[65:] < 80), high=70, is_ordinary=True)
    new = site.tags.pop()
    site.watch(110, every=60, check_every=10)
    site.restart()
    site.tags.append(new)
    assert site.titles(170, every=60) == [PASSED, BACK]


def test_a_limit_that_was_passed_in_a_backlog_is_told_and_ends_no_other(site):
    seconds = np.arange(200)
    is_late = (seconds >= 20) & (seconds < 40)
    values = noise(seconds) + 40 * (((seconds >= 25) & (seconds < 30)) | (seconds >= 60))
    site.tag("a", seconds, values, arrivals=np.where(is_late, 100.5, seconds), high=70)
    assert site.watch(195) == [(PASSED, 75), (PASSED, 105), (BACK, 105)]
    assert [alert.recovers for alert in site.ledger.state.alerts] == [None, None, 2]
    assert "12:00:25 UTC" in site.ledger.state.alerts[1].text


def test_a_limit_that_is_set_or_dropped_meanwhile_tells_only_how_the_tag_stands(site):
    seconds = np.arange(200)
    site.tag("a", seconds, noise(seconds) + 40 * (seconds % 20 < 10) + 80 * (seconds > 70))
    for until, high in ((90, None), (120, 70), (150, None)):
        site.tags[0] = site.tags[0].model_copy(update={"high": high})
        told = site.watch(until)
    assert told == [(PASSED, 105), (BACK, 135)]


def test_a_reading_out_of_range_is_told_with_its_value_and_passes_its_limit(site):
    seconds = np.arange(200)
    is_out = (seconds >= 40) & (seconds < 100)
    reasons = np.where(is_out, "out of range", None)
    site.tag("a", seconds, np.where(is_out, 110, noise(seconds)), reasons=reasons, high=90, unit="%")
    assert site.titles(195) == ["Bad readings: a", PASSED, BACK, "Recovered, good readings again: a"]
    assert [alert.text for alert in site.ledger.state.alerts[:2]] == [
        "a began to send bad readings at 2026-03-17 12:00:40 UTC, and read 110 % (out of range).",
        "a went above its high limit of 90 % at 2026-03-17 12:00:40 UTC, and read 110 % (out of range).",
    ]


def test_bad_readings_end_no_limit_and_a_few_are_no_alert(site):
    seconds = np.arange(200)
    reasons = np.where((seconds >= 100) | (seconds % 10 < 2), "bad status", None)
    site.tag(
        "a", seconds, np.where((seconds >= 50) & (seconds < 100), 95, 50) + noise(seconds, 0), None, reasons, high=90
    )
    assert site.titles(195) == [PASSED, "Bad readings: a"]
    assert site.ledger.state.alerts[1].text.endswith("(bad status: BadSensorFailure).")


def episode(start, end, confidence="high", tag="flow"):
    times = [local(us(each), "UTC") for each in (start, end)]
    said = (tag, "flow fell from 9 to 4", None, "one sensor", None, False, None, None)
    return EpisodeRow(f"E{start}", 0, *times, True, "recovery", confidence, 9.0, *said), (tag,)


def test_an_episode_is_told_once_though_its_onset_shifts_and_another_tags_is_told_too():
    sightings, still_open = Sightings(), set()

    def look(now, *episodes):
        nonlocal sightings
        horizon = Horizon(us(0), us(now - 60), us(now), SECOND)
        changes, sightings = news(episodes, horizon, KnownEpisodes(sightings, still_open, {"frozen"}), "UTC")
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
    tail = Tail(built.plant, pl.read_parquet(built.topics_file), load({}, ROOT))
    landed = pl.concat(for_alerts(tail.readings(part), built.plant) for part in [[], *([each] for each in lines)])
    parts = in_results(TidyRecord(built.files["tidy"]), 0, FOREVER // 100)
    from_the_build = pl.concat(for_alerts(part, built.plant) for part in parts)
    assert landed.sort("arrival_us", "tag").equals(from_the_build.sort("arrival_us", "tag"))
    assert {"new", "t/a/pump"} <= set(landed["tag"])
    assert landed.filter(fault="out of range").select("tag", "value").rows() == [("t/a/flow", 900)]


def test_a_states_new_word_is_neither_silence_nor_a_bad_reading():
    lines = capture(lambda row, flow: {"pump": "ON" if row < 8 else "FAULT"})
    built = read(lines[:8])
    tail = Tail(built.plant, pl.read_parquet(built.topics_file), load({}, ROOT))
    landed = for_alerts(tail.readings(lines[8:]), built.plant)
    assert landed.select("fault", "is_believed").rows() == [(None, False)] * len(lines[8:])
