"""The watch tells of its own failures, and works round them."""

import errno
import time
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.live import builds
from scripts.live.alerts.ledger import Ledger
from scripts.live.builds import BuildOutcome, BuildStatus, cause_of
from scripts.live.clock import Clock
from tests.live.watched import Phone, Watched, noise

pytestmark = pytest.mark.usefixtures("in_a_folder")


def passing_a_limit(site):
    seconds = np.arange(-30, 400)
    site.tag("a", seconds, noise(seconds) + 40 * ((seconds >= 100) & (seconds < 200)), high=70, is_ordinary=True)
    site.tag("b", seconds[:130], is_ordinary=True)
    site.watch(60, every=60, check_every=10)


def test_checks_that_keep_failing_are_an_alert_and_builds_take_over(site):
    passing_a_limit(site)
    site.checks_fail = True
    assert site.watch(150, every=60, check_every=10) == [
        ("Checks failing", 80),
        ("Silent: b", 120),
        ("Limit passed: a", 120),
    ]
    assert site.ledger.state.alerts[0].text.startswith("ValueError: no such column.")
    site.checks_fail = False
    told = site.watch(300, every=60, check_every=10)
    assert told[3:] == [("Recovered, checking again", 160), ("Recovered, within limits: a", 210)]


def test_builds_that_keep_failing_are_an_alert_with_their_cause_and_the_checks_go_on(site):
    passing_a_limit(site)
    site.outcome = BuildOutcome(BuildStatus.FAILED, "raw/tags.csv: it has no header.")
    assert site.titles(190, every=60, check_every=10) == ["Limit passed: a", "Silent: b", "Build failing"]
    assert site.ledger.state.alerts[2].text.startswith("raw/tags.csv: it has no header. The results are stale")


def test_after_a_restart_the_checks_go_on_though_no_build_succeeds(site):
    passing_a_limit(site)
    site.outcome = BuildOutcome(BuildStatus.FAILED, "it failed")
    site.restart()
    assert site.titles(190, every=60, check_every=10) == ["Silent: b", "Limit passed: a", "Build failing"]
    site.outcome = BuildOutcome(BuildStatus.BUILT)
    told = site.titles(300, every=60, check_every=10)
    assert told[3:] == ["Recovered, within limits: a", "Recovered, building again"]


def test_with_no_build_to_go_by_that_is_said_and_no_check_has_recovered(site):
    passing_a_limit(site)
    site.checks_fail, site.outcome, site.last_build = True, BuildOutcome(BuildStatus.FAILED, "it failed"), None
    site.watch(90, every=60, check_every=10)
    site.restart()
    assert site.titles(190, every=60, check_every=10) == ["Checks failing", "Build failing"]
    assert site.ledger.state.alerts[1].text.startswith("No sensor is watched until a build succeeds. it failed.")


def test_a_build_that_hangs_is_an_alert(site, monkeypatch):
    def hanging():
        site.clock.seconds += 1200
        site.refresher.check()
        return BuildOutcome(BuildStatus.BUILT)

    monkeypatch.setattr(site.refresher, "_build", hanging)
    assert site.titles(15) == ["Build failing", "Recovered, building again"]
    assert site.ledger.state.alerts[0].text.startswith("A build has been running for 20 min.")


def test_a_build_that_says_nothing_of_use_still_has_a_cause(monkeypatch):
    fault = (
        "Building DAG\nTraceback (most recent call last):\n  File x\nKeyError: 'tag'\nShutting down.\nComplete log: x"
    )
    assert cause_of(fault, 1) == "KeyError: 'tag'"
    assert "signal 9" in cause_of("", -9) and "code 3" in cause_of("", 3)
    monkeypatch.setattr(builds.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert cause_of("", 1).startswith("the disk is full.")


def test_a_full_disk_is_an_alert_and_stops_no_other(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    passing_a_limit(site := Watched(phone := Phone()))
    with monkeypatch.context() as disk:
        disk.setattr("os.fsync", full)
        site.watch(130, every=60, check_every=10)
        site.deliver()
        assert [each.title for each in phone.heard] == ["Cannot write", "Limit passed: a", "Silent: b"]
        assert "No space left on device" in phone.heard[0].text
    assert site.titles(200, every=60, check_every=10)[3:] == ["Recovered, writing again"]
    assert [alert.delivery for alert in Ledger(site.clock, "UTC").state.alerts] == ["sent"] * 3 + ["waiting"]


def test_the_clock_goes_on_when_the_machines_is_set_back(monkeypatch):
    clock, hour_ns = Clock(), 3600 * 10**9
    before, wall_ns, ticks_ns = clock.now_us(), time.time_ns(), time.monotonic_ns()
    for hours, expected in ((1, 0.5), (2, 1), (3, 2)):
        monkeypatch.setattr("time.time_ns", lambda hours=hours: wall_ns + (hours - 1) * hour_ns)
        monkeypatch.setattr("time.monotonic_ns", lambda hours=hours: ticks_ns + hours * hour_ns)
        assert (clock.now_us() - before) * 1000 / hour_ns == pytest.approx(expected, abs=0.01)
