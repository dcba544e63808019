"""One capture's ordinary messages, a block of lines at a time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.captures import Kind, decoder_of, instant, kind_of
from scripts.formats.files import SET_ASIDE, UTC_TIME
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.envelope import Rejected
from scripts.plant.ingest.payloads.columns import times_of, values_of
from scripts.plant.ingest.payloads.items import Items, Objects, objects
from scripts.plant.ingest.payloads.messages import Message, message_in, messages_in
from scripts.plant.ingest.payloads.options import Stated, stated_for
from scripts.plant.ingest.payloads.roles import Known
from scripts.plant.ingest.payloads.statuses import GOOD
from scripts.plant.ingest.payloads.turns import MOST_OBJECTS, naming_keys
from scripts.plant.ingest.payloads.walk import Walker
from scripts.plant.ingest.payloads.zones import require_right_zone
from scripts.plant.model.birth import MAX_TAGS
from scripts.plant.model.headers import Header
from scripts.plant.model.limits import spelling
from scripts.plant.model.quality import RETAINED
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.plant.model.topics import Topic

# A line without any of these is an ordinary message, or no message at all.
MAY_BE_ANOTHERS = r'spBv1\.0|record_number|plant\\?/[^/"]+\\?/(?:telemetry|event)"|/(?:telemetry|birth)"|\$tagmill'


@dataclass(frozen=True)
class MqttSettings:
    timezone: str
    mqtt_tags: list[dict[str, Any]]


class Capture:
    """`units` has each tag that has come, with the first unit that it came in. `texts` are those that had any."""

    def __init__(self, header: Header, in_file: Collection[Kind], settings: MqttSettings) -> None:
        self.header, self.units, self.texts = header, dict[str, str](), set[str]()
        self._in_file, self._settings = in_file, settings
        self._walkers: dict[str, Walker] = {}  # by topic
        self._alike: dict[Known, Walker] = {}

    def block(self, lines: pl.DataFrame) -> Block:
        """`lines` has their `text`, and the number of each `line`."""
        rejected: list[tuple[int, str]] = []
        numbers, messages = messages_in(self._own(lines), rejected)
        heard, payloads = self._heard(numbers, messages, rejected), objects(map(attrgetter("payload"), messages))
        self._meet_new_topics(heard["topic"], payloads)
        readings = self._readings(heard, payloads)
        self._count(heard, readings)
        self.texts.update(readings.drop_nulls("value_text")["tag"].unique())

        carriers = heard[readings["message"].unique(maintain_order=True)]
        nothing = dict.fromkeys(["plant", "server_time", "seq"])
        carriers = carriers.with_columns(file=pl.lit(self.header.file), is_historical=False, **nothing)
        readings = readings.with_columns(pl.col("message").rle_id())
        reasons = pl.DataFrame(rejected, {"line": pl.Int64, "reason": pl.String}, orient="row")
        set_aside = lines.join(reasons, on="line", maintain_order="left").with_columns(file=pl.lit(self.header.file))
        self.header.other_messages += heard["received_at"].count() - len(carriers)
        for line, reason in set_aside.select("line", "reason").head(1).iter_rows():
            self.header.first_rejection = self.header.first_rejection or f"line {line}: {reason}"
        return Block(
            carriers.select(MESSAGES.names()).cast(MESSAGES),
            readings.select(READINGS.names()).cast(READINGS),
            set_aside.select(SET_ASIDE.names()),
        )

    def _own(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Less those that another decoder accounts for. Those that carry no readings are counted here."""
        doubtful, others = lines, []
        if decoder_of(Kind.UNKNOWN, self._in_file) is Kind.MQTT:
            doubtful = lines.filter(pl.col("text").str.contains(MAY_BE_ANOTHERS))
        for text, line in doubtful.iter_rows():
            kind = kind_of(text)
            is_anothers = decoder_of(kind, self._in_file) is not Kind.MQTT
            if is_anothers or (kind in (Kind.PLANT_EVENT, Kind.BATTERY) and self._is_counted(text)):
                others.append(line)
        return lines.filter(~pl.col("line").is_in(others))

    def _is_counted(self, line: str) -> bool:
        try:
            message = message_in(line)
        except Rejected:
            return False
        if time := instant(message.received_at):
            self.header.note_other(message.topic, time)
        return time is not None

    def _meet_new_topics(self, topics: pl.Series, payloads: Objects) -> None:
        places = (
            topics.to_frame()
            .with_row_index()
            .group_by("topic", maintain_order=True)
            .agg(pl.col("index").head(MOST_OBJECTS))
        )
        for topic, own in places.filter(~pl.col("topic").is_in(list(self._walkers))).iter_rows():
            stated = stated_for(topic, self._settings.mqtt_tags)
            known = Known(stated, frozenset() if stated.ignore else naming_keys(payloads[own].tolist(), stated))
            self._walkers[topic] = self._alike.setdefault(known, Walker(known))

    def _heard(self, numbers: pl.Series, messages: Sequence[Message], rejected: list[tuple[int, str]]) -> pl.DataFrame:
        """A row for each message. `received_at` is null for one that is rejected."""
        stamps = pl.Series([message.received_at for message in messages], dtype=pl.String)
        times = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC", strict=False)
        if len(unusual := times.is_null().arg_true()):
            times = times.scatter(unusual, pl.Series(list(map(instant, stamps.gather(unusual))), dtype=UTC_TIME))
        rejected += [(numbers[place], "receivedAt is not a time") for place in times.is_null().arg_true()]
        columns = {
            "line": numbers,
            "topic": pl.Series([message.topic for message in messages], dtype=pl.String),
            "retained": pl.Series([message.retained for message in messages], dtype=pl.Boolean),
        }
        return pl.DataFrame(columns).with_columns(received_at=times)

    def _readings(self, heard: pl.DataFrame, payloads: Objects) -> pl.DataFrame:
        """In the order of their messages."""
        by_walker: dict[Walker, list[str]] = defaultdict(list)
        for topic in heard["topic"].unique(maintain_order=True):
            by_walker[self._walkers[topic]].append(topic)
        usable, topics = heard["received_at"].is_not_null().to_numpy() & (payloads != ""), heard["topic"].to_numpy()
        parts = [self._typed(heard, Items.of(payloads[:0], np.zeros(0, np.int64), topics[:0]), Stated())]
        for walker, own in by_walker.items():
            if not walker.stated.ignore:
                places = np.flatnonzero(usable & heard["topic"].is_in(own).to_numpy())
                parts.append(
                    self._typed(
                        heard, walker.readings(Items.of(payloads[places], places, topics[places])), walker.stated
                    )
                )
        table = pl.concat(parts, rechunk=True)
        table = table if table["message"].is_sorted() else table.sort("message", maintain_order=True)
        return self._with_units(_timed_by_arrival(table.with_row_index()))

    def _typed(self, heard: pl.DataFrame, found: Items, stated: Stated) -> pl.DataFrame:
        values, table, zone = values_of(found.value), heard[found.message], stated.timezone or self._settings.timezone
        times = times_of(found.time, table["received_at"], zone, stated.time_format)
        table = table.with_columns(
            *values.drop("unit"),
            message=found.message,
            tag=pl.Series(found.name.tolist(), dtype=pl.String).cast(TEXT),
            status=pl.Series(found.status.tolist(), dtype=pl.String).cast(TEXT),
            unit=pl.Series(found.unit.tolist(), dtype=pl.String).fill_null(values["unit"]),
            event_time=times.event_time,
            time_text=times.text,
        )
        if not stated.timezone and times.is_local.any():
            require_right_zone(table.filter(times.is_local), self.header.file, zone)
        return table

    def _with_units(self, table: pl.DataFrame) -> pl.DataFrame:
        """A tag's readings in another unit than its first are set aside."""
        others = []
        for tag, unit in table.select("tag", "unit").unique(maintain_order=True).iter_rows():
            self.units[tag] = self.units.get(tag) or unit or ""
            if unit and spelling(unit) != spelling(self.units[tag]):
                others.append((pl.col("tag") == tag) & (pl.col("unit") == unit))
        if len(self.units) > MAX_TAGS:
            topic = table.group_by("topic").agg(pl.col("tag").n_unique()).sort("tag", "topic")["topic"][-1]
            raise Refusal(
                f"{self.header.file}: it has over {MAX_TAGS:,} tags, as on {topic}. In `mqtt_tags`, state which "
                "field is that topic's `name`, or `ignore` some topics."
            )
        is_other = pl.any_horizontal(False, *others)
        return table.with_columns(fault=pl.when(is_other).then(pl.lit("another unit", TEXT)).otherwise("fault"))

    def _count(self, heard: pl.DataFrame, readings: pl.DataFrame) -> None:
        header, heard = self.header, heard.drop_nulls("received_at")
        messages = Counter(dict(heard["topic"].value_counts().iter_rows()))
        by_topic = readings.group_by("topic").agg(pl.len(), pl.sum("by_arrival"))
        counts: Mapping[str, list[int]] = {topic: own for topic, *own in by_topic.iter_rows()}
        for name in sorted(messages):
            stated: Stated = self._walkers[name].stated
            total, by_arrival = counts.get(name, (0, 0))
            topic = Topic(messages[name], total, by_arrival, stated.ignore, stated.patterns)
            header.topics[name] = header.topics.get(name, Topic()) + topic
        header.telemetry_messages += readings["message"].n_unique()
        header.retained_readings += int((readings["status"] == RETAINED).sum())
        if len(heard):
            header.note_arrival(heard["received_at"][0])


def _timed_by_arrival(table: pl.DataFrame) -> pl.DataFrame:
    """Those with no time of their own. Where a backlog brings several values at one instant, each is 1 µs later."""
    by_arrival = pl.col("event_time").is_null() & pl.col("time_text").is_null()
    table = table.with_columns(
        by_arrival=by_arrival, event_time=pl.coalesce("event_time", pl.when(by_arrival).then("received_at"))
    )
    is_retained = pl.col("by_arrival") & pl.col("retained") & (pl.col("status") == GOOD)
    table = table.with_columns(status=pl.when(is_retained).then(pl.lit(RETAINED, TEXT)).otherwise("status"))
    same = ["tag", "event_time", "by_arrival"]
    crowded = table.filter("by_arrival").filter(pl.len().over(same) > 1)
    if crowded.is_empty():
        return table
    said = pl.struct("value", "value_text")
    is_new = (said != said.shift()) & (pl.col("message") != pl.col("message").shift())
    later = pl.duration(microseconds=is_new.fill_null(False).cum_sum().over(same))
    times = crowded.select(pl.col("event_time") + later).to_series()
    return table.with_columns(table["event_time"].clone().scatter(crowded["index"], times))
