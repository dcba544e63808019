"""All the sensors, fed with the readings that arrived since they were last judged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scripts.formats.parquet import Parts
from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.habits import MEMORY_US
from scripts.live.alerts.sensor import Moment, Readings, Sensor
from scripts.plant.model.arrays import Floats, Ints, Mask, microseconds
from scripts.plant.model.by_tag import FOREVER
from scripts.plant.model.contract import AFTER_A_DEATH, Contract
from scripts.plant.model.formula import Formula, calculations, running_condition
from scripts.plant.model.summaries import Review
from scripts.units import MILLISECOND, SECOND

MOST_REMEMBERED = 50_000_000  # readings, of the past that is read at the start
TOGETHER_US = 3 * SECOND  # a tag that will be overdue so soon goes into the same alert as one that is
NOW = np.array([FOREVER])
COLUMNS = ["tag", "value", "event_time", "received_at"]


@dataclass(frozen=True)
class Refresh:
    """The times are the wall clock's."""

    until_us: int  # all that arrived before this has been read
    listening_since_us: int | None  # None if there was no connection then, or has not been one throughout
    watching_since_us: int
    judged_until_us: int
    ordinary_until_us: int  # the same for ordinary MQTT


class Sensors:
    def __init__(self) -> None:
        self._sensors: dict[str, Sensor] = {}
        self._read_until_us = 0  # of arrival
        self._heard_us = np.zeros(0, np.int64)  # the seconds in which anything came
        self._stopped_at_us = 0
        self._followed: set[str] = set()  # the tags that have come straight from the collector

    def read(self, tidy: str, plant: Contract, refresh: Refresh) -> None:
        self._sensors = {tag.name: self._sensors.get(tag.name) or Sensor(tag) for tag in plant.tags}
        for tag in plant.tags:
            self._sensors[tag.name].tag = tag
        # Each decoder has read a growing capture to another point, but all have read up to the build's start.
        for part in self._arrived(
            Parts(tidy), max(self._read_until_us, refresh.until_us - MEMORY_US), refresh.until_us
        ):
            self._add(part, refresh)
        self._read_until_us = refresh.until_us

    def add_landed(self, readings: pl.DataFrame, refresh: Refresh) -> int:
        """Gives the newest arrival among them."""
        self._add(readings.sort("received_at", "event_time"), refresh)
        self._followed.update(readings["tag"].unique())
        return int(microseconds(readings["received_at"]).max(initial=0))

    def changes(
        self, plant: Contract, refresh: Refresh, review: Review, known: Mapping[Problem, set[str]], followed: bool
    ) -> list[Change]:
        """Of the tags that are `followed` as they land, or of the rest. `known` are those that have each problem."""
        self._work_out(plant, refresh.until_us)
        zone, running_when = review.timezone, review.running_when
        condition = running_condition(running_when, plant.tags)

        def was_stopped(time_us: Ints) -> Mask:
            if condition is None:
                return np.zeros(len(time_us), bool)
            return np.asarray(condition(self._values_at(time_us, plant, condition)) == 0)

        if is_stopped := bool(was_stopped(NOW)[0]):
            self._stopped_at_us = refresh.until_us
        listening_us = refresh.listening_since_us
        now = Moment(
            zone=zone,
            until_us=refresh.until_us,
            quiet_since_us=None if listening_us is None or is_stopped else max(listening_us, self._stopped_at_us),
            since_us=refresh.watching_since_us,
            plant_since_us=plant.on_its_clock(refresh.watching_since_us),
            is_stopped=is_stopped,
            was_stopped=was_stopped,
            deaths_us=_deaths(plant),
        )
        own = [each for each in self._sensors.values() if (each.tag.name in self._followed) == followed]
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

    @staticmethod
    def _arrived(tidy: Parts, after_us: int, until_us: int) -> Iterator[pl.DataFrame]:
        """An export's readings have no arrival."""
        groups = [group for group in range(len(tidy)) if (tidy.span(group, "received_at")[1] or 0) > after_us]
        sizes = np.diff(tidy.starts)[groups]
        for group in np.compress(sizes[::-1].cumsum()[::-1] - sizes < MOST_REMEMBERED, groups).tolist():
            part = tidy.read([group], COLUMNS).filter(
                pl.col("received_at").dt.epoch("us").is_between(after_us, until_us, "right")
            )
            yield part.sort("received_at", "event_time")

    def _add(self, part: pl.DataFrame, refresh: Refresh) -> None:
        heard_us = np.union1d(self._heard_us, microseconds(part["received_at"]) // SECOND * SECOND)
        self._heard_us = heard_us[heard_us > refresh.until_us - MEMORY_US]
        listening_since_us = refresh.listening_since_us or refresh.until_us

        def nobody_listened(starts: Ints, ends: Ints) -> Mask:
            """Before this connection, a time in which nothing at all came."""
            margin = (ends - starts) // 10
            first, last = (np.searchsorted(self._heard_us, edge) for edge in (starts + margin + 1, ends - margin))
            return np.asarray((first == last) & (starts < listening_since_us))

        for (name,), own in part.partition_by("tag", as_dict=True).items():
            sensor, arrival_us = self._sensors[name], microseconds(own["received_at"])
            readings = Readings(arrival_us, microseconds(own["event_time"]), own["value"].to_numpy())
            judged_us = refresh.ordinary_until_us if sensor.tag.is_ordinary else refresh.judged_until_us
            # The build and the collector both bring an ordinary tag's readings.
            is_unread, is_news = arrival_us > sensor.last_arrival_us, arrival_us > judged_us
            sensor.add(readings[is_unread & ~is_news], False, nobody_listened)
            sensor.add(readings[is_unread & is_news], True, nobody_listened)

    def _work_out(self, plant: Contract, now_us: int) -> None:
        """A calculated tag has one reading at each refresh."""
        for index, formula in calculations(plant.tags).items():
            value = formula(self._values_at(NOW, plant, formula))
            if not np.isnan(value[0]):
                time_us = max(self._sensors[plant.tags[each].name].last[0] for each in formula.inputs)
                reading = Readings(np.array([now_us]), np.array([time_us]), value)
                self._sensors[plant.tags[index].name].add(reading, True, lambda starts, _: starts < 0)

    def _values_at(self, time_us: Ints, plant: Contract, formula: Formula) -> list[Floats]:
        return [self._sensors[plant.tags[index].name].at(time_us) for index in formula.inputs]


def _deaths(plant: Contract) -> dict[str, int]:
    last = {session.scope: session for session in sorted(plant.sessions, key=lambda session: session.start_ms)}
    return {scope: own.end_ms * MILLISECOND for scope, own in last.items() if own.ended_by == AFTER_A_DEATH}
