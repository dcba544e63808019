"""Listen to the collector: raise the alerts of its connection, and pass on what it lands."""

from datetime import datetime

from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.ledger import Ledger
from scripts.live.alerts.tail import Landed
from scripts.live.collector import Listener
from scripts.plant.model.local_time import as_us
from scripts.units import SECOND

BLIP_US = 2 * SECOND


class BrokerWatch(Listener):
    """`listening_since_us` is None while nothing can be collected."""

    def __init__(self, ledger: Ledger, address: str, tail: Landed) -> None:
        self._tail = tail
        self._ledger, self._address, self._clock = ledger, address, ledger.clock
        self.listening_since_us: int | None = None
        self._loss = self._loss_at(ledger.state.saved_us, "the watch was not running") if ledger.is_resumed else None

    def away(self, since: datetime, cause: str) -> None:
        self.listening_since_us, self._loss = None, self._loss_at(as_us(since), cause)
        if self._clock.now_us() - as_us(since) > BLIP_US and not self._ledger.open_subjects(Problem.BROKER):
            self._ledger.enter([self._loss])

    def back(self, session_was_lost: bool) -> None:
        """A blip is no alert, unless it may have cost messages."""
        now = self.listening_since_us = self._clock.now_us()
        seen = f"Connected to {self._address} again at {when(now, self._ledger.zone)}."
        if session_was_lost:
            seen += " The session there is a new one, so messages may be missing."
        losses, self._loss = [self._loss] if self._loss and session_was_lost else [], None
        self._ledger.enter([*losses, Change.ending(Problem.BROKER, now, seen)])

    def landed(self, lines: list[bytes]) -> None:
        self._tail.add(lines, now_us := self._clock.now_us())
        self.listening_since_us = self.listening_since_us or now_us

    def cannot_write(self, cause: str) -> None:
        self.listening_since_us = None
        self._ledger.cannot_write("raw", cause, "Collection waits until it can, and no sensor is watched meanwhile.")

    def given_up(self, cause: str) -> None:
        self._ledger.enter([self._loss_at(self._clock.now_us(), f"the watch has stopped, since {cause.rstrip('.')}")])

    def _loss_at(self, time_us: int, cause: str) -> Change:
        seen = f"No connection to {self._address} since {when(time_us, self._ledger.zone)}: {cause}."
        return Change.beginning(Problem.BROKER, time_us, seen)
