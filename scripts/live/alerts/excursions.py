"""The stretches in which a tag is past a limit, or its readings are bad, and which of them are news."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scripts.live.alerts.readings import Readings
from scripts.plant.health.thresholds import BAD
from scripts.plant.model.arrays import Floats, Ints, Mask

IN_A_ROW = 3
CLEAR_STEPS = 3  # how far inside a limit it must be, in its usual steps from one reading to the next
LONG_INSIDE = 100  # readings, after which it is back however near
LEAST_FOR_NOISE = 20


class Point(NamedTuple):
    """A reading, by its place among a sensor's, and the time to tell of it."""

    place: int
    time_us: int


@dataclass(frozen=True)
class Excursion:
    members: Ints  # the places of its readings that are out
    start: Point
    end: Point | None  # the first reading that is back for good


@dataclass(frozen=True)
class Course:
    """Some of a sensor's readings, in the order in which they are judged."""

    places: Ints
    time_us: Ints
    is_out: Mask
    is_in: Mask  # as one that is past the other limit is not
    goes_out: Mask  # this reading settles that it is out
    comes_back: Mask

    def excursions(self) -> list[Excursion]:
        found, outs, backs, at = [], np.flatnonzero(self.goes_out), np.flatnonzero(self.comes_back), 0
        while (next_out := int(np.searchsorted(outs, at))) < len(outs):
            sure = int(outs[next_out])
            is_over = (next_back := int(np.searchsorted(backs, sure))) < len(backs)
            at = int(backs[next_back]) if is_over else len(self.places)
            first = int(np.flatnonzero(~self.is_out[:sure]).max(initial=-1)) + 1
            out = first + np.flatnonzero(self.is_out[first:at])
            end = self.point(int(np.flatnonzero(~self.is_in[:at])[-1]) + 1) if is_over else None
            found.append(Excursion(self.places[out], self.point(first), end))
        return found

    def point(self, at: int) -> Point:
        return Point(int(self.places[at]), int(self.time_us[at]))


class Step(NamedTuple):
    is_beginning: bool
    point: Point
    over_since: Point | None = None  # the start of an excursion that was over by the time that it was seen


def steps(readings: Readings, course_of: Callable[[Ints], Course], is_open: bool) -> list[Step]:
    """What to tell. An excursion is news unless it shares a reading with one among those that were judged before.

    So it is told once, in whatever order its readings come, and nothing need be saved but how far the judging got.
    """
    course, was_told = course_of(np.arange(len(readings))), np.zeros(len(readings), bool)
    for earlier in course_of(np.flatnonzero(~readings.is_new)).excursions():
        was_told[earlier.members] = True
    found = course.excursions()
    known = [each for each in found if was_told[each.members].any()]
    news = [each for each in found if not was_told[each.members].any()]
    ongoing = found[-1] if found and found[-1].end is None else None
    result = []
    if is_open and known and known[-1].end:
        result.append(Step(False, known[-1].end))
    elif is_open and not (known or ongoing) and course.comes_back[-1:].any():  # it began before these readings
        result.append(Step(False, course.point(int(course.comes_back.argmax()))))
    for each in news:
        if each.end:
            result += [Step(True, each.start, each.start), Step(False, each.end, each.start)]
    # One that is known and not open was under way when its limit was set.
    if ongoing and (any(each is ongoing for each in news) or (course.goes_out[-1] and not is_open)):
        result.append(Step(True, ongoing.start))
    return result


def noise_of(values: Floats) -> float:
    return float(np.median(abs(np.diff(values)))) if len(values) >= LEAST_FOR_NOISE else 0


def against_limit(places: Ints, time_us: Ints, is_out: Mask, margin: Floats, noise: float, at_once: bool) -> Course:
    """`margin` is how far inside both limits each reading is. The noise keeps it from chattering."""
    needed, is_in = 1 if at_once else IN_A_ROW, margin >= 0
    is_clear = (_in_a_row(margin >= CLEAR_STEPS * noise) >= needed) | (_in_a_row(is_in) >= LONG_INSIDE)
    return Course(places, time_us, is_out, is_in, _in_a_row(is_out) >= needed, is_clear)


def by_validity(places: Ints, time_us: Ints, is_bad: Mask, at_once: bool) -> Course:
    bad, good = (1, 1) if at_once else (BAD.in_a_row, BAD.good_in_a_row)
    return Course(places, time_us, is_bad, ~is_bad, _in_a_row(is_bad) >= bad, _in_a_row(~is_bad) >= good)


def _in_a_row(flags: Mask) -> Ints:
    """At each place, for how many in a row it has been true."""
    places = np.arange(1, len(flags) + 1)
    return np.asarray(places - np.maximum.accumulate(np.where(flags, 0, places)))
