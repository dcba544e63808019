"""Whether a watch still does its work. That is so while its loops turn, however quiet the plant or the broker is."""

from dataclasses import dataclass
from typing import Self

from scripts.live.collector import Collector
from scripts.live.refresh import Refresher
from scripts.units import MINUTE, SECOND

# The collector's loop turns five times a second. The checks may wait while a long record's build is judged.
COLLECTOR_STALL_US, CHECKS_STALL_US = MINUTE, 5 * MINUTE


@dataclass(frozen=True)
class Liveness:
    stalled: str | None  # what has stopped
    broker: str  # connecting, connected or reconnecting
    messages: int  # landed since the start
    quiet_seconds: int  # since the last, or since the start

    @classmethod
    def of(cls, collector: Collector, refresher: Refresher) -> Self:
        now_us, status = collector.clock.now_us(), collector.progress
        stalled = stall(now_us - collector.active_us, now_us - refresher.checked_us)
        return cls(stalled, status.state, status.messages, round(status.quiet_seconds))


def stall(collector_idle_us: int, checks_idle_us: int) -> str | None:
    if collector_idle_us > COLLECTOR_STALL_US:
        return f"the collector has not run for {collector_idle_us // SECOND} s"
    if checks_idle_us > CHECKS_STALL_US:
        return f"the checks have not run for {checks_idle_us // SECOND} s"
    return None
