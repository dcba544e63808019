"""How often a tag reports, and whether it does so only when it changes, as its first readings show."""

from dataclasses import dataclass

import numpy as np

from scripts.plant.model.arrays import Ints
from scripts.plant.model.by_tag import Series
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.pace import pace_of
from scripts.units import SECOND

HABIT_READINGS = 1000
LEAST_STEPS = 8
# A step is on the beat within this share of one beat of a whole number of them. A regular tag has this share of such.
JITTER, ON_BEAT = 0.2, 0.8
MOST_LOST = 8  # with so many beats in its usual step, a tag's quickest steps are bursts and no beat
USUAL_DELAY = 1.5  # beats
IRREGULAR_DELAY, LONG_STEP = 2, 0.95  # an irregular tag may take so many times that quantile of its steps
# A polled tag has this share of steps that are one beat long. It is in every row, or that share of its readings repeat.
POLLED_STEPS, POLLED_REPEATS = 0.6, 0.1


@dataclass(frozen=True)
class Habit:
    pace_us: int
    patience_us: int
    reports_changes: bool  # only them, so that its silence means that it stands still


def habit_of(tag: Column, first: Series, interval_us: int) -> Habit:
    """`interval_us` is the grid's, which a streamed tag is taken to keep until it shows otherwise."""
    stated = round(tag.own_interval_us or (tag.usual_interval_seconds or 0) * SECOND or interval_us)
    steps, pace = np.diff(first.time_us), pace_of(first.time_us)
    may_report_changes = (tag.is_stepped or tag.kind is Kind.STATE) and not tag.analyser
    if len(steps) < LEAST_STEPS or pace is None:
        return Habit(stated, round(USUAL_DELAY * stated), may_report_changes)

    usual = round(pace.seconds * SECOND)
    beat = _beat(steps, usual) if tag.is_streamed else min(_beat(steps, usual), stated)
    beats = steps / beat
    says_it_again = (np.diff(first.value) == 0).mean() >= POLLED_REPEATS or beat <= interval_us
    is_polled = (abs(beats - 1) <= JITTER).mean() >= POLLED_STEPS and says_it_again
    reports_changes = may_report_changes and not is_polled
    if (abs(beats - beats.round()) <= JITTER).mean() >= ON_BEAT:
        return Habit(beat, round(USUAL_DELAY * beat), reports_changes)
    long_step = int(np.quantile(steps, LONG_STEP, method="lower"))
    return Habit(usual, IRREGULAR_DELAY * max(long_step, usual), reports_changes)


def _beat(steps: Ints, usual: int) -> int:
    """Where readings are often lost, the usual step is two or more beats."""
    quick = np.quantile(steps, 0.1, method="lower")
    beat = int(np.median(steps[(steps >= quick) & (steps <= USUAL_DELAY * quick)]))
    return beat if USUAL_DELAY * beat < usual <= MOST_LOST * beat else usual
