"""`watch` and `collect` as the image runs them. benchmarks/containers does the like in real pods."""

import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
import requests

from scripts.formats.captures import SESSION_LOST
from scripts.live.collector import client_id
from scripts.live.embedded import free_port
from scripts.workflow.container import CONTAINER_VARIABLE
from tests.folder import Folder
from tests.live.live import Collecting, landed, put, raw
from tests.waiting import wait_for

pytestmark = pytest.mark.system
IN_A_CONTAINER = os.environ | {CONTAINER_VARIABLE: "1"}
NEW_SESSION = bytes([0x20, 2, 0, 0])  # a CONNACK


def test_the_session_follows_the_folder_and_not_its_copy(folder, mosquitto, tmp_path):
    with Collecting(folder, mosquitto.url, env=IN_A_CONTAINER) as first:
        put(mosquitto.url, ("plant/flow", b"0"))
        wait_for(lambda: landed(folder))
        first.kill()
    put(mosquitto.url, ("plant/flow", b"1"))
    original = Folder(folder.path.rename(tmp_path / "moved"))
    copy = Folder(shutil.copytree(original.path, tmp_path / "copy", ignore=shutil.ignore_patterns(".snakemake")))
    with Collecting(copy, mosquitto.url, env=IN_A_CONTAINER) as of_copy:
        wait_for(lambda: "this folder is a copy" in of_copy.said)
        with Collecting(original, mosquitto.url, env=IN_A_CONTAINER) as of_original:
            put(mosquitto.url, ("plant/flow", b"2"))
            wait_for(lambda: ("plant/flow", b"2") in landed(original) and ("plant/flow", b"2") in landed(copy))
    assert {payload for _, payload in landed(original)} == {b"0", b"1", b"2"}
    assert raw(copy).count(SESSION_LOST.encode()) == 1 and "lost" not in of_original.said + of_copy.said
    assert f"`mqtt_client_id` to {client_id(original.read('.tagmill/identity.json')['session'])}" in of_copy.said


def test_it_serves_its_page_and_stops_with_no_last_build(folder, mosquitto):
    page = f"http://127.0.0.1:{(port := free_port())}"
    with Collecting(folder, mosquitto.url, f"watch_listen={port}", target="watch", env=IN_A_CONTAINER) as watch:
        put(mosquitto.url, *[("plant/flow", b'{"ts": "2026-03-17T12:00:0%dZ", "v": %d}' % (n, n)) for n in range(9)])
        wait_for(lambda: requests.get(f"{page}/health").json()["messages"] == 9)
        assert requests.get(f"{page}/alerts.js").text.startswith("showAlerts(")
        watch.process.terminate()  # which reaches only a container's first process
        assert watch.process.wait(60) == 0
    assert "bringing all the results up to date" not in watch.said
    assert '"is_watching": false' in folder.read("results/alerts.js")


def test_a_stop_does_not_wait_for_a_broker_that_does_not_answer(folder):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        command = folder.command("watch", "--config", f"mqtt_url=mqtts://127.0.0.1:{mute.getsockname()[1]}")
        watch = subprocess.Popen(command, env=IN_A_CONTAINER, stderr=subprocess.PIPE, text=True)
        with mute.accept()[0]:
            watch.send_signal(signal.SIGTERM)
            said = watch.communicate(timeout=60)[1]
    assert watch.returncode == 0 and "cannot be reached" not in said, said


def test_a_stop_waits_for_an_answer_that_says_the_session_was_lost(folder):
    def answer(broker, process=None):
        connection = broker.accept()[0]
        connection.recv(1000)
        if process:
            process.terminate()
            time.sleep(1)
        connection.sendall(NEW_SESSION)
        return connection

    with socket.create_server(("127.0.0.1", 0)) as broker:
        command = folder.command("collect", "--config", f"mqtt_url=mqtt://127.0.0.1:{broker.getsockname()[1]}")
        collector = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        with answer(broker) as first:
            first.recv(1000)
        with answer(broker, collector):
            assert collector.wait(60) == 0
    assert raw(folder).count(SESSION_LOST.encode()) == 1


def test_a_folder_that_has_lost_its_identity_says_that_messages_may_be_missing(folder, mosquitto):
    with Collecting(folder, mosquitto.url, env=IN_A_CONTAINER):
        wait_for(lambda: any(folder.path.glob(".snakemake/topic-*")))
    shutil.rmtree(folder / ".tagmill")
    with Collecting(folder, mosquitto.url, env=IN_A_CONTAINER) as again:
        wait_for(lambda: "last collected in another session" in again.said)
    assert raw(folder).count(SESSION_LOST.encode()) == 1


@pytest.mark.parametrize("seconds", [0, 0.05, 0.3])
def test_a_stop_as_the_job_starts_is_neither_missed_nor_a_fault(folder, mosquitto, seconds):
    command = folder.command("watch", "--config", f"mqtt_url={mosquitto.url}")
    watch = subprocess.Popen(command, env=IN_A_CONTAINER, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: any("Job stats" in log.read_text() for log in folder.path.glob(".snakemake/log/*")))
    time.sleep(seconds)
    watch.terminate()
    said = watch.communicate(timeout=60)[1]
    assert "Error" not in said and "failed" not in said, said
