"""Follow Sparkplug's edge nodes through their births, data and deaths."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from scripts.formats.sparkplug import SCALARS, SEQ_WRAPS_AT, STRING, number, properties
from scripts.formats.sparkplug_payload_pb2 import Metric, Payload, PropertyValue
from scripts.plant.model.birth import Tag
from scripts.plant.model.contract import AFTER_A_DEATH, END_OF_CAPTURE, LOST_MESSAGE, Session
from scripts.plant.model.limits import spelling
from scripts.plant.model.quality import CODE_BITS, SPARKPLUG_QUALITY

GOOD = 192
PROTOCOL = re.compile(r"bdSeq$|(Node|Device) Control/")
LATEST_MS = 253_402_300_799_000
# A birth states current values. One stamped longer ago than this is dated at the birth.
FRESH_MS = 60_000
FEW_LOST = 3
DEATH_AND_BIRTH = 2  # the messages in which a device can change its aliases
Properties = Mapping[str, PropertyValue]  # of a metric


class Reading(NamedTuple):
    tag: str
    value: float | None
    status: str
    time_ms: int | None
    value_text: str | None
    fault: str | None
    is_historical: bool


@dataclass
class Scope:
    """A node's own metrics, or one of its devices', since their last birth."""

    types: dict[str, int] = field(default_factory=dict)
    aliases: dict[int, str] = field(default_factory=dict)
    since: int = 0
    units: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)  # of each metric that is a measurement, in that unit
    aliases_in_doubt: bool = False  # a birth that changed them may have been missed


@dataclass
class Node:
    scopes: dict[str, Scope] = field(default_factory=dict)
    birth_number: float | None = None
    seq: int | None = None
    heard: int = 0  # on its own clock
    clock_lead: int = 0
    born: int = 0
    messages: int = 0  # since then
    last: str = ""  # a digest of its last payload, to know one that is delivered twice


def text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def sent_ms(payload: Payload) -> int | None:
    return payload.timestamp if 0 < payload.timestamp < LATEST_MS else None


def inheriting(member: Metric, instance: Metric) -> Metric:
    """With its template instance's timestamp, flags and quality, wherever it has none of its own."""
    whole = Metric(
        timestamp=member.timestamp or instance.timestamp,
        is_historical=member.is_historical or instance.is_historical,
        is_null=member.is_null or instance.is_null,
    )
    (copy := Metric()).CopyFrom(member)
    copy.MergeFrom(whole)
    if "Quality" not in properties(member) and (quality := properties(instance).get("Quality")):
        copy.properties.keys.append(b"Quality")
        copy.properties.values.append(quality)
    return copy


def status_of(about: Properties) -> str:
    quality = about.get("Quality")
    code = GOOD if quality is None else (quality.int_value or quality.long_value) % 2**CODE_BITS
    return _status_of_code(code)


@lru_cache(2**10)
def _status_of_code(code: int) -> str:
    return SPARKPLUG_QUALITY.status(str(code))


def unit_of(about: Properties) -> str:
    unit = about.get("engUnit")
    return text(unit.string_value) if unit else ""


def members(
    metrics: Iterable[Metric], aliases: dict[int, str], prefix: str = ""
) -> Iterator[tuple[str | None, Metric]]:
    """Each metric with its name. A template instance stands for its members."""
    for metric in metrics:
        name = None
        if metric.name:
            name = prefix + text(metric.name)
        elif metric.HasField("alias"):
            name = aliases.get(metric.alias)
        if name and metric.HasField("template_value") and _has_members(metric):
            own = (inheriting(member, metric) for member in metric.template_value.metrics)
            yield from members(own, aliases, f"{name}/")
        else:
            yield name, metric


def _has_members(metric: Metric) -> bool:
    return bool(metric.template_value.metrics) and not metric.template_value.is_definition


