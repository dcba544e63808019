"""A plant that numbers its messages, so that a missing one shows."""

import json
import time
from datetime import UTC, datetime
from threading import Event, Thread

import numpy as np

from scripts.live.connection import Broker, Connection

TOPIC, MESSAGES_A_SECOND = "pumps/one", 10
TAG_TABLE = f"tag,unit,high,kind\n{TOPIC}/pressure,bar,7,\n{TOPIC}/number,,,counter\n"


class Plant:
    def __init__(self, url: str) -> None:
        self.sent, self.pressure, self.has_level = 0, 5.0, True
        self._client, self._stopping = Broker(url, Connection()).connect().client, Event()
        self._client.loop_start()
        self._thread = Thread(target=self._publish, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._client.disconnect()

    def _publish(self) -> None:
        rng = np.random.default_rng(0)
        while not self._stopping.wait(-time.time() % (1 / MESSAGES_A_SECOND)):
            fields = {
                "ts": datetime.now(UTC).isoformat(),
                "number": self.sent,
                "pressure": rng.normal(self.pressure, 0.05),
            }
            fields |= {"level": rng.normal(3, 0.1)} if self.has_level else {}
            self._client.publish(TOPIC, json.dumps(fields), qos=1).wait_for_publish()
            self.sent += 1
