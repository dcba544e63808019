"""Follow Sparkplug's edge nodes through their births, data and deaths."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scripts.formats.sparkplug import NUMERIC, number, properties
from scripts.formats.sparkplug_payload_pb2 import Metric, Payload
from scripts.plant.model.birth import Tag
from scripts.plant.model.contract import AFTER_A_DEATH, END_OF_CAPTURE, LOST_MESSAGE, Session

QUALITIES = {192: "Good", 0: "Bad", 500: "Uncertain_Stale"}
PROTOCOL = re.compile(r"bdSeq$|(Node|Device) Control/")
LATEST_MS = 253_402_300_799_000
# A birth states current values. One stamped longer ago than this is dated at the birth.
FRESH_MS = 60_000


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


@dataclass
class Node:
    scopes: dict[str, Scope] = field(default_factory=dict)
    birth_number: float | None = None
    seq: int | None = None
    heard: int = 0  # on its own clock
    clock_lead: int = 0
    last: str = ""  # a digest of its last payload, to know one that is delivered twice


def text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def sent_ms(payload: Payload) -> int | None:
    return payload.timestamp if 0 < payload.timestamp < LATEST_MS else None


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
        if name and metric.template_value.metrics and not metric.template_value.is_definition:
            yield from members(metric.template_value.metrics, aliases, f"{name}/")
        else:
            yield name, metric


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
        birth_number = next((number(metric, 0) for metric in payload.metrics if metric.name == b"bdSeq"), None)
        if kind == "NDEATH":
            # A will is written at connection, so its own stamp is no time of death. It may be an earlier connection's.
            if None in (birth_number, node.birth_number) or birth_number == node.birth_number:
                self._end(node, list(node.scopes), max(arrival + node.clock_lead, node.heard), AFTER_A_DEATH)
                node.scopes.clear()
            return []
        digest = hashlib.sha256(payload.SerializePartialToString()).hexdigest()
        if digest != node.last:
            self._follow(node, kind, payload, sent)
            node.birth_number = birth_number if kind == "NBIRTH" else node.birth_number
            if kind in ("DBIRTH", "DDEATH") and name in node.scopes:
                self._end(node, [name], sent, AFTER_A_DEATH)
                del node.scopes[name]
            if kind.endswith("BIRTH"):
                node.scopes[name] = self._declare(name, payload, sent)
        node.heard, node.clock_lead, node.last = sent, sent - arrival, digest
        scope = node.scopes.get(name)
        oldest = max(sent - FRESH_MS, self.ended.get(name, 0)) if kind.endswith("BIRTH") else 0
        readings = [
            self._reading(name, scope, *member, sent, oldest)
            for member in members(payload.metrics, scope.aliases if scope else {})
        ]
        if scope and kind.endswith("BIRTH"):
            scope.since = min([sent, *(each.time_ms for each in readings if each.time_ms and not each.is_historical)])
        return readings

    def _follow(self, node: Node, kind: str, payload: Payload, sent: int) -> None:
        seq = payload.seq if payload.HasField("seq") else None
        if kind == "NBIRTH" or (seq is not None and node.seq is not None and seq != (node.seq + 1) % 256):
            # A rebirth that follows on without a gap cannot be told from one after losses.
            self._end(node, list(node.scopes), node.heard, LOST_MESSAGE)
            if kind == "NBIRTH":
                node.scopes = {}
            else:
                node.scopes = {name: Scope(old.types, old.aliases, sent) for name, old in node.scopes.items()}
        node.seq = seq

    def _declare(self, scope_name: str, payload: Payload, sent: int) -> Scope:
        named = [*((text(metric.name), metric) for metric in payload.metrics), *members(payload.metrics, {})]
        scope = Scope(
            {name: metric.datatype for name, metric in named if name},
            {metric.alias: name for name, metric in named if name and metric.HasField("alias")},
            sent,
        )
        for name, metric in named:
            if name and metric.datatype in NUMERIC and not PROTOCOL.match(name):
                about = {key: text(value.string_value) for key, value in properties(metric).items()}
                description = (
                    about.get("Documentation") or about.get("description") or text(metric.metadata.description)
                )
                tag = Tag(
                    name=f"{scope_name}/{name}",
                    unit=about.get("engUnit", ""),
                    description=description,
                    is_stepped=True,
                    reported_by=scope_name,
                )
                self.tags[tag.name] = tag
        return scope

    def _reading(
        self, prefix: str, scope: Scope | None, name: str | None, metric: Metric, sent: int, oldest: int
    ) -> Reading:
        datatype = scope.types.get(name or "") if scope else None
        fault = None
        if scope is None:
            fault = "no birth in force"
        elif datatype is None:
            fault = "undeclared tag"
        elif datatype not in NUMERIC or PROTOCOL.match(name or ""):
            fault = "not a measurement"
        quality = properties(metric).get("Quality")
        code = 192 if quality is None else quality.int_value or quality.long_value
        time = metric.timestamp if metric.timestamp and (metric.is_historical or metric.timestamp >= oldest) else sent
        return Reading(
            f"{prefix}/{name or f'alias {metric.alias}'}",
            number(metric, datatype or metric.datatype),
            QUALITIES.get(code, f"Quality_{code}"),
            time if time < LATEST_MS else None,
            text(metric.string_value) or None,
            fault,
            metric.is_historical,
        )
