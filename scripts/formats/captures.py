"""A line of a capture: which pipeline it belongs to, and the message that it holds."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path

import polars as pl

BYTE_ORDER_MARK = "\ufeff"
TOPIC = re.compile(r'"topic"\s*:\s*"((?:[^"\\]|\\.)*)("\s*[,}])?')
FROM_A_NODE = re.compile(r"spBv1\.0/(?!STATE/|[^/]+/[ND]CMD/)")  # the rest are a host's
READINGS = re.compile(r'"metrics"\s*:\s*\[.*"sourceTimestamp"')
DECLARATIONS = re.compile(r'"sampleIntervalSeconds"|"tags"\s*:\s*\[')
RECORD_NUMBER = re.compile(r'"record_number"\s*:')
COMPACT = re.compile(
    r'\{"receivedAt":"[^"]*","topic":"(?:[^"\\]|\\.)*",(?:"retained":true,)?"payload":(?P<payload>.*)\}\r?'
)
# The collector's own notes stand under a topic that no broker sends.
OWN_TOPICS = "$tagmill/"
SESSION_LOST = f"{OWN_TOPICS}session-lost"
NO_READINGS = re.compile(rf"plant/[^/]+/(?:birth|event)$|{re.escape(OWN_TOPICS)}")
PLANT_TELEMETRY = re.compile(r"plant/[^/]+/telemetry")


class LineKind(Enum):
    PLANT = "plant"  # a birth or telemetry, in the birth format
    SPARKPLUG = "sparkplug"
    BATTERY = "battery"
    MQTT = "mqtt"  # an ordinary message, which needs no birth
    IRREGULAR = "irregular"  # on a plant's telemetry topic: damaged if the file has that format, and else ordinary
    PLANT_EVENT = "plant event"  # the plant's to count, but no input by itself
    UNKNOWN = "unknown"  # each pipeline that reads the file accounts for it


# The plant's decoders, of which the first that reads a file accounts for the lines that belong to none.
DECODERS = (LineKind.PLANT, LineKind.MQTT, LineKind.SPARKPLUG)
# Kinds, and words that no line of that kind lacks.
WORDS = {
    LineKind.PLANT: ("sourceTimestamp", "/birth"),
    LineKind.SPARKPLUG: ("spBv1.0/",),
    LineKind.BATTERY: ("record_number",),
}
# A line with none of these is `MQTT` or `UNKNOWN`. Polars can search for them.
MAY_BE_NO_ORDINARY_ONE = r'spBv1\.0|record_number|/(?:telemetry|birth|event)"|\$tagmill'


def kind_of(line: str) -> LineKind:
    """Which pipeline a line belongs to. It is not parsed, so a torn line still finds the one that should reject it."""
    match = TOPIC.search(line)
    topic = match[1].replace("\\/", "/") if match else ""
    if topic.startswith("spBv1.0/"):
        return LineKind.SPARKPLUG if FROM_A_NODE.match(topic) else LineKind.PLANT_EVENT
    if RECORD_NUMBER.search(line) and '"test_id"' in line:
        return LineKind.BATTERY
    if (topic.endswith("/telemetry") and READINGS.search(line)) or (
        topic.endswith("/birth") and DECLARATIONS.search(line)
    ):
        return LineKind.PLANT
    if NO_READINGS.match(topic):
        return LineKind.PLANT_EVENT
    if PLANT_TELEMETRY.fullmatch(topic):
        return LineKind.IRREGULAR
    return LineKind.MQTT if match and match[2] else LineKind.UNKNOWN


def decoder_of(kind: LineKind, in_file: Collection[LineKind]) -> LineKind:
    """Which of the plant's decoders accounts for a line of this kind, in a file that has those."""
    readers = [decoder for decoder in DECODERS if decoder in in_file] or [LineKind.PLANT]
    return kind if kind in readers else readers[0]


def kinds_in(chunks: Iterable[bytes]) -> frozenset[LineKind]:
    """The kinds of input among chunks of whole lines. Most lines need no closer look."""
    found: set[LineKind] = set()
    for chunk in chunks:
        lines = pl.scan_lines(chunk, name="text").collect()["text"]
        worth_a_look = lines.str.extract(TOPIC.pattern).is_first_distinct()
        if words := [re.escape(word) for kind in WORDS.keys() - found for word in WORDS[kind]]:
            worth_a_look |= lines.str.contains("|".join(words))
        found.update(map(kind_of, lines.filter(worth_a_look)))
    if LineKind.IRREGULAR in found and LineKind.PLANT not in found:
        found.add(LineKind.MQTT)
    if LineKind.BATTERY in found and found.isdisjoint([LineKind.PLANT, LineKind.SPARKPLUG]):
        found.discard(LineKind.MQTT)  # a lab's status messages make no plant
    return frozenset(found & {*DECODERS, LineKind.BATTERY})


def kinds_named(by_file: Mapping[str, Iterable[str]]) -> list[set[LineKind]]:
    """From a rule's parameter."""
    return [set(map(LineKind, names)) for names in by_file.values()]


def blank(line: str) -> bool:
    return not line.lstrip(BYTE_ORDER_MARK).strip()


def instant(text: object) -> datetime | None:
    """An ISO 8601 date and time, in UTC unless it names a zone."""
    if not isinstance(text, str) or len(text.strip()) <= len("2000-01-01"):
        return None
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


@dataclass(frozen=True)
class Recorded:
    received_at: datetime
    topic: str
    payload: bytes

    @property
    def retain(self) -> bool:
        return self.topic.endswith("/birth")


def recorded(line: str, folder: Path) -> Recorded | None:
    """The message that a line holds, with its payload's bytes as sent. None for a damaged line."""
    try:
        content = json.loads(line.lstrip(BYTE_ORDER_MARK))
        compact = COMPACT.fullmatch(line) if len(content) == 3 + ("retained" in content) else None
        if "payloadBase64" in content:
            payload = base64.b64decode(content["payloadBase64"])
        elif "payloadFile" in content:
            payload = (folder / Path(content["payloadFile"]).name).read_bytes()
        else:
            payload = (
                compact["payload"] if compact else json.dumps(content["payload"], separators=(",", ":"))
            ).encode()
        time, topic = instant(content["receivedAt"]), content["topic"]
        return Recorded(time, topic, payload) if time and re.fullmatch(r"[^+#\0]+", topic) else None
    except (ValueError, KeyError, TypeError, RecursionError, OSError):
        return None
