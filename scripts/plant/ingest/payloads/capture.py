"""One capture's ordinary messages, a block of lines at a time."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.captures import LineKind
from scripts.formats.files import SET_ASIDE
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.payloads.by_arrival import timed_by_arrival
from scripts.plant.ingest.payloads.classify_messages import ClassifiedMessages, classify_messages
from scripts.plant.ingest.payloads.clocks import with_clock_faults
from scripts.plant.ingest.payloads.columns import times_of, values_of
from scripts.plant.ingest.payloads.intervals import TopicIntervals
from scripts.plant.ingest.payloads.items import Items
from scripts.plant.ingest.payloads.options import StatedTopic, stated_for
from scripts.plant.ingest.payloads.roles import KnownKeys
from scripts.plant.ingest.payloads.series_keys import MOST_OBJECTS
from scripts.plant.ingest.payloads.topic_memory import TopicMemory
from scripts.plant.ingest.payloads.walk import Walker
from scripts.plant.model.birth import MAX_TAGS
from scripts.plant.model.headers import Header
from scripts.plant.model.quality import RETAINED
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.plant.model.topics import WRONG_ZONE, Topic
from scripts.units import HOUR


@dataclass(frozen=True)
class MqttSettings:
    timezone: str
    decimal_mark: str | None
    historian_sentinels: list[float]
    backlog_hours: float
    mqtt_tags: list[dict[str, Any]]


class CaptureReader:
    """`tags` has each that has come, and whether any of its values was text."""

    def __init__(
        self, header: Header, in_file: Collection[LineKind], settings: MqttSettings, learnt: TopicMemory
    ) -> None:
        self.header, self.tags, self.intervals = header, dict[str, bool](), TopicIntervals()
        self._in_file, self._settings, self._learnt = in_file, settings, learnt
        self._walkers: dict[str, Walker] = {}  # by topic
        self._alike: dict[KnownKeys, Walker] = {}

    def block(self, lines: pl.DataFrame) -> Block:
        """`lines` has their `text`, and the number of each `line`."""
        heard, file = classify_messages(lines, self._in_file), pl.lit(self.header.file)
        self._meet_new_topics(heard)
        readings, backlog_us = self._readings(heard), self._settings.backlog_hours * HOUR
        readings, self._learnt.recent = with_clock_faults(readings, self._learnt.recent, backlog_us)
        readings = self._learnt.by_unit(timed_by_arrival(readings))
        self._note_tags(readings)
        self._note_counts(heard, readings)
        self.intervals.add(readings)
        carriers = heard.messages[readings["message"].unique(maintain_order=True)]
        carriers = carriers.with_columns(file=file, is_historical=False, plant=None, server_time=None, seq=None)
        return Block(
            carriers.select(MESSAGES.names()).cast(MESSAGES),
            readings.with_columns(pl.col("message").rle_id()).select(READINGS.names()).cast(READINGS),
            heard.rejected.with_columns(file=file).select(SET_ASIDE.names()),
        )

    def _meet_new_topics(self, heard: ClassifiedMessages) -> None:
        new = heard.messages.with_row_index().filter(~pl.col("topic").is_in(list(self._walkers)))
        for topic, own in (
            new.group_by("topic", maintain_order=True).agg(pl.col("index").head(MOST_OBJECTS)).iter_rows()
        ):
            stated = stated_for(topic, self._settings.mqtt_tags)
            known = KnownKeys(stated, self._learnt.naming_keys(topic, heard.payloads[own].tolist(), stated))
            self._walkers[topic] = self._alike.setdefault(known, Walker(known, self._learnt.label_keys))

    def _readings(self, heard: ClassifiedMessages) -> pl.DataFrame:
        """In the order of their messages."""
        topics, by_walker = heard.messages["topic"], defaultdict[Walker, list[str]](list)
        for topic in topics.unique(maintain_order=True):
            by_walker[self._walkers[topic]].append(topic)
        payloads = Items.of(heard.payloads, np.arange(len(topics)), topics.to_numpy())
        parts = [self._typed(payloads[np.zeros(0, np.int64)], heard, StatedTopic())]
        for walker, own in by_walker.items():
            if not walker.stated.ignore:
                chosen = topics.is_in(own).to_numpy() & (heard.payloads != "")
                parts.append(self._typed(walker.readings(payloads[chosen]), heard, walker.stated))
        table = pl.concat(parts, rechunk=True)
        return table if table["message"].is_sorted() else table.sort("message", maintain_order=True)

    def _typed(self, found: Items, heard: ClassifiedMessages, stated: StatedTopic) -> pl.DataFrame:
        table, zone = heard.messages[found.message], stated.timezone or self._settings.timezone
        values = values_of(found.value, self._settings.decimal_mark, self._settings.historian_sentinels)
        times = times_of(found.time, table["received_at"], zone, stated.time_format)
        return table.with_columns(
            *values.drop("unit"),
            message=found.message,
            tag=pl.Series(found.name.tolist(), dtype=pl.String).cast(TEXT),
            status=pl.Series(found.status.tolist(), dtype=pl.String).cast(TEXT),
            unit=pl.Series(found.unit.tolist(), dtype=pl.String).fill_null(values["unit"]),
            event_time=times.event_time,
            time_text=times.text,
            is_local=times.is_local,
            is_time_stated=pl.lit(stated.time is not None),
            is_zone_stated=pl.lit(stated.timezone is not None),
        )

    def _note_tags(self, readings: pl.DataFrame) -> None:
        for tag, texts in readings.group_by("tag", maintain_order=True).agg(pl.count("value_text")).iter_rows():
            self.tags[tag] = self.tags.get(tag, False) or texts > 0
        if len(self.tags) > MAX_TAGS:
            topic = readings.group_by("topic").agg(pl.col("tag").n_unique()).sort("tag", "topic")["topic"][-1]
            raise Refusal(
                f"{self.header.file}: it has over {MAX_TAGS:,} tags, as on {topic}. In `mqtt_tags`, state which "
                "field is that topic's `name`, or `ignore` some topics."
            )

    def _note_topics(self, heard: ClassifiedMessages, readings: pl.DataFrame) -> None:
        by_topic = readings.group_by("topic").agg(
            readings=pl.len(),
            by_arrival=pl.sum("by_arrival"),
            in_wrong_zone=(pl.col("fault") == WRONG_ZONE).sum(),
            clock_fault=pl.col("clock_fault").first(ignore_nulls=True),
        )
        counts = heard.messages.group_by("topic").len("messages").join(by_topic, on="topic", how="left").fill_null(0)
        found = {walker: tuple(sorted(walker.fields_found)) for walker in self._alike.values()}
        for row in counts.sort("topic").to_dicts():
            walker = self._walkers[name := row.pop("topic")]
            stated, names = walker.stated, tuple(sorted(walker.known.names))
            topic = Topic(**row, is_ignored=stated.ignore, patterns=stated.patterns, fields=found[walker], names=names)
            self.header.topics[name] = self.header.topics.get(name, Topic()) + topic

    def _note_counts(self, heard: ClassifiedMessages, readings: pl.DataFrame) -> None:
        header, carriers = self.header, readings["message"].n_unique()
        self._note_topics(heard, readings)
        header.telemetry_messages += carriers
        header.other_messages += len(heard.messages) - carriers
        header.retained_readings += int((readings["status"] == RETAINED).sum())
        header.ignored_columns = sorted({key for walker in self._alike.values() for key in walker.unread})
        for note in heard.notes:
            header.note_other(*note)
        for time in heard.messages["received_at"].head(1):
            header.note_arrival(time)
        for line, reason in heard.rejected.select("line", "reason").head(1).iter_rows():
            header.first_rejection = header.first_rejection or f"line {line}: {reason}"
