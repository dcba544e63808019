"""All the sensors. Each takes whatever readings it lacks, from the collector or from a build."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from scripts.live.alerts.changes import Change, Problem, when
from scripts.live.alerts.feed import for_alerts
from scripts.live.alerts.readings import Readings
from scripts.live.alerts.sensor import Moment, SensorMonitor
from scripts.live.alerts.state import LedgerState
from scripts.plant.health.thresholds import SILENT
from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.plant.model.contract import AFTER_A_DEATH, Contract
from scripts.plant.model.formula import Formula, calculations, running_condition
from scripts.plant.model.timeline import FOREVER
from scripts.units import MILLISECOND, SECOND

TOGETHER_US = 3 * SECOND  # a tag that will be overdue so soon goes into the same alert as one that is


@dataclass(frozen=True)
class Site:
    """As the last build found it."""

    plant: Contract
    timezone: str
    running_when: str | None


@dataclass(frozen=True)
class Look:
    """The times are the wall clock's."""

    until_us: int  # all that arrived before this has been read
    listening_since_us: int | None  # None if there was no connection then, or has not been one throughout


class Stops:
    """When `running_when` was false."""

    def __init__(self) -> None:
        self._since_us, self._is_stopped, self._known_us = np.array([-FOREVER]), np.array([False]), 0

    def add(self, time_us: Ints, is_stopped: Mask) -> None:
        later = time_us > self._known_us
        since_us, is_stopped = np.append(self._since_us, time_us[later]), np.append(self._is_stopped, is_stopped[later])
        changes = np.append(True, np.diff(is_stopped))
        self._since_us, self._is_stopped = since_us[changes], is_stopped[changes]
        self._known_us = int(time_us.max(initial=self._known_us))

    def at(self, time_us: Ints) -> Mask:
        return self._is_stopped[np.searchsorted(self._since_us, time_us, "right") - 1]

    @property
    def running_since_us(self) -> int | None:
        return None if self._is_stopped[-1] else int(self._since_us[-1])


