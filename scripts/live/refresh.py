"""The two kinds of look that `watch` takes, and the alerts that either raises by failing."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scripts.live.alerts.broker import BrokerWatch
from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.judge import Judge
from scripts.live.alerts.ledger import Ledger
from scripts.live.alerts.results import Results
from scripts.live.alerts.sensors import Look
from scripts.live.builds import BuildOutcome, BuildStatus
from scripts.reporting.prose import duration
from scripts.units import MINUTE, SECOND
from scripts.workflow import journal
from scripts.workflow.locks import Busy, between_builds
from scripts.workflow.terminal import say

FAILURES = 2  # in a row, that are an alert
# A refresh hangs once it has taken this time, and so many times as long as the last.
HANGS_US, HANGS_TIMES = 15 * MINUTE, 10


class FailureWording(NamedTuple):
    at_once: str  # for the terminal, before the cause
    failing: str
    mended: str


WORDS = {
    Problem.BUILD: FailureWording(
        "the build failed, and collection goes on.",
        "The results are stale, and alerts may be missed.",
        "The results are up to date",
    ),
    Problem.CHECKS: FailureWording(
        "the newest messages could not be checked, so the next build will.",
        "Sensors are now checked only after each build.",
        "Sensors are checked as their messages come again",
    ),
}


class FailureStreak:
    """Of one kind of look."""

    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self._problem, self._words, self._ledger, self.causes = problem, WORDS[problem], ledger, list[str]()

    def note(self, cause: str) -> None:
        if cause not in self.causes:
            say(f"{self._words.at_once} {cause}")
        self.causes = [*self.causes, cause][-FAILURES:]
        if len(self.causes) == FAILURES:
            self.alert(cause)

    def alert(self, cause: str) -> None:
        """The cause comes first, since a text message has room for little else."""
        now_us = self._ledger.clock.now_us()
        first_line, has_more, _ = cause.partition("\n")
        cause = f"{first_line.rstrip(':.')} (the terminal has the rest)" if has_more else cause
        seen = f"{cause.rstrip('.')}. {self._words.failing} This is as of {when(now_us, self._ledger.zone)}."
        self._ledger.enter([Change.beginning(self._problem, now_us, seen)])

    def clear(self) -> None:
        now_us, self.causes = self._ledger.clock.now_us(), []
        if self._ledger.open_subjects(self._problem):
            seen = f"{self._words.mended} at {when(now_us, self._ledger.zone)}."
            self._ledger.enter([Change.ending(self._problem, now_us, seen)])


class Refresher:
    """`refresh` and `check` may be called from different threads."""

    def __init__(
        self,
        build: Callable[[], BuildOutcome],
        results: Results,
        ledger: Ledger,
        broker: BrokerWatch,
    ) -> None:
        self._build, self._results, self._ledger, self._broker = build, results, ledger, broker
        self._clock, self._judge = ledger.clock, Judge(ledger, ledger.clock)
        self._builds, self._checks = FailureStreak(Problem.BUILD, ledger), FailureStreak(Problem.CHECKS, ledger)
        self.checked_us = self._clock.now_us()
        self._began_us: int | None = None  # of the refresh that is under way
        self._took_us, self._has_overrun = 0, False

    def refresh(self, watch_seconds: float) -> None:
        """Build, and judge the results."""
        self._began_us = began_us = self._clock.now_us()
        outcome, self._began_us = self._built_and_judged(began_us), None
        if outcome.ending is BuildStatus.FAILED:
            if not self._judge.knows_the_tags and (earlier := self._results.earlier()):
                self._judge.go_by(earlier)
            blind = "" if self._judge.knows_the_tags else "No sensor is watched until a build succeeds. "
            self._builds.note(blind + outcome.cause)
        elif outcome.ending is BuildStatus.BUILT:
            seconds = (took_us := self._clock.now_us() - began_us) / SECOND
            if self._builds.causes or not self._took_us:
                say(f"the results are up to date, after {seconds:.0f} s. An open results/report.html keeps itself so.")
            elif seconds > watch_seconds and not self._has_overrun:
                say(f"a refresh took {seconds:.0f} s, which is more than `watch_seconds`. Each now follows the last.")
                self._has_overrun = True
            self._took_us = max(took_us, 1)
            self._builds.clear()

    def check(self) -> None:
        """Judge the ordinary messages that have come since the last time, and see that the builds go on."""
        try:
            self._judge.look_at_landed(self._broker.listening_since_us)
        except Exception as error:  # collection goes on, and so do the builds
            self._checks.note(logged(error, is_new=not self._checks.causes))
        else:
            if self._judge.knows_the_tags:
                self._checks.clear()
        self.checked_us = self._clock.now_us()
        if (
            so_far_us := self.checked_us - (self._began_us or self.checked_us)
        ) > HANGS_US + HANGS_TIMES * self._took_us:
            self._builds.alert(f"A build has been running for {duration(so_far_us / MINUTE)}")
        self._ledger.keep_current()

    def _built_and_judged(self, began_us: int) -> BuildOutcome:
        listening_since_us = self._broker.listening_since_us
        try:
            if (outcome := self._build()).ending is BuildStatus.BUILT:
                self._judge_build(began_us, listening_since_us)
        except Exception as error:  # collection goes on, whatever becomes of a refresh
            return BuildOutcome(BuildStatus.FAILED, logged(error, is_new=not self._builds.causes))
        return outcome

    def _judge_build(self, began_us: int, listening_since_us: int | None) -> None:
        """If a build that was waiting has its turn first, the next refresh judges these readings."""
        with suppress(Busy), between_builds():
            if built := self._results.latest():
                was_unbroken = self._broker.listening_since_us == listening_since_us
                self._judge.look_at_build(built, Look(began_us, listening_since_us if was_unbroken else None))


def logged(error: Exception, is_new: bool = True) -> str:
    """Gives its cause in a line."""
    if is_new:
        with suppress(OSError):
            journal.write(traceback.format_exc())
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {cause}. processed/logs/watch.log has more."
