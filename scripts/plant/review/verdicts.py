"""Which sensors need attention, the worst first, and why (docs/review.md)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.local_time import local
from scripts.plant.model.summaries import Attention
from scripts.plant.review.checkup import Checkup, Run
from scripts.reporting.prose import count, duration, moment, number, share
from scripts.units import HOUR, MINUTE

PROBLEMS = DEAD, STUCK, MOSTLY_BAD, OFTEN_BAD, OFTEN_MISSING, JUMPS, ALWAYS_ZERO = (
    "dead",
    "stuck",
    "mostly bad",
    "often bad",
    "often missing",
    "jumps",
    "always zero",
)
# A sensor is dead once it has been silent for all of these: so many of its longest usual steps, so many times its
# longest earlier silence, and an hour or, in a short record, this share of it.
DEAD_STEPS, DEAD_OVER_EARLIER, DEAD_US, DEAD_SHARE = 5, 1.5, HOUR, 0.1
# A stuck stretch counts from so many cells, and from an hour or this share of the record.
STUCK_CELLS, STUCK_US, STUCK_SHARE = 20, HOUR, 0.05
# Resting is a tag's habit with so many other such stretches, at the same value or at any, of this share of its length.
HABIT_RUNS, HABIT_RUNS_ANYWHERE, HABIT_LENGTH = 2, 10, 0.2
COARSE_STUCK_US, COARSE_STUCK_SHARE = 12 * HOUR, 0.2
FULL = {"": (100,), "%": (100,), "%RH": (100,), "Hz": (50, 60)}
JUDGED_RUNS = 100  # the longest
MOSTLY, OFTEN, LEAST_BAD = 0.5, 0.1, 5  # shares of its readings, and their least number
MISSING, MISSING_RESULTS = 0.8, 0.5  # of the plant's availability. A lab may rest at weekends.
A_TEMPERATURE = re.compile(r"(?i)temp|[°º] ?[cf]|deg ?[cf]")
ACTUATOR = re.compile(r"(?i)valve|damper|position|output|command|(?<![a-z])(?:op|x?mv|cv|cmd)(?![a-z])")
SET_BY_HAND = re.compile(r"(?i)set.?point|sollwert|(?<![a-z])(?:setp|sp|sv|target|limit|rated|nominal|soll)(?![a-z])")


@dataclass(frozen=True)
class Sensor:
    checkup: Checkup
    availability_pct: float | None
    good_readings: int
    bad_readings: int
    jumps_us: Sequence[int]  # of a counter

    @property
    def bad_share(self) -> float:
        return self.bad_readings / max(self.bad_readings + self.good_readings, 1)


@dataclass(frozen=True)
class Finding:
    problem: str
    reason: str
    extent: float  # the share of the time or of the readings that it spoils


def ranked(sensors: Sequence[Sensor], best_pct: float, zone: str) -> list[Attention]:
    """A calculated tag is no sensor."""
    sensors = [sensor for sensor in sensors if not sensor.checkup.tag.formula and sensor.checkup.sent_us]
    found = [(sensor, finding) for sensor in sensors if (finding := worst_of(sensor, best_pct, zone))]
    found.sort(key=lambda pair: (PROBLEMS.index(pair[1].problem), -pair[1].extent))
    return [
        Attention(rank, sensor.checkup.tag.name, sensor.checkup.tag.label, finding.problem, finding.reason)
        for rank, (sensor, finding) in enumerate(found, 1)
    ]


def worst_of(sensor: Sensor, best_pct: float, zone: str) -> Finding | None:
    checkup = sensor.checkup
    return (
        _dead(sensor, zone)
        or _stuck(checkup, zone)
        or _bad(sensor)
        or _missing(sensor, best_pct)
        or _jumps(sensor, zone)
        or _constant(checkup)
    )


def _dead(sensor: Sensor, zone: str) -> Finding | None:
    checkup, last_us = sensor.checkup, sensor.checkup.last_heard.time_us
    overdue_us = DEAD_STEPS * checkup.tag.patience_us
    bad = f"; {share(sensor.bad_share)} of its readings were bad" if sensor.bad_share >= OFTEN else ""
    if last_us is None:
        is_dead = sensor.bad_readings or checkup.sent_us >= overdue_us or checkup.tag.reported_by
        return Finding(DEAD, f"no good reading at all{bad}", 1) if is_dead else None
    least_us = max(DEAD_OVER_EARLIER * checkup.longest_silence_us, min(DEAD_US, DEAD_SHARE * checkup.sent_us))
    if checkup.silent_us < max(least_us, 0 if checkup.tag.reported_by else overdue_us) or not checkup.silent_us:
        return None
    lack = "no good reading" if bad else "silent"
    reason = f"{lack} for the last {duration(checkup.silent_us / MINUTE)}, since {_moment(last_us, zone)}{bad}"
    return Finding(DEAD, reason, checkup.silent_us / checkup.sent_us)


def _stuck(checkup: Checkup, zone: str) -> Finding | None:
    if may_stand_still(checkup.tag):
        return None
    runs = checkup.stuck_runs()
    lengths, values = np.array([run.length_us for run in runs]), np.array([run.value for run in runs])
    least_us = min(STUCK_US, STUCK_SHARE * checkup.sent_us)

    if checkup.usual_run_cells > 1:  # a coarse sensor may well keep one value for some hours
        least_us = min(COARSE_STUCK_US, COARSE_STUCK_SHARE * checkup.sent_us)
    tag, has_resting_values = checkup.tag, _has_resting_values(checkup.tag)

    def is_a_fault(run: Run) -> bool:
        """Not if it is the tag's habit, as at night or at rated power, or a stop from which it has come back before."""
        as_long = values[lengths >= HABIT_LENGTH * run.length_us]
        came_back = run != checkup.last_run or (values == run.value).sum() > 1
        is_at_rest = (as_long == run.value).sum() > HABIT_RUNS or (_is_at_an_end(tag, run.value) and came_back)
        is_usual = len(as_long) > HABIT_RUNS_ANYWHERE or (is_at_rest and has_resting_values)
        return run.cells >= STUCK_CELLS and run.length_us >= least_us and not is_usual

    if not (faults := list(filter(is_a_fault, nlargest(JUDGED_RUNS, runs, key=lambda run: run.length_us)))):
        return None
    run = max(faults, key=lambda run: run.length_us)
    ending = " to the end" if run == checkup.last_run else ""
    reason = (
        f"at {_value(checkup, run)} for {duration(run.length_us / MINUTE)}, from {_moment(run.since_us, zone)}{ending}"
    )
    return Finding(STUCK, reason, run.length_us / checkup.sent_us)


