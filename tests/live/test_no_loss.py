"""Ten thousand messages, through everything that can go wrong between broker and disk."""

import threading
import time
from datetime import UTC, datetime, timedelta

from scripts.live.connection import Broker, Connection
from scripts.live.playback import Playback
from scripts.live.sending import send
from tests.folder import Folder
from tests.live.brokers import Link, wait_for
from tests.live.live import Collecting, landed, raw
from tests.plant.made import birth, process, steady

TOTAL = 10_000


def test_none_is_lost_across_kills_a_broker_restart_and_a_dropped_link(folder, mosquitto, tmp_path):
    broker, calm = mosquitto(), Folder(tmp_path / "calm")
    link = Link(broker.port)
    lines = [line.rstrip() for line in [birth(), *steady(0, TOTAL)]]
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
        for first in range(1, 6001, 1000):
            with Collecting(folder, link.url) as collector:
                wait_for(lambda: raw(folder))
                size, thread = len(raw(folder)), publishing(first, first + 1000)
                wait_for(lambda size=size: len(raw(folder)) > size + 50_000)
                collector.kill()
                thread.join()
        with Collecting(folder, link.url) as collector:
            thread = publishing(6001, 8001)
            time.sleep(0.5)
            link.swallowing = True
            thread.join()
            assert link.swallowed
            broker.stop()  # with unacknowledged messages, which it must keep
            link.cut()
            broker.start()
            wait_for(lambda: "reconnected" in collector.said)
            thread = publishing(8001, TOTAL + 1)
            link.swallowing, link.swallowed = True, 0
            wait_for(lambda: link.swallowed)
            link.cut()
            thread.join()
            wait_for(lambda: all(messages[-1].payload in raw(each) for each in (folder, calm)))

    assert set(landed(folder)) == {(message.topic, message.payload) for message in messages}
    disturbed, undisturbed = (process([raw(each).decode()]).tidy for each in (folder, calm))
    same = ["tag", "value", "status", "event_time", "server_time", "seq", "is_historical"]
    assert len(disturbed.filter(tag="level")) == TOTAL
    assert disturbed.select(same).equals(undisturbed.select(same))