@dataclass
class Nodes:
    """Times are milliseconds on the nodes' clocks. A session is a stretch in which a scope's every change was heard."""

    nodes: dict[str, Node] = field(default_factory=dict)
    tags: dict[str, Tag] = field(default_factory=dict)
    sessions: list[Session] = field(default_factory=list)  # that have ended, and have not been taken
    ended: dict[str, int] = field(default_factory=dict)  # when each scope's last session did

    def take_sessions(self) -> list[Session]:
        taken, self.sessions = self.sessions, []
        return taken

    def _end(self, node: Node, names: list[str], time: int, why: str) -> None:
        for name in names:
            since = node.scopes[name].since
            self.ended[name] = max(time, since)
            self.sessions.append(Session(scope=name, start_ms=since, end_ms=self.ended[name], ended_by=why))

    def finish(self, arrival: int) -> None:
        for node in self.nodes.values():
            self._end(node, list(node.scopes), max(arrival + node.clock_lead, node.heard), END_OF_CAPTURE)
            node.scopes.clear()

    def receive(self, topic: re.Match[str], payload: Payload, arrival: int) -> list[Reading]:
        kind, owner = topic["kind"], f"{topic['group']}/{topic['node']}"
        node, name = self.nodes.setdefault(owner, Node()), "/".join(filter(None, [owner, topic["device"]]))
        sent = sent_ms(payload) or arrival + node.clock_lead
        of_its_life = payload.metrics if kind in ("NBIRTH", "NDEATH") else ()
        birth_number = next((number(metric, 0) for metric in of_its_life if metric.name == b"bdSeq"), None)
        if kind == "NDEATH":
            # A will is written at connection, so its own stamp is no time of death. It may be an earlier connection's.
            if None in (birth_number, node.birth_number) or birth_number == node.birth_number:
                self._end(node, list(node.scopes), max(arrival + node.clock_lead, node.heard), AFTER_A_DEATH)
                node.scopes.clear()
            return []
        digest = hashlib.sha256(payload.SerializePartialToString()).hexdigest()
        is_new = digest != node.last and not _is_overtaken(node, kind, payload, sent)
        if is_new:
            self._follow(node, kind, payload, sent)
            node.birth_number = birth_number if kind == "NBIRTH" else node.birth_number
            if kind in ("DBIRTH", "DDEATH") and name in node.scopes:
                self._end(node, [name], sent, AFTER_A_DEATH)
                del node.scopes[name]
            if kind.endswith("BIRTH"):
                node.scopes[name] = self._declare(name, payload, sent)
            node.heard, node.clock_lead, node.last = sent, sent - arrival, digest
        scope = node.scopes.get(name)
        if scope and not is_new and sent < node.born:  # of an earlier life
            scope = replace(scope, aliases_in_doubt=True)
        oldest = max(sent - FRESH_MS, self.ended.get(name, 0)) if kind.endswith("BIRTH") else 0
        readings = [
            self._reading(name, scope, *member, sent, oldest)
            for member in members(payload.metrics, scope.aliases if scope else {})
        ]
        if scope and is_new and kind.endswith("BIRTH"):
            scope.since = min([sent, *(each.time_ms for each in readings if each.time_ms and not each.is_historical)])
        return readings

    def _follow(self, node: Node, kind: str, payload: Payload, sent: int) -> None:
        seq = payload.seq if payload.HasField("seq") else None
        if kind == "NBIRTH":
            # A rebirth that follows on without a gap cannot be told from one after losses.
            self._end(node, list(node.scopes), node.heard, LOST_MESSAGE)
            node.scopes, node.born, node.messages = {}, sent, 0
        elif seq is not None and node.seq is not None and (missed := (seq - node.seq - 1) % SEQ_WRAPS_AT):
            self._end(node, list(node.scopes), node.heard, LOST_MESSAGE)
            may_be_reborn = _may_be_reborn(node, seq, missed, sent)
            for name, scope in node.scopes.items():
                is_device = name.count("/") > 1
                scope.since = sent
                scope.aliases_in_doubt |= may_be_reborn or (is_device and missed >= DEATH_AND_BIRTH)
        node.seq, node.messages = seq, node.messages + 1

    def _declare(self, scope_name: str, payload: Payload, sent: int) -> Scope:
        named = [*((text(metric.name), metric) for metric in payload.metrics), *members(payload.metrics, {})]
        scope = Scope(
            {name: metric.datatype for name, metric in named if name},
            {metric.alias: name for name, metric in named if name and metric.HasField("alias")},
            sent,
        )
        for name, metric in named:
            if name and metric.datatype in SCALARS and not PROTOCOL.match(name):
                about = {key: text(value.string_value) for key, value in properties(metric).items()}
                description = (
                    about.get("Documentation") or about.get("description") or text(metric.metadata.description)
                )
                scope.units[name] = unit_of(properties(metric))
                tag = self._tag(scope_name, name, scope.units[name])
                scope.tags[name] = tag.name
                is_text = metric.datatype == STRING
                self.tags[tag.name] = tag.model_copy(update={"description": description, "is_text": is_text})
        return scope

    def _tag(self, scope_name: str, name: str, unit: str) -> Tag:
        """A metric that comes in another unit than at first is another tag, so that nothing can blend the two."""
        full_name = f"{scope_name}/{name}"
        first = self.tags.get(full_name)
        if first and first.unit and unit and spelling(unit) != spelling(first.unit):
            full_name += f" [{unit}]"
        known = self.tags.get(full_name) or Tag(name=full_name, is_stepped=True, reported_by=scope_name)
        self.tags[full_name] = known if known.unit or not unit else known.model_copy(update={"unit": unit})
        return self.tags[full_name]

    def _reading(
        self, prefix: str, scope: Scope | None, name: str | None, metric: Metric, sent: int, oldest: int
    ) -> Reading:
        datatype = scope.types.get(name or "") if scope else None
        tag, fault, about, stamp = (
            f"{prefix}/{name or f'alias {metric.alias}'}",
            None,
            properties(metric),
            metric.timestamp,
        )
        if scope is None:
            fault = "no birth in force"
        elif scope.aliases_in_doubt and not metric.name:
            tag, fault = f"{prefix}/alias {metric.alias}", "alias in doubt"
        elif datatype is None or name is None:
            fault = "undeclared tag"
        elif datatype not in SCALARS or name not in scope.tags:
            fault = "not a measurement"
        else:
            if about and (unit := unit_of(about)) not in ("", scope.units[name]):
                scope.units[name], scope.tags[name] = unit, self._tag(prefix, name, unit).name
            tag = scope.tags[name]
        time = stamp if stamp and (stamp >= oldest or metric.is_historical) else sent
        return Reading(
            tag,
            number(metric, datatype or metric.datatype),
            status_of(about),
            time if time < LATEST_MS else None,
            text(metric.string_value) if metric.string_value else None,
            fault,
            metric.is_historical,
        )


def _is_overtaken(node: Node, kind: str, payload: Payload, sent: int) -> bool:
    """Data that were sent before what has been heard already: delivered again, or too late to be put back in order."""
    if not kind.endswith("DATA") or node.seq is None or not payload.HasField("seq"):
        return False
    behind = (node.seq - payload.seq) % SEQ_WRAPS_AT
    is_due = behind == SEQ_WRAPS_AT - 1
    return sent < node.heard and not is_due and (behind < SEQ_WRAPS_AT / 2 or sent < node.born)


def _may_be_reborn(node: Node, seq: int, missed: int, sent: int) -> bool:
    """Whether a gap may hide an NBIRTH, which has `seq` 0: it passes 0, or the node had time to count up from there."""
    usual_step = (node.heard - node.born) / max(node.messages - 1, 1)
    has_passed_zero = missed >= seq > 0 and missed > FEW_LOST  # a few just there are lost from an ordinary wrap
    return has_passed_zero or (usual_step > 0 and sent - node.heard > usual_step * max(seq, 2 * (missed + 1)))