def _constant(checkup: Checkup) -> Finding | None:
    """A valve may well be left where it is, and a zero may be a machine on standby."""
    tag, run = checkup.tag, checkup.last_run
    if (
        not checkup.is_constant
        or run.cells < STUCK_CELLS
        or may_stand_still(checkup.tag)
        or ACTUATOR.search(f"{tag.name} {tag.description}")
    ):
        return None
    return Finding(STUCK if run.value else ALWAYS_ZERO, f"at {_value(checkup, run)} all the time", 1)


def _bad(sensor: Sensor) -> Finding | None:
    if sensor.bad_share < OFTEN or sensor.bad_readings < LEAST_BAD:
        return None
    reason = f"{share(sensor.bad_share)} of its readings were quarantined"
    return Finding(MOSTLY_BAD if sensor.bad_share > MOSTLY else OFTEN_BAD, reason, sensor.bad_share)


def _missing(sensor: Sensor, best_pct: float) -> Finding | None:
    own_pct, checkup = sensor.availability_pct or 0, sensor.checkup
    missing_us = (1 - own_pct / best_pct) * checkup.sent_us if best_pct else 0
    # A lab's first result may be a whole interval into the record.
    if (
        sensor.availability_pct is None
        or own_pct >= (MISSING_RESULTS if checkup.tag.analyser else MISSING) * best_pct
        or missing_us <= checkup.tag.patience_us
    ):
        return None
    reason = f"available {share(own_pct, 100)} of the time, against {share(best_pct, 100)} for the plant"
    if checkup.tag.kind is Kind.MEASUREMENT and not checkup.tag.is_held:
        reason += "; if it logs only its changes, mark it as stepped"
    return Finding(OFTEN_MISSING, reason, 1 - own_pct / best_pct)


def _jumps(sensor: Sensor, zone: str) -> Finding | None:
    if not (times := sensor.jumps_us):
        return None
    reason = (
        f"its total leaves out {count(len(times), 'jump')} that it cannot have counted, from {_moment(times[0], zone)}"
    )
    return Finding(JUMPS, reason, len(times) / max(sensor.good_readings, 1))


def is_a_resting_value(tag: Column, value: float) -> bool:
    return _is_at_an_end(tag, value) and _has_resting_values(tag)


def _is_at_an_end(tag: Column, value: float) -> bool:
    return value == 0 or value in FULL.get(tag.unit, ())


def _has_resting_values(tag: Column) -> bool:
    return not A_TEMPERATURE.search(f"{tag.name} {tag.description} {tag.unit}")


def may_stand_still(tag: Column) -> bool:
    return (
        tag.is_stepped
        or tag.kind in (Kind.STATE, Kind.COUNTER)
        or bool(SET_BY_HAND.search(f"{tag.name} {tag.description}"))
    )


def _value(checkup: Checkup, run: Run) -> str:
    return f"{number(run.value, 5)} {checkup.tag.unit}".strip()


def _moment(time_us: int, zone: str) -> str:
    time = local(time_us, zone)
    return f"{moment(time)} {time.tzname()}"
