"""What a scheduled build needs: settings from elsewhere, its turn in the folder, and no example."""

import errno
import os
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

from scripts.errors import Refusal
from scripts.workflow import locks
from scripts.workflow.folders import CONFIG_VARIABLE, WorkingFolder
from scripts.workflow.inventory import survey
from scripts.workflow.plan import Plan
from scripts.workflow.settings import load
from tests.waiting import wait_for

TARGET = "processed/contract.json"


def test_a_named_file_stands_in_for_the_folders_settings(tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text("site_name: Old\ntimezone: Europe/Oslo")
    monkeypatch.setenv(CONFIG_VARIABLE, str(named := tmp_path / "pumps.yaml"))
    with pytest.raises(Refusal, match=r"TAGMILL_CONFIG names .*pumps.yaml, which is not a file"):
        load({}, tmp_path)
    named.write_text("site_name: New")
    assert load({}, tmp_path).pick("site_name", "timezone") == {"site_name": "New", "timezone": "UTC"}
    named.write_text("site_nam: New")
    with pytest.raises(Refusal, match=r"^pumps.yaml: there is no setting"):
        load({}, tmp_path)


def test_the_example_can_be_ruled_out(folder):
    assert folder.refusal("all", "lakehouse", "--config", "example_if_empty=false").startswith(
        "raw/ holds no input yet"
    )
    assert not folder.results()


def test_a_file_system_without_locks_is_refused_and_gets_none_that_could_be_left_behind(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", no_locks)
    with pytest.raises(Refusal, match="has no locks"):
        locks.take("build", locks.ANOTHER_BUILD, tmp_path)
    monkeypatch.undo()
    assert locks.take("build", locks.ANOTHER_BUILD, tmp_path).is_locked


def test_a_build_that_has_waited_long_enough_is_refused(folder):
    with locks.take("build", locks.ANOTHER_BUILD, folder.path):
        assert folder.refusal(TARGET, "--config", "wait_minutes=0.002").startswith("another build is already running")


@pytest.mark.system
def test_a_build_waits_its_turn_and_then_sees_what_the_other_left(folder, tmp_path):
    other, said = locks.take("build", locks.ANOTHER_BUILD, folder.path), tmp_path / "said"
    with said.open("w") as output:
        build = subprocess.Popen(folder.command(TARGET, "--config", "wait_minutes=5"), stderr=output)
    wait_for(lambda: "waiting for another build" in said.read_text())
    folder.write(locks.TICKET, "the other's")
    folder.write("raw/historian/late.csv", "time,flow\n2026-03-01 00:00,1.5\n2026-03-01 00:01,2.5\n")
    other.release()
    assert build.wait(120) == 0, said.read_text()
    assert [tag["name"] for tag in folder.read(TARGET)["tags"]] == ["flow"]


def test_files_that_this_user_may_not_read_are_refused(tmp_path, monkeypatch):
    """Root may read any, so the refusals of the system are put in."""
    (tmp_path / "raw/historian").mkdir(parents=True)
    (tmp_path / "raw/historian/shut.csv").write_text("time,flow")
    monkeypatch.chdir(tmp_path)
    settings = load({})
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.R_OK)
    with pytest.raises(Refusal, match=r"shut.csv cannot be reached. Give this user the right"):
        _ = Plan(survey(settings, lambda _: None), settings).decode_jobs
    monkeypatch.setattr("pathlib.Path.read_bytes", Mock(side_effect=PermissionError(errno.EACCES, "Permission denied")))
    with pytest.raises(Refusal, match=r"config.yaml cannot be read: Permission denied"):
        load({})


def test_modules_with_a_prefix_do_not_share_a_named_file(monkeypatch):
    monkeypatch.setenv(CONFIG_VARIABLE, "pumps.yaml")
    WorkingFolder().require_own_settings()
    with pytest.raises(Refusal, match="the same settings"):
        WorkingFolder(Path("sites/north")).require_own_settings()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_a_build_that_begins_on_a_full_disk_says_so(folder):
    (folder / locks.STATE).mkdir()
    (folder / locks.TICKET).symlink_to("/dev/full")
    assert "cannot be written: the disk is full" in folder.refusal(TARGET)
