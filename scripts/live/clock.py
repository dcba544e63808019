"""The time, for all that collects and watches. A test puts its own in its place."""

import time
from datetime import UTC, datetime, timedelta
from threading import Lock

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Clock:
    """The machine's. If that is set back, this one goes on at half speed until it has been caught up with."""

    def __init__(self) -> None:
        self._lock, self._last_us, self._ticks_us = Lock(), 0, time.monotonic_ns() // 1000

    def now_us(self) -> int:
        with self._lock:
            ticks_us = time.monotonic_ns() // 1000
            self._last_us = max(time.time_ns() // 1000, self._last_us + (ticks_us - self._ticks_us) // 2)
            self._ticks_us = ticks_us
            return self._last_us

    def now(self) -> datetime:
        return EPOCH + timedelta(microseconds=self.now_us())

    def go_on_from(self, earlier: datetime) -> None:
        """A time that an earlier run gave."""
        with self._lock:
            self._last_us = max(self._last_us, (earlier - EPOCH) // timedelta(microseconds=1))
