"""A folder stays itself under a new host name or path, and a copy of it does not."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.live.collector import client_id
from scripts.workflow import identity as module
from scripts.workflow.container import CONTAINER_VARIABLE, NAMESPACE_VARIABLE
from scripts.workflow.identity import RECORD, Fingerprint, identity


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives a folder's identity, as a process on that host sees it."""
    monkeypatch.setattr(module, "MACHINE_ID", tmp_path / "machine-id")

    def start(folder="north", host="edge", machine="1", container=False, namespace=""):
        (tmp_path / "machine-id").write_text(machine)
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        monkeypatch.setattr("socket.gethostname", lambda: host)
        monkeypatch.setenv(CONTAINER_VARIABLE, "1" if container else "")
        monkeypatch.setenv(NAMESPACE_VARIABLE, namespace)
        return identity()

    return start


def swap_for_a_copy(folder):
    """The original lives on, as another volume would."""
    shutil.copytree(folder.rename(folder.with_name("original")), folder)


@pytest.mark.parametrize("trace", [".snakemake/topic-0123456789abcdef", "raw/stream-2026-03-17.ndjson"])
def test_a_folder_that_collected_under_an_earlier_release_keeps_its_session(start, tmp_path, trace):
    (tmp_path / "north" / trace).parent.mkdir(parents=True)
    (tmp_path / "north" / trace).touch()
    assert start().session == f"edge:{tmp_path / 'north'}" == start(host="pod", container=True).session
    assert client_id("edge:/srv/pumps") == "tagmill16726e1011edb3ed"  # as that release made it


@pytest.mark.parametrize("container", [False, True])
def test_a_new_host_name_a_move_and_new_permissions_change_nothing(start, tmp_path, container):
    first = start(container=container)
    (tmp_path / "north").rename(tmp_path / "work")
    for path in (tmp_path / "work").rglob("*"):  # as Kubernetes does for `fsGroup`
        path.chmod(0o770)
    moved = start("work", host="pod-x7k2", container=container)
    assert (moved.name, moved.session, moved.folder_name) == (first.name, first.session, "north")


def test_a_service_that_becomes_a_container_and_then_a_pod_stays_itself(start):
    names = [start(), start(host="a1b2", machine="image", container=True), start(container=True, namespace="pumps")]
    assert len({each.name for each in [*names, start()]}) == 1


def test_a_copy_takes_a_name_of_its_own_and_keeps_it(start, tmp_path):
    original = start()
    shutil.copytree(tmp_path / "north", tmp_path / "south")
    copy = start("south")
    assert (copy.copied_from, copy.folder_name) == (original.session, "south")
    assert copy.name != original.name and copy.session != original.session
    assert start("south", host="other").name == copy.name and start() == original


def test_in_a_container_a_copy_is_told_even_with_the_same_host_name_and_path(start, tmp_path):
    original = start(container=True)
    swap_for_a_copy(tmp_path / "north")
    assert start(container=True).copied_from == original.session


def test_a_copy_in_a_container_aims_at_the_originals_namespace_and_so_is_refused_there(start, tmp_path):
    start()
    shutil.copytree(tmp_path / "north", tmp_path / "work")
    assert start("work", container=True).folder_name == "north"


@pytest.mark.parametrize("container", [False, True])
def test_two_folders_that_began_in_one_place_differ(start, tmp_path, container):
    for name in ("north", "south"):
        start("new", container=container)
        (tmp_path / "new").rename(tmp_path / name)
    north, south = start("north", container=container), start("south", container=container)
    assert north.name != south.name and north.session != south.session


def test_a_folder_that_is_restored_to_its_place_keeps_the_session(start, tmp_path):
    original = start()
    swap_for_a_copy(tmp_path / "north")
    restored = start()
    assert (restored.session, restored.copied_from) == (original.session, None) and restored.name != original.name


@pytest.mark.parametrize(
    ("original", "clone"),
    [
        ({}, {"machine": "2"}),
        ({"container": True, "namespace": "pumps"}, {"container": True, "namespace": "staging"}),
    ],
)
def test_a_clone_of_the_whole_disk_is_told_by_where_it_runs(start, original, clone):
    session = start(**original).session
    assert start(**clone).copied_from == session != start(**clone).session


def test_a_copy_that_gets_the_same_inode_is_told_by_its_birth():
    original = Fingerprint(inode=12, created_ns=1, machine=None, namespace=None)
    assert not original.matches(replace(original, created_ns=2))
    assert original.matches(replace(original, created_ns=None))  # as through a mount that does not give it


@pytest.mark.skipif(sys.platform != "linux", reason="it is read only on Linux")
def test_the_birth_time_is_the_one_that_stat_shows(tmp_path):
    os.utime(tmp_path, (1, 1))
    shown = subprocess.run(["stat", "-c", "%.9W", tmp_path], capture_output=True, text=True, env={"PATH": os.defpath})
    assert (Fingerprint.of(tmp_path).created_ns or 0) == int(shown.stdout.replace(".", ""))


def test_a_damaged_record_is_refused_and_left_as_it_is(start):
    start()
    RECORD.write_text("{")
    with pytest.raises(Refusal, match=r"identity.json is damaged"):
        start()
    assert Path(RECORD).read_text() == "{"
