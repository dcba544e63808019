"""Thousands of messages, through everything that can go wrong between broker and disk."""

import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from scripts.live.connection import Broker, Connection
from scripts.live.playback import Playback
from scripts.live.sending import send
from tests.folder import Folder
from tests.live.brokers import Link
from tests.live.live import Collecting, landed, raw
from tests.plant.made import birth, process, steady
from tests.waiting import wait_for


@pytest.mark.parametrize(("name", "kills", "total"), [("amqtt", 2, 4000), ("mosquitto", 6, 10_000)])
def test_none_is_lost_across_kills_and_dropped_links(folder, amqtt, request, tmp_path, name, kills, total):
    """Mosquitto, which has a store, is restarted too."""
    broker, calm = amqtt() if name == "amqtt" else request.getfixturevalue(name), Folder(tmp_path / "calm")
    after_kills = 1 + 1000 * kills
    halfway = (after_kills + total + 1) // 2
    link = Link(broker.port)
    lines = [line.rstrip() for line in [birth(), *steady(0, total)]]
    messages = [message for _, message in Playback(0, datetime.now(UTC), tmp_path).play(lines, lines[0])]

    def publishing(first, last):
        """A thousand a second, so that a fault strikes while messages flow."""
        now = datetime.now(UTC)
        due = [(now + timedelta(milliseconds=index), message) for index, message in enumerate(messages[first:last])]
        thread = threading.Thread(target=send, args=(Broker(broker.url, Connection()), due, False))
        thread.start()
        return thread

    with Collecting(calm, broker.url):
        publishing(0, 1).join()
        wait_for(lambda: raw(calm))
        for first in range(1, after_kills, 1000):
            with Collecting(folder, link.url) as collector:
                wait_for(lambda: raw(folder))
                size, thread = len(raw(folder)), publishing(first, first + 1000)
                wait_for(lambda size=size: len(raw(folder)) > size + 50_000)
                collector.kill()
                thread.join()
        with Collecting(folder, link.url) as collector:
            thread = publishing(after_kills, halfway)
            time.sleep(0.5)
            link.swallowing = True
            thread.join()
            assert link.swallowed
            if name == "mosquitto":
                broker.stop()  # with unacknowledged messages, which it must keep
            link.cut()
            if name == "mosquitto":
                broker.start()
            wait_for(lambda: "reconnected" in collector.said)
            thread = publishing(halfway, total + 1)
            link.swallowing, link.swallowed = True, 0
            wait_for(lambda: link.swallowed)
            link.cut()
            thread.join()
            wait_for(lambda: all(messages[-1].payload in raw(each) for each in (folder, calm)))

    assert set(landed(folder)) == {(message.topic, message.payload) for message in messages}
    disturbed, undisturbed = (process([raw(each).decode()]).tidy for each in (folder, calm))
    same = ["tag", "value", "status", "event_time", "server_time", "seq", "is_historical"]
    assert len(disturbed.filter(tag="level")) == total
    assert disturbed.select(same).equals(undisturbed.select(same))
