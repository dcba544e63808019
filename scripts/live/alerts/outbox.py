"""What one destination is sent next, and when. No alert waits for another's answer, or for another's success."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from scripts.live.alerts.destinations import Answer, Destination, Notification
from scripts.live.alerts.ledger import Ledger
from scripts.live.alerts.state import Alert
from scripts.live.threads import in_a_thread
from scripts.units import SECOND
from scripts.workflow.terminal import say

HEAD_START_US = SECOND  # that an alert gets over the next, so that a quick service has them in order
MOST_AT_ONCE = 8
FIRST_WAIT_US, LONGEST_WAIT_US = SECOND, 30 * SECOND  # between one failure and the next try
Start = Callable[[Callable[[], Answer]], Future[Answer]]


def send_in_a_thread(send: Callable[[], Answer]) -> Future[Answer]:
    def answer() -> Answer:
        try:
            return send()
        except Exception:  # whose text may hold the URL
            return Answer((), is_whole=False)

    return in_a_thread(answer)


@dataclass(frozen=True)
class Attempt:
    alert: Alert
    started_us: int
    answer: Future[Answer]


class Outbox:
    """A new alert goes at once. Those that failed take turns, ever more slowly, until the destination takes any."""

    def __init__(self, destination: Destination, ledger: Ledger, site: str, start: Start = send_in_a_thread) -> None:
        self._destination, self._ledger, self._site, self._start = destination, ledger, site, start
        self._under_way: dict[int, Attempt] = {}
        self._turn: dict[int, int] = {}  # of the alerts that have been tried. The least is next.
        self._letting_by: Alert | None = None
        self._attempts = self._wait_us = self._retry_at_us = 0

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    def step(self) -> None:
        """Note the answers that have come, and start the next attempt if one is due."""
        now_us = self._ledger.clock.now_us()
        for number in [number for number, each in self._under_way.items() if each.answer.done()]:
            self._note(self._under_way.pop(number), now_us)
        has_head_start = all(now_us - each.started_us >= HEAD_START_US for each in self._under_way.values())
        if has_head_start and len(self._under_way) < MOST_AT_ONCE and (alert := self._next(now_us)):
            message, reached = self._message(alert), list(alert.reached)
            answer = self._start(lambda: self._destination.send(message, reached))
            self._under_way[alert.number] = Attempt(alert, now_us, answer)

    def _next(self, now_us: int) -> Alert | None:
        owed = self._ledger.owed_to(self._destination.name)
        waiting = {alert.number: alert for alert in owed if alert.number not in self._under_way}
        due = [number for number in waiting if number not in self._turn]
        if not due and now_us >= self._retry_at_us and waiting:
            due = [min(waiting, key=lambda number: (self._turn[number], number))]
            self._retry_at_us = now_us + self._wait_us
        if not due:
            return None
        # A recovery gives the alert that it ends one more try, just ahead of itself.
        alert, has_let_by = waiting[due[0]], self._letting_by
        self._letting_by = None
        if alert.recovers in waiting and alert is not has_let_by:
            self._turn.pop(alert.number, None)
            alert, self._letting_by = waiting[alert.recovers], alert
        self._turn[alert.number] = self._attempts = self._attempts + 1
        return alert

    def _note(self, attempt: Attempt, now_us: int) -> None:
        alert, (targets, is_whole) = attempt.alert, attempt.answer.result()
        self._ledger.delivered(alert, self._destination.name, targets, is_whole)
        if is_whole:
            del self._turn[alert.number]
            self._turn, self._wait_us, self._retry_at_us = dict.fromkeys(self._turn, 0), 0, 0
            return
        if not self._wait_us:
            who = f"{'a target of ' if targets else ''}URL {self._destination.number}"
            say(f"{who} did not take alert {alert.number}. It is tried until it does.")
        self._wait_us = min(max(2 * self._wait_us, FIRST_WAIT_US), LONGEST_WAIT_US)
        self._retry_at_us = now_us + self._wait_us

    def _message(self, alert: Alert) -> Notification:
        """One that was held up may come after its recovery."""
        is_stale = self._ledger.is_over(alert)
        signature = f"Alert {alert.number} from {self._site}{', over by now' if is_stale else ''}."
        return Notification(alert.title, alert.text, signature, is_recovery=bool(alert.recovers))
