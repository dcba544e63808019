"""Follow Sparkplug's nodes just far enough to know when one must send its birth again."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from scripts.formats import sparkplug
from scripts.units import MILLISECONDS_PER_SECOND
from scripts.workflow.terminal import say

TIMEOUT_SECONDS = 10  # between two requests to one node
ITSELF = None  # in place of a device


@dataclass
class RebirthState:
    born: set[str | None] = field(default_factory=set)  # its devices
    seq: int | None = None
    was_asked_for: set[str | None] = field(default_factory=set)  # in this connection
    asked_at: float = -math.inf


class RebirthTracker:
    """`may_ask` is the setting `sparkplug_rebirth`."""

    def __init__(self, may_ask: bool) -> None:
        self._may_ask, self._has_warned = may_ask, False
        self._nodes = defaultdict[tuple[str, str], RebirthState](RebirthState)
        self._to_ask: set[tuple[str, str]] = set()

    def connected(self) -> None:
        """Whatever was sent meanwhile is gone, a birth too."""
        for node in self._nodes.values() if self._may_ask else ():
            node.born, node.was_asked_for, node.asked_at = set(), set(), -math.inf

    def hear(self, topic: str, payload: bytes) -> None:
        if not (parts := sparkplug.TOPIC.fullmatch(topic)):
            return
        name, kind, device = (parts["group"], parts["node"]), parts["kind"], parts["device"]
        node = self._nodes[name]
        if kind == "NDEATH":
            self._to_ask.discard(name)
            return
        if self._may_ask and _follows_a_gap(node, payload) and kind != "NBIRTH":
            self._to_ask.add(name)
        if kind == "NBIRTH":
            node.born = {ITSELF}
            self._to_ask.discard(name)
        elif ITSELF not in node.born:
            self._lacks_a_birth(name, ITSELF)
        elif kind == "DBIRTH":
            node.born.add(device)
        elif kind == "DDATA" and device not in node.born:
            self._lacks_a_birth(name, device)

    def requests(self) -> Iterator[tuple[str, bytes]]:
        """The topic and the payload of each that is due."""
        for name in sorted(self._to_ask):
            if time.monotonic() - self._nodes[name].asked_at >= TIMEOUT_SECONDS:
                self._nodes[name].asked_at = time.monotonic()
                self._to_ask.discard(name)
                yield sparkplug.rebirth_request(*name, round(time.time() * MILLISECONDS_PER_SECOND))

    def _lacks_a_birth(self, name: tuple[str, str], device: str | None) -> None:
        node = self._nodes[name]
        if self._may_ask and device not in node.was_asked_for:
            node.was_asked_for.add(device)
            self._to_ask.add(name)
        elif not (self._may_ask or self._has_warned):
            self._has_warned = True
            say(
                f"{'/'.join(filter(None, [*name, device]))} sends Sparkplug data, but its birth has not come, so a "
                "build may be unable to name them. Set `sparkplug_rebirth=true` to ask for it."
            )


def _follows_a_gap(node: RebirthState, payload: bytes) -> bool:
    """A message that comes twice leaves none."""
    parsed, last = sparkplug.parse(payload), node.seq
    if parsed is None or not parsed.HasField("seq"):
        return False
    node.seq = parsed.seq
    return last is not None and (parsed.seq - last) % sparkplug.SEQ_WRAPS_AT > 1
