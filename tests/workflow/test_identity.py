"""A folder stays itself under a new host name or path, and a copy of it does not."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.workflow import identity as module
from scripts.workflow.container import CONTAINER_VARIABLE, NAMESPACE_VARIABLE
from scripts.workflow.identity import HOME, RECORD, Fingerprint, identity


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


def test_the_first_name_is_the_one_that_earlier_releases_used(start, tmp_path):
    assert start().name == f"edge:{tmp_path / 'north'}"


@pytest.mark.parametrize("container", [False, True])
def test_a_new_host_name_a_move_and_new_permissions_change_nothing(start, tmp_path, container):
    first = start(container=container)
    (tmp_path / "north").rename(tmp_path / "work")
    for path in (tmp_path / "work").rglob("*"):  # as Kubernetes does for `fsGroup`
        path.chmod(0o770)
    assert start("work", host="pod-x7k2", container=container) == first and first.folder_name == "north"


def test_a_service_that_becomes_a_container_and_then_a_pod_stays_itself(start):
    names = [start(), start(host="a1b2", machine="image", container=True), start(container=True, namespace="pumps")]
    assert len({each.name for each in [*names, start()]}) == 1


def test_a_copy_takes_a_name_of_its_own_and_keeps_it(start, tmp_path):
    original = start()
    shutil.copytree(tmp_path / "north", tmp_path / "south")
    copy = start("south")
    assert (copy.copied_from, copy.folder_name) == (original.name, "south") and copy.name != original.name
    assert start("south", host="other") == copy and start() == original


def test_in_a_container_a_copy_is_told_even_with_the_same_host_name_and_path(start, tmp_path):
    original = start(container=True)
    swap_for_a_copy(tmp_path / "north")
    assert start(container=True).copied_from == original.name


def test_in_a_container_two_new_volumes_differ(start, tmp_path):
    first = start(container=True)
    shutil.rmtree(HOME)
    assert start(container=True).name != first.name


def test_a_folder_that_is_restored_to_its_place_stays_itself(start, tmp_path):
    original = start()
    swap_for_a_copy(tmp_path / "north")
    restored = start()
    assert (restored.name, restored.copied_from) == (original.name, None) and start(host="renamed") == restored


@pytest.mark.parametrize(
    ("original", "clone"),
    [
        ({}, {"host": "edge-2", "machine": "2"}),
        ({"container": True, "namespace": "pumps"}, {"container": True, "namespace": "staging"}),
    ],
)
def test_a_clone_of_the_whole_disk_is_told_by_where_it_runs(start, original, clone):
    name = start(**original).name
    assert start(**clone).copied_from == name


def test_a_moved_folder_gives_way_to_a_new_one_in_its_place(start, tmp_path):
    first = start()
    (tmp_path / "north").rename(tmp_path / "north-old")
    assert start("north-old").name == first.name == start("north").name
    assert start("north-old").copied_from == first.name == start("north").name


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
