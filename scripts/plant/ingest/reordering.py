"""Put a Sparkplug node's messages back in the order in which it sent them. A cluster of brokers may swap a few."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from scripts.formats.sparkplug import SEQ_WRAPS_AT
from scripts.formats.sparkplug_payload_pb2 import Payload
from scripts.units import MILLISECONDS_PER_SECOND

REACH = 32  # a message that comes more than this many of its node's too late counts as lost


@dataclass(frozen=True)
class NodeMessage:
    line: int
    arrived: datetime
    topic: re.Match[str]
    payload: Payload

    @property
    def node(self) -> str:
        return f"{self.topic['group']}/{self.topic['node']}"

    @property
    def seq(self) -> int | None:
        return self.payload.seq if self.payload.HasField("seq") and self.topic["kind"] != "NDEATH" else None


def as_sent(messages: Sequence[NodeMessage], last_seq: Mapping[str, int | None]) -> list[NodeMessage]:
    """`last_seq` is each node's before these. Nodes do not depend on one another, so they come one after another."""
    by_node: dict[str, list[NodeMessage]] = defaultdict(list)
    for message in messages:
        by_node[message.node].append(message)
    for node, own in by_node.items():
        last = last_seq.get(node)
        for place in range(len(own)):
            if (overtaken := _overtaken(own[place : place + REACH], last)) is not None:
                own.insert(place, own.pop(place + overtaken))
            last = own[place].seq
    return [message for own in by_node.values() for message in own]


def _overtaken(coming: Sequence[NodeMessage], last: int | None) -> int | None:
    """The place among these of one that was sent before the first of them."""
    first, due = coming[0], None if last is None else (last + 1) % SEQ_WRAPS_AT
    if first.topic["kind"] in ("NBIRTH", "NDEATH"):  # which may have overtaken the last of the life before
        ended = (
            first.payload.timestamp if first.seq is not None else first.arrived.timestamp() * MILLISECONDS_PER_SECOND
        )
        late = (place for place, each in enumerate(coming) if each.seq == due and each.payload.timestamp < ended)
        return next(late, None) if due else None
    if first.seq in (None, last, due):
        return None
    behind: dict[int, int] = {}  # by place: how many messages before the first it was sent
    for place, message in enumerate(coming[1:], 1):
        if message.seq is None or first.seq is None:
            break
        by = (first.seq - message.seq) % SEQ_WRAPS_AT
        is_earlier = 0 < by <= REACH and message.payload.timestamp <= first.payload.timestamp
        if message.topic["kind"] == "NBIRTH":
            return place if is_earlier else max(behind, key=behind.__getitem__, default=None)
        if is_earlier and (due is None or by <= (first.seq - due) % SEQ_WRAPS_AT):
            behind[place] = by
    return max(behind, key=behind.__getitem__, default=None)
