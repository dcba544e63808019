"""The problems that are open, and which changes share an alert."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from scripts.live.alerts.changes import Change, Problem
from scripts.units import MINUTE

# A slow tag may have failed at any time within its step, so only a trouble of many tags is believed to be its cause.
QUICK_US, MANY = MINUTE, 5


@dataclass
class OpenProblem:
    """What one alert told of, until it is over."""

    alert: int
    problem: Problem
    onsets_us: tuple[int, int]  # the earliest and the latest
    reach_us: dict[str, int]  # for each subject that still has it
    back: list[Change] = field(default_factory=list)  # of which nobody has been told yet
    first_back_us: int = 0

    def takes_in(self, change: Change) -> bool:
        """A slow tag is missed later than the quick ones that failed with it."""
        earliest, latest = self.onsets_us
        is_likely = change.reach_us <= QUICK_US or len(self.reach_us) >= MANY
        is_near = earliest - change.reach_us <= change.time_us <= latest + change.reach_us
        return bool(change.reach_us and self.reach_us) and is_likely and is_near

    def is_recovery_due(self, now_us: int) -> bool:
        """Once all are back, or the rest have had their time to follow."""
        return bool(self.back) and now_us - self.first_back_us >= min(max(self.reach_us.values(), default=0), QUICK_US)


class Alerts(Protocol):
    def tell(self, changes: Sequence[Change], ending: OpenProblem | None = None) -> int:
        """Make an alert, and give its number."""

    def add_tags(self, alert: int, tags: Sequence[str]) -> None: ...


def enter(changes: Sequence[Change], troubles: list[OpenProblem], alerts: Alerts, now_us: int) -> None:
    """Each subject's changes must be in their order. Those that begin together are one alert."""
    for at_once in _rounds(changes):
        for problem in Problem:
            _enter([change for change in at_once if change.problem is problem], problem, troubles, alerts, now_us)


def _rounds(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Each subject's first change, then each one's second, and so on. There is a first round even with none."""
    rounds, taken = defaultdict[int, list[Change]](list, {0: []}), Counter[tuple[Problem, str]]()
    for change in changes:
        rounds[taken[change.problem, change.subject]].append(change)
        taken[change.problem, change.subject] += 1
    return iter(rounds.values())


def _enter(
    changes: Sequence[Change], problem: Problem, troubles: list[OpenProblem], alerts: Alerts, now_us: int
) -> None:
    own, new = [trouble for trouble in troubles if trouble.problem is problem], []
    for change in changes:
        has_it = next((trouble for trouble in own if change.subject in trouble.reach_us), None)
        if has_it and not change.is_beginning:
            del has_it.reach_us[change.subject]
            has_it.back, has_it.first_back_us = [*has_it.back, change], has_it.first_back_us or now_us
        elif change.is_beginning and not has_it and not _joins(change, own, alerts):
            new.append(change)
    for trouble in own:
        if trouble.is_recovery_due(now_us):
            alerts.tell(trouble.back, ending=trouble)
            trouble.back, trouble.first_back_us = [], 0
        if not trouble.reach_us:
            troubles.remove(trouble)
    if new:
        onsets, reach_us = [change.time_us for change in new], {change.subject: change.reach_us for change in new}
        troubles.append(OpenProblem(alerts.tell(new), problem, (min(onsets), max(onsets)), reach_us))


def _joins(change: Change, troubles: Sequence[OpenProblem], alerts: Alerts) -> bool:
    """One whose recovery has not been told yet is simply not back after all."""
    for trouble in troubles:
        if any(each.subject == change.subject for each in trouble.back):
            trouble.back = [each for each in trouble.back if each.subject != change.subject]
            trouble.reach_us[change.subject] = change.reach_us
            return True
    if cause := next((trouble for trouble in troubles if trouble.takes_in(change)), None):
        cause.reach_us[change.subject] = change.reach_us
        alerts.add_tags(cause.alert, change.tags)
    return cause is not None
