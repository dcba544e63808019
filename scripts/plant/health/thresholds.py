"""Every figure by which a sensor's health is judged."""

import math
import re
from dataclasses import dataclass

from scripts.units import DAY, HOUR, MINUTE, SECOND


@dataclass(frozen=True)
class Stuck:
    """A run is consecutive readings with one value. It is stuck once it has reached all of the first three."""

    least_readings: int = 20
    least_us: int = MINUTE
    times_usual: int = 15  # as many repeats as the usual run has
    usual_share: float = 0.99  # of the runs that are not stuck, which the usual run is as long as
    least_runs: int = 8  # that show what is usual
    ample_runs: int = 200  # with fewer, a sensor that repeats itself gets as much longer
    longest_usual_us: int = 30 * DAY  # a longer run is stuck, whatever is usual
    # A value is one to rest at if so many runs at it have this share of the judged one's length. Fewer will do if they
    # hold that share of all the readings.
    rests: int = 10
    rest_share: float = 0.2
    least_rests: int = 3
    resting_share: float = 0.1


@dataclass(frozen=True)
class Plateau:
    """A process that stood goes on from where it was. After a freeze, the sensor jumps to where that has got."""

    # A gentle step is no more than both of these, or is one of a coarse sensor's.
    mean_steps: float = 10
    deviations: float = 0.25
    gentle_share: float = 0.8  # of its long runs that must end so
    least: int = 3  # such runs. The third longest is then the usual one.
    times_usual: int = 5  # from which a run is stuck all the same
    coarse_step: float = 1.25  # a coarse sensor's mean step is at most so many times its least


@dataclass(frozen=True)
class Silent:
    """A sensor is silent once it has sent nothing for all of the first three."""

    least_us: int = 15 * SECOND
    times_longest_step: float = 7 / 3  # which is 3.5 intervals for a regular tag
    times_habitual: int = 2
    # A silence is habitual if one as long comes so often in this time.
    habit: int = 3
    habit_us: int = 28 * DAY
    # It is dead after the shorter of a time and a share of the record.
    dead_us: int = HOUR
    dead_share: float = 0.1


@dataclass(frozen=True)
class Bad:
    """Readings that arrive and are quarantined."""

    in_a_row: int = 3  # that are an alert
    good_in_a_row: int = 10  # that end it
    # Shares of a review's readings, and their least number
    mostly: float = 0.5
    often: float = 0.1
    least: int = 5


@dataclass(frozen=True)
class Missing:
    """Shares of the plant's availability, under which a tag is often missing."""

    share: float = 0.8
    analyser_share: float = 0.5  # a lab may rest at weekends


@dataclass(frozen=True)
class Quantity:
    """What a tag measures, and the values at which that may rest for any length of time."""

    rests: tuple[float, ...]
    unit: str = ".*"  # a pattern for the whole of it
    name: str = ""  # one that is sought in the last part of its name, its description and its unit
    within: float = 1e-12  # a filter never quite gets there
    reached_from: float = math.inf  # the reading before must be so near
    has_own_rests: bool = True  # those that it shows by coming back to them


STUCK, PLATEAU, SILENT, BAD, MISSING = Stuck(), Plateau(), Silent(), Bad(), Missing()
DEGREES = "(?i)|.*[°º].*|deg.*|[cfk]|celsius|fahrenheit"  # or no unit at all
# The first that fits a tag is its own. A temperature rests only where water freezes.
QUANTITIES = (
    Quantity((0, 100), unit="%|%RH"),
    Quantity((0, 50, 60), unit="Hz"),
    Quantity((32,), DEGREES, name=r"([°º]|deg) ?f\b|fahrenheit", within=0.5, reached_from=4, has_own_rests=False),
    Quantity((0,), DEGREES, name=r"(?<!at)temp|([°º]|deg) ?c", within=0.25, reached_from=2, has_own_rests=False),
    Quantity((), "(?i)|ph|.*s/c?m", name=r"(?<![a-z\d])(ph|(sp)?cond(uctivity)?)$", has_own_rests=False),
    Quantity((0, 1, 100), unit=""),
    Quantity((0,)),
)
SET_POINT = re.compile(
    r"(?i)set.?point|sollwert|(?<![a-z])(?:setp|sp(?!.?cond)|sv|target|limit|rated|nominal|soll)(?![a-z])[^/]*$"
)
# An actuator may be left where it is, and a status may be good for ever.
MAY_NEVER_MOVE = re.compile(
    r"(?i)valve|damper|position|output|command|status|alarm|(?<![a-z])(?:op|x?mv|cv|cmd|ok|state|flag)(?![a-z])"
)