class Sensors:
    """`earlier` says how far an earlier run has judged."""

    def __init__(self, site: Site, earlier: LedgerState) -> None:
        self._site, self._since_us = site, earlier.watching_since_us
        self._judged_us = defaultdict(
            partial(int, earlier.judged_until_us), dict.fromkeys(earlier.followed, earlier.ordinary_until_us)
        )
        self._sensors, self._stops = dict[str, SensorMonitor](), Stops()
        self._heard_us = np.zeros(0, np.int64)  # the seconds in which anything came
        self.built_until_us = 0  # of arrival
        self.followed: set[str] = set()  # the tags whose readings have come straight from the collector

    def add_built(self, site: Site, parts: Iterable[pl.DataFrame], look: Look) -> None:
        """Each decoder has read a growing capture to another point, but all have read up to the build's start."""
        if site.running_when != self._site.running_when:
            self._stops = Stops()
        self._site = site
        self._sensors = {tag.name: self._sensors.get(tag.name) or SensorMonitor(tag) for tag in site.plant.tags}
        for tag in site.plant.tags:
            self._sensors[tag.name].describe(tag)
        for part in parts:
            self._add(for_alerts(part, site.plant), look, only_lacking=True)
        self.built_until_us = look.until_us

    def add_landed(self, readings: pl.DataFrame, look: Look) -> int:
        """Gives the newest arrival among them."""
        table = for_alerts(readings, self._site.plant)
        self._add(table.filter(pl.col("arrival_us") > self.built_until_us), look, only_lacking=False)
        self.followed.update(table["tag"].unique())
        return int(table["arrival_us"].to_numpy().max(initial=0))

    def changes(self, look: Look, known: Mapping[Problem, set[str]], of_all: bool) -> list[Change]:
        """Of all tags, or of those that need no build. `known` are those that have each problem."""
        now, own = self._moment(look), self._chosen(of_all)
        if any(each.is_overdue(now) and each.tag.name not in known[Problem.SILENT] for each in own):
            now = replace(now, until_us=now.until_us + TOGETHER_US)
        found = [
            change
            for sensor in own
            for change in sensor.changes(now, [problem for problem, tags in known.items() if sensor.tag.name in tags])
        ]
        for problem, tags in known.items():
            for name in sorted(tags - self._sensors.keys()):
                found.append(Change.ending(problem, now.until_us, f"{name} is no longer a tag.", name, (name,)))
        return found

    def mark_judged(self, of_all: bool) -> None:
        """Once the changes are in the ledger. A look that fails before that loses none."""
        for sensor in self._chosen(of_all):
            sensor.mark_judged()

    def _chosen(self, of_all: bool) -> list[SensorMonitor]:
        return [each for name, each in self._sensors.items() if of_all or name in self.followed or each.tag.formula]

    def _moment(self, look: Look) -> Moment:
        plant, listening_us, running_us = self._site.plant, look.listening_since_us, self._stops.running_since_us
        return Moment(
            until_us=look.until_us,
            quiet_since_us=None if listening_us is None or running_us is None else max(listening_us, running_us),
            since_us=self._since_us,
            acceleration=plant.clock[1],
            when=lambda time_us: when(plant.on_its_clock(time_us), self._site.timezone),
            was_stopped=self._stops.at,
            deaths_us=_deaths(plant),
        )

    def _add(self, table: pl.DataFrame, look: Look, only_lacking: bool) -> None:
        self._note_heard(table["arrival_us"].to_numpy() // SECOND * SECOND, look)
        listening_since_us = look.listening_since_us or look.until_us

        def nobody_listened(starts: Ints, ends: Ints) -> Mask:
            """Before this connection, a time in which nothing at all came."""
            margin = (ends - starts) // 10
            first, last = (np.searchsorted(self._heard_us, edge) for edge in (starts + margin + 1, ends - margin))
            return np.asarray((first == last) & (starts < listening_since_us))

        added = []
        for (name,), own in table.partition_by("tag", as_dict=True, include_key=False).items():
            sensor, columns = self._sensors[name], {column.name: column.to_numpy() for column in own}
            readings = Readings(**columns, is_new=columns["arrival_us"] > self._judged_us[name])
            if len(readings := readings[sensor.lacks(readings.arrival_us)] if only_lacking else readings):
                sensor.add(readings, nobody_listened)
                added.append(sensor)
        self._calculate()
        self._note_stops()
        for sensor in added:
            sensor.learn(self._stops.at)

    def _note_heard(self, seconds_us: Ints, look: Look) -> None:
        edges = [look.until_us - SILENT.habit_us, seconds_us.min(initial=FOREVER)]
        oldest, first = np.searchsorted(self._heard_us, edges)
        self._heard_us = np.append(self._heard_us[oldest:first], np.union1d(self._heard_us[first:], seconds_us))

    def _calculate(self) -> None:
        """A calculated tag has a reading for each second in which an input has a new one."""
        tags = self._site.plant.tags
        for index, formula in calculations(tags).items():
            sensor, time_us = self._sensors[tags[index].name], self._times_of(formula)
            time_us = time_us[(time_us > sensor.last_arrival_us) & (np.diff(time_us // SECOND, append=FOREVER) > 0)]
            values = formula(self._values_at(time_us, formula))
            self._judged_us[sensor.tag.name] = min(self._judged_us[each.tag.name] for each in self._inputs(formula))
            is_new, is_known = time_us > self._judged_us[sensor.tag.name], ~np.isnan(values)
            readings = Readings(time_us, time_us, values, np.full(len(values), None), is_known, is_new)
            if is_known.any():
                sensor.add(readings[is_known], lambda starts, _: starts < 0)

    def _times_of(self, formula: Formula) -> Ints:
        return np.unique(np.concatenate([each.current_us for each in self._inputs(formula)]))

    def _note_stops(self) -> None:
        if condition := running_condition(self._site.running_when, self._site.plant.tags):
            time_us = self._times_of(condition)
            self._stops.add(time_us, condition(self._values_at(time_us, condition)) == 0)

    def _inputs(self, formula: Formula) -> list[SensorMonitor]:
        return [self._sensors[self._site.plant.tags[index].name] for index in formula.inputs]

    def _values_at(self, time_us: Ints, formula: Formula) -> list[Floats]:
        return [sensor.at(time_us) for sensor in self._inputs(formula)]


def _deaths(plant: Contract) -> dict[str, int]:
    last = {session.scope: session for session in sorted(plant.sessions, key=lambda session: session.start_ms)}
    return {scope: own.end_ms * MILLISECOND for scope, own in last.items() if own.ended_by == AFTER_A_DEATH}
