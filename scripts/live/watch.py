"""Collect until stopped. Beside that, keep the results up to date, look in them for news, and send the alerts."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Event, Thread

from scripts.errors import Refusal
from scripts.live.alerts.broker import BrokerWatch
from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.delivery import URLS_VARIABLE, deliver, destinations
from scripts.live.alerts.ledger import LOG, Ledger, now_us
from scripts.live.alerts.results import ResultsWatch
from scripts.live.alerts.tail import Landed
from scripts.live.builds import Builds, Ending, Outcome
from scripts.live.collector import Collecting, Collector
from scripts.reporting.prose import count
from scripts.workflow import journal
from scripts.workflow.broker_url import Address
from scripts.workflow.job import Job, run, typed
from scripts.workflow.locks import hold
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

FIRST_SECONDS = 5  # for the first messages to come
FOLLOW_SECONDS = 10
FAILURES = 2  # in a row, that are an alert
SENDING_SECONDS, LAST_WORDS_SECONDS = 2, 10


@dataclass(frozen=True, kw_only=True)
class Watching(Collecting):
    watch_seconds: float
    timezone: str


class Refresher:
    def __init__(
        self, settings: Watching, builds: Builds, ledger: Ledger, broker: BrokerWatch, results: ResultsWatch
    ) -> None:
        self._settings, self._builds, self._ledger, self._broker = settings, builds, ledger, broker
        self._results, self._failures = results, list[str]()
        self._has_built = self._has_overrun = False

    def run(self, stopping: Event) -> None:
        seconds = self._settings.watch_seconds
        due = time.monotonic() + min(seconds, FIRST_SECONDS)
        while not stopping.wait(max(due - time.monotonic(), 0)):
            due = time.monotonic() + seconds
            outcome = self._refresh()
            if outcome.ending is Ending.FAILED:
                self._note_failure(outcome.cause)
            elif outcome.ending is Ending.BUILT:
                self._note_success(time.monotonic() - due + seconds)

    def _refresh(self) -> Outcome:
        began_us, listening_since_us = now_us(), self._broker.listening_since_us
        try:
            if (outcome := self._builds.run()).ending is Ending.BUILT:
                was_unbroken = self._broker.listening_since_us == listening_since_us
                self._results.look_at_build(began_us, listening_since_us if was_unbroken else None)
        except Exception as error:  # collection goes on, whatever becomes of a refresh
            journal.write(traceback.format_exc())
            return Outcome(Ending.FAILED, f"{error}. processed/logs/watch.log has more.")
        return outcome

    def _note_failure(self, cause: str) -> None:
        if cause not in self._failures:
            say(f"the build failed, and collection goes on. {cause}")
        self._failures = [*self._failures, cause][-FAILURES:]
        if len(self._failures) == FAILURES:
            seen = (
                f"At {when(now_us(), self._settings.timezone)} the results are stale, and alerts may be missed: {cause}"
            )
            self._ledger.enter([Change.beginning(Problem.BUILD, now_us(), seen)])

    def _note_success(self, seconds: float) -> None:
        if self._failures or not self._has_built:
            say(f"the results are up to date, after {seconds:.0f} s. An open results/report.html keeps itself so.")
            seen = f"The results are up to date at {when(now_us(), self._settings.timezone)}."
            self._ledger.enter([Change.ending(Problem.BUILD, now_us(), seen)])
        elif seconds > self._settings.watch_seconds and not self._has_overrun:
            say(f"a refresh took {seconds:.0f} s, which is more than `watch_seconds`. Each now follows the last.")
            self._has_overrun = True
        self._failures, self._has_built = [], True


def follow(results: ResultsWatch, broker: BrokerWatch, seconds: float, stopping: Event) -> None:
    """Judge the ordinary messages as they come."""
    has_failed = False
    while not stopping.wait(min(seconds, FOLLOW_SECONDS)):
        try:
            results.look_at_tail(broker.listening_since_us)
        except Exception as error:  # collection goes on, and so do the other alerts
            if not has_failed:
                journal.write(traceback.format_exc())
                say(f"the newest messages could not be judged: {error}")
            has_failed = True


def started(work: Callable[[Event], None], stopping: Event) -> Thread:
    (thread := Thread(target=work, args=[stopping], daemon=True)).start()
    return thread


def main(job: Job) -> None:
    hold("watch", "another watch")
    settings, stop, stopping, ledger = typed(Watching, job.params.settings), Stop(), Event(), Ledger()
    recipients = destinations(ledger.state.salt)
    landed, overrides = Landed(), job.params.overrides
    broker = BrokerWatch(ledger, str(Address.parse(settings.mqtt_url)), settings.timezone, landed)
    collector = Collector(settings, stop, broker)
    ledger.begin([each.name for each in recipients])
    results = ResultsWatch(ledger, landed, overrides)
    refresher = Refresher(settings, Builds(overrides, job.threads, stopping), ledger, broker, results)
    sent = f"and to {count(len(recipients), 'URL')}" if recipients else f"only, since {URLS_VARIABLE} is not set"
    say(f"the results are refreshed every {settings.watch_seconds:g} s. Alerts go to {LOG} {sent}.")
    threads = [
        started(refresher.run, stopping),
        started(partial(follow, results, broker, settings.watch_seconds), stopping),
        *(started(partial(deliver, each, ledger), stopping) for each in recipients),
    ]
    try:
        collector.run()
    except Refusal as refusal:
        if collector.has_connected_before:
            broker.given_up(str(refusal))
            time.sleep(SENDING_SECONDS if recipients else 0)
        raise
    finally:
        stopping.set()
        for thread in threads:
            thread.join(LAST_WORDS_SECONDS)


if __name__ == "__main__":
    run(main)
