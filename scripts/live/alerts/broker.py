"""Alerts of the connection."""

from datetime import datetime

from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.ledger import Ledger, now_us
from scripts.live.collector import Listener
from scripts.plant.model.local_time import as_us
from scripts.units import SECOND

BLIP_US = 2 * SECOND


class BrokerWatch(Listener):
    """`listening_since_us` is None while there is no connection."""

    def __init__(self, ledger: Ledger, address: str, zone: str) -> None:
        self._ledger, self._address, self._zone = ledger, address, zone
        self.listening_since_us: int | None = None
        self._loss: Change | None = None

    def away(self, since: datetime, cause: str) -> None:
        self.listening_since_us, since_us = None, as_us(since)
        seen = f"No connection to {self._address} since {when(since_us, self._zone)}: {cause}."
        self._loss = Change(Problem.BROKER, "", True, since_us, seen)
        if now_us() - since_us > BLIP_US and not self._ledger.open_subjects(Problem.BROKER):
            self._ledger.enter([self._loss])

    def back(self, session_was_lost: bool) -> None:
        """A blip is no alert, unless it may have cost messages."""
        now = self.listening_since_us = now_us()
        seen = f"Connected to {self._address} again at {when(now, self._zone)}."
        if session_was_lost:
            seen += " It had lost the session, so messages may be missing."
        losses, self._loss = [self._loss] if self._loss and session_was_lost else [], None
        self._ledger.enter([*losses, Change(Problem.BROKER, "", False, now, seen)])
